dataset:
  path: ../../../../configs/data/gbsg.csv
  name: gbsg
outcome:
  type: survival
  column: rfs
  time: years
  horizon: 5.0
  censor_at_horizon: false
model:
  formula: ~ size + rcs(nodes, c(0, 1, 9)) + grade
  coefficients:
    size20-50: 0.342
    size>50: 0.574
    nodes: 0.304
    nodes': -0.811
    grade3: 0.362
  baseline_survival: 0.802
missing:
  method: complete_case
bootstrap:
  replicates: 12
  seed: 2
risk_groups:
- 0.4
variables:
  size:
    levels:
    - <=20
    - 20-50
    - '>50'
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
  calculator: true
