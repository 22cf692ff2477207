# Cases and controls, with selection: all who relapsed, and a sample of those who did not.
# Data: the National Wilms Tumor Study, in which 571 of 4,028 children relapsed; see data/README.md.
title: Relapse in Wilms tumour, from a case-control sample
dataset:
  path: data/nwtco_case_cohort.csv
  name: NWTS
  id: id
outcome:
  type: binary
  column: relapse
  prevalence: 0.142
model:
  formula: ~ histology * age + stage
  selection: {method: backward, rule: bic}
  shrinkage: heuristic
bootstrap: {replicates: 500, seed: 123}
thresholds: [0.2]
risk_groups: {quantiles: 3}
variables:
  relapse: {label: Relapse}
  histology: {label: Histology}
  stage: {label: Stage, levels: [I, II, III, IV]}
  age: {label: Age, unit: months}
