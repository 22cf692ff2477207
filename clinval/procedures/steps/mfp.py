"""Royston and Sauerbrei's procedure, which selects terms and the power functions of continuous predictors."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from clinval.arrays import Flags, Floats, Ints
from clinval.config.rules import Rules, only, with_defaults
from clinval.config.schema import ModelSettings
from clinval.errors import located
from clinval.formula.design import Design
from clinval.formula.fractional import LINE, ONE_TERM, OUT, TWO_TERMS, Form
from clinval.numerics.alternatives import Alternatives, quadratic_maxima
from clinval.numerics.likelihood import ROUNDING
from clinval.numerics.pooling import wald_p_value
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures import design_based
from clinval.procedures.estimator import Estimator
from clinval.procedures.fitted import Estimation
from clinval.procedures.history import History
from clinval.procedures.problem import DataSets, Problem
from clinval.procedures.steps.step import EstimatingStep
from clinval.procedures.supported import DESIGNS
from clinval.storage.evaluations import ModelDescription

CYCLES = 20
SLACK = 1e-9  # of the criterion, for rounding


class _Trial(NamedTuple):
    """One term in one form, beside the others."""

    criterion: float
    df: int
    form: Form
    coefficients: Floats
    """Of the whole design."""


class _Fits:
    """The models of one search. Most visits meet a model that an earlier one has fitted."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.best_sides = problem.likelihood.best_sides()
        self.by_columns: dict[bytes, tuple[float, int, Floats]] = {}

    def of(self, columns: Flags, start: Callable[[], Floats]) -> tuple[float, int, Floats]:
        """The criterion, the degrees of freedom, and the coefficients of the whole design."""
        if (key := columns.tobytes()) not in self.by_columns:
            likelihood = self.problem.likelihood
            fitted = likelihood.of_columns(columns)
            x = self.problem.x[columns]
            fit = likelihood.fit(x, self.problem.offset, start()[fitted])
            coefficients = np.zeros(len(fitted))
            coefficients[fitted] = fit.coefficients
            criterion = likelihood.criterion(x, self.problem.offset, fit.coefficients)
            self.by_columns[key] = criterion, len(fit.aliased) - int(np.count_nonzero(fit.aliased)), coefficients
        return self.by_columns[key]


