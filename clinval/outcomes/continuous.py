"""A continuous outcome, by least squares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.errors import counted
from clinval.formula.design import Matrix
from clinval.measures.calibration import Recalibration, recalibrate
from clinval.measures.error import continuous_errors
from clinval.measures.observed import Observation, observed_mean
from clinval.measures.ranking import Groups, Prediction, Ranked, pool_ties
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.linear import Linear
from clinval.outcomes.binary import CURVE_KNOTS, NO_ROWS
from clinval.outcomes.outcome import Equation, Interval, Outcome, Scores


@dataclass
class Continuous(Outcome):
    outcome_type, model = "continuous", "linear"
    measures = ("calibration_intercept", "calibration_slope", "r2", "rmse", "mae", "mdape", "mean_ape")
    exact_when_fitted = ("calibration_intercept", "calibration_slope")
    is_risk = False

    def __post_init__(self) -> None:
        self.zeros = int((self.y == 0).sum())
        self.spread = float(self.y.std()) if len(self.y) else 0.0

    @property
    def unit(self) -> float:
        return self.spread or 1.0

    def likelihood(self, counts: Floats, cause: int = 0) -> Linear:
        rows = np.flatnonzero(counts > 0)
        if not len(rows):
            raise Unfittable
        return Linear(rows, self.y.take(rows), counts.take(rows))

    @classmethod
    def predict(cls, equations: Sequence[Equation], matrix: Matrix) -> Prediction:
        value = equations[0].predictor(matrix)
        return Prediction(value, value)

    @staticmethod
    def link(value: Floats) -> Floats:
        return value

    def groups(self, ranked: Ranked, counts: Floats) -> Groups:
        """`cases` holds the sum of each group's outcomes."""
        return pool_ties(ranked, counts, self.y, self.y)

    def score(self, ranked: Ranked, counts: Floats, thresholds: Floats) -> Scores:
        groups = self.groups(ranked, counts)
        if not len(groups.link):
            return Scores({})
        measures = continuous_errors(self.y, ranked.prediction.value, counts, bool(self.zeros))
        return Scores(measures | {"calibration_slope": _regress(groups).slope}, _regress(groups, CURVE_KNOTS).at)

    def intervals(self, ranked: Ranked, measures: dict[str, float]) -> dict[str, Interval]:
        from scipy.special import stdtrit

        size, predicted = len(self), ranked.prediction.value
        if size < 3:
            return {}
        line = _regress(self.groups(ranked, np.ones(size)))
        errors = {
            "calibration_slope": (line.slope_error * np.std(self.y - line.at(predicted), ddof=2), size - 2),
            "calibration_intercept": (np.std(self.y - predicted, ddof=1) / np.sqrt(size), size - 1),
        }
        return {
            key: Interval.normal(measures[key], float(error), "Wald", stdtrit(df, 0.975))
            for key, (error, df) in errors.items()
        }

    def recalibrated(self, ranked: Ranked) -> dict[str, float]:
        line = _regress(self.groups(ranked, np.ones(len(self))))
        return {"slope": line.slope, "intercept": line.at(np.zeros(1))[0]}

    def observed(self, rows: Ints) -> Observation:
        return observed_mean(self.y[rows])

    def why_undefined(self, measure: str, ranked: Ranked) -> str:
        if measure in ("mdape", "mean_ape"):
            return f"a percentage error divides by the outcome, which is zero for {counted(self.zeros, 'patient')}"
        return "the outcome does not vary" if measure == "r2" else "all predictions are equal"


def _regress(groups: Groups, knots: int = 0) -> Recalibration:
    return recalibrate(Linear(NO_ROWS, groups.cases / groups.counts, groups.counts), groups.link, groups, knots)
