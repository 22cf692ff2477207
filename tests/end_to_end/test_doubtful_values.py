"""Where a guess could make the numbers wrong, clinval refuses, and the line that it prints settles the matter."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import LIVER, MGUS, close, estimates, example, external, liver, printed, refusal, run, settings

import clinval

FORMULA = "~ age + log(bili)"


def labelled(path, data, **labels):
    write = pyreadstat.write_sav if path.suffix == ".sav" else pyreadstat.write_dta
    write(data, str(path), variable_value_labels=labels)
    return {"path": path}


@pytest.fixture(scope="module")
def hepatic():
    return estimates(run(liver(), LIVER, FORMULA))


class TestWhoHadTheEvent:
    @pytest.mark.parametrize("name", ["d.sav", "d.dta"])
    @pytest.mark.parametrize(
        ("codes", "labels"),
        [((2, 1), {1: "Dead", 2: "Alive"}), ((1, 0), {0: "Dead", 1: "Alive"}), ((2, 1), {1: "Dead"}),
         ((2, 1), {1: "verstorben", 2: "lebend"})],
    )  # fmt: skip
    def test_labels_that_do_not_bear_out_the_usual_event(self, codes, labels, name, hepatic, tmp_path):
        data = liver()[["age", "bili", "tied"]].assign(failure=np.array(codes)[liver().failure])
        file = labelled(tmp_path / name, data, failure=labels)
        message = refusal(None, LIVER, FORMULA, dataset=file)
        assert labels[codes[1]] in message
        assert estimates(run(None, LIVER | printed(message), FORMULA, dataset=file)) == close(hepatic)

    @pytest.mark.parametrize("name", ["CNSR", "censored", "os_cens", "isAlive", "status (1=dead, 2=alive)"])
    def test_a_name_that_speaks_against_it(self, name, hepatic):
        event = int("=" in name)
        data, outcome = liver().assign(**{name: event + 1 - liver().failure}), LIVER | {"column": name}
        assert "Name the one that means the event" in refusal(data, outcome, FORMULA)
        assert estimates(run(data, outcome | {"event": event}, FORMULA)) == close(hepatic)

    def test_several_codes_for_censoring(self, hepatic):
        data = liver().assign(CNSR=lambda d: (1 - d.failure) * (1 + d.id % 3))
        outcome = LIVER | {"type": "survival", "column": "CNSR", "event": 0}
        line = printed(refusal(data, outcome, FORMULA), 1)
        assert line == {"censored": ["1", "2", "3"]}
        assert estimates(run(data, outcome | line, FORMULA)) == close(hepatic)

    @pytest.mark.parametrize(
        ("shifts", "event"), [((0, 1), {}), ((0, 1), {"event": 1}), ((1, 0), {}), ((1, 0), {"event": 2})]
    )
    def test_an_external_file_with_other_numbers(self, shifts, event, tmp_path):
        own, other = (liver().assign(failure=liver().failure + shift) for shift in shifts)
        assert "`event" in refusal(own, LIVER | event, FORMULA, external=external(tmp_path, other))
        found = run(own, LIVER | event, FORMULA, external=external(tmp_path, other, event=1 + shifts[1])).performance
        assert found["other", "estimate"]["c"] == close(found["apparent", "estimate"]["c"])

    def test_an_external_file_may_say_yes_for_one(self, births, tmp_path):
        other = external(tmp_path, births.assign(low=births.low.map({0: "No", 1: "Yes"})))
        assert run(births, "low", "~ age", external=other).to_dict()["external"]["other"]["sample"]["events"] == 59

    def test_an_external_column_that_is_named_for_censoring(self, tmp_path):
        other = external(tmp_path, liver().assign(CNSR=1 - liver().failure), columns={"failure": "CNSR"})
        assert "in its `external` entry" in refusal(liver(), LIVER, FORMULA, external=other)

    @pytest.mark.parametrize("stray", ["Censored", "lost to follow-up", "unknown", "NULL", "99"])
    def test_a_stray_status_is_no_competing_event(self, stray):
        data = example("mgus2")
        changed = data.assign(status=data.status.mask((data.status == "censored") & (data.id % 4 == 0), stray))
        message = refusal(changed, MGUS, "~ age")
        assert f"`{stray}`" in message
        line = printed(message)
        results = run(changed, MGUS, "~ age", **line) if "variables" in line else run(changed, MGUS | line, "~ age")
        assert results.to_dict()["sample"]["coding"]["competing"] == ["death"]

    def test_a_status_without_a_zero_does_not_mean_that_nobody_was_censored(self):
        data = example("mgus2").assign(status=lambda d: d.status.map({"progression": 1, "censored": 2, "death": 3}))
        assert "`outcome.censored`" in refusal(
            data, MGUS | {"type": "competing_risks", "event": 1, "censored": None}, "~ age"
        )

    def test_page_one_names_the_event_and_a_likely_reversal(self, tmp_path):
        data = liver().assign(survival=lambda d: 1 / (1 + d.bili))
        out = run(data, LIVER, None, model={"predictions": "survival"}).write(tmp_path, "html")
        page_one = (out / "report.html").read_text("utf-8").partition("<nav")[0]
        assert "had the event (recorded as “1”)" in page_one
        assert "holds the chance of staying free of the event" in page_one


class TestCodesForMissing:
    @pytest.mark.parametrize(
        ("column", "codes"),
        [("lwt", [888, 999]), ("lwt", [-1]), ("age", [99]), ("age", [-9, -8]), ("ptl", [9]), ("bwt", [9999]),
         ("race", ["NULL"]), ("race", ["999"]), ("smoke", ["?"]), ("race", ["#DIV/0!"])],
    )  # fmt: skip
    def test_an_evident_code_is_refused_until_it_is_listed(self, column, codes, births):
        rows, formula = np.arange(12), "~ age + lwt + race + smoke + ptl"
        coded = births.copy()
        coded.loc[rows, column] = np.resize(codes, 12)
        message = refusal(coded, "bwt", formula)
        assert f"column `{column}`" in message
        assert "rows 1, 2, 3, 4 and 8 more" in message
        assert estimates(run(coded, "bwt", formula, **printed(message))) == close(
            estimates(run(births[12:], "bwt", formula))
        )
        assert run(coded, "bwt", formula, **printed(message, 1)).to_dict()["sample"]["n"] == 189

    @pytest.mark.parametrize("role", ["subgroup", "centre", "cluster", "factor", "external"])
    @pytest.mark.parametrize(("values", "stray"), [([1, 2, 3, 4], 99), (list("ABCD"), "NULL"), (list("ABCD"), "a")])
    def test_every_role_is_judged_alike(self, role, values, stray, births, tmp_path):
        clean = births.assign(site=np.resize(values, 189))
        data = clean.assign(site=clean.site.mask(clean.index % 20 == 0, stray))
        formula = {"factor": "~ age + factor(site)", "external": "~ age + site"}.get(role, "~ age")
        options = {
            "subgroup": {"subgroups": ["site"]},
            "factor": {},
            "external": {"external": external(tmp_path, data)},
        }.get(role, {"dataset": {role: "site"}})
        if (role, stray) == ("external", "a"):  # the development data has settled how it is spelled
            assert run(clean, "low", formula, **options).to_dict()["external"]["other"]["sample"]["n"] == 189
        else:
            message = refusal(clean if role == "external" else data, "low", formula, **options)
            assert "column `site`" in message
            assert f"`{stray}`" in message

    @pytest.mark.parametrize(
        ("column", "labels", "codes"),
        [("age", {-1: "Not asked", -2: "Refused"}, [-1, -2]), ("age", {0: "Not recorded"}, [0]),
         ("race", {1: "white", 2: "black", 3: "other"}, [9]),
         ("race", {1: "white", 2: "black", 3: "other", 9: "Don't know"}, [9])],
    )  # fmt: skip
    def test_value_labels_show_a_code(self, column, labels, codes, births, tmp_path):
        data = births[["low", "age"]].assign(race=births.race.map({"white": 1, "black": 2, "other": 3}))
        data.loc[:5, column] = np.resize(codes, 6)
        file = labelled(tmp_path / "d.dta", data, **{column: labels})
        line = printed(refusal(None, "low", f"~ {column}", dataset=file))
        found = run(None, "low", f"~ {column}", dataset=file, **line)
        assert estimates(found) == close(
            estimates(run(data[6:], "low", "~ age" if column == "age" else "~ factor(race)"))
        )

    @pytest.mark.parametrize(
        "values",
        [[-1, 0, 1], [1, 3, 9], [3, 6, 9], [95, 96, 97], [60, 70, 80, 90, 99], range(-3, 20), range(10), ["+", "-"],
         ["1a", "2a", "3a", "3b"], ["ER+", "ER-"], ["<5", ">5"], ["1-2", "12+"], ["1st", "2nd", "3rd", "4th"]],
    )  # fmt: skip
    def test_ordinary_values_raise_no_alarm(self, values, births):
        assert run(births.assign(x=np.resize(values, 189)), "bwt", "~ x").to_dict()["sample"]["n"] == 189

    def test_a_files_code_does_not_drop_real_values_unasked(self, births):
        data = births.assign(age=births.age.mask(births.index < 3, 99))  # and three mothers weigh about 99 lb
        data.loc[50:52, "lwt"] = 99
        message = refusal(data, "low", "~ age + lwt", dataset={"missing_values": [99]})
        assert "column `lwt`: `missing_values` would drop the 99 in rows 51, 52, 53" in message
        results = run(data, "low", "~ age + lwt", dataset={"missing_values": [99]}, **printed(message))
        assert estimates(results) == close(estimates(run(data[3:], "low", "~ age + lwt")))
        assert results.record.provenance.plan["variables.lwt.missing_values"] == "none"
        assert results.predict(data[50:51]).prediction.notna().all()

    def test_predict_refuses_a_code_that_the_model_never_met(self, births):
        results = run(births, "low", "~ lwt")
        with pytest.raises(clinval.ClinvalError, match=r'--read "missing_values: \[999\]"'):
            results.predict(pd.DataFrame({"lwt": [999]}))
        with pytest.warns(UserWarning, match="No prediction"):
            assert results.predict(pd.DataFrame({"lwt": [999]}), missing_values=[999]).prediction.isna().all()


@pytest.mark.parametrize(
    "spellings", [("Non-smoker", "non smoker"), ("Male", "M"), ("côte", "cote"), ("Site 1", "site1")]
)
def test_spellings_of_one_level_are_merged_by_the_printed_line(spellings, births):
    clean = births.assign(x=births.smoke.map({"no": spellings[0], "yes": "other"}))
    data = clean.assign(x=clean.x.mask((births.smoke == "no") & (births.index < 20), spellings[1]))
    line = printed(refusal(data, "low", "~ x"))
    assert estimates(run(data, "low", "~ x", **line)) == close(estimates(run(clean, "low", "~ x")))


@pytest.mark.parametrize("pattern", ["{}%", "{} days", "${}", "{}mg/dL"])
def test_numbers_with_a_unit_are_no_categories_unless_asked(pattern, births):
    data = births.assign(x=[pattern.format(10 * (k % 4)) for k in births.index])
    message = refusal(data, "low", "~ x")
    assert "has them with a unit" in message
    assert estimates(run(data, "low", "~ x", **printed(message))) == close(estimates(run(data, "low", "~ factor(x)")))


@pytest.mark.parametrize(
    ("formula", "options"),
    [("~ . - number", {"model": {"penalty": {"type": "lasso"}}}), ("~ . - mrn", {}), ("~ factor(number)", {}),
     ("~ age", {"dataset": {"centre": "mrn"}})],
)  # fmt: skip
def test_an_identifier_is_no_predictor_and_no_centre(formula, options, births):
    data = births[["low", "age"]].assign(mrn=[f"MRN{k}" for k in births.index], number=births.index + 1000)
    assert "dataset: {id: " in refusal(data, "low", formula, **options)


def test_a_stratum_must_be_followed_to_the_horizon():
    message = refusal(liver(), LIVER, "~ age + strata(sex, oedema)")
    assert "stratum `male, yes` at 3.5" in message
    assert run(liver(), LIVER | printed(message), "~ age + strata(sex, oedema)").to_dict()["sample"]["n"] == 418


def test_a_column_that_is_nearly_all_missing_is_not_imputed(births):
    data = births.assign(lwt=births.lwt.where(births.index % 60 == 0))
    assert "missing for 185 of 189" in refusal(data, "low", "~ age + lwt", missing={"method": "regression"})


@pytest.mark.parametrize("model", [{"selection": {"rule": "bic"}}, {"penalty": {"type": "lasso", "lambda": 0.08}}])
def test_a_dropped_predictor_is_not_asked_for(model, tmp_path):
    data, formula = liver().assign(noise=lambda d: d.id % 7 + 1), "~ log(bili) + log(noise)"
    other = data.assign(noise=data.noise.mask(data.id % 3 == 0) - 1)
    results = run(data, LIVER, formula, model=model, external=external(tmp_path, other))
    assert results.to_dict()["selection"]["kept"] == ["log(bili)"]
    assert results.to_dict()["external"]["other"]["sample"]["n"] == 418
    assert results.predict(data[["bili"]]).prediction.tolist() == close(results.patients.prediction.tolist())
    stored = {"file": results.write(tmp_path / "out", "html") / "model.json"}
    given = clinval.run(settings(LIVER, None, model=stored), data.drop(columns="noise"))
    assert given.to_dict()["sample"]["n"] == 418
    given.write(tmp_path / "given", "html")
