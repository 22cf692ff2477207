"""Firth's penalty."""

import numpy as np

from clinval.arrays import Floats
from clinval.config.schema import ModelSettings
from clinval.formula.design import Design
from clinval.numerics.firth import fit_firth, profile_interval
from clinval.numerics.likelihood import Fit
from clinval.numerics.logistic import Logistic
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures.fitted import Estimation
from clinval.procedures.problem import Problem
from clinval.procedures.steps.estimator import Estimator


class Firth(Estimator):
    maximises_likelihood = is_calibrated = False

    def __init__(self, settings: ModelSettings, design: Design, inner: Estimator) -> None:
        self.renews_intercept = bool(settings.penalty and settings.penalty.correct_intercept)

    def estimate(self, problem: Problem, start: Floats, streams: RandomStreams) -> Estimation:
        assert isinstance(problem.likelihood, Logistic)
        fit = fit_firth(problem.likelihood, problem.x, problem.offset, start)
        return Estimation(fit, fit.coefficients)

    def profile_limits(self, problem: Problem, fit: Fit, contrasts: Floats) -> Floats:
        assert isinstance(problem.likelihood, Logistic)
        return np.array(
            [profile_interval(problem.likelihood, problem.x, problem.offset, fit, row) for row in contrasts]
        )
