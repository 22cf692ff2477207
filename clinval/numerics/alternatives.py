"""Rules out alternative columns for a regression, without fitting each alternative to the end.

Where a Newton step changes no linear predictor by more than a half, the fitted probabilities can follow that step
linearly and stay probabilities. By duality, the deviance can then fall by at most twice what the step promises. That is
proved for logistic, multinomial and Cox models. A screen from one quadratic approximation has no such bound: an outlier
can make it rank the best alternative 40 points of deviance behind.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.numerics.algebra import NEWTON_STEPS, SINGULAR, add_product, solve
from clinval.numerics.jit import inlined, kernel

TRUSTED_REACH = 0.5
SETTLED = 1e-3  # in deviance
PATIENCE = 2  # steps
SATURATED = 40.0
IDLE = 100 * SINGULAR


class Alternatives(NamedTuple):
    pool: Floats
    choices: Ints
    """A row for each alternative: its columns from the pool. The likeliest should be first."""
    starts: Floats
    """A row of coefficients for each, which is improved in place."""
    ancillary: int
    best_sides: Floats
    """As in `Likelihood`."""


@kernel
def quadratic_maxima(information: Floats, pull: Floats, subsets: Ints, tolerance: float) -> Floats:
    """Of b'pull - b'information b / 2, within each row's subset of the coefficients."""
    count, size = subsets.shape
    maxima = np.empty((count, size))
    system = np.empty((size, size))
    for row in range(count):
        for j in range(size):
            maxima[row, j] = pull[subsets[row, j]]
            for k in range(size):
                system[j, k] = information[subsets[row, j], subsets[row, k]]
        solution = solve(system, maxima[row], tolerance)[0]
        for j in range(size):
            maxima[row, j] = solution[j]
    return maxima


@kernel
def _is_solved(information: Floats, gradient: Floats, step: Floats, aliased: Floats, is_relaxed: bool) -> bool:
    """Without its outliers a column can be constant, and idle. A search that has run away is singular too, but its
    gradient is left over."""
    for j in range(len(step)):
        if aliased[j]:
            left = gradient[j]
            for k in range(len(step)):
                left -= information[j, k] * step[k]
            if not (is_relaxed and left * left < IDLE * information[j, j]):
                return False
    return True


@kernel
def _is_short(x: Floats, step: Floats, ancillary: int, change: Floats) -> bool:
    """A step that is not a number is long. `change` gets that of the last linear predictor."""
    long = 0
    for j in range(ancillary):
        long += not abs(step[j]) <= TRUSTED_REACH
    for first in range(ancillary, len(step), len(x)):
        change[:] = 0.0
        add_product(x, step[first : first + len(x)], np.int64(0), change)
        for i in range(len(change)):
            long += not abs(change[i]) <= TRUSTED_REACH
    return long == 0


@kernel
def _saturate(last_rows: Floats, offset: Floats, change: Floats, best_sides: Floats) -> bool:
    """An outlier who keeps moving towards a perfect fit holds Newton's method up for dozens of steps. Giving them that
    fit at once can only lower the deviance, so a bound stays a bound."""
    has_outlier = False
    for i in range(len(change)):
        if change[i] * best_sides[i] > TRUSTED_REACH:
            last_rows[:, i] = 0.0
            offset[i] = SATURATED * best_sides[i]
            has_outlier = True
    return has_outlier


@kernel
def _copy_rows(pool: Floats, chosen: Ints, rows: Floats) -> None:
    for place in range(len(chosen)):
        target = rows[place]
        source = pool[chosen[place]]
        for i in range(len(source)):
            target[i] = source[i]


@inlined
def deviance_bounds(
    derivatives: Callable[..., tuple[Floats, Floats]],
    deviance: Callable[..., float],
    x: Floats,
    offset: Floats,
    data: Any,
    alternatives: Alternatives,
) -> Floats:
    """Each alternative takes the last rows of `x` in turn. Its bound is raised until it is tight, or rules it out."""
    pool, choices, starts, ancillary, best_sides = alternatives
    last_rows = x[len(x) - choices.shape[1] :]
    change = np.empty(len(offset))
    bounds = np.empty(len(choices))
    lowest = np.inf
    for number in range(len(choices)):
        _copy_rows(pool, choices[number], last_rows)
        shift = offset.copy()
        coefficients = starts[number].copy()
        bounds[number] = -np.inf
        is_relaxed = False
        for steps in range(NEWTON_STEPS):
            gradient, information = derivatives(x, shift, data, coefficients, np.bool_(True))
            step, aliased = solve(information, gradient, SINGULAR)
            if not _is_solved(information, gradient, step, aliased, is_relaxed):
                break
            promised = 0.0
            for j in range(len(step)):
                promised += gradient[j] * step[j]
            if _is_short(x, step, ancillary, change):
                reached = deviance(x, shift, data, coefficients)
                bounds[number] = reached - 2 * promised
                if not is_relaxed:
                    lowest = min(lowest, reached)
                    for j in range(len(step)):
                        starts[number, j] = coefficients[j] + step[j]
                if bounds[number] > lowest or promised < SETTLED:
                    break
            elif steps >= PATIENCE:
                is_relaxed |= _saturate(last_rows, shift, change, best_sides)
            for j in range(len(step)):
                coefficients[j] += step[j]
    return bounds
