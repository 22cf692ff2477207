dataset:
  path: ../../../../configs/data/pbc.csv
  name: pbc
  id: id
outcome:
  type: survival
  column: failure
  time: years
  horizon: 5.0
  censor_at_horizon: false
model:
  formula: ~ age + log(bili) + albumin + log(copper) + oedema
  ties: efron
  points:
    bands:
      age:
      - 45.0
      - 60.0
      bili:
      - 1.0
      - 2.0
      - 5.0
      albumin:
      - 3.0
      - 3.5
      copper:
      - 50.0
      - 140.0
    per_point: 0.3
compare:
  Regression:
    formula: ~ age + log(bili) + albumin + log(copper) + oedema
    ties: efron
missing:
  method: multiple
  imputations: 3
bootstrap:
  replicates: 12
  seed: 2
risk_groups:
- 5.0
- 9.0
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
