"""The proportional odds model. A level or a higher one has the log odds of its intercept plus the linear predictor."""

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.numerics.algebra import cross_products
from clinval.numerics.likelihood import Likelihood
from clinval.numerics.links import expit, logit

CERTAIN = 40.0  # in log odds


class ProportionalOdds(Likelihood):
    """The intercept of a level that no patient has is idle: a penalty of its own holds it at zero."""

    has_baseline, by_patient = True, ("rows", "weights", "own", "above")

    def __init__(self, rows: Ints, y: Floats, weights: Floats, levels: int) -> None:
        self.rows, self.weights, self.ancillary = rows, weights, levels - 1
        self.totals = np.bincount(y.astype(np.int64), weights, levels)
        present = np.flatnonzero(self.totals)
        self.absent = tuple(np.flatnonzero(self.totals == 0).tolist())
        # The intercept that each level or a higher one has. The places 0 and `levels` stand for always and never.
        self.bounds = np.r_[0, present[1:], levels][np.searchsorted(present, np.arange(levels + 1))]
        self.idle = 1.0 * (self.bounds[1:-1] != np.arange(1, levels))
        self.own, self.above = self.bounds[y.astype(np.int64)], self.bounds[y.astype(np.int64) + 1]

    def origin(self, columns: int) -> Floats:
        at_least = np.cumsum(self.totals[::-1])[::-1][1:] / self.totals.sum()
        return np.concatenate([logit(at_least) * (1 - self.idle), np.zeros(columns)])

    def intercepts(self, coefficients: Floats) -> Floats:
        return np.asarray(np.r_[CERTAIN, coefficients[: self.ancillary], -CERTAIN][self.bounds[1:-1]])

    def _chances(self, x: Floats, offset: Floats, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """Of each patient's level or a higher one, of a higher one, and of the level itself."""
        predictor, ends = self.predictor(x, offset, coefficients), np.r_[600, coefficients[: self.ancillary], -600]
        upper, lower = ends.take(self.own) + predictor, ends.take(self.above) + predictor
        at_least, higher = expit(upper), expit(lower)
        return at_least, higher, at_least * expit(-lower) * -np.expm1(np.minimum(lower - upper, 1))

    def _slopes(self, at_least: Floats, higher: Floats, chance: Floats) -> tuple[Floats, Floats]:
        """Of each patient's log-likelihood, in the two intercepts around their level."""
        inverse = 1 / np.where(chance > 0, chance, np.nan)  # intercepts out of order end the quick route
        return at_least * (1 - at_least) * inverse, -higher * (1 - higher) * inverse

    def _by_intercept(self, upper: Floats, lower: Floats) -> Floats:
        size = self.ancillary + 2
        return np.asarray(np.bincount(self.own, upper, size) + np.bincount(self.above, lower, size), float)[1:-1]

    def derivatives(
        self, x: Floats, offset: Floats, coefficients: Floats, second: bool = True
    ) -> tuple[Floats, Floats]:
        at_least, higher, chance = self._chances(x, offset, coefficients)
        (up, down), weights, size = self._slopes(at_least, higher, chance), self.weights, self.ancillary
        of_intercepts = self._by_intercept(weights * up, weights * down) - self.idle * coefficients[:size]
        gradient = np.r_[of_intercepts, x @ (weights * (1 - at_least - higher))]
        information = np.zeros((len(gradient), len(gradient)))
        if not second:
            return gradient, information
        upper, lower, mixed = weights * at_least * (1 - at_least), weights * higher * (1 - higher), weights * up * down
        between = np.zeros((size + 2, size + 2))
        between[np.arange(size + 1), self.bounds[1:]] = np.bincount(self.own, mixed, size + 1)
        diagonal = self._by_intercept(upper - mixed, lower - mixed) + self.idle
        information[:size, :size] = np.diag(diagonal) + (between + between.T)[1:-1, 1:-1]
        information[size:, :size] = np.reshape([self._by_intercept(upper * row, lower * row) for row in x], (-1, size))
        information[:size, size:], information[size:, size:] = (
            information[size:, :size].T,
            cross_products(x, upper + lower),
        )
        return gradient, information

    def deviance(self, x: Floats, offset: Floats, coefficients: Floats) -> float:
        chance = self._chances(x, offset, coefficients)[2]
        idle = self.idle @ coefficients[: self.ancillary] ** 2
        return float(idle - 2 * self.weights @ np.log(chance)) if (chance > 0).all() else np.inf

    def scores(self, x: Floats, offset: Floats, coefficients: Floats) -> Floats:
        up, down = self._slopes(*self._chances(x, offset, coefficients))
        places = np.arange(1, self.ancillary + 1)[:, None]
        return np.vstack([up * (self.own == places) + down * (self.above == places), x * (up + down)]) * self.weights