class _Visit:
    """Fits one term in any form, while the others keep theirs."""

    def __init__(self, fits: _Fits, others: Flags, of_term: Ints, coefficients: Floats) -> None:
        self.fits = fits
        self.problem = fits.problem
        self.others = others
        self.of_term = of_term
        self.present = coefficients
        self.x = self.problem.x[np.concatenate([np.flatnonzero(others), of_term])]
        """The term's columns come last."""

    @cached_property
    def places(self) -> Ints:
        """Of the visit's coefficients among the design's."""
        columns = np.concatenate([np.flatnonzero(self.others), self.of_term])
        return self.problem.likelihood.places_of(columns[None], len(self.others)).ravel()

    @cached_property
    def quadratic(self) -> tuple[Floats, Floats]:
        """The information at the present model, and its product with the maximum of that approximation."""
        present = self.present[self.places]
        gradient, information = self.problem.likelihood.derivatives(self.x, self.problem.offset, present)
        return information, information @ present + gradient

    def _starts(self, choices: Ints) -> tuple[Ints, Floats]:
        """For each row's choice of the term's columns: its coefficients among the visit's, and a good start."""
        first = len(self.x) - len(self.of_term)
        columns = np.empty((len(choices), first + choices.shape[1]), np.int64)
        columns[:, :first] = np.arange(first)
        columns[:, first:] = first + choices
        subsets = self.problem.likelihood.places_of(columns, len(self.x))
        return subsets, quadratic_maxima(*self.quadratic, subsets, ROUNDING)

    def _widened(self, subset: Ints, start: Floats) -> Floats:
        coefficients = np.zeros(len(self.present))
        coefficients[self.places[subset]] = start
        return coefficients

    def _columns(self, *forms: Form) -> Flags:
        columns = self.others.copy()
        for form in forms:
            columns[self.of_term[list(form)]] = True
        return columns

    def trial(self, form: Form) -> _Trial:
        def start() -> Floats:
            (subset,), (maximum,) = self._starts(np.array([form], np.int64))
            return self._widened(subset, maximum)

        criterion, df, coefficients = self.fits.of(self._columns(form), start)
        return _Trial(criterion, df, form, coefficients)

    def best(self, forms: Sequence[Form]) -> _Trial:
        """Among forms of one size. Each power that is chosen costs a degree of freedom."""
        likelihood = self.problem.likelihood
        choices = np.array(forms)
        subsets, starts = self._starts(choices)
        likeliest_first = np.argsort(-(starts * self.quadratic[1][subsets]).sum(axis=1))
        starts = starts[likeliest_first]
        first = len(self.x) - len(self.of_term)
        x = self.x[: first + choices.shape[1]].copy()
        alternatives = Alternatives(
            self.x[first:], choices[likeliest_first], starts, likelihood.ancillary, self.fits.best_sides
        )
        bounds = likelihood.deviance_bounds(x, self.problem.offset, alternatives)
        trials: dict[int, _Trial] = {}
        lowest = np.inf
        for place in np.argsort(bounds).tolist():
            if likelihood.as_criterion(bounds[place]) > lowest + SLACK * abs(lowest):
                break
            number = likeliest_first[place]
            form = forms[number]
            start = partial(self._widened, subsets[number], starts[place])
            criterion, df, coefficients = self.fits.of(self._columns(form), start)
            trials[number] = _Trial(criterion, df + len(form), form, coefficients)
            lowest = min(lowest, criterion)
        return trials[min(sorted(trials), key=lambda number: trials[number].criterion)]

    def against(self, simpler: _Trial, fuller: _Trial) -> tuple[float, int]:
        """χ² and its degrees of freedom. Under weights or clusters, the ratio is scaled as Rao and Scott do."""
        statistic = max(simpler.criterion - fuller.criterion, 0.0)
        if statistic and self.problem.sampling.needs_sandwich:
            statistic /= self._design_effect(simpler, fuller)
        if self.problem.measured is not None:  # imputed values are no evidence (Morris and others 2015)
            statistic *= self.problem.measured[self.of_term[0]]
        return statistic, fuller.df - simpler.df

    def _design_effect(self, simpler: _Trial, fuller: _Trial) -> float:
        """Of the columns that the fuller form adds, in the model that has both forms."""
        added = self.of_term[[column for column in fuller.form if column not in simpler.form]]
        fit = self.problem.fit(fuller.coefficients, self._columns(simpler.form, fuller.form))
        tested = self.problem.of_columns(added)
        least = design_based.effect_of_weights(self.problem, fit, tested, simpler.coefficients)
        return max(design_based.design_effect(self.problem, fit, tested), least)

    def p_value(self, statistic: float, df: int) -> float:
        return wald_p_value(statistic, df, self.problem.sampling.test_degrees) if df > 0 else 1.0


