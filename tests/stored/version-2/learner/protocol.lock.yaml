# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 84969ece26e9b8dfba2c63081dbf557a8acf36dc9dbe622913eae744e6d810f3
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  missing.method: complete_case
  model.formula: age + lwt + smoke
  model.learner: random_forest
  model.settings.depth: '10'
  model.settings.min_leaf: '25'
  model.settings.sample: '0.632'
  model.settings.trees: '10'
  model.tune: 'false'
  outcome.column: low
  outcome.type: binary
  validation.folds: '3'
  validation.method: cross_validation
  validation.repeats: '2'
