# Imputation and a tuned lasso, both replayed in every resample. Data: Mayo Clinic; see data/README.md.
title: Death or transplant within 5 years in primary biliary cholangitis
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
  formula: ~ age + sex + oedema + ascites + log(bili) + albumin + log(protime) + platelet + log(copper) + log(chol) + log(ast)
  penalty: {type: lasso, lambda: cv}
missing: {method: regression}
bootstrap: {replicates: 200, seed: 123}
thresholds: [0.3]
variables:
  failure: {label: Death or transplant}
  years: {unit: years}
  age: {label: Age, unit: years}
  sex: {label: Sex}
  oedema: {label: Oedema}
  ascites: {label: Ascites}
  bili: {label: Bilirubin, unit: mg/dL}
  albumin: {label: Albumin, unit: g/dL}
  protime: {label: Prothrombin time, unit: s}
  platelet: {label: Platelets, unit: 10⁹/L}
  copper: {label: Urine copper, unit: µg/day}
  chol: {label: Cholesterol, unit: mg/dL}
  ast: {label: AST, unit: U/mL}
