# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 1
fingerprint: 4b0bbc5ee6c669d39d00bc547a29043634efbcc15fdd7c9246f1fba68bbac760
plan:
  bootstrap.replicates: '20'
  bootstrap.seed: '2'
  missing.imputations: '2'
  missing.method: multiple
  model.competing: fine_gray
  model.formula: age + mspike
  outcome.censor_at_horizon: 'false'
  outcome.censored: censored
  outcome.column: status
  outcome.event: progression
  outcome.horizon: '60'
  outcome.time: months
  outcome.type: competing_risks
