dataset:
  path: ../../../../configs/data/rotterdam.csv
  name: rotterdam
  centre: period
outcome:
  type: survival
  column: rfs
  time: years
  horizon:
  - 1.0
  - 3.0
  - 5.0
  censor_at_horizon: false
model:
  formula: ~ size + rcs(nodes, c(0, 1, 9)) + grade + age
  ties: efron
compare:
  Without age:
    formula: ~ size + rcs(nodes, c(0, 1, 9)) + grade
    ties: efron
  Nodes alone:
    score: nodes
missing:
  method: complete_case
bootstrap:
  replicates: 12
  seed: 2
thresholds:
- 0.4
external:
- path: ../../../../configs/data/gbsg.csv
  name: GBSG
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
