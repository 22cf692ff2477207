"""Backward selection as R's `step` does it: whole terms, exact refits, and no term before its interactions.

Wald tests take the place of likelihood ratios under weights, clusters or multiple imputation.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clinval.arrays import Flags, Floats, Ints
from clinval.config.rules import Rules, only, with_defaults
from clinval.config.schema import ModelSettings
from clinval.errors import located
from clinval.formula.design import Design
from clinval.numerics.algebra import solve
from clinval.numerics.likelihood import ROUNDING, Fit
from clinval.numerics.pooling import joint_test
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures import design_based
from clinval.procedures.estimator import Estimator
from clinval.procedures.fitted import Estimation
from clinval.procedures.history import History
from clinval.procedures.problem import DataSets, Problem
from clinval.procedures.steps.step import EstimatingStep
from clinval.procedures.supported import DESIGNS
from clinval.storage.evaluations import ModelDescription


class Backward(EstimatingStep):
    key = "selection"
    designs = DESIGNS
    has_errors = False
    drops_terms = True

    @classmethod
    def rules(cls, settings: ModelSettings) -> Rules:
        assert settings.selection
        return [
            *only(settings, settings.selection.rule == "p", "to `rule: p` or `method: mfp`", "selection.p_remove"),
            *only(settings, False, "to `method: mfp`", "selection.p_function"),
        ]

    @classmethod
    def settled(cls, settings: ModelSettings) -> ModelSettings:
        assert settings.selection
        p_remove = 0.05 if settings.selection.rule == "p" else None
        return copy.replace(settings, selection=with_defaults(settings.selection, rule="aic", p_remove=p_remove))

    def __init__(self, settings: ModelSettings, design: Design, inner: Estimator) -> None:
        assert settings.selection
        self.settings = settings.selection
        self.positions = tuple(design.terms.values())
        with located("`model.selection.keep`"):
            self.forced = design.named_terms(self.settings.keep)
        self.inside = design.inside

    def described(self, model: ModelDescription, history: History) -> ModelDescription:
        return replace(model, selection=history.selection())

    def estimate(self, problem: Problem, start: Floats, streams: RandomStreams) -> Estimation:
        if problem.sampling.needs_sandwich:
            return self._by_wald_tests([problem], start, [streams])[0]
        whole = super().estimate(problem, start, streams)
        fit, kept = self.select(problem, whole.fit)
        return whole._replace(fit=fit, kept=kept)

    def estimate_each(self, data: DataSets, start: Floats, streams: Sequence[RandomStreams]) -> list[Estimation]:
        """Imputed data sets share one model, chosen by pooled Wald tests (Wood, White and Royston 2008)."""
        if len(data) == 1:
            return super().estimate_each(data, start, streams)
        return self._by_wald_tests(list(data), start, streams)

    def _by_wald_tests(
        self, problems: Sequence[Problem], start: Floats, streams: Sequence[RandomStreams]
    ) -> list[Estimation]:
        wholes = [
            Estimator.estimate(self, problem, start, stream) for problem, stream in zip(problems, streams, strict=True)
        ]
        kept = np.ones(len(self.positions), bool)
        columns = np.ones(len(problems[0].x), bool)
        fits = [whole.fit for whole in wholes]
        lost = np.any([whole.fit.aliased for whole in wholes], axis=0)
        while (term := self._weakest(problems, fits, kept)) is not None:
            kept[term] = False
            columns[self.positions[term]] = False
            fitted = problems[0].likelihood.of_columns(columns)
            starts = (problems[0].origin if fit.diverged.any() else start_without(fit, fitted) for fit in fits)
            fits = [problem.fit(begin, columns) for problem, begin in zip(problems, starts, strict=True)]
        lost &= ~problems[0].likelihood.of_columns(columns)
        pairs = zip(wholes, fits, strict=True)
        return [whole._replace(fit=fit._replace(aliased=fit.aliased | lost), kept=kept) for whole, fit in pairs]

    def _weakest(self, problems: Sequence[Problem], fits: Sequence[Fit], kept: Flags) -> int | None:
        """The term that should leave, if any."""
        estimates = np.array([fit.coefficients for fit in fits])
        aliased = np.any([f.aliased for f in fits], axis=0)
        usual, true = np.stack(list(map(design_based.usual_and_true, problems, fits, strict=True)), axis=1)
        degrees = problems[0].sampling.test_degrees
        gains = np.zeros(len(kept))
        for term in self._free(kept):
            if not len(of_term := np.flatnonzero(problems[0].of_columns(self.positions[term]) & ~aliased)):
                return int(term)
            block = np.s_[:, of_term[:, None], of_term]
            statistic, p = joint_test(estimates[:, of_term], usual[block], true[block], degrees)
            level = self.settings.p_remove
            gains[term] = p - level if level else self._gain(problems[0], statistic, len(of_term), 0)
        return int(gains.argmax()) if (gains > 0).any() else None

    def _free(self, kept: Flags) -> Ints:
        return np.flatnonzero(kept & ~self.forced & ~self.inside[:, kept].any(axis=1))

    def select(self, problem: Problem, fit: Fit) -> tuple[Fit, Flags]:
        """From the fit of the whole formula to that of the selected terms, and which those are."""
        kept = np.ones(len(self.positions), bool)
        columns = np.ones(len(problem.x), bool)
        whole = fit
        current = problem.criterion(fit.coefficients)
        likelihood = problem.likelihood
        # A smaller model never fits better. So the criterion found without a term, at any earlier step, is a floor
        # for the same now, and a term whose floor cannot beat the best candidate needs no refit.
        floors = np.full(len(kept), -np.inf)
        while True:
            free = likelihood.of_columns(columns) & ~fit.aliased
            best = 0.0
            leaving = None
            candidates = self._free(kept)
            in_column = np.bincount(problem.column_of[free] + 1, minlength=len(columns) + 1)[1:]
            rank = int(free.sum())
            sizes = [int(in_column[of_term].sum()) for of_term in self.positions]
            hopes = {t: self._gain(problem, max(floors[t] - current, 0), sizes[t], rank) for t in candidates}
            for term in sorted(candidates, key=lambda t: -hopes[t]):
                if hopes[term] <= best and not fit.aliased.any():
                    break
                without = columns.copy()
                without[self.positions[term]] = False
                fitted = likelihood.of_columns(without)
                smaller = problem.fit(problem.origin if fit.diverged.any() else start_without(fit, fitted), without)
                floors[term] = problem.criterion(smaller.coefficients)
                lost = rank - int((fitted & ~smaller.aliased).sum())
                if (gain := self._gain(problem, floors[term] - current, lost, rank)) > best:
                    best = gain
                    leaving = (term, without, smaller)
            if leaving is None:
                return fit._replace(aliased=fit.aliased | whole.aliased & ~likelihood.of_columns(columns)), kept
            term, columns, fit = leaving
            kept[term] = False
            current = floors[term]

    def _gain(self, problem: Problem, rise: float, df: int, parameters: int) -> float:
        """Above zero where the term should leave, and highest for the one to leave first."""
        if df == 0:
            return np.inf
        if self.settings.p_remove:
            return problem.likelihood.p_value(rise, df, parameters) - self.settings.p_remove
        return df * (2 if self.settings.rule == "aic" else float(np.log(problem.size))) - rise


def start_without(fit: Fit, columns: Flags) -> Floats:
    """Where the larger fit's quadratic approximation puts the smaller fit."""
    information = fit.information[columns]
    start = np.zeros(len(columns))
    start[columns] = solve(information.compress(columns, axis=1), information @ fit.coefficients, ROUNDING)[0]
    return start
