"""The Cox partial likelihood, with Efron's or Breslow's ties, strata, and Fine and Gray's extension.

A patient drawn k times is k tied patients. Under Efron's method, that differs from a weight of k.
"""

from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats
from clinval.kernels.algebra import add_cross_products, add_product, add_sums, exp, linear_predictor, newton, solve
from clinval.kernels.jit import kernel
from clinval.regression.likelihood import ROUNDING, Likelihood
from clinval.regression.risk_sets import RiskSets

COXPH_STEPS, COXPH_TOLERANCE = 20, 1e-9
NOBODY = np.empty(0)


class CoxData(NamedTuple):
    sets: RiskSets
    efron: float
    lingering: Floats
    """Fine-Gray: 1 / G(T-) for a patient with a competing event, who stays at risk. Empty in a Cox model."""
    followed: Floats
    """Fine-Gray: G(t-) at each step."""


@kernel
def _step_sums(data: CoxData, risk: Floats, values: Floats, at_risk: Floats, dying: Floats) -> None:
    """At each step, the sum of risk times value among those at risk, and among those with the event."""
    sets, running, total = data.sets, np.empty(len(risk) + 1), 0.0
    before = np.empty(len(risk))
    for i in range(len(risk)):
        before[i] = total * sets.continues[i]
        total = total * sets.continues[i] + risk[i] * values[i]
        running[i + 1] = total
    for k in range(len(at_risk)):
        at_risk[k] = running[np.uint64(sets.end[k])]
        dying[k] = at_risk[k] - before[np.uint64(sets.first[k])]
    if len(data.lingering):
        running[len(risk)] = 0.0
        for i in range(len(risk) - 1, -1, -1):
            running[i] = running[i + 1] + risk[i] * values[i] * data.lingering[i]
        for k in range(len(at_risk)):
            at_risk[k] += data.followed[k] * running[sets.end[k]]


@kernel
def _hazards(data: CoxData, predictor: Floats, with_logs: bool) -> tuple[Floats, Floats]:
    """Each patient's relative risk, and sums over each step's tied events.

    The m-th of d tied events has the denominator D = at risk - f * dying, where f is m / d under Efron and zero
    under Breslow. The rows hold the sums of 1/D, f/D, 1/D^2, f/D^2, f^2/D^2 and log D.
    """
    sets, steps = data.sets, len(data.sets.deaths)
    relative, at_risk, dying, sums = np.empty(len(predictor)), np.empty(steps), np.empty(steps), np.empty((6, steps))
    for i in range(len(predictor)):
        relative[i] = exp(predictor[i])
    _step_sums(data, relative, sets.weights, at_risk, dying)
    for k in range(steps):
        inverse, stride = 1 / at_risk[k], data.efron / sets.deaths[k]
        plain, shared, square, shared_square, twice_shared = inverse, 0.0, inverse * inverse, 0.0, 0.0
        logs = np.log(at_risk[k]) if with_logs else 0.0
        for m in range(1, int(sets.deaths[k])):
            share = m * stride
            inverse = 1 / (at_risk[k] - share * dying[k])
            plain += inverse
            shared += share * inverse
            square += inverse * inverse
            shared_square += share * inverse * inverse
            twice_shared += share * share * inverse * inverse
            if with_logs:
                logs -= np.log(inverse)
        sums[0, k], sums[1, k], sums[2, k] = plain, shared, square
        sums[3, k], sums[4, k], sums[5, k] = shared_square, twice_shared, logs
    return relative, sums


@kernel
def _exposure(data: CoxData, full: Floats, spared: Floats) -> Floats:
    """Each patient's sum of `full` over their steps at risk, less `spared` at the step of their own event."""
    sets, size = data.sets, len(data.sets.weights)
    exposure, entering, total = np.empty(size), np.zeros(size + 1), 0.0
    for k in range(len(full)):
        entering[np.uint64(sets.end[k])] += full[k] - spared[k]
        entering[np.uint64(sets.first[k])] += spared[k] * sets.continues[np.uint64(sets.first[k])]
    for i in range(size - 1, -1, -1):
        total += entering[np.uint64(i + 1)]
        exposure[np.uint64(i)] = total
        total *= sets.continues[np.uint64(i)]
    if len(data.lingering):
        k, total = 0, 0.0
        for i in range(size):
            while k < len(full) and sets.end[k] <= i:
                total += data.followed[k] * full[k]
                k += 1
            exposure[i] += data.lingering[i] * total
    return exposure


