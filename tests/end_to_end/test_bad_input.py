"""Input with which other tools have hurt their users: the right result, or a clear refusal."""

import numpy as np
import pytest
from helpers import LIVER, close, command, estimates, liver, refusal, run, settings, snapshot, stored, write_study

HEAD = "dataset: {path: data.csv}\noutcome: {column: low}\nmodel: {formula: ~ age}\n"


@pytest.mark.parametrize(
    "values", [(False, True), ("FALSE", "TRUE"), ("no", "yes"), ("NO", "Yes"), ("n", "Y"), ("0.0", "1")]
)
def test_outcome_codings_give_one_fit(values, births, tmp_path):
    path = write_study(tmp_path, births.assign(low=[values[y] for y in births.low]), settings("low", "~ smoke"))
    found = command("run", path, "--out", tmp_path / "out", "--formats", "none")
    assert f"59 with the event (low = {values[1]})".lower() in found.stdout.lower()
    # 29 of 115 non-smokers and 30 of 74 smokers had the event.
    assert [row["estimate"] for row in stored(tmp_path / "out")["model"]["coefficients"]] == close(
        [np.log(29 / 86), np.log(30 / 44 * 86 / 29)]
    )


def test_status_one_and_two_means_two_is_the_event(tmp_path):
    results = run(liver().assign(failure=lambda data: data.failure + 1), LIVER, "~ age")
    assert estimates(results) == estimates(run(liver(), LIVER, "~ age"))
    assert "The event was recorded as “2” and censoring as “1”" in (
        results.write(tmp_path, "html") / "report.html"
    ).read_text("utf-8")


