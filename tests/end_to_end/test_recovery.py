"""Tries to get patients and hidden counts back from the files of generated studies."""

import json
import shutil
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from helpers import PROJECT, command, run, settings, stored, write_study

from clinval.config.loading import load_config
from clinval.storage.release_rules import Counted
from clinval.storage.stored import Stored

HORIZONS = [1, 2, 3, 4, 5]
BANDS = {"points": {"bands": {"age": [50, 70], "sbp": [140]}}}


def patients(seed, size=240):
    """One event between each two early horizons, in each site."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"age": random.integers(30, 90, size), "sbp": random.integers(100, 190, size)})
    data["site"] = np.resize(["a", "b"], size)
    data["time"] = 5.5 + random.exponential(20 / np.exp((data.age - 60) / 25 + (data.sbp - 140) / 50))
    data["status"] = random.choice([0, 1, 2], size, p=[0.2, 0.6, 0.2])
    data.loc[:4, "time"] = np.arange(5) + 0.5
    data.loc[:4, ["site", "status"]] = ["a", 1]
    return data.assign(died=1 * (data.status == 1))


def floats(content):
    if isinstance(content, dict | list):
        return [x for item in (content.values() if isinstance(content, dict) else content) for x in floats(item)]
    return [content] if isinstance(content, float) else []


def leavers(hazard):
    """For each two rises in a row, the relative hazard of the patient who would have left between them."""
    rises = np.diff([0, *hazard])
    return [1 / first - 1 / second for first, second in pairwise(rises[rises > 0])]


CASES = {
    "cox": ({"column": "died"}, "~ age + sbp", {}),
    "strata": ({"column": "died"}, "~ age + sbp + strata(site)", {}),
    "points": ({"column": "died"}, "~ age + sbp", BANDS),
    "fine-gray": ({"column": "status", "type": "competing_risks"}, "~ age + sbp", {"competing": "fine_gray"}),
    "cause-specific": ({"column": "status", "type": "competing_risks"}, "~ age + sbp", {}),
    "boosting": ({"column": "died"}, "~ age + sbp", {"learner": "gradient_boosting", "settings": {"trees": 10}}),
}


@pytest.mark.parametrize(("case", "seed"), list(product(CASES, [1, 2])))
def test_no_stored_number_is_a_step_of_the_baseline(case, seed):
    outcome, formula, model = CASES[case]
    data = patients(seed)
    folds = {"validation": {"folds": 2, "repeats": 1}} if case == "boosting" else {}
    results = run(data, outcome | {"time": "time", "horizon": [*HORIZONS, 20]}, formula, 2, model=model, **folds)
    exact = results.patients.filter(like="prediction_")
    assert np.abs(results.predict(data)[exact.columns].to_numpy() - exact.to_numpy()).max() < 5e-4

    # Any patient's hazard is a multiple of the baseline, so its ratios between horizons are the baseline's own.
    hazard = -np.log1p(-exact.to_numpy()[exact.iloc[:, 1].where(data.site == "a").argmin()])
    ratios = hazard[1:5] / hazard[0]
    files = [results.to_dict(), *(file.content() for file in results.record.model_files().values())]
    numbers = np.unique([x for file in files for x in floats(file) if 1e-6 < x < 1 - 1e-6])
    for hazards in (numbers, -np.log(numbers), -np.log1p(-numbers)):
        ordered = np.sort(hazards)
        nearest = ordered[np.searchsorted(ordered, ordered[:, None] * ratios * (1 - 1e-8)).clip(max=len(ordered) - 1)]
        assert not (np.abs(nearest / ordered[:, None] / ratios - 1) < 1e-8).all(axis=1).any()


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_differences_of_the_baseline_name_no_patient(seed):
    data = patients(seed)
    results = run(data, {"column": "died", "time": "time", "horizon": HORIZONS}, "~ age + sbp + strata(site)", 2)
    (equation,) = results.record.model.equations
    slopes = [term.estimate for term in equation.coefficients]
    left = np.exp(data[["age", "sbp"]].to_numpy()[:4] @ slopes - equation.centre)
    assert np.median(np.abs(leavers(equation.hazard[0]) / left - 1)) > 0.02


def test_an_earlier_releases_exact_baseline_is_flagged_and_not_passed_on(tmp_path):
    old = shutil.copytree(PROJECT / "tests/stored/version-2/survival", tmp_path / "old")
    assert "patients can be rebuilt" in command("render", old, "--formats", "html").stderr
    config, exact = load_config(old / "config.yaml"), stored(old, "model.json")
    outcome = config.outcome.model_dump(mode="json", exclude_defaults=True, by_alias=True)
    data = pd.read_csv(PROJECT / "configs/data" / stored(old, "provenance.json")["data"]["file"])
    path = write_study(tmp_path, data, settings(outcome, None, model={"file": "old/model.json"}))
    out = tmp_path / "out"
    assert command("run", path, "--out", out, "--formats", "none").exit_code == 0
    before, after = (np.array(file["equations"][0]["hazard"]) for file in (exact, stored(out, "model.json")))
    assert after == pytest.approx(before, rel=1.1e-3) and not np.isin(before[before > 0], after).any()
    assert not np.isin(np.exp(-before[before > 0]), floats(stored(out))).any()
    assert command("verify", out).exit_code == 0


def staged(seed, size=300):
    random = np.random.default_rng(seed)
    stage = random.permutation(np.repeat(list("ABCD"), [140, 100, 53, 7]))
    age = random.normal(60, 10, size) + 4 * (stage == "C")
    data = pd.DataFrame({"age": age.round(), "marker": random.normal(size=size), "stage": stage})
    latent = (data.age - 60) / 10 + data.marker + random.logistic(size=size)
    return data.assign(y=1 * (latent > 0), grade=np.digitize(latent, [-1.5, 0, 1.5]))


@pytest.mark.parametrize(("seed", "gaps"), [(1, 0), (2, 0), (3, 4)])
def test_the_imputer_gives_no_more_than_table_1(seed, gaps):
    data = staged(seed)
    data.loc[data.index[data.stage == "A"][:gaps], "stage"] = None
    data.loc[:29, "age"] = np.nan
    results = run(data, "y", "~ age + marker + stage", 2, missing={"method": "regression"}, report={"min_cell": 10})
    shown = results.to_dict()["sample"]["characteristics"]["stage"]["all"]["counts"]
    weights = np.array(results.record.model.imputer.weights)
    means = np.linalg.lstsq(np.eye(len(weights) - 1) - weights[1:, 1:], weights[1:, 0])[0]
    hidden = [level for level in shown if shown[level] is None]
    # All hidden patients appear under the commonest hidden level, as many as Table 1's total leaves.
    rest = 300 - sum(filter(None, shown.values()))
    solved = dict(zip("BCD", 300 * means[2:], strict=True))
    assert [solved[level] for level in hidden] == pytest.approx([rest] + [0] * (len(hidden) - 1), abs=0.1)
    assert np.abs(results.predict(data).prediction.to_numpy() - results.patients.prediction).mean() < 0.005


def test_a_risk_group_of_one_joins_its_neighbour():
    data = staged(1)
    highest = np.sort(run(data, "y", "~ age + marker", 2).patients.prediction)[-2:]
    results = run(data, "y", "~ age + marker", 2, risk_groups=[0.4, highest.mean()])
    groups = results.to_dict()["risk_groups"]["groups"]
    assert [group["n"] >= 5 for group in groups] == [True, True]
    assert sum(group["events"] for group in groups) == data.y.sum()
    assert results.patients.risk_group.max() == 3


def cumulative_counts(content):
    """Of every histogram of predictions, and every table at a threshold: the patients below each cut."""
    if isinstance(content, list):
        return [count for item in content for count in cumulative_counts(item)]
    if not isinstance(content, dict):
        return []
    if "distribution" in content:
        return np.cumsum(np.sum([bars["counts"] for bars in content["distribution"].values()], axis=0)).tolist()
    if "true_negative" in content:
        return [content["true_negative"] + content["false_negative"]]
    return cumulative_counts(list(content.values()))


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("kind", ["levels", "horizons", "models"])
def test_no_two_cuts_isolate_a_few_patients(kind, seed):
    data = staged(seed).assign(time=np.random.default_rng(seed).exponential(5, 300))
    outcome = {
        "levels": {"column": "grade", "type": "ordinal"},
        "horizons": {"column": "y", "time": "time", "horizon": [2, 4, 8]},
        "models": "y",
    }[kind]
    compare = {"Ridge": {"formula": "~ marker", "penalty": {"type": "ridge", "lambda": 0.1}}}
    options = {"compare": compare, "thresholds": [0.2, 0.3, 0.5], "report": {"min_cell": 10}}
    results = run(data, outcome, "~ marker", 2, **options)
    below = np.unique([0, *cumulative_counts(json.loads(results.record.findings.to_json()))])
    assert len(below) > 2 and np.diff(below).min() >= 10


def test_a_stored_field_must_say_how_it_may_leave():
    class Declared(Stored):
        patients: Counted[int]

    assert Declared.rules == {"patients": Counted}
    with pytest.raises(TypeError, match=r"Forgotten\.patients"):

        class Forgotten(Stored):
            patients: int
