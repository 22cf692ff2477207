"""Least squares."""

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.numerics.algebra import SINGULAR, add_sums, cross_products, linear_predictor, solve
from clinval.numerics.likelihood import Fit, Likelihood


class Linear(Likelihood):
    def __init__(self, rows: Ints, y: Floats, weights: Floats) -> None:
        self.rows = rows
        self.y = y
        self.weights = weights

    def derivatives(
        self, x: Floats, offset: Floats, coefficients: Floats, second: bool = True
    ) -> tuple[Floats, Floats]:
        gradient = np.zeros(len(x))
        add_sums(x, 0, self.weights * (self.y - linear_predictor(x, coefficients, offset)), gradient)
        return gradient, cross_products(x, self.weights) if second else np.zeros((len(x), len(x)))

    def deviance(self, x: Floats, offset: Floats, coefficients: Floats) -> float:
        return float(self.weights @ (self.y - linear_predictor(x, coefficients, offset)) ** 2)

    def as_criterion(self, deviance: float) -> float:
        return float(self.weights.sum() * np.log(max(deviance, np.finfo(float).tiny)))

    def residual_spread(self, x: Floats, offset: Floats, coefficients: Floats) -> float:
        return float(np.sqrt(self.deviance(x, offset, coefficients) / self.weights.sum()))

    def dispersion(self, x: Floats, offset: Floats, fit: Fit) -> float:
        left = self.effective_size() - np.count_nonzero(np.diag(fit.information))
        return self.deviance(x, offset, fit.coefficients) / max(left, 1)

    def p_value(self, statistic: float, df: int, parameters: int) -> float:
        from scipy.special import fdtrc

        size = self.effective_size()
        left = max(size - parameters, 1)
        return float(fdtrc(df, left, np.expm1(max(statistic, 0) / size) * left / df))

    def scores(self, x: Floats, offset: Floats, coefficients: Floats) -> Floats:
        return x * (self.weights * (self.y - linear_predictor(x, coefficients, offset)))

    def newton(self, x: Floats, offset: Floats, start: Floats) -> tuple[Floats, Floats, bool]:
        gradient, information = self.derivatives(x, offset, start)
        step, aliased = solve(information, gradient, SINGULAR)
        # One step is exact but for rounding, which a second one removes.
        coefficients = start + step
        coefficients += solve(information, self.derivatives(x, offset, coefficients, False)[0], SINGULAR)[0]
        return coefficients, information, not aliased.any()

    def careful_route(self, x: Floats, offset: Floats, steps: int = 1) -> Floats:
        return self.newton(x, offset, np.zeros(len(x)))[0]
