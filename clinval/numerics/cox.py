"""The Cox partial likelihood, with Efron's or Breslow's ties, strata, and Fine and Gray's extension.

A patient drawn k times is k tied patients. Under Efron's method, that differs from a weight of k.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clinval.arrays import EMPTY, Floats, Ints
from clinval.numerics.algebra import (
    add_cross_products,
    add_product,
    add_sums,
    cross_products,
    exp,
    linear_predictor,
    log,
    newton,
)
from clinval.numerics.alternatives import Alternatives, deviance_bounds
from clinval.numerics.jit import exact_kernel, inlined, kernel
from clinval.numerics.likelihood import Likelihood
from clinval.numerics.risk_sets import RiskSets

COXPH_STEPS = 20
FEW_TIES = 4
SUMS = 7  # five over tied events, then those at risk and those dying
# In linear predictors: the largest whose squared risk is still a number, and the lead that leaves all others nothing.
WITHIN_REACH = 300.0
DECISIVE_LEAD = 40.0
SMALLEST_PRODUCT = 1e-200


class CoxData(NamedTuple):
    sets: RiskSets
    efron: float
    lingering: Floats
    """Fine-Gray: 1 / G(T-) for a patient with a competing event, who stays at risk. Empty in a Cox model."""
    followed: Floats
    """Fine-Gray: G(t-) at each step."""


@exact_kernel  # a sum that is fused with its product takes twice as long to reach the next patient
def _step_sums(data: CoxData, risk: Floats, values: Floats, running: Floats, at_risk: Floats, dying: Floats) -> None:
    """At each step, the sum of risk times value among those at risk, and among those with the event.

    `running` is room to work in, one longer than `risk`. Fresh memory for each call would cost more than the sums.
    """
    sets = data.sets
    through = running[1:]
    running[0] = 0.0
    for stratum in range(len(sets.strata) - 1):
        total = 0.0
        for i in range(np.uint64(sets.strata[stratum]), np.uint64(sets.strata[stratum + 1])):
            total += risk[i] * values[i]
            through[i] = total
    for k in range(len(at_risk)):
        at_risk[k] = running[np.uint64(sets.end[k])]
        dying[k] = at_risk[k] - running[np.uint64(sets.first[k])] * sets.follows[k]
    if len(data.lingering):
        running[len(risk)] = 0.0
        for i in range(len(risk) - 1, -1, -1):
            running[i] = running[i + 1] + risk[i] * values[i] * data.lingering[i]
        for k in range(len(at_risk)):
            at_risk[k] += data.followed[k] * running[sets.end[k]]


@kernel
def _bring_within_reach(data: CoxData, predictor: Floats) -> None:
    """Cut each lead of one patient over all those followed longer down to a decisive one.

    That changes no patient's share of any risk set, so the partial likelihood stays as it is, but cannot overflow.
    """
    sets = data.sets
    beyond = 0
    for i in range(len(predictor)):
        beyond += abs(predictor[i]) > WITHIN_REACH
    if not beyond or len(data.lingering):  # those who linger are at risk beside patients followed longer
        return
    for stratum in range(len(sets.strata) - 1):
        start = sets.strata[stratum]
        end = sets.strata[stratum + 1]
        highest = predictor[start]
        cut = 0.0
        for i in range(start, end):
            cut += max(predictor[i] - highest - DECISIVE_LEAD, 0.0)
            highest = max(highest, predictor[i])
            predictor[i] -= cut
        middle = (predictor[start] + highest - cut) / 2
        for i in range(start, end):
            predictor[i] -= middle


@inlined
def _tied_sums(at_risk: float, dying: float, deaths: float, ties: float, most: int) -> tuple[float, ...]:
    """Over the first `most` of a step's tied events.

    The m-th of d has the denominator D = at risk - f * dying, where f is m / d. The sums are of 1/D, f/D, 1/D^2,
    f/D^2 and f^2/D^2, each at the events' mean weight.
    """
    stride = 1 / ties
    plain = shared = square = shared_square = twice_shared = 0.0
    for m in range(most):
        share = m * stride
        inverse = 1 / (at_risk - share * dying) if m < ties else 0.0
        plain += inverse
        shared += share * inverse
        square += inverse * inverse
        shared_square += share * inverse * inverse
        twice_shared += share * share * inverse * inverse
    each = deaths * stride
    return each * plain, each * shared, each * square, each * shared_square, each * twice_shared


@kernel
def _hazards(data: CoxData, relative: Floats, running: Floats, sums: Floats) -> None:
    """Turn linear predictors into relative risks, and fill the first rows of `sums` with each step's `_tied_sums`.
    Breslow's method treats a step as one event."""
    sets = data.sets
    at_risk = sums[5]
    dying = sums[6]
    for i in range(len(relative)):
        relative[i] = exp(relative[i])
    _step_sums(data, relative, sets.weights, running, at_risk, dying)
    # A resample's copies make small ties common and unpredictable, so those are summed without a branch.
    for k in range(len(at_risk)):
        ties = sets.ties[k] if data.efron else 1.0
        tied = _tied_sums(at_risk[k], dying[k], sets.deaths[k], ties, FEW_TIES)
        sums[0, k], sums[1, k], sums[2, k], sums[3, k], sums[4, k] = tied
    for k in range(len(at_risk) if data.efron else 0):
        if sets.ties[k] > FEW_TIES:
            tied = _tied_sums(at_risk[k], dying[k], sets.deaths[k], sets.ties[k], int(sets.ties[k]))
            sums[0, k], sums[1, k], sums[2, k], sums[3, k], sums[4, k] = tied


