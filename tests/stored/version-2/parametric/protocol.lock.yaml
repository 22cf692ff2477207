# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 633a1f91d8a847daf80121e1eac06c51d79f03a793421b6e61951bb4bc53b3ce
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  compare.Weibull.baseline: weibull
  compare.Weibull.formula: size + nodes + grade
  missing.method: complete_case
  model.baseline: spline
  model.baseline_df: '3'
  model.formula: size + nodes + grade
  outcome.censor_at_horizon: 'false'
  outcome.column: rfs
  outcome.horizon: 2, 4
  outcome.time: years
  outcome.type: survival
