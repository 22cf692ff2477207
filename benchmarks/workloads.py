"""The analyses that the speed benchmarks time."""

from harness import PROJECT
from ruamel.yaml import YAML

SIMPLE = "day30 ~ sex + age + hyp + htn + hrt + pmi + ste"
SPLINES = (
    "day30 ~ sex + rcs(age, 4) + hyp + htn + hrt + pmi + ste + dia + ttr + Killip + rcs(pulse, 4) + rcs(sysbp, 4)"
    " + miloc + height + weight + smk"
)
LINEAR = "weight ~ sex + age + hyp + htn + hrt + pmi + ste"
COX = "Surv(years, rfs) ~ size + rcs(nodes, c(0, 1, 9)) + grade"
KILLIP = "Killip ~ age + sex + pulse + pmi + dia"
TEN = "~ " + " + ".join(f"x{j}" for j in range(10))
BINARY, CONTINUOUS = {"type": "binary", "column": "y"}, {"type": "continuous", "column": "level"}
SURVIVAL = {"type": "survival", "column": "died", "time": "time", "horizon": 5}
COMPETING = {"type": "competing_risks", "column": "first", "time": "first_time", "horizon": 5}


GAPS = f"{TEN} + gappy + gappy_class"
CURVES = f"{TEN} - x0 - x1 - x2 + fp(x0) + fp(x1) + fp(x2)"
MFP = {"selection": {"method": "mfp"}}
LASSO = {"penalty": {"type": "lasso"}}
MULTIPLE = {"method": "multiple"}
GIVEN = {"coefficients": {"intercept": -1.0} | {f"x{j}": 0.2 for j in range(10)}}
BANDS = {f"x{j}": [-0.7, 0, 0.7] for j in range(10)}
HALVES = {"folds": 2, "repeats": 1}

# By name: the outcome, the formula, the model's other settings, and the rest of the config.
FEATURES = {
    "Logistic": (BINARY, TEN, {}, {}),
    "Linear": (CONTINUOUS, TEN, {}, {}),
    "Cox": (SURVIVAL, TEN, {}, {}),
    "Cox, heavy ties": (SURVIVAL | {"time": "whole_years"}, TEN, {}, {}),
    "Cox, Breslow, 8 strata": (SURVIVAL, f"{TEN} + strata(site)", {"ties": "breslow"}, {}),
    "Cox, three horizons": (SURVIVAL | {"horizon": [1, 3, 5]}, TEN, {}, {}),
    "Cox, conditional censoring": (SURVIVAL, TEN, {}, {"validation": {"censoring": "conditional"}}),
    "Cause-specific Cox": (COMPETING, TEN, {}, {}),
    "Fine-Gray": (COMPETING, TEN, {"competing": "fine_gray"}, {}),
    "Weibull": (SURVIVAL, TEN, {"baseline": "weibull"}, {}),
    "Royston-Parmar": (SURVIVAL, TEN, {"baseline": "spline"}, {}),
    "Ordinal": ({"type": "ordinal", "column": "first"}, TEN, {}, {}),
    "Multinomial": ({"type": "multinomial", "column": "first"}, TEN, {}, {}),
    "Logistic, 100 coefficients": (BINARY, "~ " + " + ".join(f"x{j}" for j in range(99)), {}, {}),
    "Backward selection": (BINARY, TEN, {"selection": {"rule": "aic"}}, {}),
    "Fractional polynomials, 3 curves": (BINARY, CURVES, MFP, {}),
    "Tuned lasso": (BINARY, TEN, LASSO, {}),
    "Tuned lasso, Cox": (SURVIVAL, TEN, LASSO, {}),
    "Firth": (BINARY, TEN, {"penalty": {"type": "firth"}}, {}),
    "Bootstrap shrinkage": (BINARY, TEN, {"shrinkage": "bootstrap"}, {}),
    "Points": (BINARY, TEN, {"points": {"bands": BANDS}}, {}),
    "Boosting": (
        BINARY,
        TEN,
        {"learner": "gradient_boosting"},
        {"validation": HALVES, "bootstrap": {"replicates": 10}},
    ),
    "Regression imputation": (BINARY, GAPS, {}, {"missing": {"method": "regression"}}),
    "Multiple imputation": (BINARY, GAPS, {}, {"missing": MULTIPLE}),
    "Sampling weights": (BINARY, TEN, {}, {"dataset": {"weights": "weight"}}),
    "Survey, 8 strata": (BINARY, TEN, {}, {"dataset": {"weights": "weight", "strata": "site", "cluster": "school"}}),
    "Risk groups": (BINARY, TEN, {}, {"risk_groups": {"quantiles": 4}}),
    "8 subgroups": (BINARY, TEN, {}, {"subgroups": ["site"]}),
    "8 centres": (BINARY, TEN, {}, {"dataset": {"centre": "site"}}),
    "Two compared models": (
        BINARY,
        TEN,
        {},
        {"compare": {"fewer": {"formula": "~ x0 + x1"}, "score": {"score": "x0"}}},
    ),
    "Cross-validation": (BINARY, TEN, {}, {"validation": {"method": "cross_validation"}}),
    "Five sensitivity analyses": (
        BINARY,
        TEN,
        {},
        {"sensitivity": {f"Without x{j}": {"model": {"formula": f"{TEN} - x{j}"}} for j in range(5)}},
    ),
    "Recalibration of a given model": (BINARY, TEN, GIVEN | {"update": "recalibration"}, {}),
    "Closed test": (BINARY, TEN, GIVEN | {"update": "closed_test"}, {}),
}


def settings(path, outcome, formula, model=None, **others):
    dataset = {"path": path} | others.get("dataset", {})
    return others | {"dataset": dataset, "outcome": outcome, "model": {"formula": formula} | (model or {})}


def of_gallery(name):
    config = YAML(typ="safe").load(PROJECT / "configs" / f"{name}.yaml")
    config["dataset"]["path"] = PROJECT / "configs" / config["dataset"]["path"]
    config["model"].pop("name", None)  # the release has no such key
    return config


def learners(**also):
    """The gallery's, with every setting given, since the release has other defaults."""
    shared = {"sample": 0.632, "min_leaf": 32} | also
    forest = {"trees": 500, "depth": 10, "features": 2}
    boosting = {"trees": 120, "depth": 2, "learning_rate": 0.08}
    compared = {
        "Random forest": {"learner": "random_forest", "settings": forest | shared},
        "Boosting": {"learner": "gradient_boosting", "settings": boosting | shared},
    }
    return of_gallery("learners") | {"compare": compared}
