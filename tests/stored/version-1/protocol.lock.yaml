# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 1
fingerprint: 12a264955cd1f0a63a81f22331815a4e93fcfef4e31f12d9dc3cc667907f2143
plan:
  bootstrap.replicates: '20'
  bootstrap.seed: '1'
  dataset.centre: oedema
  dataset.id: id
  external: 1 data set
  missing.method: regression
  model.formula: rcs(age, 3) + log(bili) + albumin + sqrt(copper) + strata(sex)
  model.selection.keep: age
  model.selection.method: backward
  model.selection.rule: aic
  model.shrinkage: heuristic
  model.ties: efron
  outcome.censor_at_horizon: 'false'
  outcome.column: failure
  outcome.horizon: '5'
  outcome.time: years
  outcome.type: survival
  subgroups: sex
  thresholds: '0.25'
