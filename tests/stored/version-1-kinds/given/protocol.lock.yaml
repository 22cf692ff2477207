# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 1
fingerprint: ad8d1146fa33e37dadee0036aaa14e98c6bc6df414238a2dd675f07045f68d5a
plan:
  bootstrap.replicates: '20'
  bootstrap.seed: '2'
  missing.method: complete_case
  model.file: SHA-256 3f2c11f03f65b2553276dbec2d7e450e7398a8838307839621e3e1f1f538683e
  outcome.censor_at_horizon: 'false'
  outcome.column: rfs
  outcome.horizon: '3'
  outcome.time: years
  outcome.type: survival
