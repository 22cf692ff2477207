# A locked clinval analysis plan. Cite its fingerprint in the protocol. An edited plan is refused.
format_version: 2
fingerprint: 74d73d42756e1d314e654d49c9fadf2717b0e44d1b928c0d2a4a67782d851553
plan:
  bootstrap.replicates: '12'
  bootstrap.seed: '2'
  missing.method: complete_case
  model.formula: age + log(lwt) + race + smoke + ui
  model.selection.method: backward
  model.selection.rule: aic
  model.shrinkage: heuristic
  outcome.column: bwt
  outcome.type: continuous
  subgroups: smoke
