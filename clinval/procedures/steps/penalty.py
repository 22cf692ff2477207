"""Lasso, ridge and elastic net on glmnet's scale, and the cross-validation that tunes them."""

import numpy as np
from numpy.random import RandomState

from clinval.arrays import Flags, Floats, Ints
from clinval.config.schema import Penalty
from clinval.numerics.algebra import SINGULAR, cross_products, linear_predictor, solve
from clinval.numerics.cox import Cox
from clinval.numerics.elastic_net import PenalisedSolver
from clinval.numerics.likelihood import Fit, Unfittable
from clinval.numerics.linear import Linear
from clinval.numerics.logistic import Logistic
from clinval.procedures.problem import Problem

FOLDS, PATH_LENGTH, SHORTEST_PATH, LEAST_GAIN = 10, 100, 5, 1e-5  # glmnet's
# A fit on the path only scores a lambda, and the step that ends it leaves a tenth of this at most.
PATH_TOLERANCE, FINAL_TOLERANCE = 0.02, 1e-9


class _Penalised:
    """A problem with its columns standardised anew, as they would be if these patients were the whole data."""

    def __init__(self, problem: Problem, l1_ratio: float) -> None:
        likelihood, weights = problem.likelihood, problem.likelihood.weights
        self.size = float(weights.sum())
        spread = np.sqrt((problem.x - (problem.x @ weights / self.size)[:, None]) ** 2 @ weights / self.size)
        self.spread = np.where(problem.scaling.slopes & (spread < 1e-9), 1e9, spread)  # a constant column stays at zero
        self.spread *= problem.scaling.slopes
        null = problem.null_coefficients()
        # glmnet also standardises a continuous outcome, which weakens the ridge part by its standard deviation.
        unit = (
            np.sqrt(likelihood.deviance(problem.predictor(null)) / self.size) if isinstance(likelihood, Linear) else 1
        )
        self.l1_ratio, self.solver = l1_ratio, PenalisedSolver(likelihood, problem.x, problem.offset, null, unit or 1)
        self.lasso = self.size * l1_ratio * self.spread
        self.ridge = self.size * (1 - l1_ratio) / self.solver.unit * self.spread**2

    def path(self) -> Floats:
        """From the lambda at which the lasso keeps nothing, down by even ratios until the fit stops gaining."""
        slopes = self.spread > 0
        pull = np.abs(self.solver.gradient[slopes] / self.spread[slopes]).max(initial=1e-12) / self.size
        largest = pull / max(self.l1_ratio, 1e-3) * (1 + 1e-9)
        path = np.geomspace(largest, largest * (1e-4 if self.size > slopes.sum() else 1e-2), PATH_LENGTH)
        deviances = [self.solver.deviance(self.solver.coefficients)]
        for strength in path[1:].tolist():
            deviances.append(self.solver.deviance(self.solve(strength, PATH_TOLERANCE)))
            if len(deviances) >= SHORTEST_PATH and 0 <= deviances[-2] - deviances[-1] < LEAST_GAIN * (
                deviances[0] - deviances[-1]
            ):
                break
        return path[: len(deviances)]

    def solve(self, strength: float, tolerance: float) -> Floats:
        return self.solver.solve(strength * self.lasso, strength * self.ridge, tolerance)


def penalise(problem: Problem, settings: Penalty, random: RandomState) -> tuple[Fit, float, int]:
    """The penalised fit, its lambda, and the number of folds that could not be used."""
    l1_ratio = {"lasso": 1.0, "ridge": 0.0}.get(settings.type, settings.l1_ratio or 0.0)
    penalised = _Penalised(problem, l1_ratio)
    strength, failed = settings.strength, 0
    if not isinstance(strength, float):
        strength, failed = tune(
            problem, l1_ratio, penalised.path(), assign_folds(problem, random), strength == "cv_1se"
        )
    fit = Fit.regular(penalised.solve(strength, FINAL_TOLERANCE), penalised.solver.information)
    # The penalty copes with a missing level, but the report still counts such resamples.
    if len(problem.x) < len(problem.offset):
        products = cross_products(problem.x, problem.likelihood.weights)
        fit = fit._replace(aliased=(solve(products, fit.coefficients, SINGULAR)[1] > 0) | (penalised.spread == 1e9))
    return fit, strength, failed


def assign_folds(problem: Problem, random: RandomState) -> Ints:
    """Each patient's fold. All copies of a patient or cluster share one, and events are spread evenly."""
    present = np.flatnonzero(np.bincount(problem.units, problem.counts))
    cases = problem.outcome.y == problem.cause + 1 if problem.outcome.is_risk else 0
    has_event = np.bincount(problem.units, problem.counts * cases)[present] > 0
    fold = np.zeros(problem.units.max() + 1, np.int64)
    fold[present[np.lexsort((random.random_sample(len(present)), has_event))]] = np.arange(len(present)) % FOLDS
    return fold[problem.units]


def tune(problem: Problem, l1_ratio: float, path: Floats, folds: Ints, one_se: bool) -> tuple[float, int]:
    """The lambda with the least cross-validated deviance, or the largest within a standard error of it. Also the
    number of folds without which no model could be fitted."""
    losses, sizes, failed = [], [], 0
    for fold in np.unique(folds[problem.counts > 0]):
        held_out = folds == fold
        try:
            training = problem.recounted(problem.counts * ~held_out)
        except Unfittable:
            failed += 1
            continue
        penalised = _Penalised(training, l1_ratio)
        fits = np.array([penalised.solve(strength, PATH_TOLERANCE) for strength in path.tolist()])
        sizes.append(problem.counts[held_out].sum())
        losses.append(_held_out_deviance(problem, training, held_out, fits))
    if len(sizes) < 2:
        raise Unfittable("fewer than two folds could be used to tune lambda")
    each = np.array(losses) / np.array(sizes)[:, None]
    mean = np.average(each, axis=0, weights=sizes)
    error = np.sqrt(np.average((each - mean) ** 2, axis=0, weights=sizes) / (len(sizes) - 1))
    best = int(np.nanargmin(mean))
    return float(path[np.argmax(mean <= mean[best] + one_se * error[best])]), failed


def _held_out_deviance(whole: Problem, training: Problem, held_out: Flags, fits: Floats) -> list[float]:
    likelihood = whole.likelihood
    if isinstance(likelihood, Linear | Logistic):
        own = np.flatnonzero(held_out[likelihood.rows])
        part = type(likelihood)(own, likelihood.y[own], likelihood.weights[own])
        x, offset = whole.x.take(own, axis=1), whole.offset[own]
        return [part.deviance(linear_predictor(x, fit, offset)) for fit in fits]
    # A partial likelihood is no sum over patients. The fold's part is what it adds (Verweij and van Houwelingen 1993).
    return list(_breslow_deviances(whole, fits) - _breslow_deviances(training, fits))


def _breslow_deviances(problem: Problem, fits: Floats) -> Floats:
    """What cv.glmnet scores its folds by."""
    assert isinstance(problem.likelihood, Cox)
    return np.array([problem.likelihood.breslow_deviance(problem.predictor(fit)) for fit in fits])
