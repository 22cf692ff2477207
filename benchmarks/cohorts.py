"""Seeded data for the benchmarks."""

import numpy as np
import pandas as pd


def infarction(size):
    """Made-up patients with the columns, and about the event rate, of the GUSTO-I trial."""
    random = np.random.default_rng(size)
    flags = {"hyp": 0.08, "htn": 0.38, "hrt": 0.33, "dia": 0.15, "ttr": 0.65}
    levels = {
        "sex": {"male": 0.75, "female": 0.25},
        "pmi": {"no": 0.84, "yes": 0.16},
        "Killip": {"I": 0.84, "II": 0.12, "III": 0.025, "IV": 0.015},
        "miloc": {"Inferior": 0.57, "Anterior": 0.39, "Other": 0.04},
        "smk": {"current": 0.43, "never": 0.3, "quit": 0.27},
    }
    normal = {
        "age": (61, 12, 3),
        "pulse": (75, 17, 0),
        "sysbp": (129, 23, 0),
        "height": (171, 10, 1),
        "weight": (79, 15, 1),
    }
    data = pd.DataFrame(
        {name: random.binomial(1, share, size) for name, share in flags.items()}
        | {name: random.choice(list(shares), size, p=list(shares.values())) for name, shares in levels.items()}
        | {name: random.normal(mean, sd, size).round(digits) for name, (mean, sd, digits) in normal.items()}
        | {"ste": random.poisson(4, size)}
    )
    log_odds = -8.7 + 0.078 * data.age + 1.3 * data.hyp + 0.7 * data.hrt + 0.15 * data.ste + 0.6 * (data.Killip != "I")
    return data.assign(day30=random.binomial(1, 1 / (1 + np.exp(0.3 - log_odds))))


def registry(size, predictors=10):
    """Every kind of outcome, with untied times, and columns for each feature."""
    random = np.random.default_rng(size + predictors)
    x = random.normal(size=(size, predictors)).round(4)
    signal = x[:, :6] @ [0.6, -0.5, 0.4, 0.3, -0.2, 0.1]
    event, other, censoring = (
        random.exponential(mean) for mean in (15 / np.exp(signal), 20 / np.exp(x[:, 1] / 2), np.full(size, 12))
    )
    time = np.minimum(event, censoring)
    data = pd.DataFrame(x, columns=[f"x{j}" for j in range(predictors)])
    return data.assign(
        y=random.binomial(1, 1 / (1 + np.exp(2 - signal))),
        level=(100 + 10 * signal + random.normal(0, 12, size)).round(2),
        time=time.round(6),
        whole_years=np.ceil(time).astype(int),
        died=(event <= censoring).astype(int),
        first_time=np.minimum(time, other).round(6),
        first=np.where(other < time, 2, (event <= censoring).astype(int)),
        gappy=np.where(random.random(size) < 0.15, np.nan, (x[:, 0] + random.normal(size=size)).round(3)),
        gappy_class=np.where(random.random(size) < 0.1, "", random.choice(["a", "b", "c"], size)),
        site=random.integers(1, 9, size),
        weight=random.uniform(0.5, 4, size).round(3),
        school=random.integers(1, 21, size),
    )
