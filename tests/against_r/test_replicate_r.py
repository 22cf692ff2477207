"""replicate.R runs in real R, and agrees."""

import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers import CONFIGS, LIVER, MGUS, command, example, liver, settings, write_study

import clinval
from clinval.config.yaml_io import read_yaml

# CI installs R, so there its absence is a failure.
pytestmark = pytest.mark.skipif(not shutil.which("Rscript") and not os.environ.get("CI"), reason="R is not installed")
HEPATIC = "~ age + sex + oedema + log(bili) + albumin"
MFP, BANDS = {"method": "mfp"}, {"age": [45, 60], "bili": [1, 3], "albumin": [3.5]}
ORDINAL, LASSO = {"type": "ordinal", "column": "third"}, {"type": "lasso", "lambda": 0.03}
CASE_CONTROL = {"column": "failure", "prevalence": 0.1}
SURVEY = {"dataset": {"weights": "years", "strata": "region", "cluster": "unit"}}
EXACT = {
    "strata": (
        LIVER | {"censor_at_horizon": True},
        "~ ns(age, 2) + log(copper) + strata(oedema)",
        {"model": {"ties": "breslow"}},
    ),
    "cluster": ("failure", "~ age * sex + offset(albumin / 9)", {"dataset": {"cluster": "tied"}}),
    "backward": (
        LIVER,
        HEPATIC + " + age:oedema",
        {"model": {"selection": {"keep": ["sex"]}, "shrinkage": "heuristic"}},
    ),
    "p rule": ("protime", HEPATIC, {"model": {"selection": {"rule": "p"}}}),
    "elastic net": ("failure", HEPATIC, {"model": {"penalty": {"type": "elastic_net", "lambda": 0.03}}}),
    "firth": ("failure", HEPATIC, {"model": {"penalty": {"type": "firth", "correct_intercept": True}}}),
    "published": (
        LIVER,
        "~ rcs(age, c(30, 50, 70)) + sex",
        {"model": {"coefficients": {"age": 0.03, "age'": 0.01, "sexmale": 0.4}, "baseline_survival": 0.9}},
    ),
    "compared": (
        LIVER | {"horizon": [2, 5]},
        "~ age + ifelse(bili > 2, 2, bili)",
        {
            "compare": {
                "null": {"formula": "~ 1"},
                "score": {"score": "bili"},
                "aic": {"formula": HEPATIC, "selection": {}},
            }
        },
    ),
    ".632+": ("protime", HEPATIC, {"validation": {"method": "632plus"}, "compare": {"b": {"formula": "~ age"}}}),
    "folds": ("failure", HEPATIC, {"validation": {"method": "cross_validation", "folds": 3, "repeats": 2}}),
    "folds of clusters": (
        "protime",
        HEPATIC,
        {"validation": {"method": "cross_validation", "folds": 3, "repeats": 2}, "dataset": {"cluster": "tied"}},
    ),
    "fractional": (LIVER, "~ fp(age) + fp(bili) + fp(albumin, df = 2) + sex * oedema", {"model": {"selection": MFP}}),
    "fractional line": ("protime", "~ fp(age - 50) + fp(bili) + oedema", {"model": {"selection": MFP}}),
    "points": (LIVER | {"horizon": [2, 5]}, HEPATIC, {"model": {"points": {"bands": BANDS}, "selection": {}}}),
    "points of curves": (
        "failure",
        "~ fp(age) + fp(bili) + albumin + cut(protime, c(0, 11, 20))",
        {"model": {"points": {"bands": BANDS, "per_point": 0.25}, "selection": MFP | {"p_remove": 1}}},
    ),
    "unpenalised": (LIVER, HEPATIC, {"model": {"penalty": {"type": "lasso", "lambda": 0.1, "keep": ["sex"]}}}),
    **{name: (LIVER, HEPATIC, {"model": {"baseline": name}}) for name in ("lognormal", "loglogistic", "spline")},
    "weibull steps": (LIVER, HEPATIC, {"model": {"baseline": "weibull", "selection": {}, "shrinkage": "heuristic"}}),
    "weibull lasso": (LIVER, HEPATIC, {"model": {"baseline": "weibull", "penalty": LASSO}}),
    "weibull points": (LIVER, HEPATIC, {"model": {"baseline": "weibull", "points": {"bands": BANDS}}}),
    "weibull unit": (LIVER, HEPATIC, {"model": {"baseline": "weibull", "points": {"bands": BANDS, "per_point": 0.2}}}),
    "ordinal points": (ORDINAL, HEPATIC, {"model": {"points": {"bands": BANDS}}}),
    "long spline": (
        LIVER,
        "~ age",
        {"model": {"baseline": "spline", "baseline_df": 5}, "dataset": {"weights": "protime"}},
    ),
    "ordinal": (ORDINAL, HEPATIC, {"model": {"selection": {}}, "dataset": {"weights": "protime"}}),
    "ordinal lasso": (ORDINAL, HEPATIC, {"model": {"penalty": LASSO}}),
    "multinomial": (ORDINAL | {"type": "multinomial"}, "~ age + log(bili)", {"model": {"selection": {}}}),
    "multinomial ridge": (
        ORDINAL | {"type": "multinomial"},
        HEPATIC,
        {"model": {"penalty": LASSO | {"type": "ridge"}}},
    ),
    "weighted": (LIVER, HEPATIC, {"model": {"selection": {"rule": "bic"}}, "dataset": {"weights": "protime"}}),
    "prevalence": ({"column": "failure", "prevalence": 0.1}, HEPATIC, {}),
    "case-control steps": (CASE_CONTROL, HEPATIC, {"model": {"selection": {}, "shrinkage": "heuristic"}}),
    "case-control families": (CASE_CONTROL, HEPATIC, {"dataset": {"cluster": "tied"}, "model": {"selection": {}}}),
    "survey": ("failure", HEPATIC, SURVEY),
    "survey cox": (LIVER, HEPATIC, SURVEY),
    "survey backward": ("protime", HEPATIC, SURVEY | {"model": {"selection": {"rule": "p"}, "shrinkage": "heuristic"}}),
    "survey joint tests": (
        "failure",
        "~ rcs(age, 3) + rcs(bili, 3) + factor(oedema)",
        SURVEY | {"model": {"selection": {"rule": "p"}}},
    ),
    "survey multinomial": (ORDINAL | {"type": "multinomial"}, "~ age + bili", SURVEY | {"model": {"selection": {}}}),
    "weighted firth": (
        "failure",
        HEPATIC,
        {"dataset": {"weights": "protime"}, "model": {"penalty": {"type": "firth"}}},
    ),
    "weighted curves": ("failure", "~ fp(bili) + sex", {"dataset": {"weights": "age"}, "model": {"selection": MFP}}),
    "log outcome": ("bili", "log(bili) ~ age + albumin", {"model": {"shrinkage": "heuristic"}}),
    "root outcome": ("bili", "sqrt(bili + 1) ~ age + albumin", {}),
    "conditional censoring": (LIVER, HEPATIC, {"validation": {"censoring": "conditional"}}),
    "predictions": ("protime", None, {"model": {"predictions": "albumin"}}),
}
NOT_EXACT = {
    "tuned": ("failure", HEPATIC, {"model": {"penalty": {"type": "lasso"}}}),
    "shrunk": ("protime", HEPATIC, {"model": {"shrinkage": "bootstrap"}}),
    "imputed score": (
        LIVER,
        "~ fp(copper) + ascites",
        {
            "model": {"selection": MFP, "points": {"bands": {"copper": [80]}}},
            "missing": {"method": "multiple", "imputations": 2},
        },
    ),
    "given and imputed": (
        "failure",
        "~ log(copper) + age",
        {
            "model": {"coefficients": {"intercept": -6, "log(copper)": 1, "age": 0.03}},
            "missing": {"method": "multiple"},
        },
    ),
    "learner": ("failure", HEPATIC, {"compare": {"f": {"learner": "gradient_boosting"}}, "validation": {"repeats": 1}}),
    "imputed": (LIVER, "~ age + rcs(copper, 3) + ascites", {"missing": {"method": "multiple", "imputations": 2}}),
}


