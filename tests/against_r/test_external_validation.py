"""External data, given models, subgroups, centres, and predictions from a stored model."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from helpers import LIVER, MGUS, R, close, command, example, external, limits, liver, refusal, run

import clinval

BREAST = {"column": "rfs", "time": "years", "horizon": 5}
FORMULA = "~ size + rcs(nodes, c(0, 1, 9)) + grade"
SIZES = {"size": {"levels": ["<=20", "20-50", ">50"]}}


def capped(name):
    """McLernon and others (2023) cap the positive nodes at Rotterdam's 99th percentile."""
    return example(name).assign(nodes=lambda data: data.nodes.clip(upper=19))


@pytest.fixture(scope="module")
def breast(tmp_path_factory):
    other = external(
        tmp_path_factory.mktemp("gbsg"), capped("gbsg").rename(columns={"nodes": "n+"}), columns={"nodes": "n+"}
    )
    return run(capped("rotterdam"), BREAST, FORMULA, variables=SIZES, external=other)


def test_gbsg_intervals_equal_the_published_ones(breast):
    found = breast.to_dict()["external"]["other"]["performance"]
    rounded = {key: [round(value, 3) for value in limits(found[key])[1:]] for key in ("c", "calibration_slope")}
    assert rounded == {"c": [0.620, 0.685], "calibration_slope": [0.816, 1.297]}
    assert all(value["lower"] < value["estimate"] < value["upper"] for value in found.values())


@pytest.mark.parametrize("source", ["file", "coefficients", "centred on means", "predictions"])
def test_a_given_model_gives_the_same_validation(source, breast, tmp_path):
    data, described = capped("gbsg"), breast.to_dict()["model"]
    (baseline,) = described["baselines"]
    published = {
        "formula": FORMULA,
        "coefficients": {row["term"]: row["estimate"] for row in described["coefficients"]},
        "baseline_survival": baseline["survival"]["all"],
        "centring": baseline["centre"],
    }
    model = {
        "file": {"file": breast.write(tmp_path / "first", "none") / "model.json"},
        "coefficients": published,
        "centred on means": published
        | {"centring": {"nodes": baseline["centre"] / described["coefficients"][2]["estimate"]}},
        "predictions": {"predictions": "risk"},
    }[source]
    results = run(data.assign(risk=breast.predict(data).prediction), BREAST, None, 200, model=model, variables=SIZES)
    assert results.performance["data"].to_numpy() == close(breast.performance["other"].to_numpy(), 1e-8)
    assert not {"stability", "performance", "bootstrap"} & results.to_dict().keys()
    page = (results.write(tmp_path / "second", "html") / "report.html").read_text(encoding="utf-8")
    assert "No correction for optimism was applied" in page
    assert "Prediction stability" not in page


@pytest.mark.filterwarnings("ignore:Values lie outside")
def test_wald_intervals_and_recalibration_equal_r(tmp_path, births):
    wilms = example("nwtco")
    cases = {
        "others": (wilms[wilms.id <= 2000], wilms[wilms.id > 2000], "relapse", "~ histology + age"),
        "continuous": (births[::2], births[1::2], "bwt", "~ lwt + smoke"),
    }
    for name, (old, new, outcome, formula) in cases.items():
        found, expected = (
            run(old, outcome, formula, external=external(tmp_path, new)).to_dict()["external"]["other"],
            R[name]["external"],
        )
        for key in ("calibration_slope", "calibration_intercept"):
            assert limits(found["performance"][key])[1:] == close(expected[key], 1e-5)
        assert [found["recalibration"][key] for key in ("intercept", "slope")] == close(expected["recalibration"], 1e-6)


