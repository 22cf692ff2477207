dataset:
  path: ../../../../configs/data/nwtco_case_cohort.csv
  name: nwtco_case_cohort
  id: id
  weights: weight
outcome:
  type: survival
  column: relapse
  time: years
  horizon: 3.0
  censor_at_horizon: false
model:
  formula: ~ histology + stage + age
  ties: efron
missing:
  method: complete_case
bootstrap:
  replicates: 12
  seed: 2
thresholds:
- 0.2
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
