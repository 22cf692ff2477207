"""Wald tests, their correction for a design, and Rubin's rules for estimates from multiple imputations."""

from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats, Ints

NEGLIGIBLE = 1e-12  # a variance, as a share of the largest
AMPLE_DEGREES = 50  # of freedom, for each coefficient in a joint Wald test


def _between(estimates: Floats) -> Floats:
    count = len(estimates)
    deviations = estimates - estimates.mean(axis=0)
    return np.asarray((1 + 1 / count) * deviations.T @ deviations / (count - 1))


def rubin(estimates: Floats, covariances: Floats, complete_df: float) -> tuple[Floats, Floats]:
    """The total covariance, and Barnard and Rubin's degrees of freedom."""
    between = _between(estimates)
    total = covariances.mean(axis=0) + between
    lost = np.maximum(np.diag(between) / np.maximum(np.diag(total), 1e-300), 1e-4)
    observed = np.inf if np.isinf(complete_df) else (complete_df + 1) / (complete_df + 3) * complete_df * (1 - lost)
    return total, 1 / (lost**2 / (len(estimates) - 1) + 1 / observed)


def wald_p_value(statistic: float, df: float, degrees: float) -> float:
    """From χ², or from F where the variance rests on finitely many `degrees` of freedom."""
    from scipy.special import chdtrc, fdtrc

    statistic = max(statistic, 0.0)
    return float(chdtrc(df, statistic) if np.isinf(degrees) else fdtrc(df, degrees, statistic / df))


def _whitening(covariance: Floats) -> Floats:
    """Combinations of the estimates that are uncorrelated and have unit variance."""
    variances, directions = np.linalg.eigh(covariance)
    varies = variances > NEGLIGIBLE * variances.max(initial=0)
    return np.asarray((directions[:, varies] / np.sqrt(variances[varies])).T)


def inflations(usual: Floats, true: Floats) -> Floats:
    """The design effects of some estimates, from their covariance among independent patients and their true one. A
    test that assumes the first is a sum of χ² variables with these weights (Rao and Scott 1984)."""
    whitening = _whitening(usual)
    effects = np.linalg.eigvalsh(whitening @ true @ whitening.T).clip(min=0)
    return np.asarray(effects) if effects.any() else np.ones(max(len(effects), 1))


def rao_scott_p_value(statistic: float, effects: Floats, degrees: float) -> float:
    """Of a χ² with these design effects, as the F of Thomas and Rao (1987)."""
    df = float(effects.sum() ** 2 / (effects @ effects))
    if np.isfinite(degrees):
        # Effects from few clusters differ by chance, which would make the test timid (Huynh and Feldt 1976).
        unbiased = ((degrees + 1) * df - 2) / max(degrees - df, 1e-9)
        df = min(max(unbiased, df), len(effects))
    return wald_p_value(statistic / float(effects.sum()) * df, df, df * degrees)


def _suits_wald(size: int, degrees: float) -> bool:
    return size == 1 or degrees >= AMPLE_DEGREES * size


def _errors(covariance: Floats) -> Floats:
    """To divide by, so that a predictor's unit cannot make a matrix seem singular."""
    errors = np.sqrt(np.abs(np.diag(covariance)))
    return np.where(errors == 0, 1.0, errors)


class Departures(NamedTuple):
    """Estimates that are all zero, but for chance, if a hypothesis holds."""

    values: Floats
    usual: Floats
    """Their covariance, if the likelihood were a true one."""
    true: Floats

    def among(self, places: Ints) -> Departures:
        block = np.ix_(places, places)
        return Departures(self.values[places], self.usual[block], self.true[block])

    def test(self, degrees: float) -> tuple[float, float]:
        """A statistic on the scale of χ², and its p-value. Wald's test inverts the true covariance, and rejects far too
        often where that rests on few clusters of unequal size. Rao and Scott's inverts the usual one."""
        size = len(self.values)
        errors = _errors(self.usual)
        values = self.values / errors
        usual = self.usual / np.outer(errors, errors)
        true = self.true / np.outer(errors, errors)
        if _suits_wald(size, degrees):
            statistic = float(values @ np.linalg.lstsq(true, values)[0])
            return statistic, wald_p_value(statistic, size, degrees)
        effects = inflations(usual, true)
        statistic = float(np.sum((_whitening(usual) @ values) ** 2))
        return statistic / float(effects.mean()), rao_scott_p_value(statistic, effects, degrees)


def pooled_wald(estimates: Floats, covariances: Floats, degrees: float = np.inf) -> tuple[float, float]:
    """That all coefficients are zero: the statistic on the scale of χ², and its p-value. Over several data sets this
    is D1 of Li, Raghunathan and Rubin (1991). `degrees` are those of complete data."""
    count, size = estimates.shape
    mean = estimates.mean(axis=0)
    precision = np.linalg.pinv(covariances.mean(axis=0), hermitian=True)
    statistic = float(mean @ precision @ mean)
    if count == 1:
        return statistic, wald_p_value(statistic, size, degrees)
    increase = max(float(np.trace(_between(estimates) @ precision)) / size, 1e-6)
    statistic /= 1 + increase
    t = size * (count - 1)
    df = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2 if t > 4 else t * (1 + 1 / size) * (1 + 1 / increase) ** 2 / 2
    return statistic, wald_p_value(statistic, size, 1 / (1 / min(df, 1e9) + 1 / degrees))


def joint_test(estimates: Floats, usual: Floats, true: Floats, degrees: float) -> tuple[float, float]:
    """As `Departures.test`, with a row of estimates and two covariances for each imputed data set."""
    count, size = estimates.shape
    if count == 1:
        return Departures(estimates[0], usual[0], true[0]).test(degrees)
    errors = _errors(usual[0])
    estimates = estimates / errors
    usual = usual / np.outer(errors, errors)
    true = true / np.outer(errors, errors)
    if _suits_wald(size, degrees):
        return pooled_wald(estimates, true, degrees)
    effect = inflations(usual.mean(axis=0), true.mean(axis=0)).mean()
    return pooled_wald(estimates, effect * usual, size * degrees)


def pooled_chi_squared(statistics: Floats, df: int) -> tuple[float, float]:
    """From a χ² in each imputation, one statistic on the same scale, and its p-value. This is D2 of Li, Meng,
    Raghunathan and Rubin (1991)."""
    count = len(statistics)
    increase = max((1 + 1 / count) * float(np.sqrt(statistics).var(ddof=1)), 1e-9)
    statistic = max((statistics.mean() - df * increase * (count + 1) / (count - 1)) / (1 + increase), 0.0)
    degrees = df ** (-3 / count) * (count - 1) * (1 + 1 / increase) ** 2
    return float(statistic), wald_p_value(statistic, df, min(degrees, 1e9))
