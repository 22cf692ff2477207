"""Backward selection as R's `step` does it: whole terms, exact refits, and no term before its interactions."""

from dataclasses import dataclass

import numpy as np

from clinval.arrays import Flags, Floats, Ints
from clinval.config.schema import Selection
from clinval.errors import ClinvalError, located, quoted
from clinval.formula.design import Design
from clinval.formula.terms import label, read_formula, texts
from clinval.numerics.algebra import solve
from clinval.numerics.likelihood import ROUNDING, Fit
from clinval.procedures.problem import Problem


@dataclass(frozen=True)
class Backward:
    settings: Selection
    positions: tuple[Ints, ...]
    """Of each term's columns."""
    inside: Flags
    """Whether term j is marginal to term k."""
    forced: Flags

    @classmethod
    def of(cls, settings: Selection, design: Design) -> "Backward":
        terms = list(design.terms)
        forced = np.zeros(len(terms), bool)
        for name in settings.keep:
            with located("`model.selection.keep`"):
                forced |= _named(name, design)
        inside = np.array([[texts(a) < texts(b) for b in terms] for a in terms], bool).reshape(len(terms), len(terms))
        return cls(settings, tuple(design.terms.values()), inside, forced)

    def select(self, problem: Problem, fit: Fit) -> tuple[Fit, Flags]:
        """From the fit of the whole formula to that of the selected terms, and which those are."""
        kept, columns, whole = np.ones(len(self.positions), bool), np.ones(len(problem.x), bool), fit
        current = problem.criterion(fit.coefficients)
        # A smaller model never fits better. So the criterion found without a term, at any earlier step, is a floor
        # for the same now, and a term whose floor cannot beat the best candidate needs no refit.
        floors = np.full(len(kept), -np.inf)
        while True:
            free, best, leaving = columns & ~fit.aliased, 0.0, None
            candidates = np.flatnonzero(kept & ~self.forced & ~self.inside[:, kept].any(axis=1))
            rank, sizes = int(free.sum()), [int(free[own].sum()) for own in self.positions]
            hopes = {t: self._gain(problem, max(floors[t] - current, 0), sizes[t], rank) for t in candidates}
            for term in sorted(candidates, key=lambda t: -hopes[t]):
                if hopes[term] <= best and not fit.aliased.any():
                    break
                without = columns.copy()
                without[self.positions[term]] = False
                smaller = problem.fit(_start_without(fit, without), without)
                floors[term] = problem.criterion(smaller.coefficients)
                lost = rank - int((without & ~smaller.aliased).sum())
                if (gain := self._gain(problem, floors[term] - current, lost, rank)) > best:
                    best, leaving = gain, (term, without, smaller)
            if leaving is None:
                return fit._replace(aliased=fit.aliased | whole.aliased & ~columns), kept
            term, columns, fit = leaving
            kept[term], current = False, floors[term]

    def _gain(self, problem: Problem, rise: float, df: int, parameters: int) -> float:
        """Above zero where the term should leave, and highest for the one to leave first."""
        if df == 0:
            return np.inf
        if self.settings.p_remove:
            return problem.likelihood.p_value(rise, df, parameters) - self.settings.p_remove
        return df * (2 if self.settings.rule == "aic" else float(np.log(problem.likelihood.effective_size()))) - rise


def _start_without(fit: Fit, columns: Flags) -> Floats:
    """Where the larger fit's quadratic approximation puts the smaller fit."""
    if fit.diverged.any():
        return np.zeros(len(columns))
    information, start = fit.information[columns], np.zeros(len(columns))
    start[columns] = solve(information.compress(columns, axis=1), information @ fit.coefficients, ROUNDING)[0]
    return start


def _named(name: str, design: Design) -> Flags:
    """The term written so or, for a column's name, the main effects of that column."""
    terms = list(design.terms)
    by_column = np.array([len(term) == 1 and term[0].columns() == [name] for term in terms], bool)
    if by_column.any():
        return by_column
    wanted = {texts(term) for term in read_formula(name).terms}
    if not wanted or not wanted <= set(map(texts, terms)):
        raise ClinvalError(f"`{name}` is not a term of the formula. Its terms are {quoted(map(label, terms), 20)}.")
    return np.array([texts(term) in wanted for term in terms])
