"""One regression to solve: a likelihood with its patients' standardised design."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from clinval.arrays import Flags, Floats, Ints, sums_by
from clinval.data.responses.response import Response
from clinval.formula.design import Matrix
from clinval.numerics.algebra import gather
from clinval.numerics.likelihood import Fit, Likelihood
from clinval.procedures.fitted import Original
from clinval.procedures.imputation.completed import Completed


class HasLikelihood(Protocol):
    """What a problem needs of its learner."""

    @property
    def response(self) -> Response: ...
    @property
    def strata(self) -> Ints: ...
    @property
    def needs_sandwich(self) -> bool: ...
    @property
    def original(self) -> Original | None: ...
    def likelihood(self, counts: Floats, part: int) -> Likelihood: ...
    def on(self, response: Response, strata: Ints) -> Self: ...


@dataclass(frozen=True)
class Scaling:
    """Solvers work on centred and scaled columns, so that a predictor's unit cannot affect them."""

    centre: Floats
    scale: Floats
    has_intercept: bool
    offset_centre: float
    """A baseline belongs to a typical patient, or it could be too small to compute with."""
    columns: Ints
    """The design's column in each place, or -1 for a combination of columns."""

    @cached_property
    def free(self) -> int:
        """The number of leading columns that no penalty or shrinkage touches: an intercept, and a combination."""
        return self.has_intercept + int((self.columns < 0).sum())

    @classmethod
    def of(cls, matrix: Matrix, has_intercept: bool, has_baseline: bool) -> Scaling:
        centre = np.zeros(len(matrix.x))
        scale = np.ones(len(matrix.x))
        for j in range(has_intercept, len(matrix.x)):
            known = matrix.x[j][~np.isnan(matrix.x[j])]
            if len(known):
                centre[j] = known.mean() if has_intercept or has_baseline else 0
                scale[j] = np.sqrt(np.mean((known - centre[j]) ** 2)) or 1
        offset_centre = float(np.nanmean(matrix.offset)) if has_baseline else 0.0
        return cls(centre, scale, has_intercept, offset_centre, np.arange(len(centre)))

    def to_raw(self, standardised: Floats) -> tuple[Floats, float]:
        """The coefficients in the data's units, and what is left to take from their linear predictor."""
        raw = standardised / self.scale
        shift = float(raw @ self.centre)
        if self.has_intercept:
            raw[0] -= shift
        return raw, 0.0 if self.has_intercept else shift + self.offset_centre


class Restriction(NamedTuple):
    """A model within the design's, whose coefficients are `fixed` plus any weighted sum of the rows of `directions`."""

    fixed: Floats
    directions: Floats
    columns: Ints
    """As in `Scaling`."""

    @classmethod
    def to_columns(cls, chosen: Flags) -> Restriction:
        return cls(np.zeros(len(chosen)), np.eye(len(chosen))[chosen], np.flatnonzero(chosen))

    def matrix(self, matrix: Matrix) -> Matrix:
        x = matrix.x[self.columns]
        combined = self.columns < 0
        x[combined] = self.directions[combined] @ matrix.x
        return Matrix(x, matrix.offset + self.fixed @ matrix.x if self.fixed.any() else matrix.offset, matrix.strata)

    def scaling(self, scaling: Scaling) -> Scaling:
        return replace(
            scaling,
            centre=self.directions @ scaling.centre,
            scale=np.linalg.norm(self.directions * scaling.scale, axis=1),
            offset_centre=scaling.offset_centre + float(self.fixed @ scaling.centre),
            columns=self.columns,
        )


class Problem:
    def __init__(
        self,
        learner: HasLikelihood,
        matrix: Matrix,
        scaling: Scaling,
        counts: Floats,
        part: int,
        whole: Callable[[], Problem] | None = None,
    ) -> None:
        """`whole` gives the same problem among all analysed patients."""
        self.learner = learner
        self.matrix = matrix
        self.scaling = scaling
        self.counts = counts
        self.part = part
        self.whole = whole
        self.sampling = learner.response.sampling
        self.measured: Floats | None = None
        """In a stack of imputations: the share of each column's values that were not imputed."""
        self.likelihood = learner.likelihood(counts, part)
        self.x = gather(matrix.x, self.likelihood.rows, scaling.centre, scaling.scale)
        self.offset = matrix.offset.take(self.likelihood.rows) - scaling.offset_centre

    @cached_property
    def column_of(self) -> Ints:
        return self.likelihood.column_of(len(self.x))

    @cached_property
    def size(self) -> float:
        """The n of the BIC, to which sampling weights add nothing."""
        if not self.sampling.is_weighted:
            return self.likelihood.effective_size()
        unweighted = self.learner.on(replace(self.learner.response, weights=None), self.learner.strata)
        return unweighted.likelihood(self.counts, self.part).effective_size()

    @property
    def slopes(self) -> Flags:
        """The coefficients on which a penalty or shrinkage acts: no intercept, and none that is ancillary."""
        return self.column_of >= self.scaling.free

    @property
    def origin(self) -> Floats:
        return self.likelihood.origin(len(self.x))

    def of_columns(self, positions: Ints) -> Flags:
        return np.isin(self.column_of, positions)

    def columns_with(self, flagged: Flags) -> Flags:
        return np.isin(np.arange(len(self.x)), self.column_of[flagged])

    def columns_in(self, fit: Fit) -> Flags:
        return self.columns_with(np.diag(fit.information) > 0)

    def only(self, columns: Flags) -> Floats:
        """These columns of `x`, which is too large to copy without need."""
        return self.x if columns.all() else self.x[columns]

    def recounted(self, counts: Floats) -> Problem:
        return Problem(self.learner, self.matrix, self.scaling, counts, self.part, self.whole)

    def fit(self, start: Floats, columns: Flags | None = None) -> Fit:
        if columns is None:
            return self.likelihood.fit(self.x, self.offset, start)
        fitted = self.likelihood.of_columns(columns)
        return self.likelihood.fit(self.only(columns), self.offset, start[fitted]).widened(fitted)

    def predictor(self, coefficients: Floats) -> Floats:
        return self.likelihood.predictor(self.x, self.offset, coefficients)

    def criterion(self, coefficients: Floats) -> float:
        return self.likelihood.criterion(self.x, self.offset, coefficients)

    def dispersion(self, fit: Fit) -> float:
        return self.likelihood.dispersion(self.x, self.offset, fit)

    def with_new_intercept(self, coefficients: Floats) -> Floats:
        """The same slopes, and the intercepts that fit best beside them."""
        free = ~self.slopes
        renewed = coefficients.copy()
        if free.any():
            constant = self.x[: self.scaling.free]
            renewed[free] = self.likelihood.fit(constant, self.predictor(renewed * ~free), renewed[free]).coefficients
        return renewed

    def null_coefficients(self) -> Floats:
        return self.with_new_intercept(self.origin)


