"""Tests inside a procedure where weights or clusters make the likelihood no true one."""

import numpy as np

from clinval.arrays import Flags, Floats
from clinval.numerics.likelihood import Fit
from clinval.numerics.pooling import inflations
from clinval.procedures.learners.learner import Regression
from clinval.procedures.problem import Problem


def covariance(problem: Problem, fit: Fit) -> Floats:
    """Of the coefficients, under the sampling design."""
    if not problem.sampling.needs_sandwich:
        return fit.covariance * problem.dispersion(fit)
    return _sandwich(*_with_variance(problem, fit))


def sampling_covariance(learner: Regression, problem: Problem, fit: Fit) -> Floats:
    """Likewise, and true also of a case-control sample's intercept."""
    usual = covariance(problem, fit)
    return usual if problem.sampling.needs_sandwich else learner.covariance(problem, usual)


def design_effects(learner: Regression, problem: Problem, fit: Fit, contrasts: Floats) -> Floats:
    """The weights of the χ² variables whose sum is the likelihood ratio for these contrasts (Rao and Scott 1984)."""
    if problem.sampling.needs_sandwich:
        problem, fit = _with_variance(problem, fit)
    usual = contrasts @ fit.covariance @ contrasts.T * problem.dispersion(fit)
    return inflations(usual, contrasts @ sampling_covariance(learner, problem, fit) @ contrasts.T)


def design_effect(problem: Problem, fit: Fit, tested: Flags) -> float:
    """Their mean for these coefficients, under weights or clusters."""
    problem, fit = _with_variance(problem, fit)
    tested = tested & (np.diag(fit.information) > 0)
    block = np.ix_(tested, tested)
    usual = fit.covariance[block] * problem.dispersion(fit)
    return float(inflations(usual, _sandwich(problem, fit)[block]).mean())


def _with_variance(problem: Problem, fit: Fit) -> tuple[Problem, Fit]:
    """A resample that leaves a stratum one cluster shows no variance there, so it borrows the whole sample's."""
    if problem.whole is None or problem.sampling.has_variance(problem.counts):
        return problem, fit
    whole = problem.whole()
    return whole, whole.fit(whole.origin if fit.diverged.any() else fit.coefficients, problem.columns_in(fit))


def _sandwich(problem: Problem, fit: Fit) -> Floats:
    columns = problem.columns_in(fit)
    fitted = problem.likelihood.of_columns(columns)
    scores = problem.likelihood.scores(problem.only(columns), problem.offset, fit.coefficients[fitted])
    copies = problem.sampling.copies(problem.counts)
    meat = problem.sampling.take(problem.likelihood.rows).covariance(scores, copies)
    bread = fit.covariance[:, fitted]
    return np.asarray(bread @ meat @ bread.T)
