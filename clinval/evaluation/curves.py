"""The displays of fixed predictions against the outcome."""

import numpy as np

from clinval.arrays import Floats
from clinval.evaluation.assessment import Assessment
from clinval.limits import FEWEST_PATIENTS
from clinval.measures.benefit import at_or_above, net_benefit
from clinval.measures.binning import (
    bin_of,
    histogram,
    joined,
    patient_density,
    patient_histogram,
    round_edges,
    round_limits,
)
from clinval.measures.error import percentage_errors
from clinval.resampling.scoring import outcome_groups
from clinval.storage.displays import Band, Curves, Roc

GROUPS, PATIENTS_IN_A_GROUP, ROC_POINTS, BARS = 10, 30, 100, 50


def curves(assessment: Assessment) -> Curves:
    scorer, outcome, values = assessment.scorer, assessment.outcome, assessment.ranked.prediction.value
    grid = scorer.grid
    edges = round_edges(*grid.limits, BARS)
    if grid.least > 1:
        edges = np.r_[edges[0], grid.cuts[(grid.cuts > edges[0]) & (grid.cuts < edges[-1])], edges[-1]]
    groups = outcome_groups(outcome) or {"all": np.ones(len(values), bool)}
    shared = Curves(
        limits=grid.limits,
        calibration=assessment.band(grid.points, scorer.curve),
        calibration_groups=_calibration_groups(assessment),
        distribution={
            name: histogram(values[members], edges)
            for name, members in groups.items()
            if not 0 < members.sum() < FEWEST_PATIENTS
        },
    )
    if outcome.is_risk:
        observed = np.full(len(grid.thresholds), outcome.observed(np.arange(len(values)))[0])
        return shared.replace(
            roc=_roc(assessment),
            net_benefit=assessment.band(grid.thresholds, scorer.benefit),
            treat_all=tuple(net_benefit(np.ones(len(observed)), observed, 1, grid.thresholds).tolist()),
        )
    seen = round_limits(*np.quantile(outcome.y, [0.001, 0.999]))
    shared = shared.replace(
        observed_against_predicted=patient_density(values, outcome.y, grid.limits, seen, grid.least)
    )
    if (outcome.y == 0).any():
        return shared
    errors = percentage_errors(outcome.y, values)
    longest = min(errors.max(), 8 * float(np.median(errors)))
    return shared.replace(percentage_errors=patient_histogram(errors, 30, grid.least, longest))


def _calibration_groups(assessment: Assessment) -> Band:
    """Tenths of the predictions, or fewer groups in a small sample, or each value where there are only a few."""
    ranked, grid = assessment.ranked, assessment.scorer.grid
    values = ranked.prediction.value
    count = int(np.clip(len(values) // PATIENTS_IN_A_GROUP, 3, GROUPS))
    if grid.least > 1:
        wanted = np.quantile(values, np.linspace(0, 1, count + 1)[1:-1])
        cuts = np.unique(grid.cuts[np.abs(grid.cuts[:, None] - wanted).argmin(axis=0)]) if len(grid.cuts) else grid.cuts
        group = bin_of(values, np.r_[-np.inf, cuts, np.inf])
    elif ranked.distinct <= GROUPS:
        group = ranked.rank
    else:
        sizes = np.bincount(ranked.rank)
        group = ((np.cumsum(sizes) - sizes / 2) * count // len(values)).astype(np.int64)[ranked.rank]
    members = joined(group, FEWEST_PATIENTS)
    middle, lower, upper = zip(*(assessment.outcome.observed(rows) for rows in members), strict=True)
    return Band(x=[values[rows].mean() for rows in members], middle=middle, lower=lower, upper=upper)


def _roc(assessment: Assessment) -> Roc | None:
    values, grid = assessment.ranked.prediction.value, assessment.scorer.grid
    groups = assessment.outcome.groups(assessment.ranked, np.ones(len(values)))
    if not (groups.cases.any() and groups.controls.any()):
        return None
    cuts = grid.cuts if grid.least > 1 else np.unique(np.quantile(values, np.linspace(0, 1, ROC_POINTS + 1)[1:]))

    def rate(weights: Floats) -> Floats:
        return np.concatenate([[1.0], at_or_above(groups.value, weights, cuts) / weights.sum(), [0.0]])

    return Roc(false_positive_rate=rate(groups.controls), sensitivity=rate(groups.cases))
