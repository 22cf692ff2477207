"""Parametric survival. Some function of log time, plus the linear predictor, has a known distribution.

That function is a line in the Weibull, log-normal and log-logistic models, and a spline in Royston and Parmar's. In
this form each likelihood is concave.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.numerics.algebra import cross_products
from clinval.numerics.likelihood import Likelihood
from clinval.numerics.links import expit
from clinval.numerics.pooling import Departures
from clinval.numerics.score_tests import DesignCovariance, efficient_scores

type Terms = tuple[Floats, Floats, Floats]
"""Each patient's log density or log survival, its derivative, and minus its second derivative."""


class Distribution(NamedTuple):
    terms: Callable[[Floats, Floats], Terms]
    """From the value, and whether the event happened."""
    log_hazard: Callable[[Floats], Floats]
    """Cumulative."""


def _extreme_value(z: Floats, event: Floats) -> Terms:
    hazard = np.exp(np.minimum(z, 300))
    return event * z - hazard, event - hazard, hazard


def _logistic(z: Floats, event: Floats) -> Terms:
    risk = expit(z)
    return event * z - (1 + event) * np.logaddexp(0, z), event - (1 + event) * risk, (1 + event) * risk * (1 - risk)


def _normal_hazard(z: Floats) -> Floats:
    from scipy.special import log_ndtr

    return np.asarray(-log_ndtr(-z))


def _normal(z: Floats, event: Floats) -> Terms:
    density = -(z * z + np.log(2 * np.pi)) / 2
    survival = -_normal_hazard(z)
    hazard = np.exp(np.minimum(density - survival, 300))
    died = event > 0
    return np.where(died, density, survival), -np.where(died, z, hazard), np.where(died, 1, hazard * (hazard - z))


def _logistic_log_hazard(z: Floats) -> Floats:
    return np.asarray(np.log(np.logaddexp(0, np.maximum(z, -600))))


def _normal_log_hazard(z: Floats) -> Floats:
    return np.log(_normal_hazard(np.maximum(z, -35)))


EXTREME_VALUE = Distribution(_extreme_value, np.asarray)
LOGISTIC = Distribution(_logistic, _logistic_log_hazard)
NORMAL = Distribution(_normal, _normal_log_hazard)


def time_basis(x: Floats, knots: Floats) -> tuple[Floats, Floats]:
    """A constant, x, and Royston and Parmar's term for each inner knot; and their derivatives."""
    values = [np.ones(len(x)), x]
    slopes = [np.zeros(len(x)), np.ones(len(x))]
    for knot in knots[1:-1]:
        share = (knots[-1] - knot) / (knots[-1] - knots[0])
        weights = np.array([1, -share, share - 1])
        beyond = np.maximum(x - np.array([[knot], knots[:1], knots[-1:]]), 0)
        values.append(weights @ beyond**3)
        slopes.append(3 * weights @ beyond**2)
    return np.array(values), np.array(slopes)


class Parametric(Likelihood):
    has_baseline = True
    by_patient = ("rows", "weights", "event", "basis", "slopes")

    def __init__(
        self, rows: Ints, event: Floats, weights: Floats, basis: tuple[Floats, Floats], distribution: Distribution
    ) -> None:
        self.rows = rows
        self.event = event
        self.weights = weights
        self.distribution = distribution
        self.basis, self.slopes = (part.take(rows, axis=1) for part in basis)
        self.ancillary = len(self.basis)

    def origin(self, columns: int) -> Floats:
        return np.where(np.arange(self.ancillary + columns) == 1, 1.0, 0.0)

    def _terms(self, x: Floats, offset: Floats, coefficients: Floats) -> tuple[Terms, Floats]:
        """Also the rise of the function of time, for each event. It must be positive."""
        baseline = coefficients[: self.ancillary]
        rise = np.where(self.event > 0, baseline @ self.slopes, 1)
        z = baseline @ self.basis + self.predictor(x, offset, coefficients)
        return self.distribution.terms(z, self.event), np.where(rise > 0, rise, np.nan)

    def derivatives(
        self, x: Floats, offset: Floats, coefficients: Floats, second: bool = True
    ) -> tuple[Floats, Floats]:
        (_, first, curvature), rise = self._terms(x, offset, coefficients)
        whole = np.vstack([self.basis, x])
        of_rise = self.weights * self.event / rise
        size = self.ancillary
        gradient = whole @ (self.weights * first)
        gradient[:size] += self.slopes @ of_rise
        if not second:
            return gradient, np.zeros((len(whole), len(whole)))
        information = cross_products(whole, self.weights * curvature)
        information[:size, :size] += cross_products(self.slopes, of_rise / rise)
        return gradient, information

    def deviance(self, x: Floats, offset: Floats, coefficients: Floats) -> float:
        (logs, _, _), rise = self._terms(x, offset, coefficients)
        return float(np.nan_to_num(-2 * self.weights @ (logs + np.log(rise)), nan=np.inf))

    def scores(self, x: Floats, offset: Floats, coefficients: Floats) -> Floats:
        (_, first, _), rise = self._terms(x, offset, coefficients)
        return np.vstack([self.basis * first + self.slopes * self.event / rise, x * first]) * self.weights

    def effective_size(self) -> float:
        return float(self.weights @ self.event)

    def gains_from(
        self,
        further: tuple[Floats, Floats],
        model: tuple[Floats, Floats, Floats],
        covariance: DesignCovariance | None,
    ) -> Departures:
        """The scores for `further` functions of log time, given as values and derivatives for its rows.
        The `model` is its columns, offset and fitted coefficients."""
        x, offset, coefficients = model
        count = len(further[0])
        basis = np.vstack([self.basis, further[0]]), np.vstack([self.slopes, further[1]])
        wider = Parametric(np.arange(len(self.rows)), self.event, self.weights, basis, self.distribution)
        at = np.insert(coefficients, self.ancillary, np.zeros(count))
        added = self.ancillary + np.arange(count)
        order = np.r_[np.delete(np.arange(len(at)), added), added]
        gradient, information = wider.derivatives(x, offset, at)
        meat = covariance(wider.scores(x, offset, at)[order]) if covariance else None
        return efficient_scores(gradient[added], information[np.ix_(order, order)], meat)
