dataset:
  path: ../pbc.csv
  name: pbc
outcome:
  type: continuous
  column: protime
model:
  predictions: albumin
missing:
  method: complete_case
bootstrap:
  replicates: 20
  seed: 2
protocol:
  lock: protocol.lock.yaml
report:
  formats:
  - pdf
  - html
  paper: a4
  style: default
  tables: false
