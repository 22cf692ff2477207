"""One factor by which all slopes are multiplied, to undo overfitting."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from clinval.arrays import Floats
from clinval.development.problem import Problem
from clinval.kernels.algebra import linear_predictor
from clinval.regression.likelihood import Fit, Unfittable


def heuristic_factor(problem: Problem, fit: Fit) -> float:
    """Van Houwelingen and le Cessie's (chi-squared - df) / chi-squared, where df counts every candidate."""
    statistic = problem.criterion(problem.null_coefficients()) - problem.criterion(fit.coefficients)
    candidates = int((problem.scaling.slopes & ~fit.aliased).sum())
    return 1 - candidates / statistic if statistic > candidates else 0.0


def bootstrap_factor(problem: Problem, refit: Callable[[Problem], Fit], resamples: Iterable[Floats]) -> float:
    """The mean calibration slope, on these patients, of models built on resamples of them."""
    slopes, ones = [], problem.x[: problem.scaling.has_intercept]
    for counts in resamples:
        with suppress(Unfittable):
            coefficients = refit(problem.recounted(counts)).coefficients
            predictor = linear_predictor(
                problem.x, coefficients * problem.scaling.slopes, np.zeros(len(problem.offset))
            )
            if (spread := predictor.std()) > 0:
                start = np.r_[coefficients[: len(ones)], spread]
                line = problem.likelihood.fit(np.vstack([ones, predictor / spread]), problem.offset, start)
                slopes.append(line.coefficients[-1] / spread)
    return max(float(np.mean(slopes)), 0.0) if slopes else 1.0
