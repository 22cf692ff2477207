"""Updates a given model. Each method is a regression within the full one, which the closed test can choose among
(Vergouwe and others 2017)."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clinval.arrays import EMPTY, Flags, Floats
from clinval.config.rules import Rules, only, with_defaults
from clinval.config.schema import ModelSettings
from clinval.data.designs import CaseControl
from clinval.errors import ClinvalError, listing
from clinval.formula.design import Design
from clinval.numerics.likelihood import Fit
from clinval.numerics.pooling import inflations, joint_test, rao_scott_p_value
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures import design_based
from clinval.procedures.estimator import Estimator, pooled
from clinval.procedures.fitted import Estimation, Original, UpdateMade
from clinval.procedures.history import History
from clinval.procedures.problem import DataSets, Problem, Restriction
from clinval.procedures.steps.step import EstimatingStep
from clinval.procedures.supported import DESIGNS
from clinval.storage.evaluations import ModelDescription
from clinval.storage.findings import Test, Updating

METHODS = ("none", "intercept", "recalibration", "revision")
"""From the simplest."""
NAME_OF_ORIGINAL = "Original"
RAO_SCOTT = "Rao–Scott"


class Update(EstimatingStep):
    key = "update"
    designs = DESIGNS
    why_no_errors = "a standard error that ignored how the model was updated would mislead"

    @classmethod
    def rules(cls, settings: ModelSettings) -> Rules:
        assert settings.update
        method = settings.update.method
        has_departures = method in ("revision", "closed_test") or (method == "recalibration" and settings.update.add)
        is_column = settings.supplied_columns
        allowed = ["recalibration"] if settings.score else ["intercept", "recalibration"]
        return [
            *only(settings, method == "closed_test", "to `method: closed_test`", "update.p"),
            *only(settings, method != "closed_test", "to one method, not to the test among them", "update.add"),
            *only(settings, False, "to a model that is developed afresh", "selection", "points", "penalty.firth",
                  "penalty.keep"),
            *only(settings, has_departures, "to a revision, or to a recalibration that adds predictors", "penalty",
                  "shrinkage"),
            (is_column and method not in allowed,
             f"`model.update` cannot be `{method}`, since a column does not show how its model was built. Choose "
             f"{listing((f'`{name}`' for name in allowed), 'or')}, which may `add` predictors, or give the model by "
             "its `formula` and `coefficients`."),
            (len(is_column) > 1,
             "`model.update` needs one linear predictor, and there are several columns of predictions. Update one "
             "horizon at a time, or give the model by its `formula` and `coefficients`."),
        ]  # fmt: skip

    @classmethod
    def settled(cls, settings: ModelSettings) -> ModelSettings:
        assert settings.update
        level = 0.05 if settings.update.method == "closed_test" else None
        return copy.replace(settings, update=with_defaults(settings.update, p=level))

    @classmethod
    def with_comparators(cls, main: ModelSettings, compare: dict[str, ModelSettings]) -> dict[str, ModelSettings]:
        if main.original in compare.values():
            return compare
        if NAME_OF_ORIGINAL in compare:
            raise ClinvalError(f"`compare`: `{NAME_OF_ORIGINAL}` names the model before its update. Rename yours.")
        return {NAME_OF_ORIGINAL: main.original} | compare

    def __init__(self, settings: ModelSettings, design: Design, inner: Estimator) -> None:
        assert settings.update
        self.settings = settings.update
        self.inner = inner
        self.is_plain = not (settings.penalty or settings.shrinkage)
        method = self.settings.method
        self.maximises_likelihood = self.is_plain and method == "revision"
        self.has_errors = self.maximises_likelihood
        self.has_assumptions_checked = self.maximises_likelihood
        self.is_calibrated = self.is_plain and method in ("recalibration", "revision")
        self.estimates_every_term = method in ("revision", "closed_test")
        self.copes_with_aliasing = inner.copes_with_aliasing

    def estimate(self, problem: Problem, start: Floats, streams: RandomStreams) -> Estimation:
        """A plain revision."""
        original = _original(problem)
        columns = original.used | original.added
        columns[: problem.scaling.has_intercept] = True
        fit = problem.fit(start, columns)
        return Estimation(fit, problem.origin if fit.diverged.any() else fit.coefficients)

    def estimate_pooled(self, data: DataSets, start: Floats, streams: RandomStreams) -> tuple[Estimation, Floats]:
        method: str = self.settings.method
        tests: tuple[Test, ...] = ()
        if method == "closed_test" or self.maximises_likelihood:
            revisions = self.estimate_each(data, start, streams.shared_out(len(data)))
            revision = pooled(revisions)
            start = revision.start
            if method == "closed_test":
                method, tests = self._closed_test(data, revisions, streams)
            if method == "revision" and self.is_plain:
                return revision._replace(update=UpdateMade(method, tests=tests)), revision.fit.coefficients
        estimation = self._restricted(method, data, start, streams)
        assert estimation.update
        if tests:
            estimation = estimation._replace(start=start, update=estimation.update._replace(tests=tests))
        return estimation, estimation.fit.coefficients

    def _restricted(self, method: str, data: DataSets, start: Floats, streams: RandomStreams) -> Estimation:
        """Its fit has the standardised coefficients of the whole design, after any penalty or shrinkage."""
        problem = data.first
        if method == "none":
            return Estimation(Fit.regular(_as_given(data), EMPTY), start, update=UpdateMade(method, 1.0, 0.0))
        restriction = _restriction(method, problem, keeps_every_column=self.inner.copes_with_aliasing)
        within = data.restricted(restriction)
        scale = within.first.scaling.scale
        constants = int((~problem.slopes).sum())
        begin = np.r_[start[:constants], np.where(restriction.columns < 0, scale, 0)[problem.scaling.has_intercept :]]
        estimator = self.inner if within.first.slopes.any() else Estimator()
        estimation, fitted = estimator.estimate_pooled(within, begin, streams)

        ancillary = problem.likelihood.ancillary
        weights = fitted[ancillary:] / scale
        raw = restriction.fixed + weights @ restriction.directions
        coefficients = np.r_[fitted[:ancillary], raw * problem.scaling.scale]
        aliased, diverged = (
            np.r_[flags[:ancillary], flags[ancillary:] @ (restriction.directions != 0)]
            for flags in (estimation.fit.aliased, estimation.fit.diverged)
        )
        if method == "revision" and self.inner.copes_with_aliasing:
            aliased[:] = False  # the linear predictor is a sum of the other columns
        made = UpdateMade(method)
        if method != "revision":
            slope = float(weights[restriction.columns < 0][0]) if method == "recalibration" else 1.0
            made = UpdateMade(method, slope, _intercept(data, coefficients, slope))
        fit = Fit(coefficients, EMPTY, aliased, diverged)
        return estimation._replace(fit=fit, start=start if diverged.any() else coefficients, kept=None, update=made)

    def _closed_test(
        self, data: DataSets, revisions: Sequence[Estimation], streams: RandomStreams
    ) -> tuple[str, tuple[Test, ...]]:
        """The first method that is not significantly worse than a revision. A baseline cannot be tested."""
        assert self.settings.p
        problem = data.first
        tests = []
        for method in METHODS[not problem.scaling.has_intercept : -1]:
            if len(data) == 1:
                simpler = self._restricted(method, data, revisions[0].start, streams)
                tests.append(_likelihood_ratio(method, data, simpler.fit, revisions[0].fit))
            else:
                tests.append(_wald(method, data, [revision.fit for revision in revisions]))
            if not (p := tests[-1].p) or p < self.settings.p:
                continue
            return method, tuple(tests)
        return "revision", tuple(tests)

    def described(self, model: ModelDescription, history: History) -> ModelDescription:
        def made(estimation: Estimation) -> UpdateMade:
            assert estimation.update
            return estimation.update

        final = list(map(made, history.final.estimations))
        chosen = Counter(made(refit.estimations[0]).method for refit in history.refits)
        is_line = all(update.method != "revision" for update in final)
        is_tested = self.settings.method == "closed_test"
        by_cause = zip(final, history.causes, strict=False)
        has_intercept = is_line and history.design.has_intercept
        intercepts = history.tunings(lambda estimation: made(estimation).intercept) if has_intercept else None
        updating = Updating(
            chosen=final[0].method,
            chosen_for_competing=final[1].method if len(final) > 1 else None,
            frequency={method: chosen[method] / len(history.refits) for method in METHODS} if is_tested else None,
            tests=[test.replace(cause=cause) for update, cause in by_cause for test in update.tests] or None,
            slope=history.tunings(lambda estimation: made(estimation).slope) if is_line else None,
            intercept=intercepts[0] if intercepts else None,
        )
        return replace(self.inner.described(model, history), updating=updating)


def _original(problem: Problem) -> Original:
    original = problem.learner.original
    assert original
    return original


def _given_slopes(problem: Problem) -> Floats:
    slopes = _original(problem).coefficients[problem.part].copy()
    slopes[: problem.scaling.has_intercept] = 0
    return slopes


def _as_given(data: DataSets) -> Floats:
    """The original coefficients, standardised. A case-control sample has another intercept than its population."""
    problem = data.first
    given = _original(problem).coefficients[data.part]
    coefficients = given * problem.scaling.scale
    coefficients[0] += given @ problem.scaling.centre - data.learner.reported(problem, 0 * given)[0]
    return np.asarray(coefficients)


def _intercept(data: DataSets, coefficients: Floats, slope: float) -> float:
    """What the update adds to the original linear predictor times the slope."""
    if not data.scaling.has_intercept:
        return np.nan
    given = _original(data.first).coefficients[data.part]
    return float(data.learner.reported(data.first, coefficients)[0] - slope * given[0])


def _restriction(method: str, problem: Problem, keeps_every_column: bool = False) -> Restriction:
    """A revision is the recalibrated model plus a departure in each column, but for one that the others determine."""
    original = _original(problem)
    slopes = _given_slopes(problem)
    estimated = original.added.copy()
    if method == "revision":
        estimated |= original.used
        estimated[np.abs(slopes * problem.scaling.scale).argmax()] = keeps_every_column
    constant = int(problem.scaling.has_intercept)
    estimated[:constant] = True
    columns = Restriction.to_columns(estimated)
    if method == "intercept":
        return columns._replace(fixed=slopes)
    directions = np.insert(columns.directions, constant, slopes, axis=0)
    return Restriction(columns.fixed, directions, np.insert(columns.columns, constant, -1))


def _free_directions(method: str, problem: Problem) -> Floats:
    """Standardised, in the design's columns."""
    if method == "none":
        return np.empty((0, len(problem.x)))
    return np.asarray(_restriction(method, problem).directions * problem.scaling.scale)