def test_overlap_and_extrapolation_are_named(tmp_path):
    wilms = example("nwtco")
    other = wilms[1995:].assign(age=lambda data: data.age.clip(upper=100).mask(data.index < 1998, 195))
    warnings = " ".join(
        run(wilms[:2000], "relapse", "~ age", dataset={"id": "id"}, external=external(tmp_path, other)).warnings
    )
    assert "The id of 5 rows is also in the development data" in warnings
    assert "`age` (3 patients)" in warnings


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.drop(columns="nodes"), "there is no column `nodes`"),
        (lambda data: data.assign(grade=data.grade.mask(data.index < 4, "4")), "column `grade`: it holds `4` (4×)"),
        (lambda data: data.assign(years=data.years / 2), "`outcome.horizon` is 5, but `years` runs from"),
        (lambda data: data.assign(nodes="many"), "column `nodes`: it should hold numbers"),
    ],
)
def test_bad_external_data_is_refused_by_name(change, message, tmp_path):
    found = refusal(example("rotterdam"), BREAST, FORMULA, external=external(tmp_path, change(example("gbsg"))))
    assert found.startswith("external data `other`")
    assert message in found


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"predictions": "age"}, "must hold risks from 0 to 1, but 189 values"),
        (
            {"formula": "~ age", "coefficients": {"intercept": 1, "age": 1, "agee": 2}},
            "`agee` matches no term. Did you mean `age`?",
        ),
        ({"formula": "~ age + smoke", "coefficients": {"intercept": 1, "age": 1}}, "no value is given for `smokeyes`"),
        ({"formula": "~ rcs(age, 3)", "coefficients": {"age": 1}}, "would learn from the validation data"),
        (
            {"formula": "~ age", "coefficients": {"age": 1}, "shrinkage": "heuristic"},
            "only to a model that clinval fits",
        ),
    ],
)
def test_bad_given_models_are_refused_by_name(model, message, births):
    assert message in refusal(births, "low", None, model=model)


def test_published_coefficients_by_hand(births):
    model = {
        "formula": "~ age + race",
        "coefficients": {"Intercept": -1, "age": 0.02, "race=black": 0.5, "raceother": 0.3},
    }
    levels = {"race": {"levels": ["white", "black", "other"]}}
    data = births[births.race != "white"]  # the reference need not occur
    found = run(data, "low", None, model=model, variables=levels).patients.prediction
    assert found.tolist() == close(
        (1 / (1 + np.exp(1 - 0.02 * data.age - np.where(data.race == "black", 0.5, 0.3)))).tolist()
    )


def test_risks_of_exactly_zero_and_one_lose_no_row(births):
    births["risk"] = np.clip((4000 - births.bwt) / 2500 + births.index % 3 / 5 - 0.2, 0, 1)
    found = run(births, "low", None, model={"predictions": "risk"}).to_dict()["external"]["data"]
    assert {0, 1} <= set(births.risk)
    assert found["sample"]["n"] == 189
    assert found["performance"]["brier"]["estimate"] == close(np.mean((births.risk - births.low) ** 2))


def test_subgroups_equal_r_and_a_small_one_says_so():
    wilms = example("nwtco").assign(few=lambda data: np.where(data.index < 8, "few", "rest"))
    found = run(wilms, "relapse", "~ histology + age", 30, 2, subgroups=["stage", "few"]).to_dict()["subgroups"]
    late, expected = found["stage"]["IV"], R["others"]["subgroup"]
    assert [late["performance"]["c"]["estimate"], late["mape_overlap"]["estimate"]] == close(
        [expected["c"], expected["mape_overlap"]]
    )
    assert found["few"]["few"]["performance"]["c"]["estimate"] is None
    assert "too small" in found["few"]["few"]["performance"]["c"]["reason"]


def test_an_unstable_subgroup_is_on_page_one(births):
    warnings = run(births, "low", "~ age + ht", 50, subgroups=["ht"]).warnings
    assert any("twice as unstable as overall where `ht` = yes" in warning for warning in warnings)


