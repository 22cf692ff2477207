# A multinomial outcome. Data: Reaven and Miller; see data/README.md.
title: Chemical or overt diabetes, from insulin response and resistance
dataset:
  path: data/diabetes.csv
  name: Stanford
outcome:
  type: multinomial
  column: diagnosis
  event: overt
model:
  formula: ~ weight + log(insulin) + sspg
bootstrap: {replicates: 500, seed: 123}
variables:
  diagnosis: {label: Diabetes status, levels: [normal, chemical, overt]}
  weight: {label: Relative weight}
  insulin: {label: Insulin response}
  sspg: {label: Steady-state plasma glucose, unit: mg/dL}
