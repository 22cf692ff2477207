"""Dense algebra on design matrices, which hold one row for each coefficient and one column for each patient."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.numerics.jit import exact_kernel, inlined, kernel

# A kernel passes np.int64(0) and np.bool_(True) to another, since a bare constant would compile a copy of its own.
type Position = int | np.int64

CHUNK = 512  # patients handled at a time, so that the work stays in the processor's cache
SINGULAR = 1e-10
LARGEST_POWER = 700.0
NEWTON_STEPS = 12
# Newton's method squares its error, so the estimate after a step this small is good to about ten digits.
NEWTON_TOLERANCE = 1e-5


@kernel
def exp(value: float) -> float:
    """exp to within a few units in the last place. The C library's version would stop loops from vectorising."""
    value = -LARGEST_POWER if value < -LARGEST_POWER else LARGEST_POWER if value > LARGEST_POWER else value
    power = np.floor(value * 1.4426950408889634 + 0.5)
    rest = value - power * 0.6931471805599453
    series = 1 / 39916800 + rest * (1 / 479001600)
    series = 1 / 40320 + rest * (1 / 362880 + rest * (1 / 3628800 + rest * series))
    series = 1 / 120 + rest * (1 / 720 + rest * (1 / 5040 + rest * series))
    series = 1.0 + rest * (1.0 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest * series))))
    return float(series * np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64))


@kernel
def log_ratio(ratio: float) -> float:
    """log((1 + ratio) / (1 - ratio)), for a ratio within a third of zero."""
    series = 0.0
    for odd in range(31, 0, -2):
        series = 1 / odd + ratio * ratio * series
    return 2 * ratio * series


@kernel
def log(value: float) -> float:
    """Of a positive number, in a way that vectorises."""
    bits = np.float64(value).view(np.int64)
    power = np.float64(np.int32(bits >> 52) - np.int32(1023))
    mantissa = np.int64((bits & 0xFFFFFFFFFFFFF) | 0x3FF0000000000000).view(np.float64)
    logarithm = power * 0.6931471805599453 + log_ratio((mantissa - 1) / (mantissa + 1))
    return float(logarithm if 0 < value < np.inf else np.nan)


@kernel
def total(values: Floats) -> float:
    summed = 0.0
    for i in range(len(values)):
        summed += values[i]
    return summed


@exact_kernel
def add_product(x: Floats, coefficients: Floats, start: Position, sums: Floats) -> None:
    """Add x'b to `sums`, for the patients from `start` on."""
    for first in range(0, len(sums), CHUNK):
        part = sums[first : first + CHUNK]
        at = start + first
        # Four columns at a time spare three of every four loads and stores of the sums.
        fours = len(coefficients) - len(coefficients) % 4
        for j in range(0, fours, 4):
            a = x[j, at:]
            b = x[j + 1, at:]
            c = x[j + 2, at:]
            d = x[j + 3, at:]
            of_a = coefficients[j]
            of_b = coefficients[j + 1]
            of_c = coefficients[j + 2]
            of_d = coefficients[j + 3]
            for i in range(len(part)):
                part[i] = part[i] + of_a * a[i] + of_b * b[i] + of_c * c[i] + of_d * d[i]
        for j in range(fours, len(coefficients)):
            column = x[j, at:]
            coefficient = coefficients[j]
            for i in range(len(part)):
                part[i] += coefficient * column[i]


def linear_predictor(x: Floats, coefficients: Floats, offset: Floats) -> Floats:
    predictor = offset.copy()
    add_product(x, coefficients, 0, predictor)
    return predictor


@kernel
def add_sums(x: Floats, start: Position, weights: Floats, sums: Floats) -> None:
    """Add Xw to `sums`, for the patients from `start` on."""
    for j in range(len(sums)):
        column = x[j, start:]
        summed = 0.0
        for i in range(len(weights)):
            summed += column[i] * weights[i]
        sums[j] += summed


