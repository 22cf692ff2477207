# Sampling weights: all who relapsed, and a random subcohort. Data: the National Wilms Tumor Study; see data/README.md.
title: Relapse in Wilms tumour, from a case-cohort sample
dataset:
  path: data/nwtco_case_cohort.csv
  name: NWTS
  id: id
  weights: weight
outcome:
  type: survival
  column: relapse
  time: years
  horizon: 3
model:
  formula: ~ histology + stage + rcs(age, 3)
bootstrap: {replicates: 500, seed: 123}
thresholds: [0.2]
variables:
  relapse: {label: Relapse}
  years: {unit: years}
  histology: {label: Histology}
  stage: {label: Stage, levels: [I, II, III, IV]}
  age: {label: Age, unit: months}
