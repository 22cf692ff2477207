"""Backward selection as R's `step` does it: whole terms, exact refits, and no term before its interactions."""

import numpy as np

from clinval.arrays import Flags, Floats
from clinval.config.schema import ModelSettings
from clinval.errors import located
from clinval.formula.design import Design
from clinval.formula.terms import texts
from clinval.numerics.algebra import solve
from clinval.numerics.likelihood import ROUNDING, Fit
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures.fitted import Estimation
from clinval.procedures.problem import Problem
from clinval.procedures.steps.estimator import Estimator


class Backward(Estimator):
    has_errors, drops_terms = False, True

    def __init__(self, settings: ModelSettings, design: Design, inner: Estimator) -> None:
        assert settings.selection
        self.settings, self.positions = settings.selection, tuple(design.terms.values())
        with located("`model.selection.keep`"):
            self.forced = design.named_terms(self.settings.keep)
        terms = list(map(texts, design.terms))
        self.inside = np.array([[a < b for b in terms] for a in terms], bool).reshape(len(terms), len(terms))

    def estimate(self, problem: Problem, start: Floats, streams: RandomStreams) -> Estimation:
        whole = super().estimate(problem, start, streams)
        fit, kept = self.select(problem, whole.fit)
        return whole._replace(fit=fit, kept=kept)

    def select(self, problem: Problem, fit: Fit) -> tuple[Fit, Flags]:
        """From the fit of the whole formula to that of the selected terms, and which those are."""
        kept, columns, whole = np.ones(len(self.positions), bool), np.ones(len(problem.x), bool), fit
        current, likelihood = problem.criterion(fit.coefficients), problem.likelihood
        # A smaller model never fits better. So the criterion found without a term, at any earlier step, is a floor
        # for the same now, and a term whose floor cannot beat the best candidate needs no refit.
        floors = np.full(len(kept), -np.inf)
        while True:
            free, best, leaving = likelihood.of_columns(columns) & ~fit.aliased, 0.0, None
            candidates = np.flatnonzero(kept & ~self.forced & ~self.inside[:, kept].any(axis=1))
            in_column = np.bincount(problem.column_of[free] + 1, minlength=len(columns) + 1)[1:]
            rank, sizes = int(free.sum()), [int(in_column[own].sum()) for own in self.positions]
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
                    best, leaving = gain, (term, without, smaller)
            if leaving is None:
                return fit._replace(aliased=fit.aliased | whole.aliased & ~likelihood.of_columns(columns)), kept
            term, columns, fit = leaving
            kept[term], current = False, floors[term]

    def _gain(self, problem: Problem, rise: float, df: int, parameters: int) -> float:
        """Above zero where the term should leave, and highest for the one to leave first."""
        if df == 0:
            return np.inf
        if self.settings.p_remove:
            return problem.likelihood.p_value(rise, df, parameters) - self.settings.p_remove
        return df * (2 if self.settings.rule == "aic" else float(np.log(problem.likelihood.effective_size()))) - rise


def start_without(fit: Fit, columns: Flags) -> Floats:
    """Where the larger fit's quadratic approximation puts the smaller fit."""
    information, start = fit.information[columns], np.zeros(len(columns))
    start[columns] = solve(information.compress(columns, axis=1), information @ fit.coefficients, ROUNDING)[0]
    return start
