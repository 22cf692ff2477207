# From a file with missing values to a bedside score: imputation, selection, curves and points, all replayed in every
# resample. docs/tutorial-score.md goes through it. Data: Mayo Clinic; see data/README.md.
title: A points score for death or transplant in primary biliary cholangitis
dataset:
  path: data/pbc.csv
  name: Mayo
  id: id
outcome:
  type: survival
  column: failure
  time: years
  horizon: 5
model:
  formula: ~ fp(age) + fp(bili) + fp(albumin) + fp(copper) + oedema + ascites + sex
  selection: {method: mfp}
  points:
    bands: {age: [45, 60], bili: [1, 2, 5], albumin: [3, 3.5], copper: [50, 140]}
    per_point: 0.3
missing: {method: multiple, imputations: 5, auxiliary: [ast, chol]}
bootstrap: {replicates: 200, seed: 123}
risk_groups: [5, 9]
variables:
  failure: {label: Death or transplant}
  years: {unit: years}
  age: {label: Age, unit: years}
  sex: {label: Sex}
  oedema: {label: Oedema}
  ascites: {label: Ascites}
  bili: {label: Bilirubin, unit: mg/dL}
  albumin: {label: Albumin, unit: g/dL, per: 0.5}
  copper: {label: Urine copper, unit: µg/day}
  chol: {label: Cholesterol, unit: mg/dL}
  ast: {label: AST, unit: U/mL}
report: {calculator: true}
