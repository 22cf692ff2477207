"""Lasso, ridge and elastic net on glmnet's scale, and the cross-validation that tunes them."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.config.rules import Rules, only, with_defaults
from clinval.config.schema import ModelSettings
from clinval.errors import ClinvalError, located
from clinval.formula.design import Design
from clinval.numerics.algebra import SINGULAR, cross_products, solve
from clinval.numerics.elastic_net import PenalisedSolver
from clinval.numerics.likelihood import Fit, Unfittable
from clinval.numerics.random_streams import FOLDING, RandomStreams, balanced_folds
from clinval.procedures.estimator import Estimator
from clinval.procedures.fitted import Estimation
from clinval.procedures.history import History
from clinval.procedures.problem import DataSets, Problem
from clinval.procedures.steps.step import EstimatingStep
from clinval.procedures.supported import DESIGNS
from clinval.storage.evaluations import ModelDescription

# Glmnet's.
FOLDS = 10
PATH_LENGTH = 100
SHORTEST_PATH = 5
LEAST_GAIN = 1e-5
# A fit on the path only scores a lambda, and the step that ends it leaves a tenth of this at most.
PATH_TOLERANCE = 0.02
FINAL_TOLERANCE = 1e-9


class _Penalised:
    """A problem with its columns standardised anew, as they would be if these patients were the whole data."""

    def __init__(self, problem: Problem, l1_ratio: float, shares: Floats) -> None:
        """`shares` multiplies the penalty of each of the design's columns."""
        shares = np.append(shares, 0)[problem.scaling.columns]
        likelihood = problem.likelihood
        weights = problem.likelihood.weights
        self.size = float(weights.sum())
        spread = np.sqrt((problem.x - (problem.x @ weights / self.size)[:, None]) ** 2 @ weights / self.size)
        self.constant = np.append(spread < 1e-9, False)[problem.column_of] & problem.slopes
        # A constant column stays at zero.
        self.spread = np.where(self.constant, 1e9, np.append(spread, 0)[problem.column_of]) * problem.slopes
        null = problem.null_coefficients()
        # glmnet also standardises a continuous outcome, which weakens the ridge part by its standard deviation.
        unit = likelihood.residual_spread(problem.x, problem.offset, null)
        self.diverged = np.zeros(len(null), bool)
        if not shares[problem.scaling.free :].all():
            null, _, _, self.diverged = problem.fit(null, shares == 0)
        self.l1_ratio = l1_ratio
        self.solver = PenalisedSolver(likelihood, problem.x, problem.offset, null, unit or 1)
        self.shares = np.where(self.constant, 1, np.append(shares, 0)[problem.column_of])
        self.lasso = self.size * l1_ratio * self.spread * self.shares
        self.ridge = self.size * (1 - l1_ratio) / self.solver.unit * self.spread**2 * self.shares

    def path(self) -> Floats:
        """From the lambda at which the lasso keeps nothing, down by even ratios until the fit stops gaining."""
        slopes = (weights := self.spread * self.shares) > 0
        pull = np.abs(self.solver.gradient[slopes] / weights[slopes]).max(initial=1e-12) / self.size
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


def rules_of_any_penalty(settings: ModelSettings) -> Rules:
    assert settings.penalty
    return [
        *only(settings, settings.penalty.type == "elastic_net", "to `type: elastic_net`", "penalty.l1_ratio"),
        (settings.selection,
         "`model.selection` cannot be combined with `model.penalty`: its tests compare unpenalised likelihoods. "
         "The lasso selects and penalises in one step."),
        (settings.shrinkage,
         "`model.shrinkage` cannot be combined with `model.penalty`: the coefficients would be shrunk twice."),
    ]  # fmt: skip


