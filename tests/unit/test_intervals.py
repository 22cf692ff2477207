"""Intervals and pooling. How often they cover is measured in benchmarks/intervals.py."""

import numpy as np
import pandas as pd
import pytest
from helpers import LIVER, R, close, limits, liver, run, settings
from scipy.special import expit, logit

import clinval
from clinval.evaluation.performance.intervals import Draws, covering_limits, held_out_limits, without_ratio_bias
from clinval.evaluation.performance.meta_analysis import pool
from clinval.measures.registry import MEASURES


def test_the_limits_of_c_by_hand():
    # On the logit scale the apparent value is 1.5, and the gaps 0.1, 0.3 and 0.5 have mean 0.3 and SD 0.2.
    draws = Draws(0.77, expit(1.5), expit(np.array([1.5, 1.6, 1.7])), expit(np.array([1.4, 1.3, 1.2])), quantile=2)
    assert logit(covering_limits(MEASURES["c"], draws)) == close([1.2 - 0.4 - 0.3 / 4, 1.2 + 0.4])


def test_the_limits_of_a_slope_do_not_depend_on_each_refits_shrinkage():
    test = np.array([0.7, 0.8, 0.9])
    plain, shrunk = (Draws(0.8, 1, factor, factor * test, error=0.2) for factor in (np.ones(3), np.array([1, 50, 2])))
    margin = 1.959964 * (0.1 + 0.2) / 2
    for draws in (plain, shrunk):
        assert covering_limits(MEASURES["calibration_slope"], draws) == close(
            (0.8 - margin - 0.2 * 2 / 3, 0.8 + margin)
        )


def test_the_limits_of_an_uncertain_slope_reach_below_zero():
    draws = Draws(0.8, 1, np.ones(3), np.array([0.7, 0.8, 0.9]), error=0.9)
    margin = 1.959964 * (0.1 + 0.9) / 2
    assert covering_limits(MEASURES["calibration_slope"], draws) == close((0.8 - margin - 0.2 * 2 / 3, 0.8 + margin))


def test_heavy_tails_lengthen_only_the_upper_side_of_a_slopes_interval():
    test = np.array([0.7, 0.8, 0.9])
    draws = Draws(0.8, 1, np.ones(3), test, error=0.3, slope_quantile=2, has_heavy_tails=True)
    # The margin is 2 * (0.1 + 0.3) / 2 = 0.4, which is half of the slope.
    assert covering_limits(MEASURES["calibration_slope"], draws) == close((0.4 - 0.2 * 2 / 3, 0.8 + 0.4 * 1.5))


def test_shares_of_few_patients_have_exact_limits():
    # Three patients are below the threshold, and none has the event. 0.025 ** (1 / 3) is the lowest such chance.
    data = pd.DataFrame({"p": [0.05] * 3 + [0.4] * 17, "y": [0] * 3 + [1] + [0] * 16})
    found = run(data, "y", None, model={"predictions": "p"}, thresholds=[0.1]).to_dict()["external"]["data"]
    measures = found["thresholds"][0]["measures"]
    assert limits(measures["npv"]) == close([1, 0.025 ** (1 / 3), 1])
    assert limits(measures["sensitivity"]) == close([1, 0.025, 1])
    # R: binom.test(1, 20)$conf.int
    assert limits(found["performance"]["oe_ratio"]) == close(np.array([0.05, 0.001265089, 0.248732763]) / 0.3475, 1e-6)
    assert found["performance"]["ici"]["estimate"] is None


def test_the_oe_ratio_with_censoring_follows_the_variance_of_the_observed_risk():
    risk, error = R["survival"]["observed"]
    data = liver().assign(p=0.3 + liver().id / 1e6)
    found = run(data, LIVER, None, model={"predictions": "p"}, validation={"censoring": "marginal"}).to_dict()[
        "external"
    ]["data"]["performance"]["oe_ratio"]
    assert found["se"] == close(error / data.p.mean())
    assert limits(found) == close((risk + np.array([0, -1.96, 1.96]) * error) / data.p.mean(), 0.01)


def test_a_resample_without_controls_has_no_scaled_brier_score():
    horizon = liver().query("failure == 0").years.nlargest(2).iloc[-1]
    data = liver().assign(years=lambda d: d.years.where(d.years < horizon, horizon + d.id / 1000))
    data.loc[data.years.nlargest(3).index[-1], "failure"] = 1
    found = run(data, LIVER | {"time": "years", "horizon": horizon}, "~ age", 60).to_dict()["performance"]["corrected"]
    assert found["brier_scaled"]["used"] < 60
    assert abs(found["brier_scaled"]["estimate"]) < 0.5


