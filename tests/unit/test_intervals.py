"""Intervals and pooling. How often they cover is measured in benchmarks/intervals.py."""

import numpy as np
import pandas as pd
import pytest
from helpers import LIVER, R, close, limits, liver, run
from scipy.special import expit, logit

from clinval.evaluation.intervals import Draws, covering_limits
from clinval.evaluation.meta_analysis import pool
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
    found = run(data, LIVER, None, model={"predictions": "p"}).to_dict()["external"]["data"]["performance"]["oe_ratio"]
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
