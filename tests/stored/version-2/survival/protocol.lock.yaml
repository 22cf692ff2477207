# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 6f65c634c9f13ca867d54fc4a45743268ff9fa85a7804f71e99788591c083329
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  dataset.id: id
  missing.method: complete_case
  model.formula: age + log(bili) + albumin + strata(sex)
  model.ties: efron
  outcome.censor_at_horizon: 'false'
  outcome.column: failure
  outcome.horizon: 0.2, 1, 5
  outcome.time: years
  outcome.type: survival
  risk_groups.quantiles: '3'
  thresholds: '0.3'
