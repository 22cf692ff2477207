"""The displays of predictions for patients whom a model had not seen. Beside a learner, apparent ones would mislead."""

import numpy as np

from clinval.arrays import Floats
from clinval.config.schema import Config
from clinval.evaluation.performance.assessment import Assessment
from clinval.evaluation.performance.curves import curves
from clinval.measures.roc import FALSE_POSITIVE_RATES
from clinval.resampling.schemes.held_out import Repeats
from clinval.storage.displays import OutOfFold, Roc
from clinval.targets.target import Target


def may_count_out_of_fold(repeats: Repeats, config: Config) -> bool:
    """Under `min_cell`, such groups could be taken from the final model's, which hold nearly the same patients.
    The patients of a fold that failed have only the final model's predictions."""
    return config.report.fewest_counted == 1 and not repeats.folds.failed


def out_of_fold(held_out: Assessment, repeats: Repeats, number: int, may_count: bool) -> OutOfFold:
    """At the target of this number."""
    roc = _roc(repeats.sensitivities[number], held_out.target, held_out.scorer.grid.least)
    if not may_count:
        return OutOfFold(roc=roc, calibration_groups=None)
    drawn = curves(held_out)
    return OutOfFold(
        roc=roc,
        calibration_groups=drawn.calibration_groups,
        distribution=drawn.distribution,
        observed_against_predicted=drawn.observed_against_predicted,
        percentage_errors=drawn.percentage_errors,
    )


def _roc(sensitivities: Floats, target: Target, least: int) -> Roc | None:
    if np.isnan(sensitivities).any():
        return None
    points = np.array([np.r_[0, FALSE_POSITIVE_RATES, 1], np.r_[0, sensitivities, 1]])
    if least > 1:
        outcomes = target.outcome_groups()
        points = _far_apart(points, least / np.array([outcomes["no_event"].sum(), outcomes["event"].sum()]))
    return Roc(false_positive_rate=points[0], sensitivity=points[1])


def _far_apart(points: Floats, steps: Floats) -> Floats:
    """The two ends, and points between them that are at least these steps from their neighbours, on both axes."""
    kept = [points[:, 0]]
    for point in points.T:
        if (point - kept[-1] >= steps).all() and (1 - point >= steps).all():
            kept.append(point)
    return np.column_stack([*kept, points[:, -1]])
