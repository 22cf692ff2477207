"""One factor by which all slopes are multiplied, to undo overfitting."""

from collections.abc import Callable, Iterable

import numpy as np

from clinval.arrays import Floats
from clinval.numerics.algebra import linear_predictor
from clinval.numerics.likelihood import Fit, Unfittable
from clinval.procedures.problem import Problem


def heuristic_factor(problem: Problem, fit: Fit) -> float:
    """Van Houwelingen and le Cessie's (chi-squared - df) / chi-squared, where df counts every candidate."""
    statistic = problem.criterion(problem.null_coefficients()) - problem.criterion(fit.coefficients)
    candidates = int((problem.scaling.slopes & ~fit.aliased).sum())
    return 1 - candidates / statistic if statistic > candidates else 0.0


def bootstrap_factor(
    problem: Problem, fit: Fit, refit: Callable[[Problem], Fit], resamples: Iterable[Floats]
) -> tuple[float, int]:
    """The mean calibration slope, on these patients, of models built on resamples of them; and how many of those
    could not be fitted. One that kept no predictor has no slope."""
    slopes, failed, ones = [], 0, problem.x[: problem.scaling.has_intercept]
    for counts in resamples:
        try:
            coefficients = refit(problem.recounted(counts)).coefficients
        except Unfittable:
            failed += 1
            continue
        predictor = linear_predictor(problem.x, coefficients * problem.scaling.slopes, np.zeros(len(problem.offset)))
        if (spread := predictor.std()) > 0:
            start = np.r_[coefficients[: len(ones)], spread]
            line = problem.likelihood.fit(np.vstack([ones, predictor / spread]), problem.offset, start)
            slopes.append(line.coefficients[-1] / spread)
    if slopes:
        return max(float(np.mean(slopes)), 0.0), failed
    if fit.coefficients[problem.scaling.slopes].any():
        raise Unfittable("no inner resample gave a calibration slope by which to shrink it")
    return 1.0, failed  # there is nothing to shrink
