dataset:
  path: ../../../../configs/data/birthwt.csv
  name: birthwt
outcome:
  type: binary
  column: low
model:
  formula: ~ age + lwt + smoke
  learner: random_forest
  settings:
    trees: 10
    min_leaf: 25
    depth: 10
    sample: 0.632
  tune: false
validation:
  method: cross_validation
  folds: 3
  repeats: 2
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
