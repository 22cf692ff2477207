"""SHAP values of boosting, in bins."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from helpers import run
from scipy.special import expit

FOLDS = {"folds": 2, "repeats": 1}


def boosting(**settings):
    return {"learner": "gradient_boosting", "settings": {"trees": 20, "depth": 2} | settings}


def patients(size=300):
    random = np.random.default_rng(5)
    stage = random.permutation(np.repeat(list("ABCD"), [140, 100, 53, 7]))
    data = pd.DataFrame({"age": random.normal(60, 10, size).round(1), "stage": stage})
    risk = expit((data.age - 60) / 8 + 1.5 * (stage == "B") - (stage == "C"))
    return data.assign(died=1 * (random.random(size) < risk), weight=1 + 4 * (data.age > 65))


def shap_of(results):
    return results.to_dict()["model"]["learner"]["shap"]


def test_one_split_by_hand():
    """The outcome is 10 in 30 patients and 0 in 70, so its mean is 3. With a penalty of 1, the leaves are 210 / 31
    and -210 / 71. A SHAP value is the leaf less the mean leaf."""
    data = pd.DataFrame({"exposed": np.repeat([1, 0], [30, 70])})
    data["value"] = 10 * data.exposed + np.resize([-1.5, -1, 0, 0.5, 2], 100)
    model = boosting(trees=1, depth=1, sample=1, learning_rate=1, recalibrate=False)
    shap = shap_of(run(data, "value", "~ exposed", 2, model=model, validation=FOLDS))["exposed"]
    gap = 210 / 31 + 210 / 71
    assert shap["levels"] == ["0", "1"]
    assert shap["means"] == pytest.approx([-0.3 * gap, 0.7 * gap], abs=0.005)
    assert shap["sds"] == [0, 0]
    assert shap["mean_absolute"] == pytest.approx(2 * 0.3 * 0.7 * gap, abs=0.005)


def test_weighted_bins_of_xgboosts_own_contributions(tmp_path):
    data = patients()
    results = run(data, "died", "~ age + stage", 2, model=boosting(), dataset={"weights": "weight"}, validation=FOLDS)
    results.save_model(tmp_path / "trees.json")
    booster = xgboost.Booster(model_file=tmp_path / "trees.json")
    x = xgboost.DMatrix(np.column_stack([data.age, *(data.stage == level for level in "BCD")]))
    log_odds = np.log(results.patients.prediction / (1 - results.patients.prediction))
    slope = np.polyfit(booster.predict(x, output_margin=True), log_odds, 1)[0]
    contributions = slope * booster.predict(x, pred_contribs=True)
    data["of_age"] = contributions[:, 0]
    data["of_stage"] = contributions[:, 1:4].sum(axis=1)
    shap = shap_of(results)
    for name, bins in (("age", np.digitize(data.age, shap["age"]["edges"][1:-1])), ("stage", data.stage)):
        groups = [group for _, group in data.groupby(bins)]
        means = [np.average(group[f"of_{name}"], weights=group.weight) for group in groups]
        sds = [np.sqrt(np.cov(group[f"of_{name}"], aweights=group.weight, ddof=0)) for group in groups]
        size = np.average(data[f"of_{name}"].abs(), weights=data.weight)
        assert shap[name]["means"] == pytest.approx(means, abs=0.005)
        assert shap[name]["sds"] == pytest.approx(sds, abs=0.005)
        assert shap[name]["mean_absolute"] == pytest.approx(size, abs=0.005)


@pytest.mark.parametrize(("min_cell", "least"), [(None, 5), (20, 20)])
def test_no_bin_has_few_patients_with_a_recorded_value(min_cell, least):
    data = patients()
    data.loc[:99, "age"] = np.nan
    data.loc[data.index[data.stage == "D"][:4], "stage"] = "A"
    options = {
        "missing": {"method": "regression"},
        "report": {"min_cell": min_cell},
        "validation": FOLDS | {"repeats": 5},
    }
    shap = shap_of(run(data, "died", "~ age + stage", 2, model=boosting(), **options))
    assert np.bincount(np.digitize(data.age.dropna(), shap["age"]["edges"][1:-1])).min() >= least
    if min_cell:  # the means of A, B and C would give the hidden count of C, and so of D
        assert list(shap) == ["age"]
    else:
        assert shap["stage"]["levels"] == ["A", "B", "C"]


def test_a_forest_has_none():
    forest = {"learner": "random_forest", "settings": {"trees": 5}}
    results = run(patients(), "died", "~ age", 2, model=forest, validation=FOLDS)
    assert "shap" not in results.to_dict()["model"]["learner"]


def test_a_predictor_that_few_patients_have_is_given_no_spread():
    """With a share p beyond one split, the mean absolute value over the SD is twice the root of p (1 - p)."""
    data = patients().assign(dose=np.r_[np.linspace(1.5, 9.5, 8), np.zeros(292)])
    data.loc[:7, "died"] = 1
    model = boosting(min_leaf=3, sample=1, depth=1)
    shap = shap_of(
        run(data, "died", "~ age + dose", 2, model=model, report={"min_cell": 10}, validation=FOLDS | {"repeats": 5})
    )
    assert shap["dose"]["sds"] == []
