"""Predictions or scores that came as columns of the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from clinval.arrays import Floats
from clinval.formula.design import Matrix
from clinval.measures.ranking import Prediction
from clinval.procedures.fitted import Rule
from clinval.targets.target import Output


@dataclass(frozen=True)
class SuppliedPredictions(Rule):
    """The design has a column for each target."""

    link: Callable[[Floats], Floats]
    adds_up: bool = False
    """It has a column for each level instead, and a target is that level or a higher one."""

    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        risks = np.cumsum(matrix.x[:0:-1], axis=0)[::-1].clip(max=1) if self.adds_up else matrix.x
        return [Prediction(values, self.link(values)) for values in np.ascontiguousarray(risks)]


class SuppliedScore(Rule):
    """An ordered category has an indicator for each level, and counts from 1."""

    @property
    def output(self) -> Output:
        return "score"

    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        score = np.arange(1.0, len(matrix.x) + 1) @ matrix.x
        return [Prediction(score, score / (score.std() or 1)) for _ in at]
