"""Logistic regression."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from clinval.arrays import Floats
from clinval.config.schema import ModelSettings
from clinval.data.designs import CaseControl
from clinval.data.responses.response import Response
from clinval.errors import ClinvalError
from clinval.formula.design import Design, Matrix
from clinval.measures.ranking import Prediction
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.links import expit
from clinval.numerics.logistic import Logistic
from clinval.procedures.fitted import Equation, Rule, ValuesOfEach, predictors_of_each
from clinval.procedures.learners.learner import LibraryFit, Regression, require
from clinval.procedures.problem import DataSets, Problem
from clinval.procedures.published import published_coefficients
from clinval.procedures.supported import DESIGNS
from clinval.storage.model_file import ModelFile


class LogisticRule(Rule):
    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        log_odds = self.equations[0].predictor(matrix)
        return [Prediction(expit(log_odds), log_odds)]

    @classmethod
    def together(cls, rules: Sequence[Self], at: float) -> ValuesOfEach:
        log_odds = predictors_of_each([rule.equations[0] for rule in rules])
        return lambda matrix: expit(log_odds(matrix).ravel()).reshape(len(matrix), -1)


class LogisticRegression(Regression):
    name = "logistic"
    noun = "logistic regression"
    outcome_types = ("binary",)
    functions = ("offset",)
    exact_measures = ("calibration_intercept", "calibration_slope", "oe_ratio")
    designs = DESIGNS
    remedy = "{type: firth} or {type: ridge}"

    def likelihood(self, counts: Floats, part: int) -> Logistic:
        rows, y, weights = self.counted(counts)
        if not 0 < y.sum() < len(y):
            raise Unfittable
        return Logistic(rows, y, weights)

    @classmethod
    def refuse_unsuitable(cls, settings: ModelSettings, response: Response, design: Design) -> None:
        if isinstance(response.sampling, CaseControl) and not design.has_intercept:
            raise ClinvalError("`outcome.prevalence` sets the intercept, so `model.formula` needs one.")

    def equations(self, problem: Problem, coefficients: Floats) -> tuple[Equation, ...]:
        (equation,) = super().equations(problem, coefficients)
        if isinstance(problem.sampling, CaseControl):
            equation.coefficients[0] += problem.sampling.shift(problem.counts)
        return (equation,)

    def covariance(self, problem: Problem, usual: Floats) -> Floats:
        """A case-control design fixes the share of cases, so the intercept does not vary with it."""
        if not isinstance(problem.sampling, CaseControl):
            return usual
        cases = self.response.y.sum()
        covariance = usual.copy()
        covariance[0, 0] -= 1 / cases + 1 / (len(self.response) - cases)
        return covariance

    def scores(self, problem: Problem, coefficients: Floats) -> Floats:
        """Likewise, less what a patient does to the intercept's shift."""
        scores = super().scores(problem, coefficients)
        if not isinstance(problem.sampling, CaseControl):
            return scores
        y = self.response.y[problem.likelihood.rows]
        information = problem.likelihood.derivatives(problem.x, problem.offset, coefficients)[1]
        return np.asarray(scores - np.outer(information[0], (y - y.mean()) / (len(y) * y.var())))

    def rule(self, parts: Sequence[DataSets], coefficients: Sequence[Floats]) -> Rule:
        return LogisticRule(self.equations(parts[0].first, coefficients[0]))

    def sure_library(self, problem: Problem, x: Floats, start: Floats) -> str:
        return "statsmodels"

    def library_fit(self, problem: Problem, x: Floats, start: Floats) -> LibraryFit:
        y = self.response.y[problem.likelihood.rows]
        weights = problem.likelihood.weights
        if self.response.weights is None:
            from statsmodels.discrete.discrete_model import Logit

            fit = Logit(y, x, offset=problem.offset, check_rank=False, hasconst=False).fit(start, disp=False)
        else:
            from statsmodels.genmod.families import Binomial
            from statsmodels.genmod.generalized_linear_model import GLM

            fit = GLM(y, x, Binomial(), offset=problem.offset, freq_weights=weights, hasconst=False).fit(start)
        return LibraryFit(fit.params, fit.cov_params(), "statsmodels")

    @classmethod
    def restored(cls, equations: tuple[Equation, ...], stored: ModelFile, design: Design) -> Rule:
        require(len(equations) == 1, "it needs one equation")
        return LogisticRule(equations)

    @classmethod
    def published(cls, settings: ModelSettings, design: Design, targets: dict[str, float]) -> Rule:
        return LogisticRule((Equation(published_coefficients(settings, design)),))
