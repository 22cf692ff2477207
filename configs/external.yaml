# The survival example, validated on other patients: in another study, in subgroups, and in each period of
# surgery when it is left out. Data: the Rotterdam tumour bank and the GBSG trial; see data/README.md.
title: External validation of a breast cancer recurrence model
dataset:
  path: data/rotterdam.csv
  name: Rotterdam
  centre: period
outcome:
  type: survival
  column: rfs
  time: years
  horizon: 5
model:
  formula: Surv(years, rfs) ~ size + rcs(nodes, c(0, 1, 9)) + grade
bootstrap: {replicates: 500, seed: 123}
thresholds: [0.4]
subgroups: [menopause]
external:
  - {name: GBSG, path: data/gbsg.csv}
variables:
  rfs: {label: Recurrence or death}
  years: {label: Follow-up, unit: years}
  size: {label: Tumour size, unit: mm, levels: ["<=20", "20-50", ">50"]}
  nodes: {label: Positive nodes}
  grade: {label: Grade}
  menopause: {label: Menopause, levels: [pre, post]}
  period: {label: Period of surgery}
report:
  prefix: S
  style: lancet
