# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 100e246876d5a72589239a4c30655ecb27c022472e2029d9b3eb8ec69a4a763b
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  dataset.id: id
  missing.method: regression
  model.formula: age + log(bili) + log(copper) + oedema + sex
  outcome.column: failure
  outcome.type: binary
