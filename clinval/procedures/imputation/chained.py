"""Chained equations with the outcome. These imputations serve only to estimate coefficients."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import RandomState

from clinval.arrays import Column, Columns, Flags, Floats, Ints, is_missing
from clinval.numerics.algebra import add_cross_products, add_product, add_sums, solve, total
from clinval.numerics.jit import kernel
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.links import expit
from clinval.numerics.logistic import Logistic
from clinval.procedures.imputation.encoding import blocks, classes, encode, encode_column, of_classes, with_gaps_filled
from clinval.storage.model_file import Predictor

SWEEPS = 5
DONORS = 5
LINEAR_RIDGE = 1e-5
STICKY_R2 = 0.6


@kernel
def _extract(encoded: Floats, rows: Ints, patients: Ints, extracted: Floats) -> None:
    for j in range(len(rows)):
        source = encoded[rows[j]]
        target = extracted[j]
        for i in range(len(patients)):
            target[i] = source[np.uint64(patients[i])]


def _among(encoded: Floats, rows: Ints, patients: Ints, spare: int = 0) -> Floats:
    """With room for `spare` more patients."""
    extracted = np.empty((len(rows), len(patients) + spare))
    _extract(encoded, rows, patients, extracted)
    return extracted


@kernel
def _add_light_patients(x: Floats, size: int, is_imputed: Flags, summaries: Floats) -> None:
    """After the first `size`. A row's mean, standard deviation and range are kept, unless its values change."""
    predictors = len(x) - 1
    for j in range(len(x)):
        row = x[j]
        if is_imputed[j] or np.isnan(summaries[j, 0]):
            mean = total(row[:size]) / size
            squares = 0.0
            lowest = row[0]
            highest = row[0]
            for i in range(size):
                squares += (row[i] - mean) * (row[i] - mean)
                lowest = min(lowest, row[i])
                highest = max(highest, row[i])
            summaries[j, 0] = mean
            summaries[j, 1] = np.sqrt(squares / size)
            summaries[j, 2] = lowest
            summaries[j, 3] = highest
        mean, spread, lowest, highest = summaries[j]
        row[size:] = min(max(mean, lowest), highest)
        if j > 0:
            row[size + j - 1] = min(mean + spread / 2, highest)
            row[size + predictors + j - 1] = max(mean - spread / 2, lowest)


class _CategoryModel:
    """This category, or a later one? A few light patients of both kinds are added, so that nothing is separated (White,
    Daniel and Royston 2010). They lie half a standard deviation either side of the mean, in one predictor at a time."""

    def __init__(self, rows: Ints, patients: Ints, y: Flags) -> None:
        self.rows = rows
        self.patients = patients
        self.added = 2 * (len(rows) - 1)
        self.start = np.zeros(len(rows))
        self.summaries = np.full((len(rows), 4), np.nan)
        shares = np.r_[y, np.full(self.added, 0.5)]
        weights = np.r_[np.ones(len(y)), np.full(self.added, len(rows) / self.added)]
        self.likelihood = Logistic(np.arange(len(shares)), shares, weights)

    def drawn_coefficients(self, encoded: Floats, is_imputed: Flags, random: RandomState) -> Floats:
        x = _among(encoded, self.rows, self.patients, self.added)
        _add_light_patients(x, len(self.patients), is_imputed.take(self.rows), self.summaries)
        fit = self.likelihood.fit(x, np.zeros(x.shape[1]), self.start)
        self.start = fit.coefficients
        if not np.count_nonzero(fit.aliased):
            return fit.coefficients + _noise(_factor(fit.information), random)
        return fit.coefficients + _noise(_factor(fit.information + np.diag(fit.aliased * 1.0)), random) * ~fit.aliased


class _Equation:
    """The imputation model of one column."""

    def __init__(self, predictor: Predictor, column: Column, block: slice, rows: int) -> None:
        self.predictor = predictor
        self.column = column
        self.block = block
        self.gaps = np.flatnonzero(is_missing(column))
        self.known = np.flatnonzero(~is_missing(column))
        if not len(self.known):
            raise Unfittable
        self.others = np.delete(np.arange(rows), block)
        categories = np.arange(len(predictor.levels or predictor.values or ()))
        self.values = column[self.known] if predictor.limits else of_classes(predictor, categories)
        self.encodings = encode_column(predictor, self.values)
        self.models = {}
        if not predictor.limits:
            observed = classes(predictor, column[self.known])
            *earlier, self.last = np.flatnonzero(np.bincount(observed)).tolist()
            for category in earlier:
                rest = observed >= category
                self.models[category] = _CategoryModel(self.others, self.known[rest], observed[rest] == category)

    def draw(self, encoded: Floats, is_imputed: Flags, random: RandomState) -> Ints:
        """Fills the gaps in `encoded`. Returns the place of each one's value among the column's `values`."""
        unknown = _among(encoded, self.others, self.gaps)
        if self.predictor.limits:
            chosen = _match(_among(encoded, self.others, self.known), self.encodings[0], unknown, random)
        else:
            chosen = np.full(len(self.gaps), self.last)
            for category, model in self.models.items():
                chance = expit(model.drawn_coefficients(encoded, is_imputed, random) @ unknown)
                chosen[(chosen == self.last) & (random.random_sample(len(chosen)) < chance)] = category
        encoded[self.block, self.gaps] = self.encodings.take(chosen, axis=1)
        return chosen


