"""The first step: the data sets from which a model is learned. There is one, or one for each multiple imputation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clinval.arrays import NO_ROWS, Column, Columns, Floats, Ints, one_after_another, take
from clinval.config.schema import Missing
from clinval.data.cohort import Cohort
from clinval.data.responses.response import Response
from clinval.formula.design import Matrix
from clinval.numerics.random_streams import IMPUTING, RandomStreams
from clinval.procedures.imputation.by_regression import Imputer, learn_imputer
from clinval.procedures.imputation.chained import explain_each_other, impute
from clinval.procedures.imputation.encoding import describe_predictors, encode, encode_without_rare_classes
from clinval.procedures.patients import Patients
from clinval.procedures.training import Training
from clinval.storage.model_file import Predictor

NUMBERS_KEPT = 2_000_000


@dataclass(frozen=True)
class Completed:
    imputer: Imputer | None
    """Fills the gaps of any patient for whom a prediction is wanted."""
    patients: Patients
    response: Response
    counts: Floats
    gaps: Ints
    fillings: list[dict[str, Column]]
    """The columns of the patients with gaps, in each multiple imputation."""
    analysed: tuple[Patients, Response]
    """Everyone, whether or not they count here."""
    rows: Ints | None = None
    """Of the analysed patients, where each copy has a row of its own."""

    def __len__(self) -> int:
        return len(self.fillings) or 1

    def for_design_of(self, patients: Patients) -> Completed:
        return replace(self, patients=patients if self.rows is None else patients[self.rows])

    def matrices(self) -> Iterator[Matrix]:
        """They are built when asked for, so that only one need be in memory."""
        one_by_one = (self.patients.design.matrix(filling, len(self.gaps)) for filling in self.fillings)
        for filled in self._filled or one_by_one:
            yield self.patients.matrix.replaced(self.gaps, filled)
        if not self.fillings:
            yield self.patients.completed(self.imputer)

    @cached_property
    def _filled(self) -> list[Matrix]:
        """The design of the patients with gaps, in each imputation, if that is small enough to keep."""
        size = len(self.gaps)
        if not 0 < len(self.fillings) * size * len(self.patients.matrix.x) <= NUMBERS_KEPT:
            return []
        joined = self.patients.design.matrix(one_after_another(self.fillings), len(self.fillings) * size)
        return [joined[start : start + size] for start in range(0, len(joined), size)]


class Imputation:
    def __init__(self, patients: Patients, response: Response, auxiliary: Columns, settings: Missing) -> None:
        self.patients = patients
        self.response = response
        self.auxiliary = {name: column for name, column in auxiliary.items() if name not in patients.columns}
        self.with_auxiliary = (*patients.predictors, *describe_predictors(self.auxiliary, set(), {}, {}))
        self.times = settings.imputations if len(patients.incomplete) else None
        # The study's data decide, or chance would give some refits another algorithm.
        self.starts_in_turn = bool(self.times) and explain_each_other(
            self.with_auxiliary, {**patients.columns, **self.auxiliary}
        )
        imputes = settings.method != "complete_case" and patients.predictors
        self.encoded = encode_without_rare_classes(patients.predictors, patients.columns) if imputes else None

    def complete(self, training: Training) -> Completed:
        if self not in training.done:
            training.done[self] = self._complete(training)
        completed: Completed = training.done[self]
        return completed

    def _complete(self, training: Training) -> Completed:
        counts = training.counts
        response = training.weighing(self.response)
        analysed = (self.patients, self.response)
        weights = response.weighted(counts)
        imputer = None if self.encoded is None else learn_imputer(self.patients.predictors, self.encoded, weights)
        if not self.times:
            return Completed(imputer, self.patients, response, counts, NO_ROWS, [], analysed)
        # Each copy of a patient is imputed by itself, as it would be in a resampled data frame.
        rows = np.repeat(np.arange(len(counts)), counts.astype(np.int64))
        patients = self.patients[rows]
        response = response.take(rows)
        context = response.imputation_context()
        random = training.streams.random(IMPUTING)
        columns = {**patients.columns, **take(self.auxiliary, rows)}
        gaps = patients.incomplete
        copies = impute(self.with_auxiliary, columns, context, self.times, random, self.starts_in_turn)
        fillings = [take(completed, gaps) for completed in copies]
        return Completed(imputer, patients, response, np.ones(len(rows)), gaps, fillings, analysed, rows)


def completed_copies(
    predictors: Sequence[Predictor], cohort: Cohort, times: int | None, streams: RandomStreams
) -> list[Columns]:
    """For validating a given model: multiple imputations, or else one by regression without the outcome."""
    columns = {predictor.name: cohort.predictors[predictor.name] for predictor in predictors}
    if not times:
        imputer = learn_imputer(predictors, encode(predictors, columns), cohort.response.weighted(np.ones(len(cohort))))
        return [imputer.fill(predictors, columns)]
    auxiliary = {name: column for name, column in cohort.auxiliary.items() if name not in columns}
    every = (*predictors, *describe_predictors(auxiliary, set(), {}, {}))
    context = cohort.response.imputation_context()
    columns |= auxiliary
    return list(impute(every, columns, context, times, streams.random(IMPUTING), explain_each_other(every, columns)))
