"""What every kind of outcome provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from clinval.arrays import Z_95, Floats, Ints
from clinval.formula.design import Matrix
from clinval.measures.calibration import Curve
from clinval.measures.observed import Observation
from clinval.measures.ranking import Groups, Prediction, Ranked, rank_predictions
from clinval.numerics.algebra import linear_predictor
from clinval.numerics.likelihood import Likelihood

NOTHING = np.empty(0)


class Equation(NamedTuple):
    coefficients: Floats
    centre: float = 0.0
    """Taken from the linear predictor before it meets the baseline."""
    hazard: Floats = NOTHING
    """The baseline hazard up to the horizon: a row for each stratum, holding its increments or just their sum."""

    prepared: Any = None
    """What the kind of outcome has worked out in advance, to predict faster."""

    def predictor(self, matrix: Matrix) -> Floats:
        return linear_predictor(matrix.x, self.coefficients, matrix.offset) - self.centre


class Scores(NamedTuple):
    measures: dict[str, float]
    """Not a number, or absent, where a measure is not defined."""
    curve: Curve | None = None
    benefit: Floats | None = None
    groups: Groups | None = None


class Interval(NamedTuple):
    lower: float
    upper: float
    se: float
    method: str

    @classmethod
    def normal(cls, estimate: float, se: float, method: str, quantile: float = Z_95) -> "Interval":
        return cls(estimate - quantile * se, estimate + quantile * se, se, method)

    @classmethod
    def of_ratio(cls, estimate: float, log_se: float) -> "Interval":
        return cls(estimate * np.exp(-Z_95 * log_se), estimate * np.exp(Z_95 * log_se), estimate * log_se, "log scale")


@dataclass
class Outcome(ABC):
    """What happened to a set of patients."""

    y: Floats
    time: Floats = field(default_factory=lambda: NOTHING)
    strata: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    horizon: float = np.inf
    efron: bool = True

    outcome_type: ClassVar[str]
    model: ClassVar[str]
    measures: ClassVar[tuple[str, ...]]
    exact_when_fitted: ClassVar[tuple[str, ...]]
    """Measures that a maximum-likelihood fit gets right on its own patients by construction."""
    is_risk: ClassVar[bool] = True
    is_timed: ClassVar[bool] = False
    causes: ClassVar[int] = 1

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints) -> Self:
        if not self.is_timed:
            return replace(self, y=self.y[rows])
        return replace(self, y=self.y[rows], time=self.time[rows], strata=self.strata[rows])

    @property
    def unit(self) -> float:
        """The scale of the linear predictor."""
        return 1.0

    @property
    def is_case(self) -> Floats:
        return np.where(self.y == 1, 1.0, 0.0)

    @abstractmethod
    def likelihood(self, counts: Floats, cause: int = 0) -> Likelihood:
        """Raises Unfittable if the counted patients hold no information."""

    def baseline(self, likelihood: Likelihood, predictor: Floats, strata: int) -> Floats:
        return NOTHING

    @classmethod
    def prepared(cls, equations: tuple[Equation, ...]) -> tuple[Equation, ...]:
        """Called once on a model's equations, before any prediction."""
        return equations

    @classmethod
    @abstractmethod
    def predict(cls, equations: Sequence[Equation], matrix: Matrix) -> Prediction: ...

    @staticmethod
    @abstractmethod
    def link(value: Floats, /) -> Floats:
        """Predictions on the scale of the linear predictor."""

    def scoring_order(self, prediction: Prediction) -> Ints:
        """An order of the patients in which scoring runs through memory instead of jumping about in it."""
        return np.argsort(prediction.link, kind="stable")

    def rank(self, prediction: Prediction) -> Ranked:
        return rank_predictions(prediction, self.unit)

    @abstractmethod
    def groups(self, ranked: Ranked, counts: Floats) -> Groups: ...

    @abstractmethod
    def score(self, ranked: Ranked, counts: Floats, thresholds: Floats) -> Scores: ...

    @abstractmethod
    def intervals(self, ranked: Ranked, measures: dict[str, float]) -> dict[str, Interval]:
        """Those that have a formula, for independent patients."""

    def influence(self, ranked: Ranked) -> Floats | None:
        """Each patient's influence on the C statistic, if there is a formula for it."""
        return None

    @abstractmethod
    def recalibrated(self, ranked: Ranked) -> dict[str, float]:
        """The update that would fit these patients: `slope` and `intercept` on the scale of the link."""

    @abstractmethod
    def observed(self, rows: Ints) -> Observation: ...

    def imputation_rows(self) -> Iterator[Floats]:
        """What stands for the outcome in an imputation model."""
        yield self.y

    def why_undefined(self, measure: str, ranked: Ranked) -> str:
        return "all predictions are equal" if ranked.distinct == 1 else "too few patients with and without the event"
