"""Simulated populations, and a model's true performance in them. Nothing here uses clinval."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import rankdata

FRESH, HORIZON = 50_000, 1.0
PATTERN = np.array([0.7, -0.5, 0.4, 0.3])
SIGNALS = {"no": 0.0, "weak": 0.6, "strong": 1.3}
"""The standard deviation of the true linear predictor, on the scale of log odds."""
OUTCOMES = {
    "binary": {"column": "y"},
    "continuous": {"column": "y"},
    "survival": {"column": "y", "time": "time", "horizon": HORIZON},
    "competing": {"column": "y", "time": "time", "horizon": HORIZON, "event": 1, "censored": 0},
}


class Population(NamedTuple):
    outcome: str
    predictors: int
    signal: str
    risk: float = 0.3
    """Of the event, by the horizon if there is one."""
    gaps: bool = False
    """A quarter of the strongest predictor is missing."""
    interaction: bool = False

    @property
    def formula(self):
        return "~ " + " + ".join(f"x{j}" for j in range(self.predictors))

    def described(self, size):
        risk = "" if self.outcome == "continuous" else f", {self.risk:.0%} risk"
        return f"{self.outcome.capitalize()}, n {size:,}, {self.predictors} predictors, {self.signal} signal{risk}"

    def patients(self, seed, size):
        """`case` and `ended` are what would be seen without censoring."""
        data = self._drawn(np.random.default_rng(seed), size, _baseline(self))
        if self.gaps:
            data["x0"] = data.x0.mask(np.random.default_rng([seed, 1]).random(size) < 0.25)
        return data

    def fresh_patients(self, seed):
        return self.patients(10**9 + seed, FRESH)

    def _drawn(self, random, size, baseline):
        x = np.sqrt(0.8) * random.normal(size=(size, self.predictors)) + np.sqrt(0.2) * random.normal(size=(size, 1))
        x[:, 1::3] = np.sign(x[:, 1::3])
        signal = x[:, 0] * x[:, 2] if self.interaction else x[:, : len(PATTERN)] @ PATTERN
        signal, data = SIGNALS[self.signal] * signal, pd.DataFrame(x).add_prefix("x")
        if self.outcome == "continuous":
            return data.assign(y=10 + signal + 1.6 * random.normal(size=size))
        if self.outcome == "binary":
            case = random.random(size) < expit(baseline + signal)
            return data.assign(y=case.astype(int), case=case)
        event = random.exponential(np.exp(-baseline - 0.8 * signal))
        other = random.exponential(5 * np.exp(-0.4 * x[:, 1])) if self.outcome == "competing" else np.inf
        first, censoring = np.minimum(event, other), random.uniform(0.3, 2.3, size)
        case = (event <= HORIZON) & (event < other)
        status = np.where(censoring < first, 0, np.where(event < other, 1, 2))
        return data.assign(y=status, time=np.minimum(first, censoring), case=case, ended=np.where(case, event, HORIZON))


@cache
def _baseline(population):
    def excess(baseline):
        return population._drawn(np.random.default_rng(0), FRESH, baseline).case.mean() - population.risk

    return 0.0 if population.outcome == "continuous" else brentq(excess, -9, 9, xtol=1e-3)


def true_performance(population, data, predicted, threshold=None):
    """Of predictions for a great many fresh patients. The threshold defaults to the population's risk."""
    predicted = np.asarray(predicted)
    if population.outcome == "continuous":
        errors, varies = data.y.to_numpy() - predicted, np.ptp(predicted) > 0
        return {
            "r2": 1 - np.mean(errors**2) / data.y.var(ddof=0),
            "rmse": np.sqrt(np.mean(errors**2)),
            "calibration_slope": np.cov(predicted, data.y, ddof=0)[0, 1] / predicted.var() if varies else np.nan,
        }
    case, threshold = data.case.to_numpy(), threshold or population.risk
    predicted, treated = np.clip(predicted, 1e-8, 1 - 1e-8), predicted >= threshold
    area = (rankdata(predicted)[case].mean() - (case.sum() + 1) / 2) / (~case).sum()
    found = {
        "oe_ratio": case.mean() / predicted.mean(),
        "brier": np.mean((case - predicted) ** 2),
        "brier_scaled": 1 - np.mean((case - predicted) ** 2) / case.var(),
        "net_benefit": np.mean(treated * np.where(case, 1, -threshold / (1 - threshold))),
        "sensitivity": treated[case].mean(),
        "specificity": 1 - treated[~case].mean(),
        "ppv": case[treated].mean() if treated.any() else np.nan,
        "npv": 1 - case[~treated].mean() if not treated.all() else np.nan,
    }
    if population.outcome == "binary":
        return found | {"c": area} | _recalibrated(case, logit(predicted))
    # With competing risks, C and the slope end at the horizon, until which everyone but a case stays at risk.
    time, event = (data.time, data.y == 1) if population.outcome == "survival" else (data.ended, data.case)
    time, event, link = time.to_numpy(), event.to_numpy(), np.log(-np.log1p(-predicted))
    return found | {
        "auc": area,
        "c": _concordance(time, event, link),
        "calibration_slope": _cox_slope(time, event, link),
    }


def _recalibrated(case, link):
    if np.ptp(link) < 1e-9:
        return {"calibration_slope": np.nan, "r2_nagelkerke": 0.0}
    x, line = np.array([np.ones(len(link)), (link - link.mean()) / link.std()]), np.array([logit(case.mean()), 0])
    for _ in range(7):
        risk = expit(line @ x)
        line = line + np.linalg.solve(x * risk * (1 - risk) @ x.T, x @ (case - risk))
    fitted, null = (2 * np.log(np.where(case, risk, 1 - risk)).mean() for risk in (expit(line @ x), case.mean()))
    return {"calibration_slope": line[1] / link.std(), "r2_nagelkerke": np.expm1(null - fitted) / np.expm1(null)}


def _concordance(time, event, link):
    """Each patient with an event against 40 others."""
    first = np.flatnonzero(event)
    second = (first + np.arange(1, 41)[:, None]) % len(time)
    return ((1 + np.sign(link[first] - link[second])) / 2)[time[second] > time[first]].mean()


def _cox_slope(time, event, link):
    if np.ptp(link) < 1e-9:
        return np.nan
    order, slope = np.argsort(-time), 0.0
    x, event = (link[order] - link.mean()) / link.std(), event[order]
    for _ in range(6):
        total, first, second = np.cumsum(np.exp(slope * x) * [np.ones(len(x)), x, x * x], axis=1)[:, event]
        slope += np.sum(x[event] - first / total) / np.sum(second / total - (first / total) ** 2)
    return slope / link.std()


def true_ici(data, predicted):
    twentieths = np.argsort(predicted).reshape(20, -1)
    return np.abs((data.case.to_numpy() - predicted)[twentieths].mean(axis=1)).mean()
