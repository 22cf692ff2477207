# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 1
fingerprint: 9244de81539223a07d29a3afb00e21b5a916bd1aa307f1a1c6163f2a780785d9
plan:
  bootstrap.replicates: '20'
  bootstrap.seed: '2'
  missing.method: complete_case
  model.competing: cause_specific
  model.formula: age + sex + mspike
  model.ties: efron
  outcome.censor_at_horizon: 'false'
  outcome.censored: censored
  outcome.column: status
  outcome.event: progression
  outcome.horizon: '60'
  outcome.time: months
  outcome.type: competing_risks
