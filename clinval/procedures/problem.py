"""One regression to solve: a likelihood with its patients' standardised design."""

from dataclasses import dataclass

import numpy as np

from clinval.arrays import Flags, Floats, Ints
from clinval.formula.design import Matrix
from clinval.numerics.algebra import gather, linear_predictor
from clinval.numerics.likelihood import Fit, Likelihood
from clinval.outcomes.outcome import Outcome


@dataclass(frozen=True)
class Scaling:
    """Solvers work on centred and scaled columns, so that a predictor's unit cannot affect them."""

    centre: Floats
    scale: Floats
    has_intercept: bool
    offset_centre: float
    """A baseline hazard belongs to a typical patient, or it could be too small to compute with."""

    @classmethod
    def of(cls, matrix: Matrix, has_intercept: bool, has_baseline: bool) -> "Scaling":
        centre, scale = np.zeros(len(matrix.x)), np.ones(len(matrix.x))
        for j in range(has_intercept, len(matrix.x)):
            known = matrix.x[j][~np.isnan(matrix.x[j])]
            if len(known):
                centre[j] = known.mean() if has_intercept or has_baseline else 0
                scale[j] = np.sqrt(np.mean((known - centre[j]) ** 2)) or 1
        return cls(centre, scale, has_intercept, float(np.nanmean(matrix.offset)) if has_baseline else 0.0)

    @property
    def slopes(self) -> Flags:
        return np.arange(len(self.scale)) >= self.has_intercept

    def to_raw(self, standardised: Floats) -> tuple[Floats, float]:
        """The coefficients in the data's units, and what is left to take from their linear predictor."""
        raw = standardised / self.scale
        shift = float(raw @ self.centre)
        if self.has_intercept:
            raw[0] -= shift
        return raw, 0.0 if self.has_intercept else shift + self.offset_centre

    @property
    def transform(self) -> Floats:
        """`to_raw` as a matrix."""
        size = len(self.scale)
        return np.array([self.to_raw(unit)[0] for unit in np.eye(size)]).reshape(size, size).T


class Problem:
    def __init__(
        self, outcome: Outcome, matrix: Matrix, scaling: Scaling, counts: Floats, units: Ints, cause: int
    ) -> None:
        """`units` numbers what is resampled: the patients, or their clusters."""
        self.outcome, self.matrix, self.scaling = outcome, matrix, scaling
        self.counts, self.units, self.cause = counts, units, cause
        self.likelihood: Likelihood = outcome.likelihood(counts, cause)
        self.x = gather(matrix.x, self.likelihood.rows, scaling.centre, scaling.scale)
        self.offset = matrix.offset.take(self.likelihood.rows) - scaling.offset_centre

    def recounted(self, counts: Floats) -> "Problem":
        return Problem(self.outcome, self.matrix, self.scaling, counts, self.units, self.cause)

    def fit(self, start: Floats, columns: Flags | None = None) -> Fit:
        if columns is None:
            return self.likelihood.fit(self.x, self.offset, start)
        return self.likelihood.fit(self.x[columns], self.offset, start[columns]).widened(columns)

    def predictor(self, coefficients: Floats) -> Floats:
        return linear_predictor(self.x, coefficients, self.offset)

    def criterion(self, coefficients: Floats) -> float:
        return self.likelihood.criterion(self.predictor(coefficients))

    def with_new_intercept(self, coefficients: Floats) -> Floats:
        """The same slopes, and the intercept that fits best beside them."""
        if not self.scaling.has_intercept:
            return coefficients
        shift = self.likelihood.fit(self.x[:1], self.predictor(coefficients), np.zeros(1)).coefficients
        return np.concatenate([coefficients[:1] + shift, coefficients[1:]])

    def null_coefficients(self) -> Floats:
        return self.with_new_intercept(np.zeros(len(self.x)))