@kernel
def _sum_of_logs(weights: Floats, values: Floats) -> float:
    total = 0.0
    for k in range(len(weights)):
        total += weights[k] * log(values[k])
    return total


@kernel
def _log_denominators(data: CoxData, at_risk: Floats, dying: Floats) -> float:
    """Tied events share one logarithm, of the product of their denominators as shares of the first."""
    sets = data.sets
    total = _sum_of_logs(sets.deaths, at_risk)
    for k in range(len(at_risk) if data.efron else 0):
        ties = sets.ties[k]
        fall = dying[k] / at_risk[k] / ties
        product = 1.0
        for m in range(1, int(ties)):
            product *= 1 - m * fall
            if product < SMALLEST_PRODUCT:
                total += sets.deaths[k] / ties * log(product)
                product = 1.0
        if product < 1:
            total += sets.deaths[k] / ties * log(product)
    return total


@kernel
def _exposure(data: CoxData, full: Floats, spared: Floats, room: Floats) -> Floats:
    """Each patient's sum of `full` over their steps at risk, less `spared` at the step of their own event."""
    sets = data.sets
    size = len(data.sets.weights)
    for i in range(size + 1):
        room[i] = 0.0
    for k in range(len(full)):
        room[np.uint64(sets.end[k])] += full[k] - spared[k]
        room[np.uint64(sets.first[k])] += spared[k] * sets.follows[k]
    exposure = room[1:]
    for stratum in range(len(sets.strata) - 1):
        total = 0.0
        for i in range(sets.strata[stratum + 1] - 1, sets.strata[stratum] - 1, -1):
            total += exposure[np.uint64(i)]
            exposure[np.uint64(i)] = total
    if len(data.lingering):
        k = 0
        total = 0.0
        for i in range(size):
            while k < len(full) and sets.end[k] <= i:
                total += data.followed[k] * full[k]
                k += 1
            exposure[i] += data.lingering[i] * total
    return exposure


type Room = tuple[Floats, Floats, Floats]
"""Three rows with a place for each patient and one more; the steps' sums; two sums for each coefficient."""


@kernel
def _derivatives(
    x: Floats, offset: Floats, work: tuple[CoxData, Room], coefficients: Floats, second: bool
) -> tuple[Floats, Floats]:
    data, (room, sums, means) = work
    sets = data.sets
    size = len(x)
    steps = len(data.sets.deaths)
    start = np.int64(0)
    risk = room[0, 1:]
    residual = room[1, 1:]
    for i in range(len(risk)):
        risk[i] = offset[i]
    add_product(x, coefficients, start, risk)
    _bring_within_reach(data, risk)
    _hazards(data, risk, room[1], sums)
    expected = _exposure(data, sums[0], sums[1], room[2])
    for i in range(len(risk)):
        risk[i] *= sets.weights[i]
        expected[i] *= risk[i]
        residual[i] = sets.events[i] - expected[i]
    gradient = np.zeros(size)
    information = np.zeros((size, size))
    of_means = np.zeros((size, size))
    add_sums(x, start, residual, gradient)
    if not second:
        return gradient, information
    add_cross_products(x, start, expected, information)
    # The squared risk-set means of a step's tied events add up to two squares.
    at_risk = means[0]
    dying = means[1]
    share = sums[0]
    rest = sums[1]
    for k in range(steps):
        share[k] = sums[3, k] / sums[2, k]
        rest[k] = sums[4, k] - share[k] * sums[3, k]
    for j in range(size):
        _step_sums(data, risk, x[j], room[1], at_risk[j], dying[j])
        for k in range(steps):
            at_risk[j, k] -= share[k] * dying[j, k]
    add_cross_products(at_risk, start, sums[2], of_means)
    add_cross_products(dying, start, rest, of_means)
    for j in range(size):
        constant = information[j, j] - of_means[j, j] < 1e-12 * information[j, j]
        for k in range(size):
            information[j, k] -= of_means[j, k]
        if constant:  # what is left is rounding error
            information[j, j] = 0.0
    return gradient, information


