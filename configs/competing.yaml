# Competing risks: death prevents progression. Data: Mayo Clinic; see data/README.md.
title: Progression of monoclonal gammopathy within 10 years
dataset:
  path: data/mgus2.csv
  name: Mayo
  id: id
outcome:
  type: competing_risks
  column: status
  event: progression
  censored: censored
  time: months
  horizon: 120
model:
  formula: ~ age + sex + hgb + mspike
bootstrap: {replicates: 500, seed: 123}
thresholds: [0.1]
variables:
  status: {label: Progression to malignancy}
  months: {unit: months}
  age: {label: Age, unit: years}
  sex: {label: Sex}
  hgb: {label: Haemoglobin, unit: g/dL}
  mspike: {label: Monoclonal protein, unit: g/dL}
