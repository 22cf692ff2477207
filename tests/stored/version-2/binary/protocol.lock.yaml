# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 12ba3b662e1cdaf287099a6b122d5724d5d48c4ef2bae488a28a46957c3b4ebf
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  dataset.id: id
  missing.method: complete_case
  model.formula: histology + rcs(age, 3) + stage
  outcome.column: relapse
  outcome.type: binary
  risk_groups: 0.1, 0.3
  subgroups: histology
  thresholds: '0.2'
