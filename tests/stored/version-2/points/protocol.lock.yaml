# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: ed202118cb053fa6dde166ba71406106d30bd06338a95c1f80b0655a2fc476df
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  compare.Regression.formula: age + log(bili) + albumin + log(copper) + oedema
  compare.Regression.ties: efron
  dataset.id: id
  missing.imputations: '3'
  missing.method: multiple
  model.formula: age + log(bili) + albumin + log(copper) + oedema
  model.points.bands.age: 45, 60
  model.points.bands.albumin: 3, 3.5
  model.points.bands.bili: 1, 2, 5
  model.points.bands.copper: 50, 140
  model.points.per_point: '0.3'
  model.ties: efron
  outcome.censor_at_horizon: 'false'
  outcome.column: failure
  outcome.horizon: '5'
  outcome.time: years
  outcome.type: survival
  risk_groups: 5, 9
