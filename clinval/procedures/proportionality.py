"""Grambsch and Therneau's test of proportional hazards.

It gives the statistic of lifelines' proportional_hazard_test, whose residuals take time in proportion to n squared.
"""

import numpy as np

from clinval.arrays import Floats
from clinval.numerics.cox import Cox
from clinval.numerics.likelihood import Fit
from clinval.numerics.risk_sets import moments
from clinval.outcomes.competing import FineGray
from clinval.procedures.problem import Problem


def hazard_trends(problem: Problem, fit: Fit) -> Floats | None:
    """For each coefficient, a chi-squared on 1 df for its scaled Schoenfeld residuals' trend in 1 - Kaplan-Meier."""
    likelihood = problem.likelihood
    if not isinstance(likelihood, Cox) or isinstance(problem.outcome, FineGray):
        return None
    (moment, at_risk), events = moments(problem.outcome.time[likelihood.rows]), likelihood.sets.events
    clock = 1 - np.cumprod(1 - np.bincount(moment, events) / at_risk)[moment]
    clock -= np.average(clock, weights=events)
    covariance = np.linalg.pinv(fit.information, hermitian=True)
    drift = covariance @ (likelihood.schoenfeld(problem.x, problem.predictor(fit.coefficients)) @ clock)
    variance = np.diag(covariance) * np.average(clock**2, weights=events)
    return np.asarray(drift**2 / np.where((np.diag(fit.information) > 0) & (variance > 1e-20), variance, np.nan))
