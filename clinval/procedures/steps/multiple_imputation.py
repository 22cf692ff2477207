"""Chained equations with the outcome. These imputations serve only to estimate coefficients."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import RandomState

from clinval.arrays import Column, Columns, Flags, Floats, Ints, is_missing
from clinval.numerics.algebra import cross_products
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.links import expit
from clinval.numerics.logistic import Logistic
from clinval.procedures.encoding import blocks, classes, encode, encode_column, of_classes, with_gaps_filled
from clinval.storage.model_file import Predictor

SWEEPS, DONORS = 5, 5
LINEAR_RIDGE = 1e-5


class _Equation:
    """The imputation model of one column."""

    def __init__(self, predictor: Predictor, column: Column, block: slice) -> None:
        self.predictor, self.column, self.block = predictor, column, block
        self.gaps, self.known = np.flatnonzero(is_missing(column)), np.flatnonzero(~is_missing(column))
        if not len(self.known):
            raise Unfittable
        self.starts: dict[int, Floats] = {}

    def draw(self, encoded: Floats, random: RandomState) -> Column:
        others = np.delete(encoded, self.block, axis=0)
        known, unknown = others.take(self.known, axis=1), others.take(self.gaps, axis=1)
        if self.predictor.limits:
            return self.column[self.known[_match(known, encoded[self.block.start].take(self.known), unknown, random)]]
        return of_classes(self.predictor, self._draw_classes(known, unknown, random))

    def _draw_classes(self, known: Floats, unknown: Floats, random: RandomState) -> Ints:
        """One logistic model for each category in turn: this one, or a later one?"""
        observed = classes(self.predictor, self.column[self.known])
        *earlier, last = np.flatnonzero(np.bincount(observed)).tolist()
        chosen = np.full(unknown.shape[1], last)
        for category in earlier:
            rows = np.flatnonzero(observed >= category)
            x, likelihood = _augmented(known.take(rows, axis=1), observed[rows] == category)
            fit = likelihood.fit(x, np.zeros(x.shape[1]), self.starts.get(category, np.zeros(len(x))))
            self.starts[category] = fit.coefficients
            drawn = fit.coefficients + _noise(fit.information + np.diag(fit.aliased * 1.0), random) * ~fit.aliased
            chosen[(chosen == last) & (random.random_sample(len(chosen)) < expit(drawn @ unknown))] = category
        return chosen


def _augmented(x: Floats, y: Flags) -> tuple[Floats, Logistic]:
    """With a few light patients of both kinds, so that nothing is separated (White, Daniel and Royston 2010).

    They lie half a standard deviation either side of the mean, in one predictor at a time.
    """
    shifts = np.diag(x.std(axis=1) / 2)[:, 1:]
    added = np.clip(
        x.mean(axis=1)[:, None] + np.hstack([shifts, -shifts]), x.min(axis=1)[:, None], x.max(axis=1)[:, None]
    )
    count = added.shape[1]
    shares, weights = (
        np.append(y.astype(float), np.full(count, 0.5)),
        np.append(np.ones(len(y)), np.full(count, len(x) / count)),
    )
    return np.hstack([x, added]), Logistic(np.arange(len(shares)), shares, weights)


def _noise(precision: Floats, random: RandomState) -> Floats:
    return np.asarray(np.linalg.solve(np.linalg.cholesky(precision).T, random.standard_normal(len(precision))))


def _match(known: Floats, y: Floats, unknown: Floats, random: RandomState) -> Ints:
    """Predictive mean matching: each gap takes the value of one of the five patients predicted most like it."""
    size = len(y)
    precision = cross_products(known, np.ones(size)) + LINEAR_RIDGE * size * np.eye(len(known))
    coefficients = np.linalg.solve(precision, known @ y)
    fitted = coefficients @ known
    spread = np.sqrt(np.sum((y - fitted) ** 2) / random.chisquare(max(size - len(known), 1)))
    wanted = (coefficients + spread * _noise(precision, random)) @ unknown
    # The jitter orders tied patients at random, or the same few would always be the donors.
    fitted += 1e-7 * random.random_sample(size)
    order, donors = np.argsort(fitted), min(DONORS, size)
    wanted += 1e-7 * random.random_sample(len(wanted))
    # The nearest run of five starts where its ends are about as far from the wanted value as each other.
    ascending = fitted[order]
    first = np.searchsorted((ascending[:-donors] + ascending[donors:]) / 2, wanted)
    return np.asarray(order[first + random.randint(donors, size=len(wanted))])


def impute(
    predictors: Sequence[Predictor], columns: Columns, outcome_rows: Sequence[Floats], times: int, random: RandomState
) -> Iterator[dict[str, Column]]:
    """Completed copies of the columns."""
    standardised = [(row - row.mean()) / (row.std() or 1) for row in outcome_rows]
    encoded = np.vstack([encode(predictors, columns), *standardised])
    equations = [_Equation(p, columns[p.name], block) for p, block in zip(predictors, blocks(predictors), strict=True)]
    equations = [equation for equation in equations if len(equation.gaps)]
    for _ in range(times):
        for equation in equations:
            donors = random.choice(equation.known, len(equation.gaps))
            encoded[equation.block, equation.gaps] = encoded[equation.block, donors]
        completed = dict(columns)
        for equation in equations * SWEEPS:
            predictor, filling = equation.predictor, equation.draw(encoded, random)
            encoded[equation.block, equation.gaps] = encode_column(predictor, filling)
            completed[predictor.name] = with_gaps_filled(predictor, equation.column, filling)
        yield completed
