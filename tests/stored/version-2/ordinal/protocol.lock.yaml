# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 18acd1c39d7ba55738af99393ea85394d59252f33c6836c8bca31939726c1040
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  dataset.id: id
  missing.method: complete_case
  model.formula: age + log(bili) + albumin
  outcome.column: stage
  outcome.event: '3'
  outcome.type: ordinal
  thresholds: '0.5'
