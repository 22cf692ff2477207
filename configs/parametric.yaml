# Royston and Parmar's model, whose baseline can be printed, beside Weibull's and Cox's.
# Data: the Rotterdam tumour bank; see data/README.md.
title: Breast cancer recurrence, by a flexible parametric model
dataset:
  path: data/rotterdam.csv
  name: Rotterdam
outcome:
  type: survival
  column: rfs
  time: years
  horizon: [2, 5]
model:
  formula: &formula ~ size + rcs(nodes, c(0, 1, 9)) + grade
  baseline: spline
  baseline_df: 3
compare:
  Weibull: {formula: *formula, baseline: weibull}
  Cox: {formula: *formula}
bootstrap: {replicates: 500, seed: 123}
variables:
  rfs: {label: Recurrence or death}
  years: {label: Follow-up, unit: years}
  size: {label: Tumour size, unit: mm, levels: ["<=20", "20-50", ">50"]}
  nodes: {label: Positive nodes}
  grade: {label: Grade}
