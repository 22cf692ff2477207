"""The first step: the data sets from which a model is learned. There is one, or one for each multiple imputation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from clinval.arrays import NO_ROWS, Column, Floats, Ints, take
from clinval.config.schema import Missing
from clinval.data.responses.response import Response
from clinval.formula.design import Matrix
from clinval.numerics.random_streams import IMPUTING
from clinval.procedures.encoding import encode_without_rare_classes
from clinval.procedures.patients import Patients
from clinval.procedures.procedure import Training
from clinval.procedures.steps.multiple_imputation import impute
from clinval.procedures.steps.regression_imputation import Imputer, learn_imputer


@dataclass(frozen=True)
class Completed:
    imputer: Imputer | None
    """Fills the gaps of any patient for whom a prediction is wanted."""
    patients: Patients
    response: Response
    counts: Floats
    units: Ints
    gaps: Ints
    fillings: list[dict[str, Column]]
    """The columns of the patients with gaps, in each multiple imputation."""

    def __len__(self) -> int:
        return len(self.fillings) or 1

    def matrices(self) -> Iterator[Matrix]:
        """They are built when asked for, so that only one need be in memory."""
        for filling in self.fillings:
            yield self.patients.completed_by(self.gaps, filling)
        if not self.fillings:
            yield self.patients.completed(self.imputer)


class Imputation:
    def __init__(self, patients: Patients, response: Response, units: Ints, settings: Missing) -> None:
        self.patients, self.response, self.units = patients, response, units
        self.times = settings.imputations if len(patients.incomplete) else None
        imputes = settings.method != "complete_case" and patients.predictors
        self.encoded = encode_without_rare_classes(patients.predictors, patients.columns) if imputes else None

    def complete(self, training: Training) -> Completed:
        if self not in training.done:
            training.done[self] = self._complete(training)
        completed: Completed = training.done[self]
        return completed

    def _complete(self, training: Training) -> Completed:
        counts = training.counts
        imputer = None if self.encoded is None else learn_imputer(self.patients.predictors, self.encoded, counts)
        if not self.times:
            return Completed(imputer, self.patients, self.response, counts, self.units, NO_ROWS, [])
        # Each copy of a patient is imputed by itself, as it would be in a resampled data frame.
        rows = np.repeat(np.arange(len(counts)), counts.astype(np.int64))
        patients, response = self.patients[rows], self.response.take(rows)
        context, random = list(response.imputation_rows()), training.streams.random(IMPUTING)
        copies = impute(patients.predictors, patients.columns, context, self.times, random)
        fillings = [take(columns, patients.incomplete) for columns in copies]
        return Completed(
            imputer, patients, response, np.ones(len(rows)), self.units[rows], patients.incomplete, fillings
        )
