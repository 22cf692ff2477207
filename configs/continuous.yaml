# A continuous outcome. Data: births at Baystate Medical Center; see data/README.md.
title: Birth weight from maternal characteristics
dataset:
  path: data/birthwt.csv
  name: Baystate
outcome:
  type: continuous
  column: bwt
model:
  formula: bwt ~ age + I(age^2) + log(lwt) + race + smoke + ht + ui
bootstrap: {replicates: 500, seed: 123}
variables:
  bwt: {label: Birth weight, unit: g}
  age: {label: Mother’s age, unit: years}
  lwt: {label: Mother’s weight, unit: lb}
  race: {label: Race, levels: [white, black, other]}
  smoke: {label: Smoking in pregnancy}
  ht: {label: Hypertension}
  ui: {label: Uterine irritability}
