dataset:
  path: ../../../../configs/data/birthwt.csv
  name: birthwt
outcome:
  type: continuous
  column: bwt
model:
  formula: ~ age + log(lwt) + race + smoke + ui
  selection:
    method: backward
    rule: aic
  shrinkage: heuristic
missing:
  method: complete_case
bootstrap:
  replicates: 12
  seed: 2
subgroups:
- smoke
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
