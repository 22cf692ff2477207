"""Logistic regression. `y` may be a share, so tied patients can be fitted as one group."""

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.numerics.algebra import (
    CHUNK,
    add_cross_products,
    add_product,
    add_sums,
    cross_products,
    exp,
    linear_predictor,
    log_ratio,
    newton,
    solve,
)
from clinval.numerics.alternatives import Alternatives, deviance_bounds
from clinval.numerics.jit import kernel
from clinval.numerics.likelihood import ROUNDING, Likelihood
from clinval.numerics.links import expit

GLM_STEPS = 25
GLM_TOLERANCE = 1e-8
HALVINGS = 40
LONGEST_STEP = 50.0


@kernel
def _derivatives(
    x: Floats, offset: Floats, data: tuple[Floats, Floats], coefficients: Floats, second: bool
) -> tuple[Floats, Floats]:
    gradient = np.zeros(len(x))
    information = np.zeros((len(x), len(x)))
    work = np.empty((3, CHUNK))
    for start in range(0, len(offset), CHUNK):
        size = min(CHUNK, len(offset) - start)
        predictor = work[0, :size]
        residual = work[1, :size]
        variance = work[2, :size]
        shift = offset[start:]
        y = data[0][start:]
        weights = data[1][start:]
        for i in range(size):
            predictor[i] = shift[i]
        add_product(x, coefficients, start, predictor)
        for i in range(size):
            odds_against = exp(-predictor[i])
            risk = 1 / (1 + odds_against)
            residual[i] = weights[i] * (y[i] - risk)
            variance[i] = weights[i] * risk * (odds_against * risk)
        add_sums(x, start, residual, gradient)
        if second:
            add_cross_products(x, start, variance, information)
    return gradient, information


@kernel
def _newton(x: Floats, offset: Floats, data: tuple[Floats, Floats], start: Floats) -> tuple[Floats, Floats, bool]:
    return newton(_derivatives, x, offset, data, start)


@kernel
def _deviance_at(predictor: Floats, y: Floats, weights: Floats) -> float:
    total = 0.0
    for i in range(len(y)):
        log_odds = predictor[i]
        odds = exp(-abs(log_odds))
        wrong_side = (1 - y[i]) * log_odds if log_odds > 0 else -y[i] * log_odds
        total += weights[i] * (wrong_side + log_ratio(odds / (2 + odds)))
    return 2 * total


@kernel
def _deviance(x: Floats, offset: Floats, data: tuple[Floats, Floats], coefficients: Floats) -> float:
    predictor = offset.copy()
    add_product(x, coefficients, np.int64(0), predictor)
    return _deviance_at(predictor, data[0], data[1])


@kernel
def _deviance_bounds(x: Floats, offset: Floats, data: tuple[Floats, Floats], alternatives: Alternatives) -> Floats:
    return deviance_bounds(_derivatives, _deviance, x, offset, data, alternatives)


class Logistic(Likelihood):
    def __init__(self, rows: Ints, y: Floats, weights: Floats) -> None:
        self.rows = rows
        self.y = y
        self.weights = weights

    def derivatives(
        self, x: Floats, offset: Floats, coefficients: Floats, second: bool = True
    ) -> tuple[Floats, Floats]:
        return _derivatives(x, offset, (self.y, self.weights), coefficients, second)

    def deviance(self, x: Floats, offset: Floats, coefficients: Floats) -> float:
        return _deviance(x, offset, (self.y, self.weights), coefficients)

    def deviance_at(self, predictor: Floats) -> float:
        return _deviance_at(predictor, self.y, self.weights)

    def scores(self, x: Floats, offset: Floats, coefficients: Floats) -> Floats:
        return x * (self.weights * (self.y - expit(linear_predictor(x, coefficients, offset))))

    def newton(self, x: Floats, offset: Floats, start: Floats) -> tuple[Floats, Floats, bool]:
        return _newton(x, offset, (self.y, self.weights), start)

    def deviance_bounds(self, x: Floats, offset: Floats, alternatives: Alternatives) -> Floats:
        return _deviance_bounds(x, offset, (self.y, self.weights), alternatives)

    def best_sides(self) -> Floats:
        return np.floor(self.y) - np.floor(1 - self.y)

    def careful_route(self, x: Floats, offset: Floats, steps: int = GLM_STEPS) -> Floats:
        # R's glm starts from risks of 1/4 and 3/4. Every patient then has the same variance, 3/16, and a working
        # response of log(3) + 4/3, negative for those without the event.
        working = (2 * self.y - 1) * (np.log(3) + 4 / 3) - offset
        coefficients = solve(cross_products(x, self.weights), x @ (self.weights * working), ROUNDING)[0]
        before = 2 * np.log(4 / 3) * self.weights.sum()
        deviance = self.deviance(x, offset, coefficients)
        for _ in range(steps - 1):
            if abs(deviance - before) / (deviance + 0.1) < GLM_TOLERANCE:
                break
            gradient, information = self.derivatives(x, offset, coefficients)
            step = solve(information, gradient, ROUNDING)[0]
            before = deviance
            # glm takes any step, and can then run off to nonsense. A step that makes the fit worse is shortened.
            for _ in range(HALVINGS):
                deviance = self.deviance(x, offset, coefficients + step)
                if deviance - before < GLM_TOLERANCE * (before + 0.1):
                    coefficients = coefficients + step
                    break
                step *= min(0.5, LONGEST_STEP / np.abs(step).max())
        return coefficients