def test_centres_equal_r_and_metafor():
    data, formula, expected = example("rotterdam"), "~ size + log1p(nodes) + grade", R["others"]["centres"]
    found = run(data, BREAST, formula, dataset={"centre": "period"}).to_dict()
    for key, pooled in (("c", "pooled_c"), ("calibration_slope", "pooled_slope")):
        assert [group["performance"][key]["estimate"] for group in found["centres"]["each"].values()] == close(
            expected[key], 1e-6
        )
        own = found["centres"]["pooled"][key]
        assert [*limits(own), own["prediction_lower"], own["prediction_upper"], own["tau"]] == close(
            expected[pooled], 1e-4
        )
    assert found["performance"] == run(data, BREAST, formula).to_dict()["performance"]


EVERY_KIND = {
    "logistic": (liver, "failure", "~ ns(age, 3) * sex + cut(albumin, 3) + scale(bili) + offset(albumin / 9)", {}),
    "linear": (liver, "albumin", "~ poly(age, 3) + rcs(log(bili), 4) + factor(failure, labels = c('a', 'b')) - 1", {}),
    "cox": (liver, LIVER, "~ rcs(age, 3) + log(copper) + ascites + strata(sex)", {"missing": {"method": "regression"}}),
    "cause_specific": (lambda: example("mgus2").dropna(), MGUS, "~ age + mspike + strata(sex)", {}),
    "fine_gray": (lambda: example("mgus2").dropna(), MGUS, "~ age + mspike", {"model": {"competing": "fine_gray"}}),
}


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_model_json_reproduces_the_runs_predictions(kind, tmp_path):
    data, outcome, formula, options = EVERY_KIND[kind]
    results = run(data(), outcome, formula, dataset={"id": "id"}, **options)
    model = results.write(tmp_path / "run", "none") / "model.json"
    data().to_csv(tmp_path / "new.csv", index=False)
    printed = pd.read_csv(
        io.StringIO(command("predict", model, tmp_path / "new.csv").stdout), float_precision="round_trip"
    )
    assert printed.id.tolist() == data().id.tolist()
    # A cause-specific baseline is stored condensed, since its steps would identify patients.
    margin = {"abs": 5e-4} if kind == "cause_specific" else {"rel": 1e-12, "abs": 1e-14}
    assert printed.prediction.tolist() == pytest.approx(results.patients.prediction.tolist(), **margin)
    # One patient alone has one level of each factor and no spread, from which nothing may be learned again.
    assert clinval.predict(model, data()[7:8]).prediction.tolist() == close([printed.prediction[7]], 1e-12)


def test_predict_keeps_rows_and_codes_and_refuses_unseen_levels(births, tmp_path):
    results = run(births, "low", "~ age + race + factor(pmin(ftv, 2))", dataset={"missing_values": ["-99"]})
    new = births[:3].assign(age=[20, -99, 30]).set_axis(["a", "b", "c"])
    with pytest.warns(UserWarning, match="No prediction for 1 row, where `age` is missing"):
        assert results.predict(new).prediction.isna().to_dict() == {"a": False, "b": True, "c": False}
    with pytest.raises(clinval.ClinvalError, match=r"column `race`: it holds `asian` \(3×\)"):
        results.predict(births[:3].assign(race="asian"))
    with pytest.raises(clinval.ClinvalError, match=r"holds `0.5` \(3 rows\), which the model never saw"):
        results.predict(births[:3].assign(ftv=0.5))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.update(format_version=99), "a newer clinval wrote it"),
        (lambda model: model["equations"][0]["coefficients"].pop(), "damaged"),
        (lambda model: model.update(formula="__import__('os')"), "cannot be read from"),
        (lambda model: model.pop("levels"), "damaged"),
    ],
)
def test_a_damaged_model_is_refused(damage, message, study):
    command("run", study, "--out", study.parent / "out", "--formats", "none")
    path = study.parent / "out" / "model.json"
    damage(model := json.loads(path.read_text(encoding="utf-8")))
    path.write_text(json.dumps(model))
    found = command("predict", path, study.parent / "data.csv")
    assert found.exit_code == 2
    assert message in found.stderr
