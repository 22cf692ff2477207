# A binary outcome. Data: the National Wilms Tumor Study; see data/README.md.
title: Relapse in children with Wilms tumour
dataset:
  path: data/nwtco.csv
  name: NWTS
  id: id
outcome:
  type: binary
  column: relapse
model:
  formula: relapse ~ histology + stage + rcs(age, 4)
bootstrap: {replicates: 500, seed: 123}
thresholds: [0.1, 0.2]
variables:
  relapse: {label: Relapse}
  histology: {label: Histology}
  stage: {label: Stage, levels: [I, II, III, IV]}
  age: {label: Age, unit: months}
report: {nomogram: true, calculator: true}
