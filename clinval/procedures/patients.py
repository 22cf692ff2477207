"""The predictors of a set of patients, ready to be completed by any imputer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clinval.arrays import Columns, Ints, is_missing, take
from clinval.formula.design import Design, Matrix
from clinval.procedures.imputation.by_regression import Imputer
from clinval.storage.model_file import Predictor


@dataclass(frozen=True)
class Patients:
    design: Design
    predictors: tuple[Predictor, ...]
    columns: Columns
    matrix: Matrix
    """With missing values where a predictor is missing."""

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, rows: Ints | slice) -> Patients:
        return Patients(self.design, self.predictors, take(self.columns, rows), self.matrix[rows])

    @cached_property
    def incomplete(self) -> Ints:
        gaps = np.zeros(len(self), bool)
        for column in self.columns.values():
            gaps |= is_missing(column)
        return np.flatnonzero(gaps)

    def completed(self, imputer: Imputer | None) -> Matrix:
        if imputer is None or not len(rows := self.incomplete):
            return self.matrix
        # Derived terms are computed after imputing, and only for the rows that needed it.
        return self.matrix.replaced(rows, self.design.matrix(imputer.fill(self.predictors, self._with_gaps), len(rows)))

    @cached_property
    def _with_gaps(self) -> Columns:
        return take(self.columns, self.incomplete)
