# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 1
fingerprint: 7500294e38f2f5e44382fcb1688bb8b561406df33527dee7401c7cb94b539ef4
plan:
  bootstrap.replicates: '20'
  bootstrap.seed: '2'
  missing.method: complete_case
  model.predictions: albumin
  outcome.column: protime
  outcome.type: continuous