class ElasticNet(EstimatingStep):
    key = "penalty"
    designs = DESIGNS
    maximises_likelihood = has_errors = is_calibrated = False
    copes_with_aliasing = True

    @classmethod
    def rules(cls, settings: ModelSettings) -> Rules:
        intercept = only(settings, False, "to `type: firth`", "penalty.correct_intercept")
        return [*rules_of_any_penalty(settings), *intercept]

    @classmethod
    def settled(cls, settings: ModelSettings) -> ModelSettings:
        assert settings.penalty
        l1_ratio = 0.5 if settings.penalty.type == "elastic_net" else None
        return copy.replace(settings, penalty=with_defaults(settings.penalty, strength="cv", l1_ratio=l1_ratio))

    def __init__(self, settings: ModelSettings, design: Design, inner: Estimator) -> None:
        penalty = settings.penalty
        assert penalty
        self.l1_ratio = {"lasso": 1.0, "ridge": 0.0}.get(penalty.type, penalty.l1_ratio or 0.0)
        self.strength = penalty.strength
        self.drops_terms = self.l1_ratio > 0
        self.positions = list(design.terms.values())
        penalised = np.zeros(len(design.columns))
        with located("`model.penalty.keep`"):
            for of_term, is_kept in zip(self.positions, design.named_terms(penalty.keep), strict=True):
                penalised[of_term] = not is_kept
            if penalty.keep and not penalised.any():
                raise ClinvalError("it leaves no term to penalise.")
        # As in glmnet, the penalties add up to the number of columns.
        self.shares = penalised * design.parameters / max(penalised.sum(), 1)

    def described(self, model: ModelDescription, history: History) -> ModelDescription:
        model = model.with_summary(penalty=history.tunings(lambda estimation: estimation.strength))
        return replace(model, selection=history.selection())

    def estimate_each(self, data: DataSets, start: Floats, streams: Sequence[RandomStreams]) -> list[Estimation]:
        """Imputed data sets must keep the same terms, so a penalty that drops any is fitted to their stack."""
        if not self.drops_terms:
            return super().estimate_each(data, start, streams)
        return [self.estimate(data.stacked(), start, streams[0])] * len(data)

    def estimate(self, problem: Problem, start: Floats, streams: RandomStreams) -> Estimation:
        penalised = _Penalised(problem, self.l1_ratio, self.shares)
        strength = self.strength
        failed = 0
        if not isinstance(strength, float):
            events = problem.learner.response.categories == problem.part + 1
            folds = balanced_folds(problem.sampling.units, problem.counts, events, FOLDS, streams.random(FOLDING))
            strength, failed = self.tuned(problem, penalised.path(), folds)
        fit = Fit.regular(penalised.solve(strength, FINAL_TOLERANCE), penalised.solver.information)
        fit = fit._replace(diverged=penalised.diverged)
        # The penalty copes with a missing level, but the report still counts such resamples.
        if len(problem.x) < len(problem.offset):
            products = cross_products(problem.x, problem.likelihood.weights)
            determined = solve(products, np.zeros(len(products)), SINGULAR)[1] > 0
            fit = fit._replace(aliased=np.append(determined, False)[problem.column_of] | penalised.constant)
        used = problem.scaling.columns[problem.columns_with(fit.coefficients != 0)]
        kept = (
            np.array([np.isin(of_term, used).any() for of_term in self.positions], bool) if self.drops_terms else None
        )
        return Estimation(fit, start, kept, strength, failed_inner=failed)

    def tuned(self, problem: Problem, path: Floats, folds: Ints) -> tuple[float, int]:
        """The lambda with the least cross-validated deviance, or the largest within a standard error of it. Also the
        number of folds without which no model could be fitted."""
        losses = []
        sizes = []
        failed = 0
        for fold in np.unique(folds[problem.counts > 0]):
            held_out = folds == fold
            try:
                training = problem.recounted(problem.counts * ~held_out)
                if training.likelihood.absent != problem.likelihood.absent:  # it could not score the fold
                    raise Unfittable
            except Unfittable:
                failed += 1
                continue
            penalised = _Penalised(training, self.l1_ratio, self.shares)
            fits = np.array([penalised.solve(strength, PATH_TOLERANCE) for strength in path.tolist()])
            sizes.append(problem.learner.response.weighted(problem.counts)[held_out].sum())
            losses.append(problem.likelihood.held_out_deviances(problem.x, problem.offset, fits, training.likelihood))
        if len(sizes) < 2:
            raise Unfittable("fewer than two folds could be used to tune lambda")
        each = np.array(losses) / np.array(sizes)[:, None]
        mean = np.average(each, axis=0, weights=sizes)
        error = np.sqrt(np.average((each - mean) ** 2, axis=0, weights=sizes) / (len(sizes) - 1))
        best = int(np.nanargmin(mean))
        return float(path[np.argmax(mean <= mean[best] + (self.strength == "cv_1se") * error[best])]), failed
