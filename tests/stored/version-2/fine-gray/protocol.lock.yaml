# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 24e1d4cdbff80118fa2b969f276c24f95a9111a3caa6947fb6abc2c4c832d135
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  dataset.id: id
  missing.method: complete_case
  model.competing: fine_gray
  model.formula: age + sex + mspike
  outcome.censor_at_horizon: 'false'
  outcome.censored: censored
  outcome.column: status
  outcome.event: progression
  outcome.horizon: '120'
  outcome.time: months
  outcome.type: competing_risks
