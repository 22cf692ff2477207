"""Effects as rms's summary gives them, tests of non-linearity as its anova does, and unpenalised terms."""

import numpy as np
from helpers import R, close, estimates, limits, refusal, run

EXPECTED = R["building"]


def effects(results):
    return {own["variable"]: own for own in results.to_dict()["model"]["effects"]}


def test_ratios_between_quartiles_and_per_units(births):
    results = run(births, "low", "~ rcs(lwt, 4) + age + race", 2, variables={"age": {"per": 5}})
    found, expected = effects(results), EXPECTED["effects"]
    assert limits(found["lwt"]["adjusted"]) == close(expected["quartiles"], 1e-5)
    assert limits(found["lwt"]["unadjusted"]) == close(expected["unadjusted"], 1e-5)
    assert limits(found["age"]["adjusted"]) == close(expected["per_five_years"], 1e-5)
    (test,) = results.to_dict()["diagnostics"]["non_linearity"]
    assert [test["statistic"], test["df"], test["p"]] == close(EXPECTED["non_linearity"]["spline"], 1e-5)


def test_differences_in_a_linear_model(births):
    results = run(births, "bwt", "~ age + I(age^2) + smoke", 2)
    assert limits(effects(results)["age"]["adjusted"]) == close(EXPECTED["effects"]["difference"])
    assert limits(effects(results)["smoke"]["unadjusted"]) == close(EXPECTED["effects"]["unadjusted_difference"])
    (test,) = results.to_dict()["diagnostics"]["non_linearity"]
    assert [test["statistic"], test["p"]] == close(EXPECTED["non_linearity"]["square"])


def test_the_default_unit_is_the_power_of_ten_within_the_interquartile_range(births):
    found = effects(run(births, "low", "~ age + lwt", 2))  # 19 to 26 years, and 110 to 140 lb
    assert (found["age"]["per"], found["lwt"]["per"]) == (1, 10)
    assert "numeric predictor" in refusal(births, "low", "~ race", variables={"race": {"per": 2}})


def test_after_selection_the_range_is_that_of_the_refits_ratios(births):
    results = run(births, "low", "~ age + lwt + smoke", 41, model={"selection": {}})
    coefficient = next(own for own in results.to_dict()["model"]["coefficients"] if own["term"] == "lwt")
    # With 41 refits each percentile is one refit's value, and so passes through exp.
    assert limits(effects(results)["lwt"]["bootstrap"]) == close(
        np.exp(10 * np.array(limits(coefficient["bootstrap"])))
    )
    assert effects(results)["lwt"]["adjusted"]["lower"] is None


def test_an_unadjusted_ratio_does_not_give_back_a_hidden_count(births):
    found = effects(run(births, "low", "~ age + ht + smoke", 2, report={"min_cell": 10}))  # 7 and 5 with hypertension
    assert found["ht"]["unadjusted"]["estimate"] is None
    assert found["smoke"]["unadjusted"]["estimate"] == close((30 / 44) / (29 / 86))


def test_unpenalised_terms_are_those_of_glmnet(births):
    penalty = {"type": "elastic_net", "lambda": 0.08, "keep": ["age", "smoke"]}
    found = run(births, "low", "~ age + lwt + smoke + ht + ui", 2, model={"penalty": penalty})
    assert estimates(found) == close(EXPECTED["unpenalised"], 1e-5)
    assert "no term to penalise" in refusal(births, "low", "~ age + smoke", model={"penalty": penalty})