class FractionalPolynomials(EstimatingStep):
    key = "selection"
    designs = DESIGNS
    has_errors = False
    drops_terms = True

    @classmethod
    def rules(cls, settings: ModelSettings) -> Rules:
        return only(settings, False, "to `method: backward`", "selection.rule")

    @classmethod
    def settled(cls, settings: ModelSettings) -> ModelSettings:
        assert settings.selection
        return copy.replace(settings, selection=with_defaults(settings.selection, p_remove=0.05, p_function=0.05))

    def __init__(self, settings: ModelSettings, design: Design, inner: Estimator) -> None:
        selection = settings.selection
        assert selection and selection.p_remove and selection.p_function
        self.p_remove = selection.p_remove
        self.p_function = selection.p_function
        self.positions = list(design.terms.values())
        self.inside = design.inside
        self.simplest = design.simplest()
        self.termless = np.array([not column.term for column in design.columns], bool)
        self.fractional = [number for number, term in enumerate(design.terms) if term in design.fractional]
        with located("`model.selection.keep`"):
            self.forced = design.named_terms(selection.keep)

    def described(self, model: ModelDescription, history: History) -> ModelDescription:
        return replace(model, selection=history.selection())

    def estimate(self, problem: Problem, start: Floats, streams: RandomStreams) -> Estimation:
        whole = problem.fit(start, self.simplest)
        start = problem.origin if whole.diverged.any() else whole.coefficients
        forms = [self._plain(term) for term in range(len(self.positions))]
        fits = _Fits(problem)
        order = self._order(fits, forms, start)
        coefficients = start
        decided: dict[tuple[int, bytes], _Trial] = {}
        curvature = dict.fromkeys(self.fractional, (0.0, 0))
        for _ in range(CYCLES):
            before = list(forms)
            for term in order:
                others = self._columns(forms, without=term)
                kept = np.array(list(map(bool, forms)))
                if not kept[self.inside[:, term]].all():
                    continue  # an interaction cannot return without its main effects
                if (key := (term, others.tobytes())) not in decided:
                    visit = _Visit(fits, others, self.positions[term], coefficients)
                    may_leave = not (self.forced[term] or kept[self.inside[term]].any())
                    decided[key], curvature[term] = self._decide(visit, term, may_leave)
                forms[term] = decided[key].form
                coefficients = decided[key].coefficients
            if forms == before:
                break
        fit = problem.fit(coefficients, self._columns(forms))
        left_out = ~problem.likelihood.of_columns(self._columns(forms))
        return Estimation(
            fit._replace(aliased=fit.aliased | whole.aliased & left_out),
            start,
            np.array(list(map(bool, forms)), bool),
            forms=tuple(forms[term] for term in self.fractional),
            curvature=tuple(curvature[term] for term in self.fractional),
        )

    def estimate_each(self, data: DataSets, start: Floats, streams: Sequence[RandomStreams]) -> list[Estimation]:
        """Imputed data sets share the forms that are chosen on their stack."""
        stack = data.stacked()
        chosen = self.estimate(stack, start, streams[0])
        if len(data) == 1:
            return [chosen]
        columns = stack.columns_in(chosen.fit)
        fits = (problem.fit(chosen.fit.coefficients, columns) for problem in data)
        return [chosen._replace(fit=fit._replace(aliased=fit.aliased | chosen.fit.aliased)) for fit in fits]

    def _plain(self, term: int) -> Form:
        return LINE if term in self.fractional else tuple(range(len(self.positions[term])))

    def _columns(self, forms: Sequence[Form], without: int | None = None) -> Flags:
        columns = self.termless.copy()
        used = [self.positions[term][k] for term, form in enumerate(forms) if term != without for k in form]
        columns[used] = True
        return columns

    def _order(self, fits: _Fits, forms: Sequence[Form], coefficients: Floats) -> list[int]:
        """By the p-value of dropping each from the model in which all are linear."""

        def weakness(term: int) -> tuple[float, float]:
            of_term = self.positions[term][list(forms[term])]
            visit = _Visit(fits, self._columns(forms, without=term), of_term, coefficients)
            statistic, df = visit.against(visit.trial(OUT), visit.trial(forms[term]))
            return visit.p_value(statistic, df), -statistic  # in a large sample, several p-values are zero

        return sorted(range(len(forms)), key=weakness)

    def _decide(self, visit: _Visit, term: int, may_leave: bool) -> tuple[_Trial, tuple[float, int]]:
        """The closed test: the fullest form against each simpler one, until a test is not significant."""
        size = len(self.positions[term]) * (term in self.fractional)
        plain = visit.trial(self._plain(term))
        has_two_terms = size > len(ONE_TERM)
        fullest = visit.best(TWO_TERMS if has_two_terms else ONE_TERM) if size > 1 else plain
        curvature = visit.against(plain, fullest)
        if may_leave and visit.p_value(*visit.against(out := visit.trial(OUT), fullest)) > self.p_remove:
            return out, curvature
        if visit.p_value(*curvature) > self.p_function:
            return plain, curvature
        if has_two_terms and visit.p_value(*visit.against(single := visit.best(ONE_TERM), fullest)) > self.p_function:
            return single, curvature
        return fullest, curvature
