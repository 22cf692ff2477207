# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 1
fingerprint: fe129a8f068577e6e47e1192082e4e4e1588e1da3a56e5d4bc9c5cc0d39349bc
plan:
  bootstrap.replicates: '20'
  bootstrap.seed: '2'
  dataset.id: id
  dataset.missing_values: '-99'
  missing.method: complete_case
  model.formula: histology + rcs(age, 3) + stage
  outcome.column: relapse
  outcome.type: binary
  subgroups: histology
  thresholds: '0.2'
