"""Predictions or scores that came as columns of the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from clinval.arrays import Floats
from clinval.formula.design import Matrix
from clinval.measures.ranking import Prediction
from clinval.procedures.fitted import Rule
from clinval.targets.target import Output


@dataclass(frozen=True)
class SuppliedPredictions(Rule):
    """The design has a column for each target."""

    link: Callable[[Floats], Floats]

    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        return [Prediction(values, self.link(values)) for values in matrix.x]


class SuppliedScore(Rule):
    @property
    def output(self) -> Output:
        return "score"

    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        (score,) = matrix.x
        return [Prediction(score, score / (score.std() or 1)) for _ in at]
