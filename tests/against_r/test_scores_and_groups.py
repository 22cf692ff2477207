"""Points scores and risk groups. test_replicate_r.py holds a score's refits to a second program in R."""

import numpy as np
import pandas as pd
import pytest
from helpers import MGUS, R, close, command, example, external, limits, printed, refusal, run, settings, write_study

import clinval

BANDS = {"bands": {"age": [20, 30], "lwt": [110]}}
FORMULA = "~ age + lwt + race + smoke"


def by_hand():
    """The odds are 1/4, times 2 for a, and times 4 or 8 for b. So the points are 1, and 2 or 3."""
    cells = [(a, b, 0.25 * 2**a * {"low": 1, "mid": 4, "high": 8}[b]) for a in (0, 1) for b in ("low", "mid", "high")]
    rows = [(a, b, y) for a, b, odds in cells for y, count in ((0, 20), (1, int(20 * odds))) for _ in range(count)]
    return pd.DataFrame(rows, columns=["a", "b", "y"])


def test_a_score_by_hand():
    results = run(by_hand(), "y", "~ a + b", 2, model={"points": True}, risk_groups=[2, 4])
    found = results.to_dict()
    card = {name: {k: v["points"] for k, v in own.items()} for name, own in found["points"]["card"].items()}
    assert card == {"factor(a)": {"0": 0, "1": 1}, "b": {"high": 3, "low": 0, "mid": 2}}
    assert found["points"]["per_point"]["final"] == close(np.log(2))
    odds = 0.25 * 2 ** np.arange(5)
    assert found["points"]["risks"][""] == close(odds / (1 + odds))
    predicted = results.predict(pd.DataFrame({"a": [1], "b": ["mid"]}))
    assert predicted.loc[0].tolist() == close([3, 2 / 3])
    # Totals of 0 to 4 have 5, 10, 20, 80 and 80 of 195 events, and 20, 20, 20, 40 and 20 of 120 others.
    cut_off = next(own for own in found["by_total"]["cut_offs"] if own["threshold"] == 3)
    assert list(cut_off["counts"].values()) == [160, 60, 35, 60]
    ratios = [cut_off["measures"][key]["estimate"] for key in ("lr_positive", "lr_negative")]
    assert ratios == close([(160 / 195) / (60 / 120), (35 / 195) / (60 / 120)])
    groups = found["risk_groups"]["groups"]
    assert [(own["n"], own["events"]) for own in groups] == [(55, 15), (160, 100), (100, 80)]
    # Simel's limits, which those of the two exact intervals approach.
    ratio, error = (80 / 195) / (20 / 120), np.sqrt(1 / 80 - 1 / 195 + 1 / 20 - 1 / 120)
    assert limits(groups[2]["likelihood_ratio"]) == pytest.approx(
        ratio * np.exp([0, -1.96 * error, 1.96 * error]), 0.08
    )


def test_the_regression_is_the_comparator_and_gives_the_coefficients(births):
    score, plain = (run(births, "low", FORMULA, 20, model=model).to_dict() for model in ({"points": BANDS}, {}))
    assert score["model"]["coefficients"] == plain["model"]["coefficients"]
    assert score["comparison"]["Regression"]["performance"]["corrected"] == plain["performance"]["corrected"]
    entry = score["points"]["card"]["smoke"]["yes"]["bootstrap"]
    assert entry["lower"] < entry["upper"]


def test_a_refusal_shows_the_bands_to_write(births):
    bands = printed(refusal(births, "low", FORMULA, model={"points": True}))
    assert set(run(births, "low", FORMULA, 2, model=bands).patients.points % 1) == {0}


@pytest.mark.parametrize(
    ("formula", "points", "reason"),
    [
        ("~ race * smoke", True, "joins several"),
        ("~ race", {"bands": {"race": [1]}}, "takes no bands"),
        ("~ age", {"bands": {"age": [20, 90]}}, "band `>=90`"),
        ("~ age", {"bands": {"age": [30, 20]}}, "ascending"),
        ("~ race", {"bands": {"age": [20]}}, "not a predictor"),
        ("~ race + offset(age / 50)", True, "one risk for each total"),
        ("~ race", {"per_point": 50}, "no predictor earns a point"),
    ],
)
def test_what_cannot_be_a_score(formula, points, reason, births):
    assert reason in refusal(births, "low", formula, model={"points": points})