@kernel
def add_cross_products(x: Floats, start: Position, weights: Floats, products: Floats) -> None:
    """Add XWX' to `products`, for the patients from `start` on."""
    size = len(products)
    for first in range(0, len(weights), CHUNK):
        part = weights[first : first + CHUNK]
        at = start + first
        # Blocks of two by two use each loaded value twice. An odd last row is paired with itself.
        for j in range(0, size, 2):
            a = x[j, at:]
            b = x[min(j + 1, size - 1), at:]
            for k in range(0, j + 1, 2):
                c = x[k, at:]
                d = x[min(k + 1, size - 1), at:]
                ac = ad = bc = bd = 0.0
                for i in range(len(part)):
                    weighted_a = part[i] * a[i]
                    weighted_b = part[i] * b[i]
                    ac += weighted_a * c[i]
                    ad += weighted_a * d[i]
                    bc += weighted_b * c[i]
                    bd += weighted_b * d[i]
                products[j, k] += ac
                if k < j:
                    products[j, k + 1] += ad
                if j + 1 < size:
                    products[j + 1, k] += bc
                    products[j + 1, k + 1] += bd
    for j in range(size):
        for k in range(j):
            products[k, j] = products[j, k]


def cross_products(x: Floats, weights: Floats) -> Floats:
    products = np.zeros((len(x), len(x)))
    add_cross_products(x, 0, weights, products)
    return products


@kernel
def _gather(x: Floats, rows: Ints, centre: Floats, scale: Floats, gathered: Floats) -> None:
    for j in range(len(x)):
        source = x[j]
        target = gathered[j]
        shift = centre[j]
        factor = 1 / scale[j]
        for i in range(len(rows)):
            target[i] = (source[np.uint64(rows[i])] - shift) * factor


def gather(x: Floats, rows: Ints, centre: Floats, scale: Floats) -> Floats:
    """The standardised design of some patients."""
    gathered = np.empty((len(x), len(rows)))  # NumPy gets a large array from the system more cheaply than Numba
    _gather(x, rows, centre, scale, gathered)
    return gathered


@kernel
def solve(matrix: Floats, vector: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Solve a symmetric system by Cholesky's method, and flag the columns that earlier ones determine.

    Such a column, whose pivot is below `tolerance` times its diagonal, gets a zero, as in R.
    """
    size = len(vector)
    lower = np.zeros((size, size))
    solution = np.zeros(size)
    aliased = np.zeros(size)
    for j in range(size):
        pivot = matrix[j, j]
        forward = vector[j]
        for k in range(j):
            if not aliased[k]:
                entry = matrix[j, k]
                for m in range(k):
                    entry -= lower[j, m] * lower[k, m]
                lower[j, k] = entry / lower[k, k]
                pivot -= lower[j, k] * lower[j, k]
                forward -= lower[j, k] * solution[k]
        if pivot > tolerance * abs(matrix[j, j]):
            lower[j, j] = np.sqrt(pivot)
            solution[j] = forward / lower[j, j]
        else:
            aliased[j] = 1.0
    for j in range(size - 1, -1, -1):
        if not aliased[j]:
            solution[j] /= lower[j, j]
            for k in range(j):
                solution[k] -= lower[j, k] * solution[j]
    return solution, aliased


@inlined
def newton(
    derivatives: Callable[..., tuple[Floats, Floats]], x: Floats, offset: Floats, data: Any, start: Floats
) -> tuple[Floats, Floats, bool]:
    """Plain Newton steps from a good start: the coefficients, the information, and whether they converged."""
    coefficients = start.copy()
    for _ in range(NEWTON_STEPS):
        gradient, information = derivatives(x, offset, data, coefficients, np.bool_(True))
        step, aliased = solve(information, gradient, SINGULAR)
        singular = False
        converged = True
        for j in range(len(step)):
            coefficients[j] += step[j]
            singular |= aliased[j] > 0
            converged &= abs(step[j]) < NEWTON_TOLERANCE
        if singular or converged:
            break
    return coefficients, information, converged and not singular
