"""What each release stored opens whole. The folders in tests/stored are as those releases wrote them."""

import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import CONFIGS, PROJECT, close, command, example, settings, stored, write_study

import clinval
from clinval.disclosure.gate import Gate
from clinval.storage.findings import Findings
from clinval.storage.model_file import ModelFile
from clinval.workflows.analysis_plan import fingerprint
from clinval.workflows.lock import Lock, read_lock

STORED = PROJECT / "tests" / "stored"
FOLDERS = sorted(path.parent.relative_to(STORED).as_posix() for path in STORED.rglob("results.json"))
PREDICTED = sorted(
    path.relative_to(STORED).as_posix().removesuffix(".predictions.csv") for path in STORED.rglob("*.predictions.csv")
)


def data_of(folder):
    return CONFIGS / "data" / stored(STORED / folder, "provenance.json")["data"]["file"]


def test_the_released_formats_are_all_there():
    assert {folder.split("/")[0].removesuffix("-kinds") for folder in FOLDERS} == {"version-1", "version-2"}


@pytest.mark.parametrize("folder", FOLDERS)
def test_nothing_is_lost_in_reading(folder):
    path = STORED / folder
    assert Findings.read(path / "results.json").content().items() >= stored(path).items()
    for file in (*path.glob("model.json"), *path.glob("compared-*.json")):
        assert ModelFile.read(file).content().items() >= stored(path, file.name).items()
    assert read_lock(path / "protocol.lock.yaml").fingerprint == stored(path)["protocol"]["fingerprint"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_renders_and_verifies(folder, tmp_path):
    copy = shutil.copytree(STORED / folder, tmp_path / "copy")
    assert command("render", copy, "--formats", "html").exit_code == 0
    assert (copy / "results.json").read_bytes() == (STORED / folder / "results.json").read_bytes()
    verified = command("verify", copy, "--data", data_of(folder), "--jobs", 1)
    assert verified.stdout.startswith("Verified"), verified.stdout
    if not stored(copy)["protocol"]["deviations"]:
        assert "There are no deviations" in (copy / "report.html").read_text(encoding="utf-8")
        assert "It was followed." in verified.stdout


@pytest.mark.filterwarnings("ignore:No prediction for")
@pytest.mark.parametrize("folder", PREDICTED)
def test_a_model_predicts_what_its_release_did(folder):
    saved_learner = STORED / f"{folder}.saved.json"
    model = saved_learner if saved_learner.exists() else STORED / folder / "model.json"
    predicted = clinval.predict(model, example(data_of(folder).stem)[:20])
    expected = pd.read_csv(STORED / f"{folder}.predictions.csv", float_precision="round_trip")
    for column in expected.filter(like="prediction"):
        assert predicted[column].tolist() == pytest.approx(expected[column].tolist(), rel=1e-12, nan_ok=True)


def test_the_worked_example_comes_out_of_a_version_1_model():
    patient = stored(STORED / "version-1")["model"]["example"]
    predicted = clinval.predict(STORED / "version-1" / "model.json", pd.DataFrame([patient["values"]]))
    assert predicted.prediction[0] == close(patient["prediction"], 1e-12)


def test_a_version_1_cause_specific_model_is_not_passed_on(tmp_path):
    assert (
        "patients can be rebuilt"
        in command("render", shutil.copytree(STORED / "version-1-kinds/cause-specific", tmp_path / "old")).stderr
    )
    outcome = {"column": "status", "time": "months", "horizon": 60, "event": "progression", "censored": "censored"}
    path = write_study(tmp_path, example("mgus2"), settings(outcome, None, model={"file": "old/model.json"}))
    command("run", path, "--out", out := tmp_path / "out", "--formats", "none")
    assert (
        len(stored(out, "model.json")["equations"][0]["hazard"][0])
        <= 12
        < len(stored(tmp_path / "old", "model.json")["equations"][0]["hazard"][0])
    )
    assert command("verify", out).exit_code == 0


def locked_in_version_2(tmp_path, config, plan):
    """A lock as 0.2.0 wrote it: today's, without the keys that it lacked and with those in `plan`."""
    path = write_study(tmp_path, example("pbc"), config)
    lock = tmp_path / "plan.yaml"
    assert command("lock", path, "--out", lock).exit_code == 0
    known = {
        key: value for key, value in read_lock(lock).plan.items() if not key.endswith(("censoring", "recalibrate"))
    }
    older = Lock(format_version=2, plan=known | plan, fingerprint=fingerprint(known | plan))
    lock.write_text(older.to_yaml(), encoding="utf-8")
    return clinval.run(write_study(tmp_path, example("pbc"), config | {"protocol": {"lock": "plan.yaml"}}), jobs=1)


def test_an_older_lock_keeps_its_censoring_weights_and_its_trees(tmp_path):
    outcome = {"type": "survival", "column": "failure", "time": "years", "horizon": 5}
    model = {"learner": "random_forest", "settings": {"trees": 10}}
    config = settings(outcome, "~ age + id", 2, model=model, validation={"folds": 2, "repeats": 1})
    results = locked_in_version_2(tmp_path, config, {"model.settings.min_leaf": "25"}).to_dict()
    assert results["protocol"]["deviations"] == []
    assert "censoring" not in results["sample"]
    assert results["model"]["learner"]["settings"].items() >= {"min_leaf": 25, "recalibrate": False}.items()


def test_a_fit_that_was_replaced_is_a_deviation_and_is_not_verified(tmp_path):
    config = settings({"type": "binary", "column": "failure", "prevalence": 0.1}, "~ age")
    results = locked_in_version_2(tmp_path, config, {})
    (deviation,) = results.to_dict()["protocol"]["deviations"]
    assert (deviation["key"], "0.3.0" in deviation["done"]) == ("outcome.prevalence", True)
    verdict = verdict_as_version_2(results.write(tmp_path / "out", "none"))
    assert verdict.startswith("Not verified") and "clinval 0.3.0 replaced that" in verdict


def verdict_as_version_2(folder):
    for name in ("results.json", "provenance.json"):
        text = (folder / name).read_text(encoding="utf-8")
        (folder / name).write_text(text.replace('"format_version": 3', '"format_version": 2'), encoding="utf-8")
    return " ".join(command("verify", folder, "--jobs", 1).stdout.split())


def test_an_older_imputation_of_columns_that_explain_each_other_is_not_verified(tmp_path):
    data = example("pbc")[["failure", "age", "albumin"]].astype({"age": float})
    data["age_in_months"] = 12 * data.age + 30 * np.cos(np.arange(len(data)))
    data.loc[::4, ["age", "age_in_months"]] = np.nan
    missing = {"method": "multiple", "imputations": 2, "auxiliary": ["age_in_months"]}
    path = write_study(tmp_path, data, settings("failure", "~ age + albumin", 2, missing=missing))
    verdict = verdict_as_version_2(clinval.run(path, jobs=1).write(tmp_path / "out", "none"))
    assert verdict.startswith("Not verified")
    assert "a random start for columns that explain each other" in verdict


def test_an_older_subgroup_column_that_is_now_withheld_is_not_comparable(tmp_path, monkeypatch):
    data = example("pbc")[["failure", "age"]]
    ward = np.arange(len(data)) % 2
    data = data.assign(ward=np.where(ward, "east", "west"), team=np.where(np.r_[1, ward[1:]], "red", "blue"))
    path = write_study(tmp_path, data, settings("failure", "~ age", 2, subgroups=["ward", "team"]))
    with monkeypatch.context() as release:
        release.setattr(Gate, "too_close_subgroups", lambda gate, cohort: ())
        folder = clinval.run(path, jobs=1).write(tmp_path / "out", "none")
    assert "team" in stored(folder)["subgroups"]
    verdict = verdict_as_version_2(folder)
    assert "a subgroup column that differs from earlier ones by a few patients" in verdict
    assert "subgroups.team" not in verdict