@kernel
def _newton(x: Floats, offset: Floats, work: tuple[CoxData, Room], start: Floats) -> tuple[Floats, Floats, bool]:
    return newton(_derivatives, x, offset, work, start)


@kernel
def _deviance(x: Floats, offset: Floats, work: tuple[CoxData, Room], coefficients: Floats) -> float:
    data, (room, sums, _) = work
    risk = room[0, 1:]
    for i in range(len(risk)):
        risk[i] = offset[i]
    add_product(x, coefficients, np.int64(0), risk)
    _bring_within_reach(data, risk)
    of_events = 0.0
    for i in range(len(risk)):
        of_events += data.sets.events[i] * risk[i]
        risk[i] = exp(risk[i])
    _step_sums(data, risk, data.sets.weights, room[1], sums[0], sums[1])
    return 2 * (_log_denominators(data, sums[0], sums[1]) - of_events)


@kernel
def _deviance_bounds(x: Floats, offset: Floats, work: tuple[CoxData, Room], alternatives: Alternatives) -> Floats:
    return deviance_bounds(_derivatives, _deviance, x, offset, work, alternatives)


@kernel
def _added_logs(
    x: Floats, offset: Floats, fits: Floats, work: tuple[CoxData, Room], training: CoxData, kept: Ints
) -> Floats:
    """For each fit, what a fold adds to the logs of Breslow's denominators. The others are at the positions `kept`."""
    data, (room, sums, _) = work
    risk = room[0, 1:]
    of_training = room[2, : len(kept)]
    steps = len(training.sets.deaths)
    added = np.empty(len(fits))
    for number in range(len(fits)):
        for i in range(len(risk)):
            risk[i] = offset[i]
        add_product(x, fits[number], np.int64(0), risk)
        for i in range(len(risk)):
            risk[i] = exp(risk[i])
        for i in range(len(kept)):
            of_training[i] = risk[np.uint64(kept[i])]
        _step_sums(data, risk, data.sets.weights, room[1], sums[0], sums[1])
        added[number] = _sum_of_logs(data.sets.deaths, sums[0])
        _step_sums(training, of_training, training.sets.weights, room[1], sums[0, :steps], sums[1, :steps])
        added[number] -= _sum_of_logs(training.sets.deaths, sums[0])
    return added


