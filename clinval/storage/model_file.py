"""The layout of model.json: all that a prediction needs, as plain data."""

from clinval.config.schema import OutcomeType
from clinval.storage.stored import Rows, Stored, StoredFile, Values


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


class Correction(Stored):
    corner: tuple[float, float]
    spacing: float
    factors: Rows


class Incidence(Stored):
    """How the pieces of one stratum's two hazards give a risk."""

    steps: Values
    correction: Correction | None = None


class ModelFile(StoredFile):
    description = "a model.json of clinval"

    outcome_type: OutcomeType
    kind: str
    formula: str
    predictors: tuple[Predictor, ...]
    learned: dict[str, dict[str, list[float]]]
    levels: dict[str, tuple[str, ...]]
    equations: tuple[Equation, ...]
    incidence: tuple[Incidence, ...] | None = None
    event: str | None = None
    horizon: float | None = None
    imputer: Imputer | None = None
    id_column: str | None = None
    missing_values: tuple[str, ...] | None = None
    """Codes that meant missing in the development data, and so do in new data."""

    @property
    def holds_steps(self) -> bool:
        """Version 1 stored a cause-specific hazard at every event time, from which patients can be rebuilt."""
        return len(self.equations) > 1 and self.incidence is None
