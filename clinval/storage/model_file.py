"""The layout of model.json: all that a prediction needs, as plain data."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from clinval.config.schema import OutcomeType
from clinval.storage.stored import Rows, Stored, StoredFile, Values

DESCRIPTION = "clinval"
"""The attribute of a saved learner that holds its model.json."""


class Predictor(Stored):
    name: str
    levels: tuple[str, ...] | None = None
    """Of a categorical column."""
    codes: dict[str, str] | None = None
    """The code behind each level, where the file had value labels."""
    values: Values | None = None
    """Of a numeric column that can take only these: one with two values, or one that the formula makes a factor."""
    limits: tuple[float, float] | None = None
    """Of any other numeric column: its range, rounded outwards."""
    power: float = 1.0
    shift: float = 0.0
    """It is imputed as (value + shift) to this power, where 0 is the log."""
    centre: float = 0.0
    scale: float = 1.0
    missing_values: tuple[str, ...] | None = None
    """Its own codes for missing, in place of the model's."""
    unit: str | None = None
    """Of a duration."""


class Imputer(Stored):
    """Linear regressions of each encoded predictor on the others. docs/files.md gives the encoding."""

    means: Values
    weights: Rows


class Term(Stored):
    term: str
    estimate: float


class Equation(Stored):
    coefficients: tuple[Term, ...]
    centre: float
    hazard: Rows
    """The baseline cumulative hazard: a row for each stratum, and a column for each horizon."""
    ancillary: Values | None = None


class Correction(Stored):
    corner: tuple[float, float]
    spacing: float
    factors: Rows


class BaselineCurve(Stored):
    """One stratum's baseline over its follow-up, in pieces of several events."""

    times: Values | None
    """Where each piece ends. Null where only the last is known, which is the horizon."""
    rises: Rows
    """Of the cumulative hazard in each piece: a row for each cause."""
    steps: Values | None = None
    corrections: tuple[Correction | None, ...] | None = None
    """One for each of the model's horizons."""


class Formula(Stored):
    formula: str
    learned: dict[str, dict[str, list[float]]]
    levels: dict[str, tuple[str, ...]]


class ScoreCard(Stored):
    points: dict[str, dict[str, int]]
    """By variable and level."""
    per_point: float
    regression: Formula
    """That it came from."""


class ModelFile(StoredFile):
    description = "a model.json of clinval"

    outcome_type: OutcomeType
    kind: str
    formula: str
    predictors: tuple[Predictor, ...]
    learned: dict[str, dict[str, list[float]]]
    levels: dict[str, tuple[str, ...]]
    equations: tuple[Equation, ...]
    knots: Values | None = None
    """Of a spline baseline, as log times."""
    hazard: Rows | None = None
    """Of a learner, which has no equation to hold it."""
    curves: tuple[BaselineCurve, ...] | None = None
    event: str | None = None
    horizon: float | None = None
    targets: dict[str, float] | None = None
    """Where there are several: each horizon, or each level's number."""
    card: ScoreCard | None = None
    imputer: Imputer | None = None
    id_column: str | None = None
    missing_values: tuple[str, ...] | None = None
    """Codes that meant missing in the development data, and so do in new data."""

    saved: bytes | None = Field(default=None, exclude=True, repr=False)
    """The whole file of a fitted learner, if this was read from one. It is never written again."""

    @classmethod
    def read(cls, path: Path) -> Self:
        found = super().read(path)
        return found if found.saved is None else found.replace(saved=path.read_bytes())

    @classmethod
    def from_content(cls, content: Any) -> Self:
        try:
            described = json.loads(content["learner"]["attributes"][DESCRIPTION])
        except KeyError, TypeError:
            return super().from_content(content).replace(saved=None)
        return super().from_content(described).replace(saved=b"")

    @property
    def at(self) -> list[float]:
        return list(self.targets.values()) if self.targets else [self.horizon or 1.0]

    @property
    def holds_steps(self) -> bool:
        """Version 1 stored a cause-specific hazard at every event time, from which patients can be rebuilt."""
        return self.kind == "cause_specific" and self.curves is None
