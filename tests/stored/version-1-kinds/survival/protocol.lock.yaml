# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 1
fingerprint: 19fe151c3c10156b43c6644c6181ef8d6ebd0ecee04e15ad7cd3a7aeb450a6fd
plan:
  bootstrap.replicates: '20'
  bootstrap.seed: '2'
  missing.method: complete_case
  model.formula: size + log1p(nodes) + grade
  model.ties: efron
  outcome.censor_at_horizon: 'false'
  outcome.column: rfs
  outcome.horizon: '3'
  outcome.time: years
  outcome.type: survival