def _contrasts(method: str, problem: Problem, columns: Flags) -> Floats:
    """The combinations of the revised coefficients that the simpler method leaves as they were given."""
    from scipy.linalg import null_space

    free = _free_directions(method, problem)[:, columns]
    within = null_space(free).T if len(free) else np.eye(columns.sum())
    contrasts = np.zeros((len(within), problem.likelihood.ancillary + len(columns)))
    contrasts[:, problem.likelihood.ancillary + np.flatnonzero(columns)] = within
    return contrasts


def _likelihood_ratio(method: str, data: DataSets, simpler: Fit, revision: Fit) -> Test:
    problem = data.first
    columns = problem.columns_in(revision)
    contrasts = _contrasts(method, problem, columns)
    if not (df := len(contrasts)):
        return Test(term=method, statistic=0.0, df=0, p=1.0)
    rise = max(problem.criterion(simpler.coefficients) - problem.criterion(revision.coefficients), 0.0)
    if not (problem.sampling.needs_sandwich or isinstance(problem.sampling, CaseControl)):
        return Test(term=method, statistic=rise, df=df, p=problem.likelihood.p_value(rise, df, int(columns.sum())))
    effects = inflations(*design_based.of_contrasts(data.learner, problem, revision, contrasts))
    p = rao_scott_p_value(rise, effects, problem.sampling.test_degrees)
    return Test(term=method, statistic=rise / effects.mean(), df=df, p=p, method=RAO_SCOTT)


def _wald(method: str, data: DataSets, revisions: Sequence[Fit]) -> Test:
    """Pooled over imputations: that the revised coefficients lie where the simpler method could have put them."""
    problem = data.first
    contrasts = _contrasts(method, problem, np.all([problem.columns_in(fit) for fit in revisions], axis=0))
    if not (df := len(contrasts)):
        return Test(term=method, statistic=0.0, df=0, p=1.0)
    given = _as_given(data) if method == "none" else _given_slopes(problem) * problem.scaling.scale
    given = np.r_[np.zeros(problem.likelihood.ancillary), given]
    departures = np.array([contrasts @ (fit.coefficients - given) for fit in revisions])
    each = zip(data, revisions, strict=True)
    covariances = [design_based.of_contrasts(data.learner, imputed, fit, contrasts) for imputed, fit in each]
    usual, true = np.stack(covariances, axis=1)
    statistic, p = joint_test(departures, usual, true, problem.sampling.test_degrees)
    return Test(term=method, statistic=statistic, df=df, p=p, method="Wald")
