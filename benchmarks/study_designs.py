"""Simulated studies under each sampling design. Nothing here uses clinval.

The population is the same for all. Patients of one cluster share part of their predictors and of their luck, in a way
that leaves each patient's own distribution, and so the true model, unchanged.
"""

from functools import lru_cache

import numpy as np
import pandas as pd
from populations import HORIZON, OUTCOMES, Population, true_performance
from scipy.special import logit, ndtr

PREDICTORS = 6
EFFECTS = np.array([0.8, -0.5, 0.4, 0.25, 0, 0])
FORMULA = "~ " + " + ".join(f"x{j}" for j in range(PREDICTORS))
EVENTS = 90
FRESH_CASES = 1500
COMMON, RARE = -1.2, -3.6
"""The log odds of the event for the average patient: in a cohort, and where sampling is by outcome."""
POPULATION = {COMMON: 500_000, RARE: 3_000_000}
"""Each holds about 130,000 cases, so that its own C is within 0.001 of that of the model that it is drawn from."""
CLUSTER_SIZE, STRATA, SHARED = 4, 20, 0.4
CENTRE_SIZES = 1.2 ** np.arange(20)
"""In proportion. The largest centre has 32 times the patients of the smallest."""
SETTINGS = {
    "simple": {},
    "clustered": {"dataset": {"cluster": "cluster"}},
    "centres": {"dataset": {"cluster": "cluster"}},
    "centres with gaps": {"dataset": {"cluster": "cluster"}, "missing": {"method": "multiple", "imputations": 3}},
    "case-control": {},
    "case-cohort": {"dataset": {"weights": "weight"}},
    "survey": {"dataset": {"weights": "weight", "strata": "stratum", "cluster": "psu"}},
    "missing": {"missing": {"method": "multiple", "imputations": 3}},
    "dropout": {},
}
OUTCOME_SETTINGS = OUTCOMES | {
    "log-normal": OUTCOMES["survival"],
    "log-logistic": OUTCOMES["survival"],
    "skewed": OUTCOMES["continuous"],
    "ordinal": {"type": "ordinal", "column": "y", "event": 2},
    "multinomial": {"type": "multinomial", "column": "y", "event": 2},
}


def drawn(random, size, outcome, level, clusters=None, shared=SHARED, dropout=False):
    """`case` and `ended` are what would be seen without censoring."""

    def normal(columns=1):
        apart = random.normal(size=(size, columns))
        if clusters is None:
            return apart
        return np.sqrt(1 - shared) * apart + np.sqrt(shared) * random.normal(size=(size, columns))[clusters]

    x = np.sqrt(0.8) * normal(PREDICTORS) + np.sqrt(0.2) * normal()
    x[:, 1::3] = np.sign(x[:, 1::3])
    data, signal, luck = pd.DataFrame(x).add_prefix("x"), x @ EFFECTS, normal()[:, 0]
    chance = ndtr(luck)
    if outcome in ("continuous", "skewed"):
        value = signal + 1.4 * luck
        return data.assign(y=10 + value if outcome == "continuous" else np.exp(value / 2), case=value > 1)
    if outcome in ("binary", "ordinal"):
        latent = level + signal + logit(chance)
        return data.assign(
            y=1 * (latent > 0) if outcome == "binary" else np.digitize(latent, [-1.3, 0]), case=latent > 0
        )
    if outcome == "multinomial":
        odds = np.exp([0 * signal, level + 0.2 + 0.5 * signal, level + 0.4 + signal])
        y = (chance > np.cumsum(odds / odds.sum(axis=0), axis=0)[:2]).sum(axis=0)
        return data.assign(y=y, case=y == 2)
    error = {"log-normal": 1.6 * luck, "log-logistic": logit(chance)}.get(outcome, np.log(-np.log(chance)))
    event = np.exp(error - level - 0.8 * signal)
    other = random.exponential(5, size) if outcome == "competing" else np.inf
    censoring = random.exponential(1.5 * np.exp(-0.7 * signal)) if dropout else random.uniform(0.3, 2.3, size)
    first, case = np.minimum(event, other), (event <= HORIZON) & (event < other)
    status = np.where(censoring < first, 0, np.where(event < other, 1, 2))
    return data.assign(y=status, time=np.minimum(first, censoring), case=case, ended=np.where(case, event, HORIZON))


