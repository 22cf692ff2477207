# Time to an event. Data: the Rotterdam tumour bank; see data/README.md.
title: Recurrence or death within 5 years of breast cancer surgery
dataset:
  path: data/rotterdam.csv
  name: Rotterdam
outcome:
  type: survival
  column: rfs
  time: years
  horizon: 5
model:
  formula: Surv(years, rfs) ~ size + rcs(nodes, c(0, 1, 9)) + grade
bootstrap: {replicates: 500, seed: 123}
thresholds: [0.3]
variables:
  rfs: {label: Recurrence or death}
  years: {label: Follow-up, unit: years}
  size: {label: Tumour size, unit: mm, levels: ["<=20", "20-50", ">50"]}
  nodes: {label: Positive nodes}
  grade: {label: Grade}
report: {nomogram: true, calculator: true}
