"""The report gives every setting of a learner, and says only what clinval can know."""

import json

import numpy as np
import pytest
import xgboost
from helpers import run, squeezed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from clinval.procedures.learners.estimator_settings import estimator_settings

FOLDS = {"folds": 2, "repeats": 1}
BOOSTING = {"learner": "gradient_boosting", "settings": {"trees": 10, "sample": 0.632}}
FOREST = {"learner": "random_forest", "settings": {"trees": 10}}


def listed(model):
    return {row["name"]: (row["value"], row["origin"]) for row in model["learner"]["every_setting"]}


def report_text(results, folder):
    return squeezed((results.write(folder, "html") / "report.html").read_text(encoding="utf-8"))


def test_each_setting_of_the_trees_has_its_origin(births, tmp_path):
    results = run(births, "low", "~ age + lwt", 2, model=FOREST, compare={"Boosting": BOOSTING}, validation=FOLDS)
    content = results.to_dict()
    forest = listed(content["model"])
    boosting = listed(content["comparison"]["Boosting"]["model"])
    assert forest["trees"] == (10, "user")
    assert forest["depth"] == (10, "default")
    assert forest["min_leaf"] == (7, "rule")  # half the root of 189
    assert boosting["depth"][1] == "tuned"
    assert boosting["sample"] == (0.632, "default")
    text = report_text(results, tmp_path)
    assert text.count("How it was chosen") == 2
    assert "class imbalance" not in text.lower()
    assert "coverage in simulations" not in text


def test_the_fixed_settings_are_those_that_xgboost_used(births, monkeypatch):
    boosters = []
    train = xgboost.train

    def recording(*arguments, **options):
        boosters.append(train(*arguments, **options))
        return boosters[-1]

    monkeypatch.setattr(xgboost, "train", recording)
    boosting = listed(run(births, "low", "~ age + lwt", 2, model=BOOSTING, validation=FOLDS).to_dict()["model"])
    used = json.loads(boosters[0].save_config())["learner"]["gradient_booster"]["tree_train_param"]
    for name in ("lambda", "alpha", "gamma", "max_bin"):
        assert boosting[name] == (float(used[name]), "fixed")


@pytest.mark.parametrize("place", ["main", "compared"])
def test_an_estimator_is_listed_in_full_and_nothing_is_claimed_of_its_code(births, tmp_path, place):
    pipeline = Pipeline([("scale", StandardScaler()), ("fit", LogisticRegression(class_weight="balanced"))])
    search = GridSearchCV(pipeline, {"fit__C": [1e-9, 0.5], "fit__tol": [0.001]}, scoring="neg_log_loss", cv=3)
    models = {"model": {"learner": "mine"}} if place == "main" else {"compare": {"Mine": {"learner": "mine"}}}
    results = run(births, "low", "~ lwt + smoke + ht + ui", 2, learners={"mine": search}, validation=FOLDS, **models)
    content = results.to_dict()
    settings = listed(content["model"] if place == "main" else content["comparison"]["Mine"]["model"])
    assert set(settings) == {"class", *search.get_params()} - {"estimator__steps"}
    assert settings["estimator__fit__C"] == ("0.5", "tuned")  # the other value leaves no predictor in
    assert settings["estimator__fit__tol"] == ("0.001", "user")
    assert settings["estimator__fit__class_weight"] == ("balanced", "user")
    assert settings["estimator__fit__max_iter"] == ("100", "default")
    assert settings["error_score"] == ("nan", "default")
    assert settings["cv"][1] == settings["estimator__fit__random_state"][1] == "fixed"
    assert "class imbalance" not in report_text(results, tmp_path).lower()


def test_a_search_whose_choice_cannot_be_seen_is_given_no_value():
    nested = CalibratedClassifierCV(GridSearchCV(LogisticRegression(), {"C": [0.1, 10]}))
    settings = {setting.name: setting for setting in estimator_settings(nested, ())}
    assert settings["estimator__estimator__C"].value == "chosen in each inner fit"


def test_values_that_could_be_patients_are_only_named():
    step = FunctionTransformer(kw_args={"ages": np.arange(40, 90), "rows": np.ones((3, 2))})
    settings = {setting.name: setting.value for setting in estimator_settings(step, ())}
    assert settings["kw_args"] == "{ages: list of 50 values, rows: ndarray}"