def _problem(
    learner: HasLikelihood,
    matrix: Matrix,
    scaling: Scaling,
    restriction: Restriction | None,
    counts: Floats,
    part: int,
    whole: Callable[[], Problem] | None = None,
) -> Problem:
    if restriction:
        matrix = restriction.matrix(matrix)
        scaling = restriction.scaling(scaling)
    return Problem(learner, matrix, scaling, counts, part, whole)


def _among_everyone(
    learner: HasLikelihood, completed: Completed, scaling: Scaling, restriction: Restriction | None, part: int
) -> Problem:
    patients, response = completed.analysed
    matrix = patients.completed(completed.imputer)
    return _problem(learner.on(response, matrix.strata), matrix, scaling, restriction, np.ones(len(patients)), part)


class DataSets[L: HasLikelihood = Any]:
    """The same problem in each completed data set."""

    def __init__(
        self, learner: L, completed: Completed, scaling: Scaling, part: int, restriction: Restriction | None = None
    ) -> None:
        self.learner = learner
        self.completed = completed
        self.scaling = scaling
        self.part = part
        self.restriction = restriction
        self.whole = cache(partial(_among_everyone, learner, completed, scaling, restriction, part))
        self.strata = len(completed.patients.design.strata) or 1

    def __len__(self) -> int:
        return len(self.completed)

    def restricted(self, restriction: Restriction) -> DataSets[L]:
        return DataSets(self.learner, self.completed, self.scaling, self.part, restriction)

    def _problem(self, matrix: Matrix) -> Problem:
        counts = self.completed.counts
        return _problem(self.learner, matrix, self.scaling, self.restriction, counts, self.part, self.whole)

    def stacked(self) -> Problem:
        """All data sets as one, each row weighted by one over their number. A risk set stays within its data set."""
        if (count := len(self)) == 1:
            return self.first
        completed = self.completed
        counts = self._counts_in_stack()
        kept = [np.flatnonzero(in_set) for in_set in counts]
        each = [imputed[in_set] for imputed, in_set in zip(completed.matrices(), kept, strict=True)]
        rows = np.concatenate(kept)
        strata = np.concatenate([imputed.strata * count + number for number, imputed in enumerate(each)])
        matrix = Matrix(
            np.hstack([imputed.x for imputed in each]), np.concatenate([imputed.offset for imputed in each]), strata
        )
        response = completed.response.take(rows)
        shares = response.weighted(np.ones(len(rows))) / count
        sampling = replace(response.sampling, sizes=response.sampling.sizes * count)
        learner = self.learner.on(replace(response, weights=shares, sampling=sampling), strata)
        stack = _problem(learner, matrix, self.scaling, self.restriction, counts[counts > 0], self.part, self.whole)
        stack.measured = 1 - np.isnan(completed.patients.matrix.x).mean(axis=1)
        return stack

    def _counts_in_stack(self) -> Floats:
        """By data set. One row can stand for all copies of a patient without gaps and, unless there are risk sets, for
        those in the other data sets too."""
        completed = self.completed
        assert completed.rows is not None
        is_complete = np.ones(len(completed.rows), bool)
        is_complete[completed.gaps] = False
        first_copies = np.searchsorted(completed.rows, completed.rows[is_complete])
        merged = sums_by(first_copies, completed.counts[is_complete], len(is_complete))
        counts = np.tile(completed.counts * ~is_complete, (len(self), 1))
        if self.first.likelihood.is_additive:
            counts[0] += merged * len(self)
        else:
            counts += merged
        return counts

    @cached_property
    def first(self) -> Problem:
        return self._problem(next(self.completed.matrices()))

    def __iter__(self) -> Iterator[Problem]:
        return iter([self.first]) if len(self) == 1 else map(self._problem, self.completed.matrices())

    def refitted(self, pooled: Fit, problem: Problem | None = None) -> Fit:
        """The fit in one data set, by default the first, of the columns that the pooled fit has."""
        problem = problem or self.first
        return pooled if len(self) == 1 else problem.fit(pooled.coefficients, problem.columns_in(pooled))
