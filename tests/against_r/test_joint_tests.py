"""Tests of several coefficients at once, under clusters."""

import numpy as np
import pandas as pd
import pytest
from helpers import R, close, example, run
from scipy.special import expit

from clinval.numerics.pooling import Departures, joint_test

EXPECTED = R["designs"]


def statistic_and_p(test):
    return {key: test[key] for key in ("statistic", "p")}


@pytest.mark.parametrize(
    ("case", "centre"), [("few_clusters", lambda d: d.age // 12 % 9), ("many_clusters", lambda d: d.id % 200)]
)
def test_a_term_and_the_model_without_it_get_the_test_of_survey(case, centre):
    results = run(
        example("nwtco_case_cohort").assign(centre=centre),
        "relapse",
        "~ histology + age + stage",
        2,
        dataset={"weights": "weight", "cluster": "centre"},
        compare={"less": {"formula": "~ histology + age"}},
    ).to_dict()
    assert statistic_and_p(results["diagnostics"]["term_tests"][-1]) == close(EXPECTED[case], 1e-5)
    assert statistic_and_p(results["comparison"]["less"]["likelihood_ratio"]) == close(EXPECTED[case], 1e-5)


def test_brants_test_in_few_clusters():
    data = example("pbc_stage")[["stage", "age", "bili", "albumin"]].dropna().assign(centre=lambda d: d.age // 5)
    outcome = {"column": "stage", "type": "ordinal"}
    results = run(data, outcome, "~ age + log(bili) + albumin", 2, dataset={"cluster": "centre"}).to_dict()
    assert statistic_and_p(results["diagnostics"]["proportional_odds"][-1]) == close(EXPECTED["brant"], 1e-5)


def test_unequal_design_effects_by_hand():
    """χ² is 16 + 4 and the effects are 4 and 1. Their 25/17 df become (6 × 25/17 - 2) / (5 - 25/17) = 29/15."""
    from scipy.stats import f

    statistic, p = Departures(np.array([4.0, 2.0]), np.eye(2), np.diag([4.0, 1.0])).test(5)
    assert [statistic, p] == close([20 / 2.5, f.sf(20 / 5, 29 / 15, 5 * 29 / 15)])


@pytest.mark.parametrize("size", [2, 6, 12])
def test_the_level_holds_in_twenty_clusters_of_very_unequal_size(size):
    random = np.random.default_rng(1)
    shares = 1.25 ** np.arange(20)[:, None]
    shares /= shares.sum()

    def p_value():
        totals = random.normal(size=(20, size)) * np.sqrt(shares)
        residuals = totals - shares * totals.sum(axis=0)
        return Departures(totals.sum(axis=0), np.eye(size), residuals.T @ residuals * 20 / 19).test(19)[1]

    assert 0.03 < np.mean([p_value() < 0.05 for _ in range(2000)]) < 0.08


def test_imputations_that_agree_give_the_usual_statistic_over_the_mean_design_effect():
    """χ² is 16 + 4 and the effects are 4 and 1. Two coefficients and 5 degrees of freedom give F on 2 and 10."""
    from scipy.stats import f

    each = [np.array([matrix] * 3) for matrix in ([4.0, 2.0], np.eye(2), np.diag([4.0, 1.0]))]
    assert joint_test(*each, 5) == close([20 / 2.5, f.sf(4, 2, 10)], 1e-4)


def centres_of_unequal_size(seed):
    random = np.random.default_rng(seed)
    centre = np.repeat(np.arange(20), np.ceil(1.3 ** np.arange(20)).astype(int))
    y = random.normal(size=len(centre))
    return pd.DataFrame({"centre": centre, "y": y, "noise": random.choice(list("abcdefgh"), len(centre))})


def test_backward_selection_seldom_keeps_a_noise_factor_in_centres_of_unequal_size():
    """Wald's test would keep it in about a third of these studies."""
    model = {"selection": {"rule": "p"}}
    studies = (centres_of_unequal_size(seed) for seed in range(30))
    results = (run(data, "y", "~ noise", 2, model=model, dataset={"cluster": "centre"}) for data in studies)
    assert sum(bool(each.to_dict()["selection"]["kept"]) for each in results) <= 4


def test_a_power_that_fits_one_outlier_is_no_evidence_of_a_curve_under_clusters():
    """The shift leaves the lowest value next to zero, where its power of -2 is a column for that patient alone."""
    random = np.random.default_rng(4)
    x = random.normal(size=300)
    data = pd.DataFrame({"x": x, "y": 1 * (random.random(300) < expit(x)), "family": np.arange(300) // 2})
    data.loc[x.argmin(), "y"] = 1
    model = {"selection": {"method": "mfp"}}
    plain, clustered = (
        run(data, "y", "~ fp(x)", 2, model=model, dataset=dataset).to_dict()["selection"]
        for dataset in ({}, {"cluster": "family"})
    )
    assert clustered["powers"] == plain["powers"] == {"x": [1]}