@pytest.mark.parametrize("model", [{}, {"competing": "fine_gray"}])
def test_a_score_with_everything_else_is_verified_and_validated_again(model, tmp_path):
    data, points = example("mgus2"), {"bands": {"age": [65], "mspike": [1, 1.5], "hgb": [12]}, "per_point": 0.15}
    options = {"subgroups": ["sex"], "external": external(tmp_path, data[::2]), "report": {"min_cell": 5}}
    options |= {"missing": {"method": "multiple", "imputations": 2}, "risk_groups": {"quantiles": 3}}
    outcome, out = MGUS | {"horizon": [60, 120.5]}, tmp_path / "out"
    config = settings(outcome, "~ age + fp(mspike) + hgb", 4, model=model | {"points": points}, **options)
    config["model"]["selection"] = {"method": "mfp", "p_remove": 1}
    path = write_study(tmp_path, data, config)
    assert command("lock", path, "--out", tmp_path / "lock.yaml").exit_code == 0
    path = write_study(tmp_path, data, config | {"protocol": {"lock": "lock.yaml"}})
    assert command("run", path, "--out", out, "--formats", "html").exit_code == 0
    verification = clinval.verify(out)
    assert verification.passed and not verification.record.findings.protocol.deviations
    first = verification.record.findings.content()["external"]["other"]
    cuts = [own["lower"] for own in first["risk_groups"]["groups"][1:]]
    again = run(data[::2], outcome, None, model={"file": str(out / "model.json")}, risk_groups=cuts)
    again.write(tmp_path / "again", "html")
    sizes = [[g["n"] for g in own["risk_groups"]["groups"]] for own in (first, again.to_dict()["external"]["data"])]
    assert sizes[0] == sizes[1]
    for table in (first["risk_groups"], first["by_total"]):
        assert not any(0 < count < 5 for own in table["groups"] for count in (own["n"], own.get("events", 0)))


def test_risk_groups_in_other_patients_are_those_of_survfit(tmp_path):
    expected, outcome = R["building"]["risk_groups"], {"column": "rfs", "time": "years", "horizon": 5}
    options = {"external": external(tmp_path, example("gbsg")), "risk_groups": [0.4, 0.6]}
    found = run(example("rotterdam"), outcome, "~ size + nodes", 2, **options).to_dict()["external"]["other"][
        "risk_groups"
    ]
    groups, times, marks = found["groups"], found["times"], found["at_risk_times"]
    assert [own["n"] for own in groups] == expected["n"]
    assert [own["predicted"] for own in groups] == pytest.approx(expected["predicted"], abs=5e-5)
    assert [own["observed"]["estimate"] for own in groups] == close(expected["incidence"][1::2])
    assert [own["incidence"][times.index(t)] for own in groups for t in (2, 5)] == pytest.approx(
        expected["incidence"], abs=5e-4
    )
    assert [own["at_risk"][marks.index(t)] for own in groups for t in (2, 5)] == expected["at_risk"]


def test_with_two_groups_a_change_of_group_is_a_reclassification(births):
    found = run(births, "low", FORMULA, 30, thresholds=[0.3], risk_groups=[0.3]).to_dict()
    assert found["risk_groups"]["instability"] == close(found["stability"]["classification"][0]["instability"])
    assert "write 0.1" in refusal(births, "low", FORMULA, risk_groups=[10])
    assert "applies only" in refusal(births, "bwt", FORMULA, risk_groups=[0.5])


def test_a_given_score_is_cut_on_its_own_scale(births):
    found = run(births, "low", None, model={"score": "ftv"}, risk_groups=[1, 2]).to_dict()["external"]["data"]
    assert [own["n"] for own in found["risk_groups"]["groups"]] == [100, 47, 42]
    assert [own["threshold"] for own in found["by_total"]["cut_offs"]] == [1, 2, 3, 4]


def test_weighted_cells_are_per_thousand_and_agree_with_the_predictive_value():
    """Controls weigh 9 times as much as cases: 30 and 10 cases, and 90 and 270 controls, of 400."""
    rows = [(1, 0.3, 1)] * 30 + [(1, 0.1, 1)] * 10 + [(0, 0.3, 9)] * 10 + [(0, 0.1, 9)] * 30
    config = {"dataset": {"weights": "w"}, "outcome": {"column": "y"}, "model": {"predictions": "p"}, "thresholds": 0.2}
    found = clinval.run(config, pd.DataFrame(rows, columns=["y", "p", "w"])).to_dict()["external"]["data"]["thresholds"]
    assert list(found[0]["per_thousand"].values()) == [75, 225, 25, 675]
    assert found[0]["measures"]["ppv"]["estimate"] == close(75 / 300)
    assert "counts" not in found[0]
