"""Rows that are not one patient each, and values that do not mean what they seem to."""

import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import PROJECT, close, command, estimates, external, printed, refusal, run, settings, stored, write_study

import clinval

TIMED = {"column": "y", "time": "time", "horizon": 2}


def cohort(size=300, seed=1):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"age": random.integers(30, 90, size), "sex": random.integers(0, 2, size)})
    data["sbp"] = random.normal(135, 18, size).round()
    data["y"] = 1 * (random.logistic(size=size) < (data.age - 60) / 15)
    return data.assign(time=random.exponential(3, size).round(2))


def visits(ids):
    data = cohort(100).assign(key=ids)
    return data.loc[data.index.repeat(3)].assign(sbp=cohort(300, 2).sbp.to_numpy(), visit=np.tile([1, 2, 3], 100))


@pytest.mark.parametrize("name", ["PATIENT_ID", "Fallnummer"])
@pytest.mark.parametrize("ids", [np.arange(1, 101), [f"A-{k:04}" for k in range(100)], np.arange(100) * 977 + 50_000])
def test_a_repeated_id_is_refused_until_it_is_settled(name, ids):
    data = visits(ids).rename(columns={"key": name}).sample(frac=1, random_state=1)
    message = refusal(data, "y", "~ age + sex + sbp")
    assert "100 patients would count as 300" in message
    for number, key, expected in ((0, "clusters", 100), (1, "n", 100), (2, "n", 300)):
        assert (
            run(data, "y", "~ age + sex + sbp", 2, dataset=printed(message, number)).to_dict()["sample"][key]
            == expected
        )


def test_an_external_file_and_a_starter_config_are_held_to_the_same(tmp_path):
    data = visits(np.arange(1, 101))
    message = refusal(cohort(), "y", "~ age + sex", external=external(tmp_path, data))
    results = run(cohort(), "y", "~ age + sex", 2, external=external(tmp_path, data, **printed(message)))
    assert results.to_dict()["external"]["other"]["sample"]["clusters"] == 100
    command("init", tmp_path / "other.csv", "--outcome", "y", "--out", tmp_path / "starter.yaml")
    assert "cluster: key" in (tmp_path / "starter.yaml").read_text(encoding="utf-8")
    assert command("check", tmp_path / "starter.yaml").exit_code == 0


def test_unused_ages_and_centres_are_no_ids_and_copies_are_noted():
    data = cohort(600).assign(old=lambda d: 1 * (d.age > 65), hospital=np.arange(600) % 25 + 1)
    data["teaching"] = data.hospital % 2
    assert not any("copies" in text for text in run(data, "y", "~ old + sex + sbp + teaching", 2).warnings)
    assert "row 601 is of row 8" in str(run(pd.concat([data, data[7:8]]), "y", "~ age + sbp", 2).warnings)


def test_a_table_of_counts_equals_its_patients():
    patients = cohort().assign(old=lambda d: 1 * (d.age > 60))[["old", "sex", "y"]]
    table = patients.value_counts().rename("k").reset_index()
    message = refusal(table, "y", "~ old + sex", dataset={"weights": "k"})
    counted, listed = run(table, "y", "~ .", 2, dataset=printed(message)), run(patients, "y", "~ old + sex", 2)
    assert counted.coefficients.se.tolist() == close(listed.coefficients.se.tolist())
    assert "whole number" in refusal(table.assign(k=table.k / 2 + 0.25), "y", "~ old", dataset={"counts": "k"})


@pytest.mark.parametrize(
    ("column", "rows", "change"),
    [
        ("sbp", 40, lambda x: 0 * x),
        ("sbp", 3, lambda x: 100 * x),
        ("sbp", 60, lambda x: x / 100),
        ("age", 20, lambda x: 0 * x + 300),
    ],
)
def test_far_values_are_refused_until_they_are_settled(column, rows, change):
    data = cohort().astype({column: float})
    data.loc[: rows - 1, column] = change(data[column][:rows])
    message = refusal(data, "y", "~ age + sbp")
    assert f"`{column}`" in message and "rows 1, 2, 3" in message
    assert run(data, "y", "~ age + sbp", 2, **printed(message, -1)).to_dict()["sample"]["n"] == 300


