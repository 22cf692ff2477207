"""What every regression offers, and the way to its maximum."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from clinval.arrays import Flags, Floats, Ints
from clinval.numerics.algebra import SINGULAR, linear_predictor, solve

ROUNDING = 1e-15
# Under separation each Newton step moves some linear predictor by 1 or more, however long it has run.
STILL_MOVING = 0.01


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
    def regular(cls, coefficients: Floats, information: Floats) -> "Fit":
        none = np.zeros(len(coefficients), bool)
        return cls(coefficients, information, none, none)

    def widened(self, columns: Flags) -> "Fit":
        """This fit of some columns, as a fit of all of them."""
        coefficients, information = np.zeros(len(columns)), np.zeros((len(columns), len(columns)))
        aliased, diverged = np.zeros((2, len(columns)), bool)
        coefficients[columns], aliased[columns], diverged[columns] = self.coefficients, self.aliased, self.diverged
        information[np.ix_(columns, columns)] = self.information
        return Fit(coefficients, information, aliased, diverged)


class Likelihood(ABC):
    rows: Ints
    """The patients that count, in the order in which `x`, offsets and linear predictors must hold them."""
    weights: Floats
    has_baseline = False
    """A baseline hazard takes the place of an intercept."""

    @abstractmethod
    def derivatives(
        self, x: Floats, offset: Floats, coefficients: Floats, second: bool = True
    ) -> tuple[Floats, Floats]:
        """The log-likelihood's gradient and, if `second`, the information."""

    @abstractmethod
    def deviance(self, predictor: Floats) -> float:
        """Minus twice the log-likelihood, up to a constant; the sum of squares for a linear model."""

    @abstractmethod
    def scores(self, x: Floats, predictor: Floats) -> Floats:
        """Each patient's contribution to the gradient, for sandwich standard errors."""

    @abstractmethod
    def newton(self, x: Floats, offset: Floats, start: Floats) -> tuple[Floats, Floats, bool]:
        """The quick route: coefficients, information, and whether it got there."""

    @abstractmethod
    def as_in_r(self, x: Floats, offset: Floats) -> Floats:
        """R's route, from its start to its stopping rule. Where there is no maximum, the route decides the fit."""

    def criterion(self, predictor: Floats) -> float:
        """The deviance on the scale of a chi-squared statistic."""
        return self.deviance(predictor)

    def effective_size(self) -> float:
        """The n of the BIC."""
        return float(self.weights.sum())

    def p_value(self, statistic: float, df: int, parameters: int) -> float:
        """For a rise in `criterion` when `df` of a model's `parameters` are dropped."""
        from scipy.special import chdtrc

        return float(chdtrc(df, max(statistic, 0)))

    def fit(self, x: Floats, offset: Floats, start: Floats) -> Fit:
        coefficients, information, converged = self.newton(x, offset, start)
        if converged:
            return Fit.regular(coefficients, information)
        zero = np.zeros(len(x))
        gradient, information = self.derivatives(x, np.zeros(len(offset)), zero)
        aliased = solve(information, gradient, SINGULAR)[1] > 0
        if aliased.any():
            return self.fit(x[~aliased], offset, start[~aliased]).widened(~aliased)._replace(aliased=aliased)
        stopped = self.as_in_r(x, offset)
        coefficients, information, converged = self.newton(x, offset, stopped)
        if converged:
            return Fit.regular(coefficients, information)
        gradient, information = self.derivatives(x, offset, stopped)
        step, flat = solve(information, gradient, ROUNDING)
        moving = np.ptp(linear_predictor(x, step, np.zeros(len(offset)))) > STILL_MOVING or abs(step[0]) > STILL_MOVING
        reach = np.abs(step) * np.abs(x).max(axis=1)
        return Fit(stopped, information, aliased, (flat > 0) | (moving & (reach > STILL_MOVING * reach.max())))
