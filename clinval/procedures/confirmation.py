"""statsmodels or lifelines fits a final model again, and must agree with clinval's own solver."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from clinval.arrays import Flags, Floats
from clinval.errors import ClinvalError
from clinval.numerics.likelihood import Fit
from clinval.procedures.learners.learner import LibraryFit, Regression
from clinval.procedures.problem import Problem

AGREEMENT = 1e-5  # in standardised coefficients
AGREEMENT_OF_ERRORS = 1e-3  # relative
MAY_WAIT = 1_000_000  # numbers in the design. A larger one should not stay in memory, nor fail after a long run.

type Check = Callable[[], object]
type Confirm = Callable[[Check], object]
"""Runs a check, now or before any result is published. Loading its library can take a third of a short run."""


class CheckedFit(NamedTuple):
    coefficients: Floats
    covariance: Floats
    dispersion: float
    library: str | None
    """The one that checks it, if any does."""

    @classmethod
    def of(cls, problem: Problem, fit: Fit, library: str | None = None) -> CheckedFit:
        dispersion = problem.dispersion(fit)
        return cls(fit.coefficients, fit.covariance * dispersion, dispersion, library)


def confirmed(learner: Regression, problem: Problem, fit: Fit, confirm: Confirm, data_sets: int = 1) -> CheckedFit:
    columns = problem.columns_in(fit)
    if not columns.any():
        return CheckedFit.of(problem, fit)
    x = problem.only(columns)
    fitted = problem.likelihood.of_columns(columns)
    start = fit.coefficients[fitted]
    check = partial(_check, learner, problem, x, fitted)
    library = learner.sure_library(problem, x.T, start)
    if library is None:
        return CheckedFit.of(problem, fit, check(fit))
    # A solver's information is from before its last step.
    information = problem.likelihood.derivatives(x, problem.offset, start)[1]
    at_maximum = Fit.regular(start, information).widened(fitted)
    if problem.x.size * data_sets > MAY_WAIT:
        check(at_maximum)
    else:
        confirm(partial(check, at_maximum))
    return CheckedFit.of(problem, at_maximum, library)


def _check(learner: Regression, problem: Problem, x: Floats, fitted: Flags, fit: Fit) -> str | None:
    """The library starts from our fit, and leaves it unless that is the maximum. Returns its name, if it has a fit."""
    with warnings.catch_warnings(action="ignore"):  # agreement is checked below, whatever they warn of
        theirs = learner.library_fit(problem, x.T, fit.coefficients[fitted])
    if theirs is None:
        return None
    gap = np.abs(theirs.coefficients - fit.coefficients[fitted]).max() / learner.response.unit
    if not gap < AGREEMENT:
        raise _disagreement(theirs, f"by {gap:.1g} in a standardised coefficient")
    if theirs.covariance.size:
        ours = np.sqrt(np.diag(CheckedFit.of(problem, fit).covariance)[fitted])
        rounding = 1e-9 * learner.response.unit  # all that a perfect fit leaves
        if not np.allclose(np.sqrt(np.diag(theirs.covariance)), ours, AGREEMENT_OF_ERRORS, rounding):
            raise _disagreement(theirs, "in a standard error")
    return theirs.library


def _disagreement(theirs: LibraryFit, where: str) -> ClinvalError:
    return ClinvalError(
        f"clinval's solver and {theirs.library} disagree on the final model, {where}, so no result is given. The "
        "predictors may be nearly collinear: simplify the formula."
    )
