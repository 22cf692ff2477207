"""Tests inside a procedure where weights or clusters make the likelihood no true one."""

import numpy as np

from clinval.arrays import Flags, Floats
from clinval.numerics.likelihood import Fit
from clinval.numerics.pooling import inflations
from clinval.procedures.learners.learner import Regression
from clinval.procedures.problem import Problem


def covariance(problem: Problem, fit: Fit) -> Floats:
    """Of the coefficients, under the sampling design."""
    return usual_and_true(problem, fit)[1]


def usual_and_true(problem: Problem, fit: Fit) -> tuple[Floats, Floats]:
    """The covariance of the coefficients if the likelihood were a true one, and that under the sampling design."""
    if problem.sampling.needs_sandwich:
        problem, fit = _with_variance(problem, fit)
    usual = fit.covariance * problem.dispersion(fit)
    return usual, _sandwich(problem, fit) if problem.sampling.needs_sandwich else usual


def of_contrasts(learner: Regression, problem: Problem, fit: Fit, contrasts: Floats) -> tuple[Floats, Floats]:
    """Likewise, and true also of a case-control sample's intercept."""
    usual, true = usual_and_true(problem, fit)
    if not problem.sampling.needs_sandwich:
        true = learner.covariance(problem, usual)
    return contrasts @ usual @ contrasts.T, contrasts @ true @ contrasts.T


def design_effect(problem: Problem, fit: Fit, tested: Flags) -> float:
    """The mean weight of the χ² variables whose sum is the likelihood ratio for these coefficients (Rao and Scott
    1984)."""
    usual, true = usual_and_true(problem, fit)
    tested = tested & (np.diag(usual) > 0)
    block = np.ix_(tested, tested)
    return float(inflations(usual[block], true[block]).mean())


def effect_of_weights(problem: Problem, fit: Fit, tested: Flags, smaller: Floats) -> float:
    """Their design effect among independent patients, judged at the `smaller` model's coefficients. A column that
    fits one outlier perfectly leaves no residual in the larger, and so would seem to have no variance at all."""
    likelihood = problem.likelihood
    columns = problem.columns_in(fit)
    fitted = likelihood.of_columns(columns)
    x = problem.only(columns)
    information = likelihood.derivatives(x, problem.offset, smaller[fitted])[1]
    without = Fit.regular(smaller[fitted], information).widened(fitted)
    bread = without.covariance[tested & fitted]
    influence = bread[:, fitted] @ likelihood.scores(x, problem.offset, smaller[fitted])
    usual = bread[:, tested & fitted] * problem.dispersion(without)
    return float(inflations(usual, influence / problem.counts[likelihood.rows] @ influence.T).mean())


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
