"""What every regression offers, and the way to its maximum."""

from abc import ABC, abstractmethod
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from clinval.arrays import Flags, Floats, Ints
from clinval.numerics.algebra import SINGULAR, linear_predictor, newton, solve
from clinval.numerics.alternatives import Alternatives, deviance_bounds
from clinval.numerics.jit import uncompiled

ROUNDING = 1e-15
# Under separation each Newton step moves some linear predictor by 1 or more, however long it has run.
STILL_MOVING = 0.01
CAREFUL_STEPS = 40
CAREFUL_TOLERANCE = 1e-9


class Unfittable(Exception):
    """These patients cannot support the model at all, as when none had the event."""


class Fit(NamedTuple):
    coefficients: Floats
    information: Floats
    aliased: Flags
    """Columns that earlier ones determine. Their coefficients are zero."""
    diverged: Flags
    """Coefficients that are on their way to infinity."""

    @classmethod
    def regular(cls, coefficients: Floats, information: Floats) -> Fit:
        none = np.zeros(len(coefficients), bool)
        return cls(coefficients, information, none, none)

    def widened(self, fitted: Flags) -> Fit:
        """This fit of some coefficients, as a fit of all of them."""
        coefficients = np.zeros(len(fitted))
        information = np.zeros((len(fitted), len(fitted)))
        aliased, diverged = np.zeros((2, len(fitted)), bool)
        coefficients[fitted] = self.coefficients
        aliased[fitted] = self.aliased
        diverged[fitted] = self.diverged
        positions = np.flatnonzero(fitted)
        information[positions[:, None], positions] = self.information
        return Fit(coefficients, information, aliased, diverged)

    @property
    def covariance(self) -> Floats:
        return np.asarray(np.linalg.pinv(self.information, hermitian=True), np.float64)


