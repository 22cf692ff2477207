dataset:
  path: ../../../../configs/data/pbc.csv
  name: pbc
  id: id
outcome:
  type: binary
  column: failure
model:
  formula: ~ age + log(bili) + log(copper) + oedema + sex
missing:
  method: regression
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
  min_cell: 10
