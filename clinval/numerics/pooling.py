"""Rubin's rules, for estimates from multiple imputations."""

import numpy as np

from clinval.arrays import Floats


def _between(estimates: Floats) -> Floats:
    count, deviations = len(estimates), estimates - estimates.mean(axis=0)
    return np.asarray((1 + 1 / count) * deviations.T @ deviations / (count - 1))


def rubin(estimates: Floats, covariances: Floats, complete_df: float) -> tuple[Floats, Floats]:
    """The total covariance, and Barnard and Rubin's degrees of freedom."""
    between = _between(estimates)
    total = covariances.mean(axis=0) + between
    lost = np.maximum(np.diag(between) / np.maximum(np.diag(total), 1e-300), 1e-4)
    observed = np.inf if np.isinf(complete_df) else (complete_df + 1) / (complete_df + 3) * complete_df * (1 - lost)
    return total, 1 / (lost**2 / (len(estimates) - 1) + 1 / observed)


def pooled_wald(estimates: Floats, covariances: Floats) -> tuple[float, float]:
    """That all coefficients are zero: the statistic on the scale of χ², and its p-value. This is D1 of Li,
    Raghunathan and Rubin (1991)."""
    from scipy.special import fdtrc

    (count, size), mean = estimates.shape, estimates.mean(axis=0)
    precision = np.linalg.pinv(covariances.mean(axis=0), hermitian=True)
    increase = max(float(np.trace(_between(estimates) @ precision)) / size, 1e-6)
    statistic, t = float(mean @ precision @ mean) / (1 + increase), size * (count - 1)
    df = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2 if t > 4 else t * (1 + 1 / size) * (1 + 1 / increase) ** 2 / 2
    return statistic, float(fdtrc(size, min(df, 1e9), statistic / size))