class Likelihood(ABC):
    """Its coefficients are the ancillary ones, and then one for each column in each of its linear predictors."""

    rows: Ints
    """The patients that count, in the order in which `x`, offsets and linear predictors must hold them."""
    weights: Floats
    by_patient: tuple[str, ...] = ("rows", "weights", "y")
    has_baseline = False
    """A baseline takes the place of an intercept."""
    ancillary = 0
    """The number of coefficients that belong to no column."""
    predictors = 1
    is_additive = True
    """A sum over patients."""
    absent: tuple[int, ...] = ()
    """The levels of the outcome that none of its patients has."""

    @abstractmethod
    def derivatives(
        self, x: Floats, offset: Floats, coefficients: Floats, second: bool = True
    ) -> tuple[Floats, Floats]:
        """The log-likelihood's gradient and, if `second`, the information."""

    @abstractmethod
    def deviance(self, x: Floats, offset: Floats, coefficients: Floats) -> float:
        """Minus twice the log-likelihood, up to a constant; the sum of squares for a linear model."""

    @abstractmethod
    def scores(self, x: Floats, offset: Floats, coefficients: Floats) -> Floats:
        """Each patient's contribution to the gradient, for sandwich standard errors."""

    def newton(self, x: Floats, offset: Floats, start: Floats) -> tuple[Floats, Floats, bool]:
        """The quick route: coefficients, information, and whether it got there."""
        return uncompiled(newton)(_derivatives, x, offset, self, start)

    def deviance_bounds(self, x: Floats, offset: Floats, alternatives: Alternatives) -> Floats:
        """For each alternative to the last rows of `x`, a deviance that it cannot fall below."""
        return uncompiled(deviance_bounds)(_derivatives, _deviance, x, offset, self, alternatives)

    def best_sides(self) -> Floats:
        """1 or -1 for a patient who is fitted best by a linear predictor at that end of the scale, and otherwise 0."""
        return np.zeros(len(self.weights))

    def column_of(self, columns: int) -> Ints:
        """Each coefficient's column, or -1 for an ancillary one."""
        return np.concatenate([np.full(self.ancillary, -1), *[np.arange(columns)] * self.predictors])

    def of_columns(self, columns: Flags) -> Flags:
        """The coefficients of a model with only these columns."""
        return np.concatenate([np.ones(self.ancillary, bool), *[columns] * self.predictors])

    def places_of(self, columns: Ints, size: int) -> Ints:
        """For each row of `columns`, which are some of `size` in any order: the places of that model's coefficients."""
        slopes = [columns + (self.ancillary + predictor * size) for predictor in range(self.predictors)]
        ancillary = np.zeros((len(columns), 1), np.int64) + np.arange(self.ancillary)
        return np.concatenate([ancillary, *slopes], axis=1)

    def origin(self, columns: int) -> Floats:
        """A safe start, with no effect of any column."""
        return np.zeros(self.ancillary + self.predictors * columns)

    def predictor(self, x: Floats, offset: Floats, coefficients: Floats) -> Floats:
        return linear_predictor(x, coefficients[self.ancillary :], offset)

    def criterion(self, x: Floats, offset: Floats, coefficients: Floats) -> float:
        return self.as_criterion(self.deviance(x, offset, coefficients))

    def as_criterion(self, deviance: float) -> float:
        """On the scale of a chi-squared statistic."""
        return deviance

    def held_out_deviances(self, x: Floats, offset: Floats, fits: Floats, training: Likelihood) -> Floats:
        """What cross-validation scores each row of `fits` by, among the patients whom `training` lacks."""
        held_out = np.flatnonzero(~self.are_in(training))
        fold = self.among(held_out)
        x = x.take(held_out, axis=1)
        offset = offset.take(held_out)
        return np.array([fold.deviance(x, offset, coefficients) for coefficients in fits])

    def are_in(self, part: Likelihood) -> Flags:
        return np.isin(self.rows, part.rows, kind="table")

    def among(self, positions: Ints) -> Self:
        """The part of an additive likelihood that some of its patients make up."""
        part = copy(self)
        for name in self.by_patient:
            setattr(part, name, getattr(self, name).take(positions, axis=-1))
        return part

    def residual_spread(self, x: Floats, offset: Floats, coefficients: Floats) -> float:
        return 1.0

    def dispersion(self, x: Floats, offset: Floats, fit: Fit) -> float:
        """What the inverse of the information is multiplied by, to give the covariance."""
        return 1.0

    def effective_size(self) -> float:
        """The n of the BIC."""
        return float(self.weights.sum())

    def p_value(self, statistic: float, df: int, parameters: int) -> float:
        """For a rise in `criterion` when `df` of a model's `parameters` are dropped."""
        from scipy.special import chdtrc

        return float(chdtrc(df, max(statistic, 0)))

    def careful_route(self, x: Floats, offset: Floats, steps: int = CAREFUL_STEPS) -> Floats:
        """From the origin, halving any step that does not help. Where there is no maximum, the route decides the
        fit, so it is that of R's `coxph`."""
        best = self.origin(len(x))
        halved = False
        lowest = self.deviance(x, offset, best)
        for _ in range(steps):
            if not halved:
                gradient, information = self.derivatives(x, offset, best)
                step = solve(information, gradient, ROUNDING)[0]
            deviance = self.deviance(x, offset, best + step)
            # Outside the likelihood's domain the deviance is infinite, and so is any share of it.
            if abs(deviance - lowest) <= CAREFUL_TOLERANCE * abs(deviance) < np.inf and not halved:
                return best + step
            halved = not deviance <= lowest
            if halved:
                step = step / 2
            else:
                best = best + step
                lowest = deviance
        return best

    def fit(self, x: Floats, offset: Floats, start: Floats) -> Fit:
        coefficients, information, converged = self.newton(x, offset, start)
        if converged:
            return Fit.regular(coefficients, information)
        no_offset = np.zeros(x.shape[1])
        column_of = self.column_of(len(x))
        gradient, information = self.derivatives(x, no_offset, self.origin(len(x)))
        aliased = solve(information, gradient, SINGULAR)[1] > 0
        if aliased[: self.ancillary].any():
            raise Unfittable
        if aliased.any():
            columns = ~np.isin(np.arange(len(x)), column_of[aliased])
            rest = self.of_columns(columns)
            return self.fit(x[columns], offset, start[rest]).widened(rest)._replace(aliased=~rest)
        stopped = self.careful_route(x, offset)
        coefficients, information, converged = self.newton(x, offset, stopped)
        if converged:
            return Fit.regular(coefficients, information)
        gradient, information = self.derivatives(x, offset, stopped)
        step, flat = solve(information, gradient, ROUNDING)
        moving = np.ptp(self.predictor(x, no_offset, step)) > STILL_MOVING or abs(step[0]) > STILL_MOVING
        reach = np.abs(step) * np.append(np.abs(x).max(axis=1), 1.0)[column_of]
        return Fit(stopped, information, aliased, (flat > 0) | (moving & (reach > STILL_MOVING * reach.max())))


def _derivatives(x: Floats, offset: Floats, likelihood: Likelihood, at: Floats, second: bool) -> tuple[Floats, Floats]:
    return likelihood.derivatives(x, offset, at, second)


def _deviance(x: Floats, offset: Floats, likelihood: Likelihood, at: Floats) -> float:
    return likelihood.deviance(x, offset, at)