@pytest.mark.parametrize("seed", range(5))
def test_true_zeros_skewed_markers_counts_and_genotypes_run(seed):
    random, data = np.random.default_rng(seed), cohort()
    data["packs"] = (random.gamma(2, 10, 300) * (random.random(300) < 0.6)).round(1)
    data["marker"] = random.lognormal(1, 1.6, 300).round(2)
    data["nodes"] = np.repeat([0, 1, 2, 3, 4, 9], [120, 100, 55, 17, 6, 2])
    data["gene"] = random.choice(["AA", "Aa", "aa"], 300)
    assert len(estimates(run(data, "y", "~ packs + marker + nodes + gene", 2))) == 6
    assert "looks like a code" in refusal(data.rename(columns={"nodes": "ecog"}), "y", "~ ecog")


@pytest.mark.parametrize("code", ["[Not Available]", "(unknown)", "<NULL>", "[NOT_EVALUATED]"])
def test_a_bracketed_code_is_no_level(code):
    data = cohort().assign(kind=np.resize(["a", "b", "a", code], 300))
    assert run(data, "y", "~ kind", 2, **printed(refusal(data, "y", "~ kind"))).to_dict()["sample"]["n"] == 225


def test_codes_keep_their_leading_zeros():
    data = cohort().assign(dx=np.resize(["042", "0042", "4280", "486"], 300))
    for formula, variables in (("~ factor(dx)", {}), ("~ dx", {"dx": {"levels": ["486", "0042", "042", "4280"]}})):
        results = run(data, "y", formula, 2, variables=variables)
        assert results.predict(data[:1]).prediction.item() == close(data.y[data.dx == "042"].mean())


def test_a_question_that_was_not_asked_is_not_imputed():
    data = cohort().assign(
        smoker=np.resize(["no", "yes"], 300), cigarettes=lambda d: (d.sbp - 70) * (d.smoker == "yes")
    )
    asked, imputing = data.assign(cigarettes=data.cigarettes.replace(0, np.nan)), {"missing": {"method": "regression"}}
    message = refusal(asked, "y", "~ smoker + cigarettes", **imputing)
    assert "\n" not in message
    results = run(asked, "y", "~ smoker + cigarettes", 2, **imputing, **printed(message))
    assert results.predict(asked).prediction.tolist() == close(
        run(data, "y", "~ smoker + cigarettes", 2).patients.prediction.tolist()
    )


def test_follow_up_may_not_be_missing_for_one_status():
    data = cohort().assign(time=lambda d: d.time.clip(upper=5).where(d.y == 1, 5))
    lacking = data.assign(time=data.time.where(data.y == 1))
    message = refusal(lacking, TIMED, "~ age")
    assert estimates(run(lacking, TIMED, "~ age", 2, **printed(message))) == close(
        estimates(run(data, TIMED, "~ age", 2))
    )
    assert run(data.assign(time=data.time.where(data.index % 5 > 0)), TIMED, "~ age", 2).to_dict()["sample"]["n"] == 240


def test_ages_are_no_follow_up():
    data, outcome = cohort().assign(time=lambda d: d.age + d.time), TIMED | {"horizon": 70}
    message = refusal(data, outcome, "~ sex")
    assert "Delayed entry is not supported" in message
    assert len(estimates(run(data, outcome | printed(message), "~ sex", 2))) == 1


def test_external_times_in_another_unit_are_refused_but_a_low_risk_is_not(tmp_path):
    def ratio(data, **options):
        results = run(cohort(), TIMED, "~ age", 2, external=external(tmp_path, data, **options))
        return results.performance["other"].estimate["oe_ratio"]

    other = cohort(seed=2)
    months = other.assign(time=12 * other.time)
    message = refusal(cohort(), TIMED, "~ age", external=external(tmp_path, months))
    assert ratio(months, **printed(message)) == close(ratio(other))
    assert ratio(other.assign(y=other.y * (other.index % 10 == 0))) < 0.25


def test_a_binary_predictor_keeps_its_coding(tmp_path):
    other = cohort(seed=2).assign(sex=lambda d: 2 - d.sex)
    assert "knows only `0`, `1`" in refusal(cohort(), "y", "~ sex", external=external(tmp_path, other))
    with pytest.raises(clinval.ClinvalError, match="knows only"):
        run(cohort(), "y", "~ sex", 2).predict(other)


def test_competing_statuses():
    data = cohort().assign(y=lambda d: d.y.map({1: "progression", 0: "discharged"}))
    outcome = TIMED | {"type": "competing_risks", "event": "progression", "censored": 0}
    curves = run(data, outcome, "~ age", 2).to_dict()["performance"]["curves"]
    observed, threshold = ((data.y == "progression") & (data.time <= 2)).mean(), curves["net_benefit"]["x"][0]
    assert curves["treat_all"][0] == close(observed - (1 - observed) * threshold / (1 - threshold))
    data.loc[:11, "y"] = "progresion"
    message = refusal(data, outcome, "~ age")
    assert "nearly spells `progression`" in message
    assert (
        "progresion"
        in run(data, outcome, "~ age", 2, dataset=printed(message)).to_dict()["sample"]["coding"]["competing"]
    )


