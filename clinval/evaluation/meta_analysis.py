"""Random-effects meta-analysis of a measure over centres."""

import numpy as np

from clinval.arrays import Floats
from clinval.measures.registry import MEASURES
from clinval.storage.findings import Estimate, Pooled


def between_variance(values: Floats, variances: Floats) -> float:
    """By restricted maximum likelihood."""
    from scipy.optimize import brentq

    def slope(between: float) -> float:
        weights = 1 / (variances + between)
        residuals = values - np.average(values, weights=weights)
        return float(np.sum((weights * residuals) ** 2) - weights.sum() + np.sum(weights**2) / weights.sum())

    return float(brentq(slope, 0, 10 * np.ptp(values) ** 2 + variances.max(), xtol=1e-300)) if slope(0) > 0 else 0.0


def pool(measure: str, estimates: list[Estimate]) -> Pooled:
    """With a Hartung-Knapp interval that is never narrower than the usual one, and a prediction interval."""
    from scipy.special import stdtrit

    forwards, derivative, backwards = MEASURES[measure].scale
    usable = np.array([(e.estimate, e.se) for e in estimates if e.estimate is not None and e.se]).reshape(-1, 2)
    if (count := len(usable)) < 2:
        return Pooled(estimate=None, lower=None, upper=None, used=count, reason="fewer than two centres have it")
    values, variances = forwards(usable[:, 0]), (usable[:, 1] * derivative(usable[:, 0])) ** 2
    between = between_variance(values, variances)
    weights = 1 / (variances + between)
    mean = np.average(values, weights=weights)
    variance = max(1.0, weights @ (values - mean) ** 2 / (count - 1)) / weights.sum()
    sides = np.array([-1, 1])
    lower, upper = backwards(mean + sides * stdtrit(count - 1, 0.975) * np.sqrt(variance))
    reach = stdtrit(count - 2, 0.975) * np.sqrt(between + variance) if count > 2 else np.nan
    with np.errstate(over="ignore"):
        prediction_lower, prediction_upper = backwards(mean + sides * reach)
    return Pooled(
        estimate=float(backwards(np.array(mean))),
        lower=lower,
        upper=upper,
        used=count,
        method="random effects",
        tau=np.sqrt(between),
        prediction_lower=prediction_lower,
        prediction_upper=prediction_upper,
        reason=None if count > 2 else "a prediction interval needs three centres",
    )
