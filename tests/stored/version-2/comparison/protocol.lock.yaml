# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 8aac4c2b6c6136be411b8c54ee7e60143f1d46a9bc3c0c8f064d8bcdd49d6e70
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  compare.Nodes alone.score: nodes
  compare.Without age.formula: size + rcs(nodes, c(0, 1, 9)) + grade
  compare.Without age.ties: efron
  dataset.centre: period
  external: 1 data set
  missing.method: complete_case
  model.formula: size + rcs(nodes, c(0, 1, 9)) + grade + age
  model.ties: efron
  outcome.censor_at_horizon: 'false'
  outcome.column: rfs
  outcome.horizon: 1, 3, 5
  outcome.time: years
  outcome.type: survival
  thresholds: '0.4'