def level_of(design):
    return RARE if design.startswith("case-") else COMMON


def population(outcome, design):
    return _population(outcome, level_of(design), design == "dropout")


@lru_cache(maxsize=3)
def _population(outcome, level, dropout):
    return drawn(np.random.default_rng(0), POPULATION[level], outcome, level, dropout=dropout)


@lru_cache(maxsize=3)
def _others_and_cases(outcome, design):
    case = population(outcome, design).case
    return np.flatnonzero(~case), np.flatnonzero(case)


def fresh_patients(seed, outcome, design):
    """Other ones for each study, with the population's own share of cases."""
    random = np.random.default_rng([2, seed])
    others, cases = _others_and_cases(outcome, design)
    share = FRESH_CASES / len(cases)
    rows = np.concatenate([random.choice(group, round(share * len(group))) for group in (others, cases)])
    return population(outcome, design).take(random.permutation(rows)).reset_index(drop=True)


def study(seed, outcome, design, events=EVENTS):
    """The data, and the settings that describe its design."""
    random = np.random.default_rng([1, seed])
    settings = SETTINGS[design] | {"outcome": OUTCOME_SETTINGS[outcome]}
    size = CLUSTER_SIZE * round(events / 0.28 / CLUSTER_SIZE)
    if design.startswith("case-"):
        cohort = drawn(random, round(events / 0.042), outcome, RARE)
        is_case = cohort.y > (cohort.y.quantile(0.95) if outcome in ("continuous", "skewed") else 0)
        is_case &= (cohort.y == 1) | (outcome != "competing")
        data = cohort.assign(weight=np.where(is_case, 1, 6.0))[is_case | (random.random(len(cohort)) < 1 / 6)]
        if design == "case-control":
            settings["outcome"] = settings["outcome"] | {"prevalence": float(population(outcome, design).case.mean())}
        return data, settings | {"dataset": settings.get("dataset", {}) | {"independent_rows": True}}
    if design.startswith("centres"):
        centres = np.repeat(np.arange(len(CENTRE_SIZES)), np.ceil(size * CENTRE_SIZES / CENTRE_SIZES.sum()).astype(int))
        data = drawn(random, len(centres), outcome, COMMON, centres, shared=0.05).assign(cluster=centres)
        return data if design == "centres" else with_gaps(data, random), settings
    if design == "survey":
        size = 2 * STRATA * round(1.4 * size / (2 * STRATA))
        psu = np.arange(size) % (2 * STRATA)
        data = drawn(random, size, outcome, COMMON, psu, shared=0.05)
        return data.assign(
            stratum=psu // 2, psu=psu % 2, weight=(1 + psu // 2 % 3) * random.uniform(1, 2, size)
        ), settings
    clusters = np.arange(size) // CLUSTER_SIZE
    data = drawn(
        random, size, outcome, COMMON, clusters if design == "clustered" else None, dropout=design == "dropout"
    )
    if design == "missing":
        data = with_gaps(data, random)
    return data.assign(cluster=clusters) if design == "clustered" else data, settings


def with_gaps(data, random):
    """A quarter of the strongest predictor, and of one without effect."""
    return data.assign(**{name: data[name].mask(random.random(len(data)) < 0.25) for name in ("x0", "x4")})


def truth(outcome, fresh, predicted):
    kind = {"skewed": "continuous", "log-normal": "survival", "log-logistic": "survival"}.get(outcome, outcome)
    kind = "binary" if kind in ("ordinal", "multinomial") else kind
    return true_performance(Population(kind, PREDICTORS, "strong"), fresh, predicted)
