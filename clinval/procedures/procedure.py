"""What every way of building a model provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from clinval.arrays import Columns, Flags, Floats
from clinval.formula.design import Design, Matrix
from clinval.measures.ranking import Prediction
from clinval.procedures.confirmation import Confirm
from clinval.procedures.final_model import FinalModel, StudyFacts
from clinval.procedures.fitted import Fitted, Rule
from clinval.procedures.history import History
from clinval.procedures.imputation.completed import Completed
from clinval.procedures.imputation.completion import Completion
from clinval.procedures.inference import Inference
from clinval.procedures.patients import Patients
from clinval.procedures.training import Training
from clinval.storage.evaluations import ModelDescription
from clinval.storage.findings import Diagnostics
from clinval.storage.model_file import Predictor


class Procedure(ABC):
    patients: Patients
    at: tuple[float, ...]
    """The horizons, or the numbers of the levels, for which it predicts."""
    exact_measures: tuple[str, ...] = ()
    """The measures that it gets right on its own patients by construction."""
    learns: ClassVar[bool] = True
    """Its fit depends on the patients, so that it has refits, optimism and instability."""
    candidate_parameters: int | None = None
    """For the criteria of sample size, where those apply."""
    may_drop_predictors = False
    copes_with_aliasing = False
    """It can be fitted although some columns determine others."""

    @abstractmethod
    def fit(self, training: Training, like: Fitted | None = None) -> Fitted:
        """`like` is the final model, from which a refit starts. May raise Unfittable."""

    @abstractmethod
    def completed(self, training: Training) -> Completed:
        """The data sets from which it learns, in the design of its own rule."""

    @abstractmethod
    def final_model(self, final: Fitted, facts: StudyFacts) -> FinalModel: ...

    @property
    def needed(self) -> tuple[Predictor, ...]:
        """The predictors that its final model may need of other patients."""
        return self.patients.predictors

    @property
    def design_in_use(self) -> Design:
        return self.patients.design

    def check_columns(self, columns: Columns) -> None:
        """Refuse values of other patients for which its final model could not predict."""
        self.source.patients.design.variables(columns)

    def matrices(self, final: Fitted, training: Training, completion: Completion) -> tuple[Matrix, Iterator[Matrix]]:
        """Its patients as the final model will meet them, and then in each multiple imputation, if there are any."""
        completed = self.completed(training)
        return self.patients.completed(final.imputer), completed.matrices() if completed.fillings else iter(())

    def described(self, model: ModelDescription, history: History) -> ModelDescription:
        """With what its steps did in the final model, and over the refits."""
        return model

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

    def inference(self, final: Fitted, training: Training, confirm: Confirm | None = None) -> Inference:
        """Without `confirm`, no library is asked to check the fit."""
        return Inference()

    def plain_fit(self, columns: Flags, training: Training) -> tuple[Floats, Inference] | None:
        """The parameters of a model with only these columns, by maximum likelihood, if it has a finite fit."""
        return None

    def with_assumptions_checked(self, diagnostics: Diagnostics, final: Fitted, training: Training) -> Diagnostics:
        return diagnostics

    def shareable(self, final: Fitted, training: Training, least: int) -> tuple[Rule, float]:
        """The rule as it may be stored, and the most by which that moves a patient's prediction."""
        return final.rule, 0.0

    def doubts(self, final: Fitted, hides_counts: bool) -> Iterator[str]:
        yield from ()
