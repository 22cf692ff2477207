dataset:
  path: ../../../../configs/data/pbc_stage.csv
  name: pbc_stage
  id: id
outcome:
  type: ordinal
  column: stage
  event: '3'
model:
  formula: ~ age + log(bili) + albumin
missing:
  method: complete_case
bootstrap:
  replicates: 12
  seed: 2
thresholds:
- 0.5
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
