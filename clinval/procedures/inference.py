"""The final model's standard errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from clinval.arrays import EMPTY, NO_ROWS, Z_95, Floats, Ints
from clinval.data.designs import CaseControl
from clinval.numerics.pooling import rubin
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures.confirmation import CheckedFit, Confirm, confirmed
from clinval.procedures.estimator import NO_INTERVAL, Estimator
from clinval.procedures.fitted import Estimation
from clinval.procedures.learners.learner import NUDGE, Regression
from clinval.procedures.problem import DataSets, Problem


@dataclass(frozen=True)
class Inference:
    """For a rule's parameters, in the data's units."""

    library: str | None = None
    method: str | None = None
    """None where naive intervals would mislead."""
    covariance: Floats | None = None
    df: Floats = field(default_factory=lambda: EMPTY)
    limits: Floats | None = None
    """Where the intervals are not Wald's."""
    parts: Ints = field(default_factory=lambda: NO_ROWS)
    """The likelihood to which each belongs."""
    each: tuple[Floats, Floats] | None = None
    """The estimates and their covariance in each completed data set, for a joint test."""
    reason: str = NO_INTERVAL
    """Why there is no covariance, if there is none."""
    usual: Floats | None = None
    """Under clusters or strata: the covariance that ignores them, for a joint test."""
    design_df: float = np.inf
    """The clusters less the strata."""

    @classmethod
    def joined(cls, parts: Sequence[Inference]) -> Inference:
        first = parts[0]
        if first.covariance is None:
            return first
        from scipy.linalg import block_diag

        numbers = np.repeat(np.arange(len(parts)), [len(part.df) for part in parts])
        covariance = block_diag(*(part.covariance for part in parts))
        df = np.concatenate([part.df for part in parts])
        estimates, covariances = zip(*(part.each for part in parts if part.each), strict=True)
        each = np.hstack(estimates), np.array([block_diag(*blocks) for blocks in zip(*covariances, strict=True)])
        usual = None if first.usual is None else block_diag(*(part.usual for part in parts))
        return replace(first, covariance=covariance, df=df, parts=numbers, each=each, usual=usual)


OF_A_GIVEN_MODEL = Inference(reason="the model was given, not fitted")


def infer(
    estimator: Estimator, data: DataSets[Regression], estimation: Estimation, confirm: Confirm | None
) -> Inference:
    if not estimator.has_errors:
        library = None
        if estimator.maximises_likelihood and confirm:
            library = confirmed(data.learner, data.first, data.refitted(estimation.fit), confirm).library
        return Inference(library, reason=estimator.why_no_errors)
    learner = data.learner
    estimates = []
    covariances = []
    usual_covariances = []
    sampling = learner.response.sampling
    is_robust = learner.needs_sandwich
    for problem in data:
        fit = estimation.fit if len(data) == 1 else estimator.estimate(problem, estimation.start, RandomStreams(0)).fit
        checked = (
            confirmed(learner, problem, fit, confirm, len(data))
            if estimator.maximises_likelihood and confirm
            else CheckedFit.of(problem, fit)
        )
        covariance = (
            sandwich(learner, problem, checked) if is_robust else learner.covariance(problem, checked.covariance)
        )
        transform = _jacobian(learner, problem, fit.coefficients)
        estimates.append(learner.reported(problem, fit.coefficients))
        covariances.append(transform @ covariance @ transform.T)
        usual_covariances.append(transform @ checked.covariance @ transform.T)
    df = sampling.test_degrees if np.isfinite(sampling.test_degrees) else learner.residual_df(len(transform))
    method = "cluster-robust" if sampling.is_clustered else "robust" if is_robust else "Wald"
    each = np.array(estimates), np.array(covariances)
    usual = np.mean(usual_covariances, axis=0) if is_robust and np.isfinite(sampling.test_degrees) else None
    inference = partial(Inference, checked.library, each=each, usual=usual, design_df=sampling.test_degrees)
    if len(data) > 1:
        return inference(f"{method}, Rubin", *rubin(*each, df))
    limits = None if is_robust else estimator.profile_limits(problem, fit, transform)
    if limits is not None and isinstance(sampling, CaseControl):  # no profile holds the shift of the intercept
        limits[0] = estimates[0][0] + np.array([-Z_95, Z_95]) * np.sqrt(covariances[0][0, 0])
    method = method if limits is None else "profile"
    degrees = np.full(len(transform), float(df))
    return inference(method, covariances[0], degrees, limits)


def _jacobian(learner: Regression, problem: Problem, coefficients: Floats) -> Floats:
    """Of the reported parameters in the standardised ones."""
    report = learner.reported
    nudges = NUDGE * learner.response.unit * np.eye(len(coefficients))
    changes = [(report(problem, coefficients + h) - report(problem, coefficients - h)) / (2 * h.sum()) for h in nudges]
    return np.array(changes).reshape(nudges.shape).T


def sandwich(learner: Regression, problem: Problem, checked: CheckedFit) -> Floats:
    influence = checked.covariance / checked.dispersion @ learner.scores(problem, checked.coefficients)
    if problem.sampling.needs_sandwich:
        return problem.sampling.take(problem.likelihood.rows).covariance(influence)
    return np.asarray(influence @ influence.T)
