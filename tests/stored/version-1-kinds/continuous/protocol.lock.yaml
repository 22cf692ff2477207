# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 1
fingerprint: ca35fa95d857028e9b18dac5874fc293cf96547062686de1163a907ad0f42680
plan:
  bootstrap.replicates: '20'
  bootstrap.seed: '2'
  dataset.cluster: age
  missing.method: complete_case
  model.formula: ns(lwt, 2) + race + smoke
  model.penalty.lambda: '20'
  model.penalty.type: ridge
  outcome.column: bwt
  outcome.type: continuous
