dataset:
  path: ../../../../configs/data/nwtco.csv
  name: nwtco
  id: id
outcome:
  type: binary
  column: relapse
model:
  formula: ~ histology + rcs(age, 3) + stage
missing:
  method: complete_case
bootstrap:
  replicates: 12
  seed: 2
thresholds:
- 0.2
risk_groups:
- 0.1
- 0.3
subgroups:
- histology
protocol:
  lock: protocol.lock.yaml
claims:
  performance.apparent.c: '0.7'
report:
  formats:
  - pdf
  - html
  paper: a4
  style: default
  tables: false
  nomogram: true
  calculator: true
