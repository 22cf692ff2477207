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
    ("log_linear", "continuous"): {"formula": f"log(value) {FORMULA}"},
    ("transformed_linear", "continuous"): {"formula": f"sqrt(value + 1) {FORMULA}"},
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
STEPS = {
    "backward": {"selection": {"rule": "p", "p_remove": 0.01}},
    "mfp": {"selection": {"method": "mfp"}},
    "lasso": {"penalty": {"type": "lasso", "lambda": 0.002}},
    "ridge": {"penalty": {"type": "ridge", "lambda": 0.01}},
    "elastic_net": {"penalty": {"type": "elastic_net", "lambda": 0.002}},
    "firth": {"penalty": {"type": "firth"}},
    "shrinkage": {"shrinkage": "heuristic"},
    "points": {"points": {"bands": {"age": [55, 65], "marker": [-1, -0.3, 0.3, 1]}}},
}
DESIGNS = {
    "simple": {},
    "clustered": {"dataset": {"cluster": "family"}},
    "case_control": {"outcome": {"prevalence": 0.1}},
    "weighted": {"dataset": {"weights": "weight"}},
    "stratified": {"dataset": {"weights": "weight", "strata": "region", "cluster": "unit"}},
    "missing": {"missing": {"method": "multiple", "imputations": 2}},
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


def drawn_by(design, size=300, seed=1):
    """With the columns that the design names. Regions have two or three units, which are numbered afresh in each."""
    data, rows = cohort(size, seed), np.arange(size)
    data = data.assign(family=rows // 3, weight=1 + rows % 4 / 2, region=rows % 37 % 15, unit=rows % 37 // 15)
    return data.assign(marker=data.marker.mask(rows % 7 == 0)) if design == "missing" else data


def under(design, case, step=None, **bootstrap):
    """The config of a learner, with one step, under a design."""
    model = {"formula": FORMULA} | MODELS[case] | STEPS.get(step, {})
    if step == "mfp":
        model["formula"] = model["formula"].replace("age", "fp(age)", 1)
    config = DESIGNS[design] | {"model": model, "bootstrap": bootstrap}
    config |= {"validation": {"folds": 3, "repeats": 1}} if case[0] in LEARNED else {}
    return config | {"outcome": OUTCOMES[case[1]] | config.get("outcome", {})}


def learners(case):
    last = {"binary": LogisticRegression(), "continuous": Ridge(), "survival": PoissonRegressor(alpha=1e-3)}
    return {"pipeline": make_pipeline(StandardScaler(), last[case[1]])} if case[0] == "python_estimator" else {}


def case_id(case):
    return "-".join(case) if isinstance(case, tuple) else None
