"""One simulated cohort with every type of outcome, and a model for each learner and outcome that it supports."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FORMULA = "~ age + marker + stage"
OUTCOMES = {
    "binary": {"column": "event"},
    "continuous": {"column": "value"},
    "survival": {"column": "died", "time": "time", "horizon": [1, 2]},
    "competing_risks": {"column": "cause", "time": "time", "horizon": [1, 2], "event": 1, "censored": 0},
    "ordinal": {"type": "ordinal", "column": "grade", "event": 2},
    "multinomial": {"type": "multinomial", "column": "grade"},
}
LEARNED = {
    "random_forest": {"learner": "random_forest", "settings": {"trees": 30}},
    "gradient_boosting": {"learner": "gradient_boosting", "settings": {"trees": 30, "learning_rate": 0.2}},
    "python_estimator": {"learner": "pipeline"},
}
MODELS = {
    ("logistic", "binary"): {},
    ("linear", "continuous"): {},
    ("cox", "survival"): {},
    ("cause_specific", "competing_risks"): {},
    ("fine_gray", "competing_risks"): {"competing": "fine_gray"},
    ("ordinal", "ordinal"): {},
    ("multinomial", "multinomial"): {},
    **{(name, "survival"): {"baseline": name} for name in ("weibull", "lognormal", "loglogistic", "spline")},
    **{(name, outcome): model for name, model in LEARNED.items() for outcome in ("binary", "continuous", "survival")},
}
SCHEMES = {
    "optimism": {"method": "optimism"},
    "632plus": {"method": "632plus"},
    "cross_validation": {"method": "cross_validation", "folds": 4, "repeats": 2},
}


@cache
def _cohort(size, seed):
    random = np.random.default_rng(seed)
    age, marker, stage = random.normal(60, 10, size), random.normal(size=size), random.integers(3, size=size)
    signal = 0.04 * (age - 60) + 0.9 * marker + 0.4 * (stage - 1)
    ends = random.exponential([3 * np.exp(-signal), np.full(size, 8), np.full(size, 6)])
    return pd.DataFrame(
        {
            "age": age.round(),
            "marker": marker.round(2),
            "stage": np.array(["I", "II", "III"])[stage],
            "sex": random.choice(["female", "male"], size),
            "site": random.choice(list("ABC"), size),
            "event": (signal + random.logistic(size=size) > 0.5).astype(int),
            "value": (20 + signal + random.normal(size=size)).round(2),
            "time": ends.min(axis=0).round(2) + 0.01,
            "cause": (ends.argmin(axis=0) + 1) % 3,
            "died": (ends.argmin(axis=0) == 0).astype(int),
            "grade": np.digitize(signal + random.logistic(size=size), [-1, 0.3, 1.5]),
        }
    )


def cohort(size=300, seed=1):
    return _cohort(size, seed).copy()


def learners(case):
    last = {"binary": LogisticRegression(), "continuous": Ridge(), "survival": PoissonRegressor(alpha=1e-3)}
    return {"pipeline": make_pipeline(StandardScaler(), last[case[1]])} if case[0] == "python_estimator" else {}


def case_id(case):
    return "-".join(case) if isinstance(case, tuple) else None
