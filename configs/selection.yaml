# Backward selection and shrinkage, both replayed in every resample. The sample is far too small, and the
# report shows it. Data: births at Baystate Medical Center; see data/README.md.
title: Low birth weight, with backward selection
dataset:
  path: data/birthwt.csv
  name: Baystate
outcome:
  type: binary
  column: low
model:
  formula: low ~ age + lwt + race + smoke + ptl + ht + ui + ftv
  selection: {method: backward, rule: aic, keep: [smoke]}
  shrinkage: heuristic
bootstrap: {replicates: 500, seed: 123}
thresholds: [0.3]
variables:
  low: {label: Birth weight under 2.5 kg}
  age: {label: Mother’s age, unit: years}
  lwt: {label: Mother’s weight, unit: lb}
  race: {label: Race, levels: [white, black, other]}
  smoke: {label: Smoking in pregnancy}
  ht: {label: Hypertension}
  ui: {label: Uterine irritability}
  ptl: {label: Earlier premature labours}
  ftv: {label: First-trimester visits}
