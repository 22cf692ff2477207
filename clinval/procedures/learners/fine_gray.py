"""Fine and Gray's regression on the subdistribution hazard."""

from functools import cached_property
from typing import ClassVar, Self, cast

import numpy as np

from clinval.arrays import Floats, Ints, moments
from clinval.data.responses.response import Response
from clinval.numerics.cox import Cox
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.risk_sets import Censoring
from clinval.procedures.learners.cox import OF_HAZARDS, CoxRegression
from clinval.procedures.problem import Problem


class FineGray(CoxRegression):
    name = "fine_gray"
    noun = "Fine-Gray regression"
    outcome_types = ("competing_risks",)
    keys = OF_HAZARDS
    functions = ("offset",)
    exact_measures = ()
    defaults: ClassVar[dict[str, object]] = {"competing": "fine_gray"}

    def on(self, response: Response, strata: Ints) -> Self:
        return super().on(response, 0 * strata)  # those who linger in the risk sets belong to no stratum

    @cached_property
    def censoring(self) -> Censoring:
        # cmprsk keeps those with an event at risk of censoring at the time of their event.
        return Censoring(self.response.time, self.response.y == 0, events_first=False)

    @cached_property
    def competing(self) -> Floats:
        return np.where(self.response.y == 2, 1.0, 0.0)

    def likelihood(self, counts: Floats, part: int) -> Cox:
        sets = self.timelines[0].risk_sets(counts)
        if not len(sets.deaths):
            raise Unfittable
        return Cox.of_subdistribution(sets, self.competing, self.censoring.just_before(self.response.weighted(counts)))

    @property
    def is_robust(self) -> bool:
        return True

    def sure_library(self, problem: Problem, x: Floats, start: Floats) -> None:
        return None

    def scores(self, problem: Problem, coefficients: Floats) -> Floats:
        """With what each patient adds to the gradient by way of the estimated censoring weights (their psi)."""
        likelihood = cast(Cox, problem.likelihood)
        censored = self.response.y[likelihood.rows] == 0
        predictor = problem.predictor(coefficients)
        moment, at_risk = moments(self.response.time[likelihood.rows], weights := likelihood.weights)
        risk = weights * np.exp(predictor)
        data = likelihood.data
        at_step = moment[likelihood.sets.first]
        hazard = data.followed * likelihood.increments(predictor)
        ones = np.ones(len(risk))

        def earlier(values: Floats) -> Floats:
            sums = np.bincount(moment, values * risk * data.lingering)
            return np.asarray(np.cumsum(sums) - sums)

        def from_then_on(values: Floats) -> Floats:
            return np.cumsum(np.bincount(at_step, values, len(at_risk))[::-1], dtype=np.float64)[::-1]

        scores = super().scores(problem, coefficients)
        totals = likelihood.step_sums(risk, ones)[0]
        lost = np.bincount(moment, weights * censored) / at_risk
        for row, values in zip(scores, problem.x, strict=True):
            means = likelihood.step_sums(risk, values)[0] / totals
            pull = (earlier(values) * from_then_on(hazard) - earlier(ones) * from_then_on(hazard * means)) / at_risk
            row += weights * (censored * pull[moment] - np.cumsum(pull * lost)[moment])
        return scores
