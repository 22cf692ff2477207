# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 9fa6a017787ae0d7112506c99582a01b8d7ffb31ea10b37fc0965b0dc701f676
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  dataset.id: id
  missing.method: complete_case
  model.competing: cause_specific
  model.formula: age + sex + mspike
  model.ties: efron
  outcome.censor_at_horizon: 'false'
  outcome.censored: censored
  outcome.column: status
  outcome.event: progression
  outcome.horizon: 60, 120
  outcome.time: months
  outcome.type: competing_risks
