# Fractional polynomials, chosen again in every resample, as in Sauerbrei and Royston's analysis of this trial.
# Data: the German Breast Cancer Study Group; see data/README.md.
title: Recurrence or death in node-positive breast cancer, with fractional polynomials
dataset:
  path: data/gbsg_trial.csv
  name: GBSG
outcome:
  type: survival
  column: rfs
  time: years
  horizon: 5
model:
  formula: ~ fp(age) + fp(size) + fp(nodes) + fp(pgr) + fp(er) + tamoxifen + menopause + I(grade > 1) + I(grade > 2)
  selection: {method: mfp, keep: [tamoxifen]}
bootstrap: {replicates: 200, seed: 123}
risk_groups: {quantiles: 3}
variables:
  rfs: {label: Recurrence or death}
  years: {label: Follow-up, unit: years}
  age: {label: Age, unit: years}
  size: {label: Tumour size, unit: mm}
  nodes: {label: Positive nodes}
  pgr: {label: Progesterone receptors, unit: fmol/mg}
  er: {label: Oestrogen receptors, unit: fmol/mg}
  tamoxifen: {label: Tamoxifen}
  menopause: {label: Menopause, levels: [pre, post]}
  grade: {label: Grade}
