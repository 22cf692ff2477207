"""Sampled cohorts. tests/contracts holds whole weights to repeated rows, for every regression."""

import numpy as np
import pandas as pd
import pytest
from helpers import R, close, estimates, example, external, refusal, run
from scipy.special import expit

WEIGHTED = {"dataset": {"weights": "weight"}}
MODELS = {
    "binary": ("relapse", "~ histology + age"),
    "continuous": ("age", "~ histology + stage"),
    "survival": ({"column": "relapse", "time": "years", "horizon": 3}, "~ histology + age"),
}


@pytest.mark.parametrize("name", MODELS)
def test_coefficients_and_errors_equal_those_of_survey(name):
    results, expected = run(example("nwtco_case_cohort"), *MODELS[name], 2, **WEIGHTED), R["outcomes"]["weighted"][name]
    assert estimates(results) == close(expected["estimate"], 1e-6)
    assert results.coefficients.se.tolist() == close(expected["se"], 1e-5)


@pytest.mark.parametrize("outcome", [{"column": "y"}, {"column": "died", "time": "time", "horizon": 1}])
def test_a_weighted_sample_recovers_its_cohort(outcome, tmp_path):
    random = np.random.default_rng(1)
    x, size = random.normal(size=60_000), 60_000
    event, censoring = random.exponential(25 * np.exp(-x)), random.uniform(0.5, 2, size)
    cohort = pd.DataFrame(
        {"x": x, "y": 1 * (random.random(size) < expit(x - 3.3)), "time": np.minimum(event, censoring)}
    )
    cohort = cohort.assign(died=1 * (event < censoring), given=expit(0.8 * x - 3))
    chance = np.where(cohort[outcome["column"]] == 1, 1, 0.1)
    sample = cohort.assign(weight=1 / chance)[random.random(size) < chance]

    def figures(data, **options):
        found = run(data, outcome, None, 2, model={"predictions": "given"}, thresholds=[0.1], **options).to_dict()
        own = found["external"]["data"]
        measures = own["performance"] | own["thresholds"][0]["measures"]
        return [measures[key]["estimate"] for key in ("c", "oe_ratio", "net_benefit", "ppv")]

    assert figures(sample, **WEIGHTED) == pytest.approx(figures(cohort), rel=0.06)
    assert figures(sample)[1] > 4 * figures(cohort)[1]


def test_a_prevalence_moves_the_mean_risk_there_in_its_own_data_alone(births, tmp_path):
    others = [*external(tmp_path, births), *external(tmp_path, births, name="sampled", prevalence=0.04)]
    results = run(births, {"column": "low", "prevalence": 0.04}, "~ smoke", 2, external=others)
    # Of 59 with the event 30 smoked, and of the 130 others 44.
    assert results.patients.prediction.max() == close(0.04 * 30 / 59 / (0.04 * 30 / 59 + 0.96 * 44 / 130))
    ratios = results.performance.loc["oe_ratio"]
    assert ratios["sampled", "estimate"] == close(1) and ratios["other", "estimate"] > 7
    assert any("other: It has no sampling weights" in text for text in results.warnings)


def test_weights_that_are_missing_zero_or_negative(births):
    data = births.assign(weight=[np.nan, 0, *[2] * 187])
    assert run(data, "low", "~ age", 2, **WEIGHTED).to_dict()["sample"]["excluded"] == {"weight": 2}
    assert "negative in row 1" in refusal(data.fillna(-0.5), "low", "~ age", **WEIGHTED)
    assert "cannot be combined" in refusal(data, {"column": "low", "prevalence": 0.1}, "~ age", **WEIGHTED)
