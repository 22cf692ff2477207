"""Beside a learner, curves are those of patients whom a model had not seen."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import close, run, squeezed
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.neighbors import KNeighborsClassifier

from clinval.errors import ClinvalError
from clinval.measures.ranking import Groups
from clinval.measures.roc import FALSE_POSITIVE_RATES, sensitivities

BY_HEART = {"compare": {"Nearest": {"learner": "nearest"}}, "learners": {"nearest": KNeighborsClassifier(1)}}


def patients(size=300):
    random = np.random.default_rng(2)
    marker = random.normal(size=size)
    died = 1 * (random.random(size) < expit(1.5 * marker))
    return pd.DataFrame({"marker": marker, "died": died, "weight": 1 + np.arange(size) % 3})


def area(roc):
    return abs(np.trapezoid(roc["sensitivity"], roc["false_positive_rate"]))


def test_a_curve_with_a_tie_by_hand():
    """From the top: a case; a case tied with a control; a control. The curve joins (0, 1/2), (1/2, 1) and (1, 1)."""
    risks = np.array([0.1, 0.5, 0.9])
    groups = Groups(risks, risks, np.array([1.0, 2, 1]), np.array([0.0, 1, 1]), np.array([1.0, 1, 0]))
    assert sensitivities(groups) == close(np.minimum(0.5 + FALSE_POSITIVE_RATES, 1))


def test_the_curve_is_the_mean_of_the_folds_weighted_curves():
    """With as many folds as clusters, the folds are the clusters. In each, a regression ranks as its predictor does."""
    data = patients().assign(centre=np.arange(300) // 50)
    options = {"dataset": {"cluster": "centre", "weights": "weight"}, "validation": {"folds": 6, "repeats": 1}}
    stumps = {"Stumps": {"learner": "random_forest", "settings": {"trees": 2, "depth": 1, "recalibrate": False}}}
    roc = run(data, "died", "~ marker", 2, compare=stumps, **options).to_dict()["performance"]["out_of_fold"]["roc"]
    by_fold = [
        np.interp(FALSE_POSITIVE_RATES, *roc_curve(fold.died, fold.marker, sample_weight=fold.weight)[:2])
        for _, fold in data.groupby("centre")
    ]
    assert roc["sensitivity"][1:-1] == pytest.approx(np.mean(by_fold, axis=0), abs=5e-4)


def test_a_learner_that_knows_its_patients_by_heart_lies_below_the_regression(tmp_path):
    results = run(patients(), "died", "~ marker", 2, validation={"folds": 5, "repeats": 2}, **BY_HEART)
    regression = results.to_dict()["performance"]
    nearest = results.to_dict()["comparison"]["Nearest"]["performance"]
    assert area(nearest["curves"]["roc"]) == 1
    assert area(nearest["out_of_fold"]["roc"]) < area(regression["out_of_fold"]["roc"]) - 0.1
    for model in (regression, nearest):
        assert area(model["out_of_fold"]["roc"]) == pytest.approx(model["corrected"]["c"]["estimate"], abs=0.004)
    assert nearest["curves"]["calibration_groups"]["middle"] == [0, 1]
    assert all(0.2 < observed < 0.8 for observed in nearest["out_of_fold"]["calibration_groups"]["middle"])
    text = squeezed((results.write(tmp_path, "html") / "report.html").read_text(encoding="utf-8"))
    assert text.count("Out-of-fold receiver operating characteristic curve") >= 2
    assert "Apparent receiver" not in text


def test_under_min_cell_no_step_of_the_curve_is_a_few_patients():
    data = patients()
    options = {"validation": {"folds": 2, "repeats": 5}, "report": {"min_cell": 10}}
    held_out = run(data, "died", "~ marker", 2, **options, **BY_HEART).to_dict()["performance"]["out_of_fold"]
    assert held_out["calibration_groups"] is None
    for rate, outcome in (("sensitivity", 1), ("false_positive_rate", 0)):
        steps = np.diff(held_out["roc"][rate]) * (data.died == outcome).sum()
        assert len(steps) > 2 and steps.round().min() >= 10


@pytest.mark.parametrize("repeats", [1, 4])
def test_under_min_cell_few_repeats_are_refused_since_a_sensitivity_would_be_a_count(repeats):
    validation = {"method": "cross_validation", "folds": 2, "repeats": repeats}
    with pytest.raises(ClinvalError, match=f"`validation.repeats` of 5 or more, not {repeats}"):
        run(patients(), "died", "~ marker", 2, validation=validation, report={"min_cell": 10})


def test_under_min_cell_nothing_at_a_threshold_says_how_the_repeats_differ():
    options = {
        "validation": {"method": "cross_validation", "folds": 2, "repeats": 5},
        "thresholds": [0.4],
        "compare": {"Larger": {"formula": "~ marker + weight"}},
    }
    exact, shown = (
        run(patients(), "died", "~ marker", 20, report=report, **options).to_dict() for report in ({}, {"min_cell": 10})
    )
    open_measures, measures = (results["performance"]["thresholds"][0]["measures"] for results in (exact, shown))
    assert open_measures["sensitivity"]["mc_se"] > 0
    assert measures["sensitivity"]["estimate"] == open_measures["sensitivity"]["estimate"]
    assert measures["ppv"]["estimate"] == round(open_measures["ppv"]["estimate"], 3)
    difference = shown["comparison"]["Larger"]["difference_at_thresholds"][0]["measures"]["net_benefit"]
    for value in (*measures.values(), difference):
        assert not {"mc_se", "limit_mc_se"} & {key for key in value if value[key] is not None}


class Unsteady(LogisticRegression):
    """Its log odds are too high or too low by 0.5, as the last digits of its data have it."""

    def fit(self, X, y, sample_weight=None):
        super().fit(X, y, sample_weight)
        self.intercept_ += np.sign(np.sin(1e6 * np.asarray(X).sum())) / 2
        return self


def test_the_limits_of_a_learners_level_allow_for_the_noise_of_its_refits():
    """Half a unit of log odds moves their mean risk of 0.5 by 0.09. Sampling alone gives O/E an SE of 0.03."""
    options = {"model": {"learner": "unsteady"}, "learners": {"unsteady": Unsteady()}, "validation": {"repeats": 1}}
    corrected = run(patients(1000), "died", "~ marker", 30, **options).to_dict()["performance"]["corrected"]
    ratio, intercept = corrected["oe_ratio"], corrected["calibration_intercept"]
    assert np.log(ratio["upper"] / ratio["lower"]) / 2 == pytest.approx(1.96 * 0.18, rel=0.2)
    assert (intercept["upper"] - intercept["lower"]) / 2 == pytest.approx(1.96 * 0.5, rel=0.2)


def test_a_run_without_a_learner_keeps_its_apparent_curves():
    validation = {"method": "cross_validation", "folds": 2, "repeats": 1}
    assert "out_of_fold" not in run(patients(), "died", "~ marker", 2, validation=validation).to_dict()["performance"]


def nearest_in_another_centre(data):
    distance = np.abs(data.marker.to_numpy()[:, None] - data.marker.to_numpy())
    distance[data.centre.to_numpy()[:, None] == data.centre.to_numpy()] = np.inf
    return data.died.to_numpy()[distance.argmin(axis=1)]


def nearest_as_main(data, **options):
    """With as many folds as clusters, the folds are the clusters."""
    settings = {"dataset": {"cluster": "centre"}, "validation": {"folds": 6, "repeats": 1}, "thresholds": [0.5]}
    settings |= {"model": {"learner": "nearest"}, "learners": BY_HEART["learners"], "risk_groups": [0.5]}
    return run(data, "died", "~ marker", 2, **settings | options)


def test_a_learners_patients_are_counted_by_their_nearest_neighbour_in_another_fold(tmp_path):
    data = patients().assign(centre=np.arange(300) // 50, sex=np.tile(["F", "M"], 150))
    positive = nearest_in_another_centre(data)
    (true_negative, false_positive), (false_negative, true_positive) = pd.crosstab(data.died, positive).to_numpy()
    results = nearest_as_main(data, subgroups=["sex"])
    stored = results.to_dict()
    assert stored["performance"]["thresholds"][0]["counts"] == {
        "true_positive": true_positive,
        "false_positive": false_positive,
        "false_negative": false_negative,
        "true_negative": true_negative,
    }
    in_women = stored["subgroups"]["sex"]["F"]["thresholds"][0]["counts"]
    assert in_women["true_positive"] == (positive * data.died)[data.sex == "F"].sum()
    assert [(group["n"], group["events"]) for group in stored["risk_groups"]["groups"]] == [
        (true_negative + false_negative, false_negative),
        (true_positive + false_positive, true_positive),
    ]
    bars = stored["performance"]["out_of_fold"]["distribution"]["event"]["counts"]
    assert (bars[0], bars[-1]) == (false_negative, true_positive)
    text = squeezed((results.write(tmp_path, "html") / "report.html").read_text(encoding="utf-8"))
    for label in ("Counts are those of the", "Patients are grouped by their", "Distribution of the"):
        assert f"{label} out-of-fold predictions" in text


def test_under_min_cell_a_learners_patients_are_not_counted(tmp_path):
    data = patients().assign(centre=np.arange(300) // 50)
    with pytest.raises(ClinvalError, match="every repeat is the same"):
        nearest_as_main(data, report={"min_cell": 10}, validation={"folds": 6, "repeats": 5})
    results = nearest_as_main(data, report={"min_cell": 10}, validation={"folds": 3, "repeats": 5})
    stored = results.to_dict()
    assert "risk_groups" not in stored
    assert "counts" not in stored["performance"]["thresholds"][0]
    assert "distribution" not in stored["performance"]["out_of_fold"]
    text = squeezed((results.write(tmp_path, "html") / "report.html").read_text(encoding="utf-8"))
    assert "Risk groups in the development data are withheld" in text
    assert "Distribution of the final model" not in text
    assert "Counts are those" not in text


def test_beside_a_learner_patients_are_reclassified_out_of_fold():
    data = patients().assign(centre=np.arange(300) // 50)
    by_regression = np.empty(300, bool)
    for centre, left_out in data.groupby("centre"):
        fit = smf.logit("died ~ marker", data[data.centre != centre]).fit(disp=0)
        by_regression[left_out.index] = fit.predict(left_out) >= 0.5
    by_nearest = nearest_in_another_centre(data)
    compared = nearest_as_main(data, compare={"Regression": {"formula": "~ marker"}}).to_dict()["comparison"]
    for key, rows in (("event", data.died == 1), ("no_event", data.died == 0)):
        expected = pd.crosstab(by_regression[rows], by_nearest[rows]).to_numpy().tolist()
        assert compared["Regression"]["reclassification"][key] == expected