def _factor(precision: Floats) -> Floats:
    """Cholesky's, as an upper triangle. NumPy's wrappers would take ten times as long as LAPACK's work."""
    from scipy.linalg.lapack import dpotrf

    upper, failed = dpotrf(precision)
    if failed:
        raise np.linalg.LinAlgError("an imputation model's precision is not positive definite")
    return np.asarray(upper)


def _noise(factor: Floats, random: RandomState) -> Floats:
    """Normal, with the precision whose factor this is."""
    from scipy.linalg.lapack import dtrtrs

    return np.asarray(dtrtrs(factor, random.standard_normal(len(factor)))[0])


@kernel
def _ridge_regression(known: Floats, y: Floats) -> tuple[Floats, Floats, Floats, float]:
    """The precision, the coefficients, the fitted values, and the sum of squared residuals."""
    start = np.int64(0)
    precision = np.zeros((len(known), len(known)))
    add_cross_products(known, start, np.ones(len(y)), precision)
    for j in range(len(known)):
        precision[j, j] += LINEAR_RIDGE * len(y)
    with_outcome = np.zeros(len(known))
    add_sums(known, start, y, with_outcome)
    coefficients = solve(precision, with_outcome, 0.0)[0]
    fitted = np.zeros(len(y))
    add_product(known, coefficients, start, fitted)
    squares = 0.0
    for i in range(len(y)):
        squares += (y[i] - fitted[i]) * (y[i] - fitted[i])
    return precision, coefficients, fitted, squares


@kernel
def _nearest_runs(fitted: Floats, order: Ints, wanted: Floats, rising: Ints, length: int) -> Ints:
    """For each wanted value, where the nearest run starts: its ends are about as far from that value as each other."""
    first = np.empty(len(wanted), np.int64)
    start = 0
    for gap in rising:
        while start + length < len(order) and (fitted[order[start]] + fitted[order[start + length]]) / 2 < wanted[gap]:
            start += 1
        first[gap] = start
    return first


def _match(known: Floats, y: Floats, unknown: Floats, random: RandomState) -> Ints:
    """Predictive mean matching: each gap takes the value of one of the five patients predicted most like it."""
    size = len(y)
    precision, coefficients, fitted, squares = _ridge_regression(known, y)
    spread = math.sqrt(squares / random.chisquare(max(size - len(known), 1)))
    wanted = (coefficients + spread * _noise(_factor(precision), random)) @ unknown
    # The jitter orders tied patients at random, or the same few would always be the donors.
    fitted += 1e-7 * random.random_sample(size)
    wanted += 1e-7 * random.random_sample(len(wanted))
    order = fitted.argsort()
    donors = min(DONORS, size)
    first = _nearest_runs(fitted, order, wanted, wanted.argsort(), donors)
    return order.take(first + random.randint(donors, size=len(wanted)))


def explain_each_other(predictors: Sequence[Predictor], columns: Columns) -> bool:
    """Such columns pass a random start back and forth wherever they are missing together, and never forget it."""
    with_gaps = [predictor for predictor in predictors if is_missing(columns[predictor.name]).any()]
    if len(with_gaps) < 2:
        return False
    incomplete = encode(with_gaps, columns)[1:]
    gaps = np.isnan(incomplete)
    complete = incomplete[:, ~gaps.any(axis=0)]
    if not (gaps.sum(axis=0) > 1).any() or complete.shape[1] <= len(complete):
        return False
    varying = complete[np.ptp(complete, axis=1) > 0]
    if len(varying) < 2:
        return False
    inflation = np.diag(np.linalg.inv(np.corrcoef(varying) + LINEAR_RIDGE * np.eye(len(varying))))
    return bool(1 - 1 / inflation.max() > STICKY_R2)


def _start_at_random(equations: Sequence[_Equation], encoded: Floats, random: RandomState) -> None:
    for equation in equations:
        donors = random.choice(equation.known, len(equation.gaps))
        encoded[equation.block, equation.gaps] = encoded[equation.block, donors]


def _start_in_turn(equations: Sequence[_Equation], encoded: Floats, is_imputed: Flags, random: RandomState) -> None:
    """Each column is drawn from the complete ones, the outcome, and those that were drawn before it."""
    known = encoded.copy()
    encoded[is_imputed] = 0
    for equation in equations:
        encoded[equation.block] = known[equation.block]
        equation.draw(encoded, is_imputed, random)


def impute(
    predictors: Sequence[Predictor],
    columns: Columns,
    outcome_rows: Sequence[Floats],
    times: int,
    random: RandomState,
    starts_in_turn: bool = False,
) -> Iterator[dict[str, Column]]:
    """Completed copies of the columns."""
    standardised = [(row - row.mean()) / (row.std() or 1) for row in outcome_rows]
    encoded = np.vstack([encode(predictors, columns), *standardised])
    equations = []
    is_imputed = np.zeros(len(encoded), bool)
    for predictor, block in zip(predictors, blocks(predictors), strict=True):
        if is_missing(columns[predictor.name]).any():
            equations.append(_Equation(predictor, columns[predictor.name], block, len(encoded)))
            is_imputed[block] = True
    for _ in range(times):
        if starts_in_turn:
            _start_in_turn(equations, encoded, is_imputed, random)
        else:
            _start_at_random(equations, encoded, random)
        for equation in equations * (SWEEPS - 1):
            equation.draw(encoded, is_imputed, random)
        filled = dict(columns)
        for equation in equations:
            filling = equation.values[equation.draw(encoded, is_imputed, random)]
            filled[equation.predictor.name] = with_gaps_filled(equation.predictor, equation.column, filling)
        yield filled