def test_centres_without_events_count_in_the_pooled_oe_ratio():
    # These vary less than Poisson counts do, so the pooled ratio is 5 events over 6 expected.
    observed = [0, 1, 1, 1, 0, 2]
    pooled = pool("oe_ratio", [], [lambda z, own=own: (own - np.exp(z), np.exp(z)) for own in observed])
    assert (pooled.estimate, pooled.tau, pooled.used) == close((5 / 6, 0, 6))
    assert np.log(pooled.upper / pooled.estimate) == close(2.570582 / np.sqrt(5), 1e-6)  # t on 5 degrees of freedom


def test_large_centres_pool_as_their_log_ratios_do():
    ratios = np.array([0.8, 1.0, 1.1, 1.4])
    pooled = pool("oe_ratio", [], [lambda z, own=own: (1e6 * (own - np.exp(z)), 1e6 * np.exp(z)) for own in ratios])
    assert (np.log(pooled.estimate), pooled.tau) == close((np.log(ratios).mean(), np.log(ratios).std(ddof=1)), 1e-4)


def test_a_few_refits_that_are_shrunk_to_nothing_do_not_decide_the_slope(births):
    found = run(births, "low", "~ age + lwt + ftv + ptl", 100, model={"penalty": {"type": "ridge"}}).to_dict()
    apparent, corrected = (found["performance"][key]["calibration_slope"] for key in ("apparent", "corrected"))
    assert "ratio" in corrected["method"]
    assert 0 <= corrected["lower"] < corrected["estimate"] < apparent["estimate"] < 3


@pytest.mark.parametrize(("interval", "is_given"), [(None, False), ("rms", True)])
def test_the_corrected_ici_is_given_only_to_match_rms(interval, is_given, births):
    found = run(births, "low", "~ age + lwt", interval=interval).to_dict()["performance"]
    assert found["apparent"]["ici"]["estimate"] > 0
    assert (found["corrected"]["ici"]["estimate"] is not None) == is_given


TRAIN, TEST = np.array([0.20, 0.22, 0.24]), np.array([0.25, 0.25, 0.25])
"""The optimism is -0.03, with an SD of 0.02."""


@pytest.mark.parametrize(("error", "margin"), [(0.01, 0.04), (0.03, 0.06)])
def test_the_limits_of_a_brier_score_take_the_greater_spread_on_the_log_scale(error, margin):
    limits = covering_limits(MEASURES["brier"], Draws(0.25, 0.22, TRAIN, TEST, error, quantile=2))
    assert limits == close(0.25 * np.exp(np.array([-margin, margin]) / 0.25))


def test_the_limits_of_r2_allow_for_a_third_of_the_optimism():
    assert covering_limits(MEASURES["r2"], Draws(0.27, 0.3, TEST, TRAIN, quantile=2)) == close((0.22, 0.31))


def test_the_limits_of_nagelkerkes_r2_are_on_the_scale_of_its_root():
    # The apparent root is 0.8, and the gaps between roots are 0.1, 0.2 and 0.3.
    draws = Draws(0.64 - 0.74 / 3, 0.64, np.array([0.6, 0.7, 0.8]) ** 2, np.full(3, 0.25), quantile=1)
    limits = covering_limits(MEASURES["r2_nagelkerke"], draws)
    assert np.sqrt(limits) == close([0.6 - 0.1 - 0.2 * 3 / 4, 0.6 + 0.1])


def test_the_lower_limit_of_a_c_near_one_ignores_perfect_resamples():
    draws = Draws(0.95, 0.97, np.array([0.96, 0.98, 1.0]), np.full(3, 0.96), quantile=2)
    margin = 1.1 * 2 * 0.02 / (0.95 * 0.05)
    assert logit(covering_limits(MEASURES["c"], draws)[0]) == close(
        logit(0.95) - margin - (logit(0.97) - logit(0.95)) / 4
    )


def test_an_estimate_of_another_scheme_keeps_half_a_margin():
    assert covering_limits(MEASURES["net_benefit"], Draws(0.2, 0.22, TRAIN, TEST, quantile=2)) == close((0.18, 0.29))


def test_out_of_fold_limits_are_a_fifth_wider():
    assert held_out_limits(MEASURES["r2"], Draws(0.3, 0.3, TRAIN, TEST, quantile=2)) == close((0.252, 0.348))


