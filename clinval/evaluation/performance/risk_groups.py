"""What happened in groups of patients: risk groups, and those with each total of a score."""

from dataclasses import replace

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.evaluation.grouping import Cuts, Grouping
from clinval.evaluation.performance.assessment import Assessor
from clinval.evaluation.performance.classification import as_ratio
from clinval.limits import FEWEST_PATIENTS
from clinval.measures.binning import round_edges, safe_cuts, safe_times
from clinval.measures.ranking import Prediction
from clinval.resampling.scoring import Predicted, View
from clinval.storage.findings import ByTotal, Estimate, RiskGroup, RiskGroups
from clinval.targets.horizon import RiskByHorizon
from clinval.targets.risk import Risk
from clinval.targets.target import Grid

CURVE_STEPS = 100
AT_RISK_STEPS = 6


def _grid(predicted: Predicted) -> Grid:
    return predicted.views[0].scorers[predicted.headline].grid


def _rounded(risk: float) -> float:
    """An exact sum could be searched. The fourth decimal is never 5, which the report could round the wrong way."""
    steps = round(risk * 10_000)
    if steps % 10 == 5:
        steps += 1 if risk * 10_000 >= steps else -1
    return steps / 10_000


def _groups(predicted: Predicted, cuts: Cuts, number: Ints, moved: Floats | None = None) -> list[RiskGroup]:
    target = predicted.targets[predicted.headline]
    risks = predicted.predictions[predicted.headline].value
    assert isinstance(target, Risk)
    ends = [None, *cuts.shown.tolist(), None]
    groups = []
    for group in range(len(ends) - 1):
        rows = np.flatnonzero(number == group)
        described = RiskGroup(lower=ends[group], upper=ends[group + 1], n=len(rows))
        if len(rows) >= FEWEST_PATIENTS:
            weights = target.weights[rows]
            risk, lower, upper = target.observed(rows)
            reason = None if np.isfinite(risk) else "nobody in the group was followed to the horizon"
            mean = _rounded(float(np.average(risks[rows], weights=weights)))
            described = described.replace(
                events=int(target.case[rows].sum()),
                population_share=None if target.response.weights is None else round(weights.sum() / len(target), 3),
                predicted=mean if target.output == "absolute" else None,
                observed=Estimate(estimate=risk, lower=lower, upper=upper, reason=reason),
                likelihood_ratio=(ratio := target.likelihood_ratio(rows)) and as_ratio(ratio),
                instability=None if moved is None else float(np.average(moved[rows], weights=weights)),
            )
        groups.append(described)
    return groups


def _without_tiny_groups(cuts: Cuts, values: Floats) -> Cuts:
    """A group of a few patients joins its neighbour. Its figures, if withheld, would follow from the rest."""
    kept = np.isin(cuts.shown, safe_cuts(values, [np.ones(len(values), bool)], cuts.shown, FEWEST_PATIENTS))
    return Cuts(cuts.shown[kept], cuts.predictions[kept])


def risk_groups(
    predicted: Predicted, grouping: Grouping, flips: Floats | None, held_out: list[Prediction] | None = None
) -> RiskGroups:
    """`flips` has, for each patient and cut-point, the share of refits that put them on its other side. With `held_out`
    predictions, patients are grouped by those, at the final model's cut-points."""
    target = predicted.targets[predicted.headline]
    by_final_model = grouping
    if held_out:
        predicted = replace(predicted, predictions=held_out)
        grouping = replace(grouping, values=held_out[predicted.headline].value)
    asked = grouping.of_groups
    cuts = _without_tiny_groups(asked.among(_grid(predicted).cuts), grouping.values)
    number = grouping.number(cuts)
    moved = None
    if flips is not None:
        sides = np.pad(flips[:, np.isin(asked.shown, cuts.shown)], ((0, 0), (1, 1)))
        rows = np.arange(len(number))
        final_group = by_final_model.number(cuts)
        moved = sides[rows, final_group] + sides[rows, final_group + 1]
    summary = RiskGroups(
        scale=grouping.scale,
        groups=_groups(predicted, cuts, number, moved),
        instability=None if moved is None else np.average(moved, weights=target.weights),
        withheld=np.setdiff1d(asked.shown, cuts.shown).tolist() or None,
        is_out_of_fold=True if held_out else None,
    )
    return _with_curves(summary, predicted, number) if len(target.response.time) else summary


def _with_curves(summary: RiskGroups, predicted: Predicted, number: Ints) -> RiskGroups:
    """On a grid of round times, so that no step is one patient's time."""
    target = predicted.targets[predicted.headline]
    least = _grid(predicted).least
    assert isinstance(target, RiskByHorizon)
    time = target.response.time
    status = target.response.y
    times, marks = (round_edges(0, target.at, steps) for steps in (CURVE_STEPS, AT_RISK_STEPS))
    times = np.r_[times[times < target.at], target.at]
    marks = marks[marks <= target.at]
    if least > 1:
        early = time <= target.at
        kinds = [early & (number == group) & (status == kind) for group in np.unique(number) for kind in range(3)]
        times = np.r_[0, safe_times(time, kinds, times[1:-1], least), target.at]

    def with_curve(group: RiskGroup, rows: Ints) -> RiskGroup:
        if group.observed is None:
            return group
        followed = times[
            : np.searchsorted(times, time[rows].max()) + (group.observed.estimate is not None) * len(times)
        ]
        curve = target.incidence_at(followed, rows).round(3)
        at_risk = None if least > 1 else tuple(int((time[rows] >= mark).sum()) for mark in marks)
        return group.replace(incidence=tuple(curve.tolist()), at_risk=at_risk)

    return summary.replace(
        groups=tuple(with_curve(group, np.flatnonzero(number == k)) for k, group in enumerate(summary.groups)),
        times=tuple(times.tolist()),
        at_risk_times=None if least > 1 else tuple(marks.tolist()),
    )


def by_total(predicted: Predicted, grouping: Grouping, assessor: Assessor) -> ByTotal | None:
    cuts = grouping.of_totals.among(_grid(predicted).cuts)
    totals = Prediction(grouping.values, grouping.values)
    if not len(cuts.shown):
        return None
    target = replace(predicted.targets[predicted.headline], output="score")
    view = View.of(np.arange(len(target)), {0: (target, Grid(decisions=cuts.shown))}, totals)
    # Independent patients have exact limits.
    (assessment,) = replace(assessor, resamples=assessor.resamples * view.sampling.is_clustered).assess(
        "Cut-offs", view, [totals]
    )
    return ByTotal(groups=_groups(predicted, cuts, grouping.number(cuts)), cut_offs=assessment.at_thresholds())
