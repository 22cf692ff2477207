# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 1d0a9e8fb597a3e2264c60c98d6dadcf8f5621a0b81610b106c4fdaea17785c6
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  missing.method: complete_case
  model.file: SHA-256 e46f7792a580ff376be0f48f7e381644ffca2c9398c1190d0139973e679a11a7
  outcome.censor_at_horizon: 'false'
  outcome.column: rfs
  outcome.horizon: '3'
  outcome.time: years
  outcome.type: survival