@kernel
def _derivatives(x: Floats, offset: Floats, data: CoxData, coefficients: Floats, second: bool) -> tuple[Floats, Floats]:
    sets, size, steps = data.sets, len(x), len(data.sets.deaths)
    predictor = offset.copy()
    add_product(x, coefficients, np.int64(0), predictor)
    risk, sums = _hazards(data, predictor, np.bool_(False))
    expected, residual = _exposure(data, sums[0], sums[1]), predictor
    for i in range(len(risk)):
        risk[i] *= sets.weights[i]
        expected[i] *= risk[i]
        residual[i] = sets.events[i] - expected[i]
    gradient, information, of_means = np.zeros(size), np.zeros((size, size)), np.zeros((size, size))
    add_sums(x, np.int64(0), residual, gradient)
    if not second:
        return gradient, information
    add_cross_products(x, np.int64(0), expected, information)
    # The squared risk-set means of a step's tied events add up to two squares.
    at_risk, dying, share, rest = np.empty((size, steps)), np.empty((size, steps)), np.empty(steps), np.empty(steps)
    for k in range(steps):
        share[k] = sums[3, k] / sums[2, k]
        rest[k] = sums[4, k] - share[k] * sums[3, k]
    for j in range(size):
        _step_sums(data, risk, x[j], at_risk[j], dying[j])
        for k in range(steps):
            at_risk[j, k] -= share[k] * dying[j, k]
    add_cross_products(at_risk, np.int64(0), sums[2], of_means)
    add_cross_products(dying, np.int64(0), rest, of_means)
    for j in range(size):
        constant = information[j, j] - of_means[j, j] < 1e-12 * information[j, j]
        for k in range(size):
            information[j, k] -= of_means[j, k]
        if constant:  # what is left is rounding error
            information[j, j] = 0.0
    return gradient, information


@kernel
def _newton(x: Floats, offset: Floats, data: CoxData, start: Floats) -> tuple[Floats, Floats, bool]:
    return newton(_derivatives, x, offset, data, start)


class Cox(Likelihood):
    has_baseline = True

    def __init__(self, sets: RiskSets, efron: bool, lingering: Floats = NOBODY, followed: Floats = NOBODY) -> None:
        self.rows, self.weights, self.sets = sets.rows, sets.weights, sets
        self.data = CoxData(sets, float(efron), lingering, followed)

    def derivatives(self, x: Floats, offset: Floats, coefficients: Floats, second: bool = True) -> tuple[Floats, Floats]:
        return _derivatives(x, offset, self.data, coefficients, second)

    def deviance(self, predictor: Floats) -> float:
        return float(2 * (_hazards(self.data, predictor, True)[1][5].sum() - self.sets.events @ predictor))

    def effective_size(self) -> float:
        return float(self.sets.deaths.sum())

    def increments(self, predictor: Floats) -> Floats:
        """The rise in the baseline cumulative hazard at each step, as in R's survfit."""
        return np.asarray(_hazards(self.data, predictor, False)[1][0])

    def step_sums(self, risk: Floats, values: Floats) -> tuple[Floats, Floats]:
        at_risk, dying = np.empty((2, len(self.sets.deaths)))
        _step_sums(self.data, risk, values, at_risk, dying)
        return at_risk, dying

    def schoenfeld(self, x: Floats, predictor: Floats) -> Floats:
        """Each patient's values less the mean of those at risk at their event; zero without an event."""
        relative, sums = _hazards(self.data, predictor, False)
        sets, residuals = self.sets, np.zeros(x.shape)
        dead = np.flatnonzero(sets.events)
        for row, values in zip(residuals, x, strict=True):
            at_risk, dying = self.step_sums(relative * self.weights, values)
            means = (at_risk * sums[0] - dying * sums[1]) / sets.deaths
            row[dead] = sets.events[dead] * (values[dead] - np.repeat(means, sets.end - sets.first))
        return residuals

    def scores(self, x: Floats, predictor: Floats) -> Floats:
        relative, sums = _hazards(self.data, predictor, False)
        risk, exposure = relative * self.weights, _exposure(self.data, sums[0], sums[1])
        scores = self.schoenfeld(x, predictor)
        for row, values in zip(scores, x, strict=True):
            at_risk, dying = self.step_sums(risk, values)
            means = _exposure(self.data, at_risk * sums[2] - dying * sums[3], at_risk * sums[3] - dying * sums[4])
            row -= risk * (values * exposure - means)
        return scores

    def newton(self, x: Floats, offset: Floats, start: Floats) -> tuple[Floats, Floats, bool]:
        return _newton(x, offset, self.data, start)

    def as_in_r(self, x: Floats, offset: Floats) -> Floats:
        best, step, halved = np.zeros(len(x)), np.zeros(len(x)), False
        lowest = self.deviance(offset)
        for _ in range(COXPH_STEPS):
            if not halved:
                gradient, information = self.derivatives(x, offset, best)
                step = solve(information, gradient, ROUNDING)[0]
            deviance = self.deviance(linear_predictor(x, best + step, offset))
            if abs(deviance - lowest) <= COXPH_TOLERANCE * abs(deviance) and not halved:
                return best + step
            halved = not deviance <= lowest
            best, lowest, step = (best, lowest, step / 2) if halved else (best + step, deviance, step)
        return best
