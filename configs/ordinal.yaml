# An ordinal outcome. Data: Mayo Clinic; see data/README.md.
title: Histological stage of primary biliary cholangitis, from blood tests
dataset:
  path: data/pbc_stage.csv
  name: Mayo
  id: id
outcome:
  type: ordinal
  column: stage
  event: 3
model:
  formula: ~ age + log(bili) + albumin + platelet + protime
bootstrap: {replicates: 500, seed: 123}
variables:
  stage: {label: Histological stage}
  age: {label: Age, unit: years}
  bili: {label: Bilirubin, unit: mg/dL}
  albumin: {label: Albumin, unit: g/dL, per: 0.5}
  platelet: {label: Platelets, unit: 10⁹/L}
  protime: {label: Prothrombin time, unit: s}
