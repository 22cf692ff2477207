dataset:
  path: ../birthwt.csv
  name: birthwt
  cluster: age
outcome:
  type: continuous
  column: bwt
model:
  formula: ~ ns(lwt, 2) + race + smoke
  penalty:
    type: ridge
    lambda: 20.0
missing:
  method: complete_case
bootstrap:
  replicates: 20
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