def in_r(directory):
    found = subprocess.run(["Rscript", directory / "replicate.R"], capture_output=True, text=True, cwd=directory.parent)
    assert found.returncode == 0, found.stdout + found.stderr
    return found.stdout


def study_in_r(folder, data, outcome, formula, **options):
    path = write_study(folder, data, settings(outcome, formula, 5, **options))
    assert command("run", path, "--out", folder / "out", "--formats", "none").exit_code == 0
    return in_r(folder / "out")


@pytest.mark.parametrize("name", ["binary", "continuous", "survival", "competing"])
def test_the_examples(name, tmp_path):
    config = read_yaml(CONFIGS / f"{name}.yaml").content
    config["dataset"]["path"] = shutil.copy(CONFIGS / config["dataset"]["path"], tmp_path)
    out = clinval.run(config | {"bootstrap": {"replicates": 20, "seed": 123}}).write(tmp_path / "out", "none")
    assert "R and clinval agree." in in_r(out)


@pytest.mark.parametrize("case", EXACT)
def test_what_r_can_repeat_exactly(case, tmp_path):
    (outcome, formula, options), data = EXACT[case], liver().assign(third=lambda d: np.digitize(d.years, [3, 7]))
    data = data.assign(region=data.id % 37 % 15, unit=data.id % 37 // 15)  # two or three units in each
    assert "R and clinval agree." in study_in_r(tmp_path, data, outcome, formula, **options)


@pytest.mark.parametrize("penalty", [None, LASSO | {"lambda": 0.005}, {"type": "ridge", "lambda": 0.05}])
def test_fine_gray(penalty, tmp_path):
    model = {"competing": "fine_gray", "penalty": penalty}
    assert "R and clinval agree." in study_in_r(tmp_path, example("mgus2")[::3], MGUS, "~ age + mspike", model=model)


def test_competing_risks_under_conditional_censoring(tmp_path):
    data, options = example("mgus2")[::3], {"validation": {"censoring": "conditional"}}
    assert "R and clinval agree." in study_in_r(tmp_path, data, MGUS | {"horizon": [60, 120.5]}, "~ age", **options)


def test_r_gives_no_verdict_where_coxph_overflows(tmp_path):
    data = liver().assign(years=lambda d: d.years.mask(d.id == 1, 0.01), bili=lambda d: d.bili.mask(d.id == 1, 9000))
    options = {"variables": {"bili": {"missing_values": []}}}
    assert "coxph overflows" in study_in_r(tmp_path, data, LIVER | {"time": "years"}, "~ bili", **options)


def test_a_stored_model_on_patients_who_lack_a_level(tmp_path):
    first = clinval.run(settings(LIVER, "~ poly(age, 2) + ns(bili, 2) + scale(albumin) + cut(id, 3) + sex"), liver())
    first.write(tmp_path / "first", "none")
    women = liver().query("sex == 'female'")[:200]
    assert "R and clinval agree." in study_in_r(tmp_path, women, LIVER, None, model={"file": "first/model.json"})


@pytest.mark.parametrize("case", NOT_EXACT)
def test_what_r_cannot_repeat_is_said(case, tmp_path):
    outcome, formula, options = NOT_EXACT[case]
    assert "cannot be repeated exactly" in study_in_r(tmp_path, liver(), outcome, formula, **options)
    assert "\n# R " in (tmp_path / "out" / "replicate.R").read_text(encoding="utf-8")


def test_names_and_levels_stay_text(births, tmp_path):
    attack = '"); file.create("ran"); ("'
    data = births.rename(columns={"age": "a\\", "lwt": '+ file.create("ran") + é', "ptl": "function"})
    data["smoke"] = data.smoke.map({"no": "ไทย\\", "yes": attack})
    found = study_in_r(
        tmp_path,
        data,
        "low",
        '~ `a\\` + `+ file.create("ran") + é` + smoke + `function`',
        title="x\nfile.create('ran')",
    )
    assert "R and clinval agree." in found
    assert not list(tmp_path.rglob("ran"))


def test_other_data_makes_it_fail(study, births):
    command("run", study, "--out", out := study.parent / "out", "--formats", "none")
    births.assign(age=births.age[::-1].to_numpy()).to_csv(study.parent / "data.csv", index=False)
    with pytest.raises(AssertionError, match="DIFFER"):
        in_r(out)


@pytest.mark.parametrize("layout", ["%m/%d/%Y", "%d.%m.%Y", "%Y-%m-%dT%H:%M:%S"])
def test_dates_are_read_as_clinval_read_them(layout, tmp_path):
    entry = pd.Timestamp("2010-01-01") + pd.to_timedelta(liver().id * 31, "h")
    ended = entry + pd.to_timedelta((liver().years * 8766).round(), "h")
    data = liver().assign(entry=entry.dt.strftime(layout), exit=ended.dt.strftime(layout))
    outcome = {"column": "failure", "start_date": "entry", "end_date": "exit", "time_unit": "years", "horizon": 5}
    assert "R and clinval agree." in study_in_r(tmp_path, data, outcome, "~ age")


def test_settled_rows_codes_and_spellings(births, tmp_path):
    data = pd.concat([births.assign(visit="first"), births.assign(visit="second")], ignore_index=True)
    data.loc[:5, "lwt"], data.loc[7:9, "race"] = 999, "WHITE"
    variables = {"lwt": {"missing_values": [999]}, "race": {"levels": ["white", "black", "other"]}}
    options = {"dataset": {"where": {"visit": "first"}, "skip_rows": [20, 30]}, "variables": variables}
    assert "R and clinval agree." in study_in_r(tmp_path, data, "low", "~ lwt + race", **options)


def test_a_stored_cause_specific_model(tmp_path):
    data = example("mgus2").dropna()[:300]
    clinval.run(settings(MGUS, "~ age + mspike + strata(sex)"), data).write(tmp_path / "out", "none")
    (tmp_path / "out" / "model.json").rename(tmp_path / "given.json")
    assert "R and clinval agree." in study_in_r(tmp_path, data, MGUS, None, model={"file": "given.json"})


SAID_OF_THE_DATA = {
    "counts": ("failure", "~ sex + oedema", {"dataset": {"counts": "k"}}),
    "blanks": (
        "failure",
        "~ age + copper",
        {"variables": {"copper": {"blank_means": {"value": 0, "where": {"sex": "female"}}}}},
    ),
    "time unit": (LIVER | {"horizon": 0.5}, "~ age", {"dataset": {"time_divisor": 10}}),
    "ordered score": (
        "failure",
        None,
        {"model": {"score": "band"}, "variables": {"band": {"levels": ["young", "middle", "old"]}}},
    ),
    "chances of levels": (ORDINAL, None, {"model": {"predictions": {"2": "p", "0": "q", "1": "r"}}}),
}


@pytest.mark.parametrize("case", SAID_OF_THE_DATA)
def test_what_the_config_says_of_the_data(case, tmp_path):
    outcome, formula, options = SAID_OF_THE_DATA[case]
    data = liver().assign(
        third=lambda d: np.digitize(d.years, [3, 7]), k=lambda d: d.id % 3, p=lambda d: d.albumin / 10
    )
    data = data.assign(q=data.age / 200, r=1 - data.p - data.age / 200)
    data["band"] = pd.cut(data.age, [0, 45, 60, 99], labels=["young", "middle", "old"])
    assert "R and clinval agree." in study_in_r(tmp_path, data, outcome, formula, **options)