class Cox(Likelihood):
    has_baseline = True
    is_additive = False

    def __init__(self, sets: RiskSets, efron: bool, lingering: Floats = EMPTY, followed: Floats = EMPTY) -> None:
        self.rows = sets.rows
        self.weights = sets.weights
        self.sets = sets
        self.data = CoxData(sets, float(efron), lingering, followed)

    @classmethod
    def of_subdistribution(cls, sets: RiskSets, competing: Floats, uncensored: Floats) -> Cox:
        """Those with a competing event stay at risk, weighted by their chance of still being followed."""
        followed = uncensored.take(sets.rows)
        return cls(sets, False, competing.take(sets.rows) / followed, followed.take(sets.first))

    def _work(self, coefficients: int) -> tuple[CoxData, Room]:
        steps = len(self.sets.deaths)
        return self.data, (
            np.empty((3, len(self.rows) + 1)),
            np.empty((SUMS, steps)),
            np.empty((2, coefficients, steps)),
        )

    def _room(self) -> Floats:
        return np.empty(len(self.rows) + 1)

    def _hazards(self, predictor: Floats, keeps_scale: bool = False) -> tuple[Floats, Floats]:
        relative = predictor.copy()
        sums = np.empty((SUMS, len(self.sets.deaths)))
        if not keeps_scale:
            _bring_within_reach(self.data, relative)
        _hazards(self.data, relative, self._room(), sums)
        return relative, sums

    def derivatives(
        self, x: Floats, offset: Floats, coefficients: Floats, second: bool = True
    ) -> tuple[Floats, Floats]:
        return _derivatives(x, offset, self._work(len(x) * second), coefficients, second)

    def deviance(self, x: Floats, offset: Floats, coefficients: Floats) -> float:
        return _deviance(x, offset, self._work(0), coefficients)

    def held_out_deviances(self, x: Floats, offset: Floats, fits: Floats, training: Likelihood) -> Floats:
        """A partial likelihood is no sum over patients. The fold's part is what it adds (Verweij and van Houwelingen
        1993). As in cv.glmnet, that is from the saturated model, by Breslow's method whatever the fit uses."""
        assert isinstance(training, Cox)
        kept = np.flatnonzero(self.are_in(training))
        logs = _added_logs(x, offset, fits, self._work(0), training.data, kept)
        events = self.sets.events.copy()
        events[kept] -= training.sets.events
        with_fold, without = (deaths @ np.log(deaths) for deaths in (self.sets.deaths, training.sets.deaths))
        return np.asarray(2 * (logs - with_fold + without - fits @ (x @ events) - offset @ events))

    def effective_size(self) -> float:
        return float(self.sets.deaths.sum())

    def increments(self, predictor: Floats) -> Floats:
        """The rise in the baseline cumulative hazard at each step, as in R's survfit."""
        return np.asarray(self._hazards(predictor, keeps_scale=True)[1][0])

    def expected_events(self, predictor: Floats) -> Floats:
        relative, sums = self._hazards(predictor)
        return np.asarray(relative * self.weights * _exposure(self.data, sums[0], sums[1], self._room()))

    def step_sums(self, risk: Floats, values: Floats) -> tuple[Floats, Floats]:
        at_risk, dying = np.empty((2, len(self.sets.deaths)))
        _step_sums(self.data, risk, values, self._room(), at_risk, dying)
        return at_risk, dying

    def schoenfeld(self, x: Floats, predictor: Floats) -> Iterator[Floats]:
        """Column by column, each patient's value less the mean of those at risk at their event, if they had one."""
        relative, sums = self._hazards(predictor)
        sets = self.sets
        dead = np.flatnonzero(self.sets.events)
        for values in x:
            at_risk, dying = self.step_sums(relative * self.weights, values)
            means = (at_risk * sums[0] - dying * sums[1]) / sets.deaths
            residuals = np.zeros(len(values))
            residuals[dead] = sets.events[dead] * (values[dead] - np.repeat(means, sets.end - sets.first))
            yield residuals

    def scores(self, x: Floats, offset: Floats, coefficients: Floats) -> Floats:
        return self.scores_with(x, linear_predictor(x, coefficients, offset), np.ones(len(self.sets.deaths)))

    def scores_with(self, x: Floats, predictor: Floats, multipliers: Floats) -> Floats:
        """Each patient's score, with each step's part of it multiplied by a number."""
        relative, sums = self._hazards(predictor)
        sums *= multipliers
        at_own_event = np.zeros(len(predictor))
        at_own_event[self.sets.events > 0] = np.repeat(multipliers, self.sets.end - self.sets.first)
        risk = relative * self.weights
        exposure = _exposure(self.data, sums[0], sums[1], self._room())
        scores = np.empty(x.shape)
        for row, values, residuals in zip(scores, x, self.schoenfeld(x, predictor), strict=True):
            at_risk, dying = self.step_sums(risk, values)
            means = _exposure(
                self.data, at_risk * sums[2] - dying * sums[3], at_risk * sums[3] - dying * sums[4], self._room()
            )
            row[:] = residuals * at_own_event - risk * (values * exposure - means)
        return scores

    def information_with(self, x: Floats, predictor: Floats, multipliers: Floats) -> Floats:
        """The information, with each step's part of it multiplied by a number."""
        relative, sums = self._hazards(predictor)
        risk = relative * self.weights
        sums = sums * multipliers
        at_risk, dying = np.empty((2, len(x), len(multipliers)))
        for j, values in enumerate(x):
            at_risk[j], dying[j] = self.step_sums(risk, values)
        mixed = at_risk * sums[3] @ dying.T
        of_means = cross_products(at_risk, sums[2]) - mixed - mixed.T + cross_products(dying, sums[4])
        return np.asarray(cross_products(x, risk * _exposure(self.data, sums[0], sums[1], self._room())) - of_means)

    def newton(self, x: Floats, offset: Floats, start: Floats) -> tuple[Floats, Floats, bool]:
        return _newton(x, offset, self._work(len(x)), start)

    def deviance_bounds(self, x: Floats, offset: Floats, alternatives: Alternatives) -> Floats:
        return _deviance_bounds(x, offset, self._work(len(x)), alternatives)

    def best_sides(self) -> Floats:
        return np.where(self.sets.events > 0, 0.0, -1.0)

    def careful_route(self, x: Floats, offset: Floats, steps: int = COXPH_STEPS) -> Floats:
        return super().careful_route(x, offset, steps)
