dataset:
  path: ../nwtco.csv
  name: nwtco
  missing_values:
  - '-99'
  id: id
outcome:
  type: binary
  column: relapse
model:
  formula: ~ histology + rcs(age, 3) + stage
missing:
  method: complete_case
bootstrap:
  replicates: 20
  seed: 2
thresholds:
- 0.2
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
