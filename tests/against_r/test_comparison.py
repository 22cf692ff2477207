"""Several models, several horizons and each scheme, against tests/reference/schemes.R."""

import pytest
from helpers import R, close, command, external, liver, refusal, run, settings, stored, write_study

import clinval

EXPECTED = R["schemes"]
MAIN, SMALL = "~ age + lwt + race + smoke + ht", {"small": {"formula": "~ lwt + smoke"}}
FOLLOWED, HEPATIC = {"column": "failure", "time": "years"}, "~ age + log(bili)"


def validated(found):
    performance = found["performance"]
    measures = performance["corrected"] | performance["thresholds"][0]["measures"]
    return {key: value["estimate"] for key, value in measures.items()}


@pytest.mark.parametrize("method", ["optimism", "632plus", "cross_validation"])
def test_each_scheme_for_two_models_and_their_difference(method, births):
    validation = {"method": method} | ({"folds": 5, "repeats": 3} if method == "cross_validation" else {})
    found = run(births, "low", MAIN, 40, 5, compare=SMALL, validation=validation, thresholds=[0.3]).to_dict()
    main, small, other = *EXPECTED[method].values(), found["comparison"]["small"]
    assert {key: validated(found)[key] for key in main} == close(main)
    assert {key: validated(other)[key] for key in small} == close(small)
    for key in ("c", "brier"):
        assert other["difference"][key]["estimate"] == close(main[key] - small[key], 1e-6)
    assert {key: other["likelihood_ratio"][key] for key in ("statistic", "df", "p")} == close(
        EXPECTED["likelihood_ratio"], 1e-6
    )


def test_comparing_changes_nothing_of_the_main_model(births):
    alone, beside = (run(births, "low", MAIN, compare=others).to_dict() for others in ({}, SMALL))
    assert all(alone[key] == beside[key] for key in ("model", "stability", "performance"))


@pytest.mark.parametrize(
    "other", [{"formula": "~ lwt + ui"}, {"formula": "~ lwt + smoke", "penalty": {"type": "ridge", "lambda": 0.1}}]
)
def test_only_plain_nested_models_get_a_likelihood_ratio_test(other, births):
    assert "likelihood_ratio" not in run(births, "low", MAIN, compare={"o": other}).to_dict()["comparison"]["o"]


def test_all_models_have_the_patients_who_are_complete_for_all():
    found = run(liver(), "failure", "~ age", compare={"copper": {"formula": "~ copper"}}).to_dict()
    assert found["sample"]["n"] == liver().copper.count()


def test_a_null_model_and_a_given_score_as_comparators(births, tmp_path):
    others = {"null": {"formula": "~ 1"}, "score": {"score": "ptl"}}
    results = run(births, "low", MAIN, compare=others, external=external(tmp_path, births))
    null, score = (own["performance"] for own in results.to_dict()["comparison"].values())
    assert null["corrected"]["c"]["estimate"] == 0.5
    assert null["apparent"]["brier"]["estimate"] == close(59 / 189 * 130 / 189)
    assert list(score["corrected"]) == ["c"]
    assert score["corrected"]["c"]["estimate"] == score["apparent"]["c"]["estimate"] == close(EXPECTED["score"])
    there = results.to_dict()["external"]["other"]
    assert there["comparison"]["score"]["difference"]["c"]["estimate"] == close(
        there["performance"]["c"]["estimate"] - EXPECTED["score"]
    )
    assert "Comparison in other" in (results.write(tmp_path / "out", "html") / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("origin", "said"),
    [
        (None, "optimistic if any of these patients contributed"),
        ("apparent", "this is its apparent performance"),
        ("external", "External validation"),
    ],
)
def test_only_an_external_origin_is_called_an_external_validation(origin, said, births, tmp_path):
    results = run(births.assign(p=births.lwt / 300), "low", None, model={"predictions": "p", "origin": origin})
    page = (results.write(tmp_path, "html") / "report.html").read_text("utf-8")
    assert said in page
    assert ("External validation" in page) == (origin == "external")