def test_yaml_booleans_match_the_datas_labels(tmp_path, births):
    births.assign(low=births.low.map({0: "no", 1: "yes"})).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "c.yaml").write_text(
        "dataset: {path: data.csv}\noutcome: {column: low, event: no}\nmodel: {formula: ~ smoke}\nvariables: {smoke: "
        "{levels: [yes, no]}}"
    )
    found = command("check", tmp_path / "c.yaml").stdout
    assert "event     = no   130 patients" in found
    assert "yes (reference), no" in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "bootsrap: {seed: 1}", "line 4: `bootsrap` is not a setting. Did you mean `bootstrap`?"),
        (
            HEAD + "variables:\n  age:\n    lable: Age",
            "line 6: `variables.age.lable` is not a setting. Did you mean `label`?",
        ),
        (HEAD + "title: a\ntitle: b", "line 5: `title` is given twice, first on line 4"),
        (HEAD + "thresholds: [10]", "For 10%, write 0.1"),
        (HEAD + "bootstrap: {replicates: many}", "`bootstrap.replicates` should be a valid integer, but is `many`"),
        (HEAD + "bootstrap: {replicates: 1000000000}", "less than or equal to 100000"),
        (HEAD + "variables: {agee: {label: Age}}", "there is no column `agee`. Did you mean `age`?"),
        (HEAD + "title: !!python/object/apply:os.system [echo]", "tags are not allowed"),
        (HEAD + "title: " + "[" * 3000, "nested more than 10 levels"),
        (
            HEAD + "a0: &a0 [x, x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(9)),
            "once its aliases are expanded",
        ),
        (HEAD + "title: &loop [*loop]", "nested more than 10 levels"),
        (HEAD + "# " + "x" * 300_000, "larger than 256 kB"),
        (HEAD + "report:\n\tpaper: a4", "Indent with spaces"),
        (HEAD.replace("data.csv", '"C:\\data\\x.csv"'), "use single quotes"),
        (HEAD.replace("data.csv", "absent.csv"), "there is no such file"),
        (
            HEAD.replace("low}", "low, horizon: 5}"),
            "`outcome.horizon` applies only to a survival outcome or competing risks",
        ),
        (HEAD.replace("age}", "age, ties: breslow}"), "`model.ties` applies only to Cox regression"),
        (HEAD.replace("low}", "bwt}") + "thresholds: [0.1]", "`thresholds` applies only to a binary outcome"),
        (HEAD.replace("csv}", "csv, sheet: one}"), "`sheet` does not apply to this kind of file"),
        (HEAD + "missing: {imputations: 5}", "applies only to `method: multiple`"),
        (HEAD.replace("~ age", "~ rcs(age, 3)"), "between braces, a comma ends a value"),
        (HEAD + "report: {tripod: {28: x}}", "there is no item `28`"),
        ("", "a config needs `dataset`, `outcome` and `model`"),
    ],
    ids=range(23),
)
def test_a_bad_config_is_refused_and_nothing_is_written(text, message, study):
    study.write_text(text)
    before = snapshot(study.parent)
    found = command("run", study, "--out", study.parent / "out")
    assert (found.exit_code, snapshot(study.parent)) == (2, before)
    assert message in found.stderr


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ age + __import__('os').system('x')", "cannot be read from `__import__"),
        ("~ age + system('echo')", "`system()` is not supported"),
        ("~ I(eval(parse(text = 'x')))", "`eval()` is not supported"),
        ("~ age + I({x <- 1})", "cannot be read from"),
        ("~ age + (1 | race)", "random effects are not supported"),
        ("~ lwt + age > 20", "is not a term"),
        ("~ log(ptl)", "`log(ptl)` is not defined in 159 rows"),
        ("~ cut(age, c(20, 30))", "outside the breaks"),
        ("~ age + lwt + I(age + 2 * lwt)", "`I(age + 2 * lwt)` is determined by `age`, `lwt`"),
        ("~ age + I(age > 0)", "for every analysed patient"),
        ("~ age + bwt", "Separation: "),
        ("~ age + I(ftv > 5)", "Separation: `I(ftv > 5)` predicts the outcome perfectly"),
        ("~ log(race)", "it needs numbers, but got categories"),
        ("~ I(race == 'whit')", "`whit` is not among the levels"),
        ("~ rcs(age, knots = 3)", "unexpected keyword argument 'knots'"),
        ("~ rcs(ptl, 3)", "too few or too tied"),
        ("~ age + low", "`low` is part of the outcome"),
        ("bwt ~ age", "its left side is `bwt`, but `outcome` describes `low`"),
        ("~ strata(race) + age", "applies only to Cox regression"),
        ("~ age - system('echo')", "`system()` is not supported"),
        ("~ . - btw", "there is no column `btw`"),
        ("~ (" + " + ".join("abcdefghijklmnopqrstuvwxyz") + ")^20", "more than the limit of 1,000 terms"),
        ("~ factor(lwt) * factor(age) * race", "more than the limit of 1,000 coefficients"),
        ("~ " + "(" * 5000 + "age" + ")" * 5000, "nested more than 40 levels"),
        ("~ age" + " + age" * 5000, "longer than 20,000 characters"),
    ],
    ids=range(25),
)
def test_a_bad_formula_is_refused_by_name(formula, message, births):
    assert message in refusal(births, "low", formula)


def test_separation_points_to_a_penalty(births):
    assert "{type: firth} or {type: ridge}" in refusal(births, "low", "~ bwt")
    never = liver().assign(safe=lambda data: (data.failure == 0) & (data.id % 9 == 0))
    assert "Separation: `safe`" in refusal(never, LIVER, "~ age + safe")


@pytest.mark.parametrize(
    ("change", "outcome", "formula", "message"),
    [
        (
            {"failure": lambda d: d.failure.map({0: "Alive", 1: "Dead"})},
            "failure",
            "~ age",
            "it holds `Alive`, `Dead`. Name the one",
        ),
        ({"failure": lambda d: d.id % 3}, LIVER, "~ age", "use `outcome.type: competing_risks`"),
        ({"failure": 0}, LIVER, "~ age", "No analysed patient had the event"),
        ({}, LIVER | {"horizon": 1825}, "~ age", "is 1825, but `tied` runs from 0.25 to 13.25"),
        ({}, LIVER | {"horizon": 0.1}, "~ age", "before the first event at 0.25; `tied` runs from"),
        ({}, LIVER, "Surv(age, tied, failure) ~ bili", "`Surv(start, stop, event)` is not supported"),
        ({"tied": lambda d: d.tied - 0.3}, LIVER, "~ age", "column `tied`: follow-up is negative in rows"),
        (
            {"bili": lambda d: d.bili.astype(object).mask(d.id == 3, "<5").mask(d.id == 9, "12 mg")},
            LIVER,
            "~ bili",
            "text in rows 3 (`<5`), 9 (`12 mg`)",
        ),
        ({"bili": lambda d: d.bili.astype(str) + " mg"}, LIVER, "~ bili", "it should hold numbers"),
        ({"bili": lambda d: d.bili.mask(d.id == 3, np.inf)}, LIVER, "~ bili", "infinite in row 3"),
        ({"sex": lambda d: d.sex.mask(d.id == 3, "Male")}, LIVER, "~ sex", "`Male` differ only in letter case"),
        ({"name": lambda d: "patient " + d.id.astype(str)}, LIVER, "~ name", "418 different values"),
        ({}, LIVER, "~ age + sex + strata(sex)", "`sex` cannot be estimated in full"),
    ],
    ids=range(13),
)
def test_bad_data_is_refused_by_name(change, outcome, formula, message):
    assert message in refusal(liver().assign(**change), outcome, formula)


def test_a_repeated_id_needs_a_cluster(births):
    births["id"] = births.index // 2
    assert "`id` is repeated, in rows 1, 2, 3, 4 and" in refusal(births, "low", "~ age", dataset={"id": "id"})
    assert run(births, "low", "~ age", dataset={"id": "id", "cluster": "id"}).to_dict()["sample"]["clusters"] == 95


def test_a_bare_power_is_refused(births):
    assert "write `I(age^2)`" in refusal(births, "bwt", "~ lwt + age^2")
    assert estimates(run(births, "bwt", "~ I(age^2)")) == close(np.polyfit(births.age**2, births.bwt, 1)[::-1].tolist())


def test_a_dot_leaves_out_the_roles_and_is_printed(births, tmp_path):
    data = births[["low", "age", "smoke"]].assign(patient=births.index, family=births.index // 3)
    path = write_study(tmp_path, data, settings("low", "low ~ .", dataset={"id": "patient", "cluster": "family"}))
    assert "~ (age + smoke)\n" in command("run", path, "--out", tmp_path / "out", "--formats", "none").stdout


@pytest.mark.parametrize("outcome", ["failure", "albumin", LIVER])
def test_a_predictors_unit_changes_no_prediction(outcome):
    plain, scaled = (
        run(data, outcome, "~ rcs(age, 4) + bili")
        for data in (liver(), liver().assign(age=lambda d: d.age * 1e6 + 1e9))
    )
    assert scaled.patients.to_numpy() == close(plain.patients.to_numpy(), 1e-8)


def test_every_survivor_censored_at_the_horizon():
    data = liver().assign(failure=lambda d: d.failure * (d.tied <= 5), tied=lambda d: d.tied.where(d.failure == 1, 5))
    results = run(data, LIVER | {"horizon": 5}, "~ age + bili")
    assert results.performance["apparent", "estimate"]["brier"] == close(
        np.mean((results.patients.prediction - data.failure) ** 2)
    )
    assert results.performance["corrected", "estimate"].drop(["ici", "e50", "e90", "emax"]).notna().all()


def test_missing_values_are_counted_and_none_is_a_category(births, tmp_path):
    births["age"] = (
        births.age.astype(str).mask(births.index == 0, "NA").mask(births.index == 1, ".").mask(births.index == 2, "")
    )
    births["drug"] = np.where(births.index % 2, "None", "aspirin")
    births["low"] = births.low.mask(births.index.isin([2, 3]))
    command(
        "run",
        write_study(tmp_path, births, settings("low", "~ age + drug")),
        "--out",
        tmp_path / "out",
        "--formats",
        "none",
    )
    found = stored(tmp_path / "out")
    assert [found["sample"][key] for key in ("n", "excluded")] == [185, {"outcome": 2, "predictor": 2}]
    assert found["sample"]["missing"] == {"low": 2, "age": 3, "drug": 0}
    assert found["model"]["coefficients"][-1]["term"] == "drugNone"


def test_a_zero_outcome_has_no_percentage_error(births):
    found = run(births.assign(bwt=births.bwt.mask(births.index < 2, 0)), "bwt", "~ lwt").to_dict()
    assert found["sample"]["n"] == 189
    for stage in ("apparent", "corrected"):
        assert found["performance"][stage]["mdape"]["estimate"] is None
        assert "zero for 2 patients" in found["performance"][stage]["mdape"]["reason"]


def test_a_resample_without_events_fails_and_is_not_drawn_again(births):
    found = run(births.assign(low=births.index.isin([20, 90])), "low", "~ lwt", 100).to_dict()
    # R: set.seed(1); sum(replicate(100, !any(sample(189, replace = TRUE) %in% c(21, 91))))
    assert [found["bootstrap"][key] for key in ("requested", "used", "failed")] == [100, 91, 9]
    assert any("could not be fitted" in warning for warning in found["warnings"])


def test_names_that_collide_with_a_level_get_the_right_fit(births):
    named = births.assign(a=np.where(births.smoke == "yes", "b", "a"), ab=births.lwt)
    results = run(named, "low", "~ a + ab")
    assert results.coefficients.index.tolist() == ["(Intercept)", "ab", "ab"]
    assert estimates(results) == close(estimates(run(births, "low", "~ smoke + lwt")))


def test_check_lists_all_problems_at_once(births, tmp_path):
    births["lwt"] = births.lwt.astype(object).mask(births.index == 4, "heavy")
    config = settings("race", "~ lwt + log(ptl) + height", subgroups=["bwt"], claims={"sample.n": "many"})
    found = command("check", write_study(tmp_path, births, config))
    assert found.exit_code == 2
    for problem in (
        "has two values",
        "row 6 (`heavy`)",
        "`log(ptl)` is not defined",
        "no column `height`",
        "limit is 30",
        "not a figure",
    ):
        assert problem in found.stderr


def test_check_describes_the_study_and_its_suspects(births, tmp_path):
    data = births.assign(
        ptl=births.age.mask(births.index == 3, 99).mask(births.index == 4, 60),
        age=births.age.mask(births.index == 9),
        seq=births.index,
        rare=births.index == 5,
    )
    found = command("check", write_study(tmp_path, data, settings("low", "~ rcs(age, 3) + ptl + race + seq + rare")))
    assert (found.exit_code, "Separation" in found.stderr) == (2, True)  # the file is sorted by outcome
    for fact in (
        "188 of 189 rows used",
        "age  missing in 1 row",
        "black (reference), other, white",
        "8.4 events per parameter",
    ):
        assert fact in found.stdout
    for suspect in ("`ptl` is 99 in 1 row", "`seq` looks like an identifier", "`rare` is nearly constant"):
        assert suspect in found.stderr
