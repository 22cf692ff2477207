"""Nothing in the folder can be solved for a patient."""

import numpy as np
import pandas as pd
import pytest
from helpers import LIVER, close, liver, refusal, run

COMPETING = {"type": "competing_risks", "column": "status", "time": "time", "horizon": 4}


def cohort(size, seed, strength=1.0, tied=False):
    random = np.random.default_rng(seed)
    age, sex = random.integers(30, 90, size), random.integers(0, 2, size)
    times = random.exponential([6 / np.exp(strength * (age - 60) / 20), 9 / np.exp(sex), np.full(size, 12)])
    time = times.min(axis=0)
    return pd.DataFrame(
        {"age": age, "sex": sex, "time": np.ceil(time) if tied else time, "status": (times.argmin(axis=0) + 1) % 3}
    )


def numbers(content):
    if isinstance(content, dict | list):
        return [x for item in (content.values() if isinstance(content, dict) else content) for x in numbers(item)]
    return [content] if isinstance(content, float) else []


@pytest.mark.parametrize(
    ("size", "strength", "tied"), [(60, 1, False), (300, 1, False), (300, 2, False), (300, 2, True)]
)
def test_a_cause_specific_model_holds_no_steps_and_still_gives_the_risks(size, strength, tied):
    data = cohort(size, size, strength, tied)
    results = run(data, COMPETING, "~ age + sex", 2)
    assert results.predict(data).prediction.tolist() == pytest.approx(results.patients.prediction.tolist(), abs=5e-4)
    (curve,) = results.record.model.curves
    for equation, rises in zip(results.record.model.equations, curve.rises, strict=True):
        effects = [term.estimate for term in equation.coefficients]
        assert np.count_nonzero(rises) <= (data.status > 0).sum() / 5
        # Between two true steps, one over the step falls by the relative hazard of the patient who left.
        left = -np.diff(1 / np.array([rise for rise in rises if rise]))
        relative = np.exp(data[["age", "sex"]].to_numpy() @ effects - equation.centre)
        assert np.abs(left[:, None] / relative - 1).min() > 1e-6


@pytest.mark.parametrize("outcome", ["failure", "albumin", LIVER])
def test_no_stored_number_is_a_patients_prediction_or_lies_exactly_between_two(outcome):
    data = liver()[:201].assign(group=lambda d: np.where(d.id == 7, "one", "rest"))
    results = run(data, outcome, "~ age + log(bili)", subgroups=["group"])
    found, predictions = np.array(numbers(results.to_dict())), results.patients.prediction.to_numpy()
    assert np.abs(found[:, None] - predictions).min() > 1e-10
    assert (
        results.to_dict()["subgroups"]["group"]["one"]["apparent"][
            "calibration_intercept" if outcome == "albumin" else "brier"
        ]["estimate"]
        is None
    )
    # The one patient's share would be what is left of everyone's when the rest's is taken away.
    rest = numbers(results.to_dict()["subgroups"]["group"]["rest"]["apparent"])
    assert rest == [float(f"{value:.3g}") for value in rest]


def test_an_outcome_group_of_one_is_not_described(tmp_path):
    data = cohort(150, 1)
    data["status"] = data.status.mask(
        (data.status == 2) & (data.index != data.query("status == 2 & time < 4").index[0]), 0
    )
    results = run(data, COMPETING, "~ age + sex", model={"competing": "fine_gray"})
    found = results.to_dict()
    age, sex = found["sample"]["characteristics"].values()
    assert [group for group, summary in age.items() if "quartiles" not in summary] == ["competing"]
    assert sum(None in summary["counts"].values() for summary in sex.values()) == 2
    assert "competing" not in found["performance"]["curves"]["distribution"]
    assert "fewer than 5 patients are suppressed" in (results.write(tmp_path, "html") / "report.html").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("rare", ["a", "z"])
def test_the_imputer_does_not_hold_the_patient_who_is_alone_in_a_level(rare):
    data = liver().assign(kind=lambda d: np.where(d.id == 7, rare, np.where(d.id % 3, "m", "n")))
    results = [
        run(own, "albumin", "~ age + copper + kind", missing={"method": "regression"})
        for own in (data, data.assign(kind=data.kind.replace(rare, "m")))
    ]
    # An exact fit would give back their age from their other values. They get what the commonest level would.
    alone = data[6:7].assign(age=np.nan)
    filled = [
        (
            found.predict(alone.assign(kind=kind)).prediction.item()
            - found.predict(data[6:7].assign(kind=kind)).prediction.item()
        )
        / found.coefficients.estimate["age"]
        for found, kind in zip(results, (rare, "m"), strict=True)
    ]
    assert abs(filled[1]) > 2
    assert filled[0] == pytest.approx(filled[1], abs=1.5)


def test_a_columns_hash_is_too_short_to_search(births):
    assert set(map(len, run(births, "low", "~ age").record.provenance.data.columns.values())) == {2}


class TestARareLevelUnderMinCell:
    DATA = liver().assign(hiv=lambda d: np.where(d.id.isin([1, 2, 4, 7, 9, 20]), "pos", "neg"))

    def test_neither_the_centre_nor_an_error_gives_its_count(self, tmp_path):
        hidden, plain = (run(self.DATA, LIVER, "~ hiv", report=report) for report in ({"min_cell": 10}, {}))
        (equation,) = plain.record.model.equations
        assert equation.centre / equation.coefficients[0].estimate * 418 == close(6)
        assert hidden.record.model.equations[0].centre == 0
        assert hidden.predict(self.DATA).prediction.tolist() == close(plain.patients.prediction.tolist())
        assert hidden.coefficients.se.isna().all()
        assert all(value == float(f"{value:.2g}") for value in numbers(hidden.to_dict()["performance"]["apparent"]))
        hidden.write(tmp_path, "html")

    def test_a_logistic_model_that_is_just_its_table_is_refused(self):
        assert "Merge the rare levels" in refusal(self.DATA, "failure", "~ hiv", report={"min_cell": 10})
