"""What every kind of target provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from clinval.arrays import EMPTY, Z_95, Flags, Floats, Ints
from clinval.config import schema
from clinval.data.responses.response import Response
from clinval.measures.binning import Limits
from clinval.measures.calibration import Curve
from clinval.measures.observed import Observation, Proportion
from clinval.measures.ranking import Groups, Prediction, Ranked, rank_predictions
from clinval.measures.registry import DISCRIMINATION, MEASURES
from clinval.measures.roc import NO_CURVE
from clinval.numerics.dropout import Dropout
from clinval.storage.displays import Curves
from clinval.storage.findings import Diagnostics, Measures, SampleSize

type Output = Literal["absolute", "index", "score"]
"""A risk or value; a linear predictor without its baseline; or a score on any scale."""
type ScoreFunction = Callable[[float], tuple[float, float]]
"""At a value of a measure, on its own scale: the gradient of the patients' log-likelihood, and their information."""
type Shared = dict[str, Any]
"""Work that one scoring leaves to the next, among targets whose predictions differ by a constant."""


class Grid(NamedTuple):
    """Where curves are evaluated."""

    limits: Limits = (0.0, 1.0)
    points: Floats = EMPTY
    """Predictions at which the calibration curve is read."""
    thresholds: Floats = EMPTY
    """Of the decision curve."""
    decisions: Floats = EMPTY
    """The user's thresholds."""
    cuts: Floats = EMPTY
    """Predictions at which patients may be counted, under `min_cell`."""
    least: int = 1
    counts_treated: bool = False
    """Also score the share of patients at or above each of the `decisions`."""


class Scores(NamedTuple):
    measures: dict[str, float]
    """Not a number, or absent, where a measure is not defined."""
    curve: Curve | None = None
    """Fitted when it is called, since many scorings have no use for it."""
    benefit: Floats | None = None
    groups: Groups | None = None


class Interval(NamedTuple):
    lower: float
    upper: float
    se: float
    method: str

    @classmethod
    def normal(cls, estimate: float, se: float, method: str, quantile: float = Z_95) -> Interval:
        return cls(estimate - quantile * se, estimate + quantile * se, se, method)


@dataclass(frozen=True)
class Target(ABC):
    """One thing to be predicted for a set of patients, with what they showed."""

    response: Response
    name: str = ""
    at: float = 1.0
    """The horizon, or the level's number."""
    output: Output = "absolute"
    strata: Ints | None = None
    efron: bool = True
    """These three are the model's."""
    dropout: Dropout | None = None
    """Where censoring weights are conditional on risk."""

    all_measures: ClassVar[tuple[str, ...]]
    curve_measure: ClassVar[str]

    def __len__(self) -> int:
        return len(self.response)

    def take(self, rows: Ints) -> Self:
        strata = None if self.strata is None else self.strata[rows]
        dropout = self.dropout and self.dropout.take(rows)
        return replace(self, response=self.response.take(rows), strata=strata, dropout=dropout)

    @cached_property
    def measures(self) -> tuple[str, ...]:
        if self.output == "absolute":
            return self.all_measures
        slope = ("calibration_slope",) if self.output == "index" else ()
        return (*(key for key in self.all_measures if MEASURES[key].family == DISCRIMINATION), *slope)

    @property
    def weights(self) -> Floats:
        return self.response.weighted(np.ones(len(self)))

    @property
    def unit(self) -> float:
        return self.response.unit

    @staticmethod
    @abstractmethod
    def link(value: Floats, /) -> Floats:
        """Predictions on the scale of a linear predictor."""

    def scoring_order(self, prediction: Prediction) -> Ints:
        """An order of the patients in which scoring runs through memory instead of jumping about in it."""
        return np.argsort(prediction.link, kind="stable")

    def rank(self, prediction: Prediction) -> Ranked:
        return rank_predictions(prediction, self.unit)

    @abstractmethod
    def groups(self, ranked: Ranked, counts: Floats) -> Groups: ...

    @abstractmethod
    def score(self, ranked: Ranked, counts: Floats, thresholds: Floats, shared: Shared) -> Scores: ...

    @abstractmethod
    def uninformed(self, ranked: Ranked, thresholds: Floats) -> Scores:
        """What these predictions would score if they had no bearing on the outcomes. Calibration has no such value."""

    def overall(self, each: Sequence[Scores]) -> dict[str, float]:
        """The measures that take all of a model's targets."""
        return {}

    @abstractmethod
    def intervals(self, ranked: Ranked, measures: dict[str, float]) -> dict[str, Interval]:
        """Those that have a formula, for independent patients of equal weight."""

    def proportion(self, measure: str, values: Floats, threshold: float) -> Proportion | None:
        """For a measure that has exact limits."""
        return None

    def two_by_two(self, values: Floats, threshold: float) -> dict[str, dict[str, int]]:
        """As `counts`, or as `per_thousand`."""
        return {}

    def informative(self, measure: str) -> int:
        """The number of patients that the precision of a measure rests on."""
        return len(self)

    def decisive(self, measure: str, ranked: Ranked) -> int | None:
        """Where a few patients with extreme outcomes decide a measure's spread: what they are worth, in patients."""
        return None

    def score_function(self, measure: str, ranked: Ranked) -> ScoreFunction | None:
        """For a measure on which even a centre without events has something to say."""
        return None

    def influence(self, ranked: Ranked) -> Floats | None:
        """Each patient's influence on the C statistic, if there is a formula for it."""
        return None

    @abstractmethod
    def recalibrated(self, ranked: Ranked) -> dict[str, float]:
        """The update that would fit these patients: `slope` and `intercept` on the scale of the link."""

    def with_variance(self, rows: Ints, estimate: float, influence: Floats) -> tuple[float, float]:
        """Of an estimate among these rows, under the sampling design."""
        return estimate, self.response.sampling.take(rows).variance(influence)

    @abstractmethod
    def observed(self, rows: Ints) -> Observation: ...

    def why_incomparable(self, measure: str, other: Target) -> str | None:
        """With the same target of another model."""
        return None

    def outcome_groups(self) -> dict[str, Flags]:
        return {}

    @property
    def events(self) -> int | None:
        return None

    def median_follow_up(self) -> float | None:
        return None

    @abstractmethod
    def why_too_small(self, measure: str) -> str | None:
        """For a subgroup or a centre."""

    @abstractmethod
    def why_undefined(self, measure: str, ranked: Ranked) -> str: ...

    @abstractmethod
    def axes(self, values: Floats, decisions: Floats) -> tuple[Limits, Floats]:
        """The range over which these predictions are drawn, and the thresholds of a decision curve."""

    @abstractmethod
    def with_displays(self, curves: Curves, ranked: Ranked, grid: Grid) -> Curves:
        """Adds those that only this kind of target has."""

    def sensitivities(self, ranked: Ranked, counts: Floats) -> Floats:
        """Its ROC curve among these patients, if it has one."""
        return NO_CURVE

    def with_residuals(self, diagnostics: Diagnostics, values: Floats, grid: Grid) -> Diagnostics:
        return diagnostics

    def required_size(
        self, parameters: int, settings: schema.SampleSizeSettings | None, corrected: Measures
    ) -> SampleSize | None:
        return None
