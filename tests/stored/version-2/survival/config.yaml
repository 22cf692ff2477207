dataset:
  path: ../../../../configs/data/pbc.csv
  name: pbc
  id: id
outcome:
  type: survival
  column: failure
  time: years
  horizon:
  - 0.2
  - 1.0
  - 5.0
  censor_at_horizon: false
model:
  formula: ~ age + log(bili) + albumin + strata(sex)
  ties: efron
missing:
  method: complete_case
bootstrap:
  replicates: 12
  seed: 2
thresholds:
- 0.3
risk_groups:
  quantiles: 3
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
