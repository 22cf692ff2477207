dataset:
  path: ../gbsg.csv
  name: gbsg
outcome:
  type: survival
  column: rfs
  time: years
  horizon: 3.0
  censor_at_horizon: false
model:
  formula: ~ size + log1p(nodes) + grade
  ties: efron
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
  min_cell: 10
