"""Linear regression."""

from collections.abc import Sequence
from typing import ClassVar

from clinval.arrays import Floats
from clinval.config.schema import ModelSettings
from clinval.formula.design import Design, Matrix
from clinval.measures.ranking import Prediction
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.linear import Linear
from clinval.procedures.fitted import Equation, Rule
from clinval.procedures.learners.learner import LibraryFit, Regression, require
from clinval.procedures.problem import DataSets, Problem
from clinval.procedures.published import published_coefficients
from clinval.storage.model_file import ModelFile


class LinearRule(Rule):
    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        value = self.equations[0].predictor(matrix)
        return [Prediction(value, value)]


class LinearRegression(Regression):
    name = "linear"
    noun = "linear regression"
    outcome_types = ("continuous",)
    functions = ("offset",)
    has_ratios = False
    exact_measures: ClassVar[tuple[str, ...]] = ("calibration_intercept", "calibration_slope")

    def likelihood(self, counts: Floats, part: int) -> Linear:
        if not counts.any():
            raise Unfittable
        return Linear(*self.counted(counts))

    def rule(self, parts: Sequence[DataSets], coefficients: Sequence[Floats]) -> Rule:
        return LinearRule(self.equations(parts[0].first, coefficients[0]))

    def sure_library(self, problem: Problem, x: Floats, start: Floats) -> str:
        return "statsmodels"

    def library_fit(self, problem: Problem, x: Floats, start: Floats) -> LibraryFit:
        from statsmodels.regression.linear_model import WLS

        y = self.response.y[problem.likelihood.rows] - problem.offset
        fit = WLS(y, x, problem.likelihood.weights, hasconst=False).fit(method="qr")
        return LibraryFit(fit.params, fit.cov_params(), "statsmodels")

    def residual_df(self, parameters: int) -> float:
        return len(self.response) - parameters

    @classmethod
    def restored(cls, equations: tuple[Equation, ...], stored: ModelFile, design: Design) -> Rule:
        require(len(equations) == 1, "it needs one equation")
        return LinearRule(equations)

    @classmethod
    def published(cls, settings: ModelSettings, design: Design, targets: dict[str, float]) -> Rule:
        return LinearRule((Equation(published_coefficients(settings, design)),))
