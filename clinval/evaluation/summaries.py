"""Summaries over resamples. A resample in which a value is not defined is left out for that value alone."""

import numpy as np

from clinval.arrays import Floats
from clinval.limits import FEWEST_DEGREES
from clinval.measures.over_resamples import CENTRAL_95
from clinval.numerics.pooling import joint_test
from clinval.procedures.inference import Inference
from clinval.resampling.loop import mean_of_defined
from clinval.storage.displays import Spread
from clinval.storage.findings import Cause, Test


def t_quantile(count: int) -> float:
    """For a 95% interval whose standard error rests on so many patients."""
    from scipy.special import stdtrit

    return float(stdtrit(max(count - 1, FEWEST_DEGREES), CENTRAL_95[1]))


def wald_test(term: str, contrasts: Floats, parameters: Floats, inference: Inference, cause: Cause | None) -> Test:
    """That all these combinations of the parameters are zero: F where the degrees of freedom are finite."""
    assert inference.covariance is not None
    size = len(contrasts)
    if inference.usual is not None:
        assert inference.each
        estimates, covariances = inference.each
        usual = contrasts @ inference.usual[None] @ contrasts.T
        true = contrasts @ covariances @ contrasts.T
        statistic, p = joint_test(estimates @ contrasts.T, usual, true, inference.design_df)
        return Test(term=term, statistic=statistic, df=size, p=p, cause=cause)
    covariance = contrasts @ inference.covariance @ contrasts.T
    errors = np.sqrt(np.diag(covariance))
    left = float(inference.df[contrasts.any(axis=0)].min())
    z = contrasts @ parameters / errors
    statistic = float(z @ np.linalg.solve(covariance / errors / errors[:, None], z)) if left >= size else np.nan
    return Test.of(term, statistic, size, cause, left)


def deviations(draws: Floats) -> Floats:
    """The standard deviation of each column, where at least half of the draws are defined."""
    _, error, used = mean_of_defined(draws)
    return np.where(used >= max(2, len(draws) / 2), error * np.sqrt(used), np.nan)


def percentiles(draws: Floats, probabilities: tuple[float, ...]) -> Floats:
    """For each column, where at least half of the draws are defined."""
    limits = np.full((len(probabilities), draws.shape[1]), np.nan)
    defined = np.isfinite(draws).sum(axis=0)
    enough = np.flatnonzero(defined >= max(2, len(draws) / 2))
    if len(enough):
        quantile = np.quantile if (defined[enough] == len(draws)).all() else np.nanquantile
        limits[:, enough] = quantile(np.where(np.isfinite(draws), draws, np.nan)[:, enough], probabilities, axis=0)
    return limits


def spread(x: Floats, draws: Floats) -> Spread | None:
    lower, first, middle, third, upper = percentiles(draws, (0.025, 0.25, 0.5, 0.75, 0.975))
    if np.isnan(middle).all():
        return None
    return Spread(x=x, middle=middle, lower=lower, upper=upper, lower_quartile=first, upper_quartile=third)
