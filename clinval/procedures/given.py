"""A model that exists already: published, stored, a column of predictions or scores, or a final model in other data."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from clinval.arrays import NO_ROWS, Columns
from clinval.data.cohort import Cohort
from clinval.formula.design import Design, Matrix
from clinval.procedures.confirmation import Confirm
from clinval.procedures.final_model import FinalModel, StudyFacts
from clinval.procedures.fitted import Fitted, Rule
from clinval.procedures.imputation.completed import Completed
from clinval.procedures.imputation.completion import Completion
from clinval.procedures.inference import OF_A_GIVEN_MODEL, Inference
from clinval.procedures.patients import Patients
from clinval.procedures.procedure import Procedure
from clinval.procedures.training import Training
from clinval.storage.model_file import Predictor


class GivenModel(Procedure):
    """Its fit learns nothing."""

    learns = False

    def __init__(self, model: FinalModel, cohort: Cohort) -> None:
        self.model = model
        self.cohort = cohort
        self.at = tuple(model.targets.values())

    @cached_property
    def patients(self) -> Patients:  # type: ignore[override]
        return self.model.patients(self.cohort.predictors, len(self.cohort))

    @property
    def needed(self) -> tuple[Predictor, ...]:
        return self.model.needed

    @property
    def design_in_use(self) -> Design:
        return self.model.design_in_use

    def check_columns(self, columns: Columns) -> None:
        self.model.check_columns(columns)

    def fit(self, training: Training, like: Fitted | None = None) -> Fitted:
        return Fitted(self.model.rule, self.model.imputer, card=self.model.card)

    def completed(self, training: Training) -> Completed:
        everyone = (self.patients, self.cohort.response)
        return Completed(self.model.imputer, *everyone, training.counts, NO_ROWS, [], everyone)

    def final_model(self, final: Fitted, facts: StudyFacts) -> FinalModel:
        return self.model

    def matrices(self, final: Fitted, training: Training, completion: Completion) -> tuple[Matrix, Iterator[Matrix]]:
        as_used = self.model.matrix(completion.as_used(self.model), len(self.cohort))
        return as_used, completion.if_complete(self.model)

    def inference(self, final: Fitted, training: Training, confirm: Confirm | None = None) -> Inference:
        return OF_A_GIVEN_MODEL

    def shareable(self, final: Fitted, training: Training, least: int) -> tuple[Rule, float]:
        matrix = self.model.matrix(self.cohort.predictors, len(self.cohort))
        return self.model.rule.shareable(matrix[~np.isnan(matrix.x.sum(axis=0) + matrix.offset)])
