"""What every way of building a model provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from clinval.arrays import Flags, Floats, Ints
from clinval.data.responses.response import Response
from clinval.measures.ranking import Prediction
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures.fitted import Fitted, Rule
from clinval.procedures.inference import Inference
from clinval.procedures.patients import Patients
from clinval.storage.findings import Diagnostics

if TYPE_CHECKING:
    from clinval.procedures.steps.imputation import Completed


@dataclass(frozen=True)
class Training:
    """The patients that a model is built on."""

    counts: Floats
    streams: RandomStreams
    drawn: Ints | None = None
    """Of a resample: how often each patient or cluster was drawn."""
    done: dict[object, Any] = field(default_factory=dict)
    """What each part of a procedure made of them, so that nothing is made twice."""

    def weighing(self, response: Response) -> Response:
        return response if self.drawn is None else response.as_resampled


class Procedure(ABC):
    patients: Patients
    at: tuple[float, ...]
    """Its targets."""
    exact_measures: tuple[str, ...] = ()
    """Those that it gets right on its own patients by construction."""

    @abstractmethod
    def fit(self, training: Training, like: Fitted | None = None) -> Fitted:
        """`like` is the final model, from which a refit starts. May raise Unfittable."""

    @abstractmethod
    def completed(self, training: Training) -> Completed:
        """The data sets from which it learns, in the design of its own rule."""

    @property
    def source(self) -> Procedure:
        """The one whose coefficients are reported."""
        return self

    def predict(self, fitted: Fitted, patients: Patients | None = None) -> list[Prediction]:
        """Gaps are filled without the outcome, however the model was estimated."""
        patients = self.patients if patients is None else patients
        return fitted.rule.predict(patients.completed(fitted.imputer), self.at)

    def refuse_unsound(self, final: Fitted) -> None:
        """What a refit may have, but a final model may not."""
        return

    def inference(self, final: Fitted, training: Training, confirms: bool = True) -> Inference:
        """Unless it `confirms`, no library is asked to check the fit."""
        return Inference()

    def plain_fit(self, columns: Flags, training: Training) -> tuple[Floats, Inference] | None:
        """The parameters of a model with only these columns, by maximum likelihood, if it has a finite fit."""
        return None

    def with_assumptions_checked(self, found: Diagnostics, final: Fitted, training: Training) -> Diagnostics:
        return found

    def shareable(self, final: Fitted, training: Training, least: int) -> tuple[Rule, float]:
        """The rule as it may be stored, and the most by which that moves a patient's prediction."""
        return final.rule, 0.0

    def doubts(self, final: Fitted, hides_counts: bool) -> Iterator[str]:
        yield from ()
