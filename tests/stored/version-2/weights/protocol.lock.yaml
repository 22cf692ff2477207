# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: b62c9fb178599885d143ac8ae0d332930ba2d5e9e9b5e74c441eb9d4b00f274c
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  dataset.id: id
  dataset.weights: weight
  missing.method: complete_case
  model.formula: histology + stage + age
  model.ties: efron
  outcome.censor_at_horizon: 'false'
  outcome.column: relapse
  outcome.horizon: '3'
  outcome.time: years
  outcome.type: survival
  thresholds: '0.2'