def test_an_out_of_fold_slope_loses_its_bias_as_a_ratio():
    # 0.8 + 2 * 0.04 * 0.8 / (0.64 + 0.04). The margin is 2 * 1.1 * 0.2.
    draws = without_ratio_bias(Draws(0.8, 0.8, TRAIN, TEST, error=0.2, quantile=2))
    slope = 0.8 + 0.064 / 0.68
    assert draws.estimate == close(slope)
    assert held_out_limits(MEASURES["calibration_slope"], draws) == close(
        (slope - 0.44, slope + 0.44 + 0.44**2 / slope)
    )


def given(data, **options):
    results = run(data, "y", None, 400, model={"predictions": "p"}, **options)
    return results.to_dict()["external"]["data"]


def test_a_c_with_few_events_has_students_limits_on_the_logit_scale():
    # Of 10 cases and 10 controls, 8 cases and 2 controls are high: C is 0.8. Each patient's share of concordant
    # pairs is 0.9 or 0.4, so the variance is 2 * 0.04 / 10.
    data = pd.DataFrame({"y": [1] * 10 + [0] * 10, "p": [0.7] * 8 + [0.3] * 2 + [0.7] * 2 + [0.3] * 8})
    margin = 2.262157 * np.sqrt(0.008) / 0.16  # t on 9 degrees of freedom
    assert logit(limits(given(data)["performance"]["c"])) == close(logit(0.8) + np.array([0, -margin, margin]), 1e-6)


def test_a_percentile_interval_and_a_difference_have_the_width_of_a_mean():
    # Both Brier scores are means of independent squares, whose standard errors are known.
    random = np.random.default_rng(1)
    data = pd.DataFrame({"p": random.uniform(0.1, 0.9, 2000), "q": random.uniform(0.3, 0.7, 2000)})
    data["y"] = 1 * (random.random(2000) < data.p)
    config = settings("y", None, 2000, model={"predictions": "p"}, compare={"other": {"predictions": "q"}})
    stored = clinval.run(config, data, jobs=1).to_dict()
    squares, other = (data.y - data.p) ** 2, (data.y - data.q) ** 2
    pairs = (
        (stored["external"]["data"]["performance"]["brier"], squares),
        (stored["comparison"]["other"]["difference"]["brier"], squares - other),
    )
    for interval, values in pairs:
        assert interval["upper"] - interval["lower"] == pytest.approx(2 * 1.96 * values.sem(), rel=0.06)


@pytest.mark.parametrize(("dataset", "size"), [({}, 40), ({"cluster": "family"}, 9.5 * (1.959964 / 2.262157) ** 2)])
def test_a_risk_group_has_wilsons_limits_at_its_effective_size(dataset, size):
    # Each of 10 families of 4 has one outcome, so the variance is that of 10 patients, times 20 / 19 for the
    # 20 families in all, on 9 degrees of freedom.
    group = pd.DataFrame({"family": np.arange(40) // 4, "y": [1] * 12 + [0] * 28, "p": 0.2})
    data = pd.concat([group, group.assign(p=0.6, family=group.family + 10)])
    dataset = dataset or {"independent_rows": True}
    observed = given(data, risk_groups=[0.5], dataset=dataset)["risk_groups"]["groups"][0]["observed"]
    roots = np.roots([1 + 1.959964**2 / size, -0.6 - 1.959964**2 / size, 0.09])  # (0.3 - p)² = z² p (1 - p) / size
    assert limits(observed) == close([0.3, *sorted(roots)], 1e-6)


def test_heavy_tails_leave_a_mean_few_degrees_of_freedom():
    # Two errors of 10 among 98 of 0: the squared deviations are 9.8² twice and 0.2² for the rest, so Satterthwaite's
    # 2 (Σu²)² / Σu⁴ is 4.2. That is below the floor of 5 degrees, whose quantile is 2.571.
    predicted = np.linspace(10, 20, 100)
    data = pd.DataFrame({"p": predicted, "y": predicted + np.isin(np.arange(100), [30, 70]) * 10})
    intercept = given(data)["performance"]["calibration_intercept"]
    assert intercept["method"] == "percentile bootstrap"
    # A resample's count of the two is about Poisson with mean 2, whose 99.5th percentile is 6 or 7.
    assert intercept["upper"] == pytest.approx(0.65, abs=0.1)
