"""Fits at the edge of what can be estimated give finite, honest numbers."""

import numpy as np
import pytest
from helpers import LIVER, MGUS, close, example, liver, refusal, run


def test_shifting_a_cox_offset_changes_no_risk():
    plain, shifted = (run(liver(), LIVER, f"~ age + offset(log(bili) + {shift})") for shift in (0, 40))
    assert shifted.patients.to_numpy() == close(plain.patients.to_numpy())
    assert 0.5 < shifted.to_dict()["model"]["baselines"][0]["survival"]["all"] < 0.9


def test_a_calibration_intercept_far_from_zero_solves_its_equation(births):
    births["risk"] = np.where(births.index % 2, 1, 0.2)
    found = run(births, "low", None, model={"predictions": "risk"}).performance["data", "estimate"]
    log_odds = np.log(np.where(births.index % 2, (1 - 1e-8) / 1e-8, 0.25)) + found["calibration_intercept"]
    assert np.sum(1 / (1 + np.exp(-log_odds))) == close(59, 1e-6)


def test_a_refit_that_predicts_no_risk_has_no_oe_ratio():
    # Two patients have had the event by then, and about one resample in seven holds neither.
    found = run(liver(), LIVER | {"time": "years", "horizon": 0.115}, "~ age", 50).to_dict()["performance"]["corrected"]
    assert found["oe_ratio"]["used"] < found["c"]["used"] == 50
    assert 0.3 < found["oe_ratio"]["estimate"] < 3


def test_a_centre_whose_model_is_separated_is_left_out_and_named(births):
    births["site"] = births.index % 4
    births["z"] = np.where(births.site == 0, births.index % 3 == 0, (births.low == 1) & (births.index % 5 == 0))
    found = run(births, "low", "~ lwt + z", dataset={"centre": "site"}).to_dict()
    assert "separation" in found["centres"]["each"]["0"]["performance"]["calibration_slope"]["reason"]
    assert found["centres"]["pooled"]["c"]["used"] == 3
    assert any("C statistic rests on 3 of 4 centres" in warning for warning in found["warnings"])


def test_five_patients_get_estimates_but_no_intervals(births):
    data = births[:5].assign(bwt=[100, 200, 150, 180, 120], given=[90, 210, 155, 178, 121])
    found = run(data, "bwt", None, model={"predictions": "given"}).performance["data"]
    assert found.estimate["mdape"] == pytest.approx(10 / 3)
    assert found.lower.isna().all()


def test_external_data_may_lack_competing_events_and_have_one_cluster(tmp_path):
    data = example("mgus2").assign(family=lambda d: d.id // 5)
    (other := data.query("status != 'death'").assign(family=1)).to_csv(tmp_path / "other.csv")
    results = run(data, MGUS, "~ age", dataset={"cluster": "family"}, external=[{"path": tmp_path / "other.csv"}])
    assert results.to_dict()["external"]["other"]["sample"]["groups"]["competing"] == 0
    assert "No analysed patient had a competing event" in refusal(other, MGUS, "~ age")


def test_separation_in_the_competing_event_is_named():
    data = example("mgus2").assign(spared=lambda d: (d.status != "death") & (d.id % 5 == 0))
    assert "`spared` predicts the competing event perfectly" in refusal(data, MGUS, "~ age + spared")
