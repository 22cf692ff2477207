# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 2368bd89d7f5343def872da4f70a48f4f04c24e08b3c1abee74e2b6c9eba7631
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  missing.method: complete_case
  model.baseline_survival: '0.802'
  model.coefficients.grade3: '0.362'
  model.coefficients.nodes: '0.304'
  model.coefficients.nodes': '-0.811'
  model.coefficients.size20-50: '0.342'
  model.coefficients.size>50: '0.574'
  model.formula: size + rcs(nodes, c(0, 1, 9)) + grade
  outcome.censor_at_horizon: 'false'
  outcome.column: rfs
  outcome.horizon: '5'
  outcome.time: years
  outcome.type: survival
  risk_groups: '0.4'
  variables.size.levels: <=20, 20-50, >50
