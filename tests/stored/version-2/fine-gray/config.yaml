dataset:
  path: ../../../../configs/data/mgus2.csv
  name: mgus2
  id: id
outcome:
  type: competing_risks
  column: status
  event: progression
  censored:
  - censored
  time: months
  horizon: 120.0
  censor_at_horizon: false
model:
  formula: ~ age + sex + mspike
  competing: fine_gray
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
