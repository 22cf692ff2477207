dataset:
  path: ../../../../configs/data/diabetes.csv
  name: diabetes
outcome:
  type: multinomial
  column: diagnosis
  event: overt
model:
  formula: ~ weight + sspg
missing:
  method: complete_case
bootstrap:
  replicates: 12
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
  nomogram: false
  calculator: false