def test_an_ordered_category_is_a_score():
    data, stages = cohort().assign(rank=lambda d: d.age // 20), ["early", "local", "advanced", "spread"]
    data["stage"] = data["rank"].map(dict(enumerate(stages, start=1)))
    assert "from lowest risk to highest" in refusal(data, "y", None, model={"score": "stage"})
    by_name = run(data, "y", None, model={"score": "stage"}, variables={"stage": {"levels": stages}})
    assert by_name.performance.equals(run(data, "y", None, model={"score": "rank"}).performance)


def chances(levels):
    random = np.random.default_rng(1)
    shares = random.dirichlet([2, 2, 2], 300)
    return pd.DataFrame(shares, columns=[f"p_{level}" for level in levels]).assign(
        y=[random.choice(levels, p=row) for row in shares]
    )


def test_columns_of_predictions_go_by_name():
    data, outcome = chances(["bacterial", "none", "viral"]), {"column": "y", "type": "multinomial"}
    message = refusal(data, outcome, None, model={"predictions": ["p_viral", "p_none", "p_bacterial"]})
    in_order = run(data, outcome, None, model={"predictions": list(data.columns[:3])})
    assert run(data, outcome, None, model=printed(message)).performance.equals(in_order.performance)
    assert "add up to 1" in refusal(data.assign(p_none=0.9), outcome, None, model=printed(message))


def test_an_ordinal_outcome_takes_the_chance_of_each_level():
    data, outcome = chances([0, 1, 2]).assign(some=lambda d: d.p_1 + d.p_2), {"column": "y", "type": "ordinal"}
    assert "each level or a higher one" in refusal(data, outcome, None, model={"predictions": ["p_1", "p_2"]})
    each, summed = (
        run(data, outcome, None, model={"predictions": names}).performance.data.estimate.tolist()
        for names in (["p_0", "p_1", "p_2"], ["some", "p_2"])
    )
    assert each == close(summed)


def test_risks_may_not_fall_with_the_horizon():
    data, outcome = cohort().assign(near=lambda d: d.age / 300, far=lambda d: d.age / 150), TIMED | {"horizon": [1, 2]}
    assert "later horizon" in refusal(data, outcome, None, model={"predictions": ["far", "near"]})
    results = run(data, outcome, None, model={"predictions": {2: "far", 1: "near"}})
    assert results.patients.prediction_1.tolist() == close(data.near.tolist())


def test_numbers_in_a_factor_are_numbers():
    data = cohort().assign(titre=lambda d: d.time.astype(str).astype("category"))
    assert estimates(run(data, "y", "~ titre", 2)) == close(estimates(run(data, "y", "~ time", 2)))


def test_a_starter_finds_follow_up_and_keeps_a_sparse_predictor(tmp_path):
    def starter(data, outcome):
        data.to_csv(tmp_path / f"{outcome}.csv", index=False)
        command("init", tmp_path / f"{outcome}.csv", "--outcome", outcome, "--out", tmp_path / f"{outcome}.yaml")
        return (tmp_path / f"{outcome}.yaml").read_text(encoding="utf-8")

    assert "time: ttrelapse" in starter(cohort().rename(columns={"y": "relapse", "time": "ttrelapse"}), "relapse")
    data = cohort()[["sbp", "sex"]].assign(grade=lambda d: (d.index % 4).where((d.sex == 1) | (d.index % 4 < 3), 1))
    assert "~ sbp + sex" in starter(data, "grade")


def test_check_finds_separation(tmp_path):
    path = write_study(tmp_path, cohort().assign(sign=lambda d: d.y * d.sex), settings("y", "~ sign"))
    assert "Separation" in command("check", path).stderr


def test_verify_says_that_an_older_folders_data_is_now_refused(tmp_path):
    folder = shutil.copytree(PROJECT / "tests/stored/version-2/binary", tmp_path / "old")
    name = stored(folder, "provenance.json")["data"]["file"]
    pd.read_csv(PROJECT / "configs/data" / name).assign(mrn=lambda d: d.index // 2).to_csv(tmp_path / name, index=False)
    verdict = command("verify", folder, "--data", tmp_path / name).stdout
    assert "looks like a patient's id" in verdict and "checked its data less strictly" in verdict
