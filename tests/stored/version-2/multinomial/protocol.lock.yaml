# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 16615b511ce55b9b03d65e6b725c3f37db93d6cb7f8e3f269c85beef2de3ab9e
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  missing.method: complete_case
  model.formula: weight + sspg
  outcome.column: diagnosis
  outcome.event: overt
  outcome.type: multinomial
