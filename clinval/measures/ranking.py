"""Sorts predictions once, and pools the patients whose predictions are tied."""

from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.kernels.jit import kernel
from clinval.kernels.splines import quantiles

# Predictions that are equal in theory can differ by the solver's last digits. That must not split a tie.
TIE = 1e-9


class Prediction(NamedTuple):
    value: Floats
    """A risk, or the outcome in its own units."""
    link: Floats
    """The same on the model's scale: logit or cloglog risk."""

    def take(self, rows: Ints) -> "Prediction":
        return Prediction(self.value[rows], self.link[rows])


class Ranked(NamedTuple):
    prediction: Prediction
    order: Ints
    rank: Ints
    """Each patient's place among the distinct predictions."""
    distinct: int


class Groups(NamedTuple):
    """One entry for each distinct prediction in the sample, ascending."""

    link: Floats
    value: Floats
    counts: Floats
    cases: Floats
    controls: Floats


@kernel
def _dense_ranks(values: Floats, order: Ints, tolerance: float) -> tuple[Ints, int]:
    rank, place, anchor = np.empty(len(order), np.int64), -1, -np.inf
    for i in range(len(order)):
        row = np.uint64(order[i])
        if values[row] - anchor > tolerance:
            place, anchor = place + 1, values[row]
        rank[row] = place
    return rank, place + 1


def rank_predictions(prediction: Prediction, unit: float = 1.0) -> Ranked:
    order = np.argsort(prediction.link)
    return Ranked(prediction, order, *_dense_ranks(prediction.link, order, TIE * unit))


@kernel
def _pool(link: Floats, value: Floats, rank: Ints, distinct: int, counts: Floats, cases: Floats, controls: Floats) -> tuple[Floats, int]:
    sums = np.zeros((distinct, 5))
    for i in range(len(rank)):
        place = np.uint64(rank[i])
        sums[place, 0], sums[place, 1] = link[i], value[i]
        sums[place, 2] += counts[i]
        sums[place, 3] += counts[i] * cases[i]
        sums[place, 4] += counts[i] * controls[i]
    pooled, size = np.empty((5, distinct + 1)), np.uint64(0)
    for place in range(distinct):
        for field in range(5):
            pooled[field, size] = sums[place, field]
        size += np.uint64(sums[place, 2] > 0)
    return pooled, size


def pool_ties(ranked: Ranked, counts: Floats, cases: Floats, controls: Floats) -> Groups:
    """`cases` and `controls` say what one copy of each patient adds to either total."""
    value, link = ranked.prediction
    pooled, size = _pool(link, value, ranked.rank, ranked.distinct, counts, cases, controls)
    return Groups(*pooled[:, :size])


@kernel
def _repeated(values: Floats, counts: Floats) -> Floats:
    total = 0.0
    for i in range(len(counts)):
        total += counts[i]
    repeated, at = np.empty(int(total) + 4), np.uint64(0)
    for i in range(len(values)):
        # Four copies are written whatever the count, so that the inner loop seldom runs.
        for copy in range(4):
            repeated[at + np.uint64(copy)] = values[i]
        for copy in range(4, int(counts[i])):
            repeated[at + np.uint64(copy)] = values[i]
        at += np.uint64(counts[i])
    return repeated[: int(total)]


def counted_quantiles(values: Floats, counts: Floats, probabilities: Floats) -> Floats:
    repeated = _repeated(values, counts)
    repeated.sort()
    return quantiles(repeated, np.ones(len(repeated)), probabilities)


def ratio(numerator: float, denominator: float) -> float:
    """Not a number where the denominator is zero, since the measure is then not defined."""
    return float(numerator / denominator) if denominator > 0 else np.nan
