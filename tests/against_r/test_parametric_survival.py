"""Weibull, log-normal, log-logistic and spline models."""

import numpy as np
import pandas as pd
import pytest
from helpers import R, close, estimates, example, refusal, run

EXPECTED = R["outcomes"]["accelerated"] | {"spline": R["outcomes"]["spline"]}
FAILURE, FORMULA = {"column": "failure", "time": "years", "horizon": 5}, "~ age + log(bili)"


@pytest.mark.parametrize("baseline", EXPECTED)
def test_it_equals_survreg_or_flexsurv_and_can_be_given(baseline):
    data, expected, precision = example("pbc"), EXPECTED[baseline], 2e-3 if baseline == "spline" else 1e-6
    results = run(data, FAILURE, FORMULA, 2, model={"baseline": baseline})
    assert estimates(results) == close(expected["estimate"], precision)
    assert results.coefficients.se.tolist() == close(expected["se"], max(precision, 1e-5))
    assert results.patients.prediction[:3].tolist() == close(expected["risks"], precision)
    assert results.to_dict()["model"]["checked_against"] == "lifelines"
    published = dict(zip(results.coefficients.index, expected["estimate"], strict=True))
    model = {"baseline": baseline, "coefficients": published, "baseline_knots": expected.get("knots")}
    assert run(data, FAILURE, FORMULA, 2, model=model).patients.prediction[:3].tolist() == close(
        expected["risks"], 1e-6
    )


def test_a_log_normal_model_without_censoring_is_least_squares_by_hand():
    # Log times of 0, 2 and of 3, 5 have means of 1 and 4, and a standard deviation of 1.
    data = pd.DataFrame({"x": [0, 0, 1, 1] * 5, "time": np.exp([0, 2, 3, 5] * 5), "y": 1})
    results = run(data, {"column": "y", "time": "time", "horizon": np.e**3}, "~ x", 2, model={"baseline": "lognormal"})
    assert estimates(results) == close([1, 0, 3])


def test_a_log_logistic_model_by_hand():
    # Log times lie 1 either side of 2. The location is 2, and the scale s solves tanh(1 / 2s) = s.
    data = pd.DataFrame({"time": np.exp([1, 3] * 10), "y": 1, "x": [0, 0, 1, 1] * 5})
    results = run(
        data, {"column": "y", "time": "time", "horizon": np.e**2}, "~ x", 2, model={"baseline": "loglogistic"}
    )
    location, log_scale, slope = estimates(results)
    assert [location, np.tanh(0.5 / np.exp(log_scale)), slope] == close([2, np.exp(log_scale), 0])


def test_a_spline_with_one_degree_of_freedom_is_weibull():
    models = ({"baseline": "spline", "baseline_df": 1}, {"baseline": "weibull"})
    spline, weibull = (run(example("pbc"), FAILURE, FORMULA, 5, model=own) for own in models)
    assert spline.patients.to_numpy() == close(weibull.patients.to_numpy(), 1e-6)


def test_a_good_baseline_follows_kaplan_meier_and_points_rise_with_risk():
    model = {"baseline": "weibull", "points": {"bands": {"age": [50], "bili": [1, 3]}}}
    found = run(example("pbc"), FAILURE, FORMULA, 2, model=model).to_dict()
    drawn = found["diagnostics"]["baseline_fit"]
    early = drawn["times"].index(8)  # later, Kaplan-Meier rests on few patients
    assert drawn["fitted"][:early] == pytest.approx(drawn["observed"][:early], abs=0.04)
    assert (np.diff(found["points"]["risks"]["5"]) > 0).all()


@pytest.mark.parametrize(
    ("formula", "model", "reason"),
    [
        ("~ age + strata(sex)", {"baseline": "weibull"}, "`strata()` applies only"),
        (FORMULA, {"baseline": "weibull", "ties": "efron"}, "`model.ties` applies only"),
        (FORMULA, {"baseline_df": 2}, "applies only to a spline baseline"),
        ("~ age", {"baseline": "weibull", "coefficients": {"age": 1}}, "`Log(scale)`"),
    ],
)
def test_what_is_refused(formula, model, reason):
    assert reason in refusal(example("pbc"), FAILURE, formula, model=model)


def test_an_event_at_time_zero_is_refused():
    data = example("pbc").assign(years=lambda d: d.years.mask(d.index == 0, 0))
    assert "0 for 1 event" in refusal(data, FAILURE, FORMULA, model={"baseline": "lognormal"})
