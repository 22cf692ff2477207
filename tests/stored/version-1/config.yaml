title: A run that uses most stored fields
dataset:
  path: ../pbc.csv
  name: pbc
  id: id
  centre: oedema
outcome:
  type: survival
  column: failure
  time: years
  horizon: 5.0
  censor_at_horizon: false
model:
  formula: ~ rcs(age, 3) + log(bili) + albumin + sqrt(copper) + strata(sex)
  ties: efron
  selection:
    method: backward
    rule: aic
    keep:
    - age
  shrinkage: heuristic
missing:
  method: regression
bootstrap:
  replicates: 20
  seed: 1
thresholds:
- 0.3
subgroups:
- sex
external:
- path: ../pbc.csv
  name: again
protocol:
  lock: protocol.lock.yaml
  reasons:
    thresholds: Agreed later.
claims:
  sample.n: '418'
report:
  formats:
  - pdf
  - html
  paper: a4
  style: default
  tables: false
