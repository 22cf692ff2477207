dataset:
  path: ../../../../configs/data/gbsg.csv
  name: gbsg
outcome:
  type: survival
  column: rfs
  time: years
  horizon:
  - 2.0
  - 4.0
  censor_at_horizon: false
model:
  formula: ~ size + nodes + grade
  baseline: spline
  baseline_df: 3
compare:
  Weibull:
    formula: ~ size + nodes + grade
    baseline: weibull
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
