"""What a procedure returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from clinval.arrays import EMPTY, Flags, Floats
from clinval.formula.design import Matrix
from clinval.formula.fractional import Form
from clinval.measures.ranking import Prediction
from clinval.numerics.algebra import linear_predictor
from clinval.numerics.likelihood import Fit
from clinval.procedures.card import Card
from clinval.procedures.imputation.by_regression import Imputer
from clinval.storage.findings import Test
from clinval.targets.target import Output


class Equation(NamedTuple):
    coefficients: Floats
    """One for each column of the design."""
    centre: float = 0.0
    """Taken from the linear predictor before it meets the baseline."""
    hazard: Floats = EMPTY
    """The baseline cumulative hazard: a row for each stratum, and a column for each horizon."""
    ancillary: Floats = EMPTY

    def predictor(self, matrix: Matrix) -> Floats:
        return linear_predictor(matrix.x, self.coefficients, matrix.offset) - self.centre


type ValuesOfEach = Callable[[Matrix], Floats]
"""Of several rules: a row for each patient, and a column for each rule."""


def predictors_of_each(equations: Sequence[Equation]) -> ValuesOfEach:
    coefficients = np.array([equation.coefficients for equation in equations]).T
    centres = np.array([equation.centre for equation in equations])
    return lambda matrix: np.asarray(matrix.x.T @ coefficients + matrix.offset[:, None] - centres)


@dataclass(frozen=True)
class Rule(ABC):
    """From the design's values to predictions. Equations are something that it may offer."""

    equations: tuple[Equation, ...]

    is_small: ClassVar[bool] = True
    """Small enough to keep for every refit."""

    @abstractmethod
    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        """For each horizon, or each level's number."""

    @classmethod
    def together(cls, rules: Sequence[Self], at: float) -> ValuesOfEach | None:
        """Predicts with many rules of this kind in one call, if that is quicker than one by one."""
        return None

    @property
    def output(self) -> Output:
        return "absolute"

    @property
    def hides_steps(self) -> bool:
        """Its baseline was made coarser than the fitted one, whose figures must then not be stored either."""
        return False

    @property
    def parameters(self) -> Floats:
        return np.concatenate([EMPTY, *(part for e in self.equations for part in (e.ancillary, e.coefficients))])

    def slopes_as_fitted(self) -> list[Floats]:
        """Each equation's coefficients, on the scale of the likelihood's linear predictor."""
        return [equation.coefficients for equation in self.equations]

    def used_columns(self, size: int) -> Flags:
        return np.asarray(np.any([e.coefficients != 0 for e in self.equations] or [np.ones(size, bool)], axis=0))

    def baseline_hazards(self, time: float) -> list[Floats]:
        """Cumulative: for each equation, by stratum."""
        return []

    def as_shifts(self, final: Self, at: float) -> Floats:
        """The linear predictors that would give this rule's predictions under `final`'s baseline, up to constants of
        `final`'s. For each equation: a constant for each stratum, and then the coefficients."""
        hazards = self.baseline_hazards(at) or [np.ones(1)] * len(self.equations)
        each = zip(self.equations, hazards, strict=True)
        return np.array([np.r_[np.log(np.maximum(hazard, 1e-12)) - e.centre, e.coefficients] for e, hazard in each])

    def refuse_targets(self, at: Sequence[float]) -> None:
        """Those that it cannot predict."""
        return

    def shareable(self, matrix: Matrix) -> tuple[Rule, float]:
        """A given rule as it may be stored, and the most by which that moves these patients' predictions."""
        return self, 0.0

    def stored(self) -> dict[str, Any]:
        """Its fields of model.json, other than the equations."""
        return {}

    def lightened(self) -> Self:
        return self

    def with_round_centres(self) -> Self:
        """An exact centre is the mean linear predictor, from which the count of a rare level follows."""
        equations = (
            e._replace(centre=float(round(e.centre)), hazard=e.hazard * np.exp(round(e.centre) - e.centre))
            for e in self.equations
        )
        return replace(self, equations=tuple(equations))


class Original(NamedTuple):
    """A given model that is to be updated, in the columns of the updated design."""

    coefficients: tuple[Floats, ...]
    """For each equation, on the scale on which it is fitted."""
    used: Flags
    """The columns of its predictors, without the powers that a fractional polynomial did not choose."""
    added: Flags
    """The columns of new predictors."""


class UpdateMade(NamedTuple):
    method: str
    slope: float = np.nan
    intercept: float = np.nan
    """The line through the original linear predictor, where the update is one."""
    tests: tuple[Test, ...] = ()


class Estimation(NamedTuple):
    """How the coefficients of one likelihood came about."""

    fit: Fit
    """Standardised, and before any shrinkage."""
    start: Floats
    """A good start for the same procedure on similar patients."""
    kept: Flags | None = None
    """By term."""
    strength: float | None = None
    """Of a penalty."""
    shrinkage: float | None = None
    """The slopes are multiplied by it, once the imputed data sets are pooled."""
    failed_inner: int = 0
    """Folds or inner resamples that could not be used."""
    forms: tuple[Form, ...] = ()
    """Of each fractional polynomial."""
    curvature: tuple[tuple[float, int], ...] = ()
    """For each, χ² and degrees of freedom of its best curve against a line."""
    update: UpdateMade | None = None


@dataclass(frozen=True)
class Fitted:
    rule: Rule
    imputer: Imputer | None = None
    estimations: tuple[Estimation, ...] = ()
    separated: tuple[str, ...] = ()
    """The terms with an infinite coefficient."""
    deficient: tuple[str, ...] = ()
    """The terms of which these patients lacked a level or value."""
    settings: dict[str, Any] | None = None
    """Of a flexible learner, as they were chosen."""
    card: Card | None = None
    source: Fitted | None = None
    """The regression that a points score came from."""

    @property
    def regression(self) -> Fitted:
        """The model whose coefficients are reported."""
        return self.source or self

    def lightened(self) -> Self:
        """Without what would fill memory over thousands of refits."""
        estimations = tuple(e._replace(fit=e.fit._replace(information=EMPTY)) for e in self.estimations)
        source = self.source and self.source.lightened()
        return replace(self, rule=self.rule.lightened(), estimations=estimations, source=source)