def test_a_cox_index_without_its_baseline_gets_discrimination_and_the_slope():
    outcome = FOLLOWED | {"horizon": 4}
    fitted = run(liver(), outcome, HEPATIC)
    given = run(liver(), outcome, HEPATIC, model={"coefficients": fitted.coefficients.estimate.to_dict()})
    found = given.performance["data"].estimate
    assert list(found.index) == ["c", "c_uno", "auc", "calibration_slope"]
    assert [found["auc"], found["calibration_slope"]] == close([EXPECTED["horizons"]["4"]["auc"], 1])


def test_several_horizons_come_from_one_set_of_refits():
    results = run(liver(), FOLLOWED | {"horizon": [7, 2, 4]}, HEPATIC, 20, 5)
    found = results.to_dict()
    for name, expected in EXPECTED["horizons"].items():
        own = found["targets"][name]
        assert results.patients[f"prediction_{name}"][:5].tolist() == close(expected["risks"])
        assert own["stability"]["mape_all"]["estimate"] == close(expected["mape_all"])
        assert [own["performance"]["apparent"][key]["estimate"] for key in ("auc", "brier")] == close(
            [expected["auc"], expected["brier"]]
        )
    assert found["performance"] == found["targets"]["7"]["performance"]


def test_a_stored_model_predicts_and_is_validated_at_any_horizon_within_its_follow_up(tmp_path):
    model = run(liver(), FOLLOWED | {"horizon": 7}, HEPATIC).write(tmp_path, "none") / "model.json"
    expected = EXPECTED["horizons"]["4"]
    assert clinval.predict(model, liver()[:5], horizon=4).prediction.tolist() == close(expected["risks"], 0.03)
    found = run(liver(), FOLLOWED | {"horizon": 4}, None, model={"file": model}).performance["data"].estimate
    assert [found["auc"], found["brier"]] == close([expected["auc"], expected["brier"]], 1e-3)
    with pytest.raises(clinval.ClinvalError, match="no risk at 20"):
        clinval.predict(model, liver(), horizon=20)
    assert not set(stored(tmp_path, "model.json")["curves"][0]["times"]) & set(liver().years)


def test_the_left_side_may_name_the_event():
    data = liver().assign(failure=lambda d: d.failure * 2 + (d.id % 9 == 0) * (1 - d.failure))
    found = run(data, FOLLOWED | {"horizon": 4}, "Surv(years, failure == 2) " + HEPATIC)
    assert found.patients.prediction[:5].tolist() == close(EXPECTED["horizons"]["4"]["risks"])


def test_a_compared_models_problem_is_named_by_its_key(births):
    assert "`compare.x.formula`" in refusal(births, "low", MAIN, compare={"x": {"formula": "~ log(ptl)"}})


def test_a_comparison_is_locked_claimed_and_verified_under_min_cell(tmp_path):
    config = settings(
        FOLLOWED | {"horizon": [2, 4]},
        HEPATIC,
        compare={"age alone": {"formula": "~ age"}},
        subgroups=["sex"],
        report={"min_cell": 25},
    )
    assert command("lock", write_study(tmp_path, liver(), config), "--out", tmp_path / "plan.yaml").exit_code == 0
    config["compare"]["age alone"]["formula"] = "~ age + sex"
    path = write_study(tmp_path, liver(), config | {"protocol": {"lock": "plan.yaml"}})
    out = tmp_path / "out"
    assert command("run", path, "--out", out, "--formats", "docx").exit_code == 0
    found = stored(out)
    assert [own["key"] for own in found["protocol"]["deviations"]] == ["compare.age alone.formula"]
    assert found["comparison"]["age alone"]["subgroups"]["sex"]["male"]["events"] is None
    gap = found["comparison"]["age alone"]["difference"]["auc"]["estimate"]
    for printed, holds in ((gap, True), (gap + 0.1, False)):
        assert clinval.verify(out, claims={"comparison.age alone.difference.auc": f"{printed:.3f}"}).passed == holds
