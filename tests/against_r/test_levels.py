"""Ordinal and multinomial outcomes."""

import numpy as np
import pandas as pd
import pytest
from helpers import R, close, command, estimates, example, external, printed, refusal, run

EXPECTED = R["outcomes"]
STAGE, LIVER_TESTS = {"type": "ordinal", "column": "stage"}, "~ age + log(bili) + albumin"
DIAGNOSIS, ORDER = (
    {"type": "multinomial", "column": "diagnosis"},
    {"diagnosis": {"levels": ["normal", "chemical", "overt"]}},
)


def table(counts):
    """`counts` has the patients with each level of y, for x of 0 and of 1."""
    rows = [(x, y) for x, own in enumerate(counts) for y, count in enumerate(own) for _ in range(count)]
    return pd.DataFrame(rows, columns=["x", "y"])


def test_proportional_odds_equal_lrm():
    results, expected = run(example("pbc_stage"), STAGE, LIVER_TESTS, 20), EXPECTED["ordinal"]
    assert estimates(results) == close(expected["estimate"], 1e-6)
    assert results.coefficients.se.tolist() == close(expected["se"], 1e-5)
    c, found = results.performance.loc["c_ordinal"], results.to_dict()
    assert c["apparent", "estimate"] == close(expected["concordance"])
    # rms rounds the predictions before it ranks them.
    assert [c["apparent", "estimate"], c["corrected", "estimate"]] == close(
        [expected["c"], expected["corrected_c"]], 2e-4
    )
    assert found["diagnostics"]["proportional_odds"][-1]["statistic"] == close(expected["brant"], 1e-5)
    assert (list(found["targets"]), found["model"]["checked_against"]) == (["2", "3", "4"], "statsmodels")


def test_proportional_odds_by_hand():
    # The odds of 1 or more, and of 2, are 1 and 1/3 without x. With it they are 3 and 1: three times as high.
    results = run(table([[20, 10, 10], [10, 10, 20]]), {"type": "ordinal", "column": "y"}, "~ x", 2)
    assert estimates(results) == close(np.log([1, 1 / 3, 3]))
    assert results.to_dict()["diagnostics"]["proportional_odds"][0]["statistic"] == pytest.approx(0, abs=1e-12)


def test_a_multinomial_model_by_hand():
    # It is saturated, so each category's odds against the first are those of the table.
    results = run(table([[20, 10, 5], [10, 20, 30]]), {"type": "multinomial", "column": "y"}, "~ x", 2)
    assert estimates(results) == close(np.log([1 / 2, 4, 1 / 4, 12]))


@pytest.mark.parametrize("kind", ["ordinal", "multinomial"])
def test_two_levels_are_logistic_regression(kind, births):
    two, logistic = (run(births, {"type": own, "column": "low"}, "~ age + race", 20) for own in (kind, "binary"))
    assert two.coefficients.to_numpy() == close(logistic.coefficients.to_numpy(), 1e-5)
    assert two.stability.to_numpy() == close(logistic.stability.to_numpy(), 1e-6)
    overall = two.performance.corrected.estimate["c_ordinal" if kind == "ordinal" else "pdi"]
    assert overall == close(logistic.performance.corrected.estimate["c"])


def test_a_multinomial_model_equals_multinom_and_its_lasso_glmnet():
    data, formula, expected = example("diabetes"), "~ weight + I(sspg / 100)", EXPECTED["multinomial"]
    results = run(data, DIAGNOSIS, formula, 2, variables=ORDER)
    assert estimates(results) == close(expected["estimate"], 1e-4)
    assert results.coefficients.se.tolist() == close(expected["se"], 1e-4)
    assert results.performance.apparent.estimate["pdi"] == close(expected["pdi"])
    penalised = run(data, DIAGNOSIS, formula, 2, variables=ORDER, model={"penalty": {"type": "lasso", "lambda": 0.03}})
    assert penalised.patients.prediction[[0, 89, 139]].tolist() == close(expected["lasso"], 1e-4)
    unadjusted = [[e["unadjusted"] for e in own.to_dict()["model"]["effects"]] for own in (penalised, results)]
    assert [own["upper"] for own in unadjusted[0]] == close([own["upper"] for own in unadjusted[1]])


@pytest.mark.parametrize("kind", ["ordinal", "multinomial"])
@pytest.mark.parametrize("rare", [0, 1, 3])
def test_a_resample_that_lacks_a_level_is_kept_and_counted(kind, rare):
    counts = [[1 if level == rare else 30 + 10 * x * level for level in range(4)] for x in (0, 1)]
    found = run(table(counts), {"type": kind, "column": "y", "event": 2}, "~ x", 40).to_dict()
    assert found["bootstrap"]["used"] == 40
    assert 0 < found["bootstrap"]["deficient_terms"]["the outcome"] < 15  # about 14% lack both patients
    assert max(own["stability"]["mape_overlap"]["upper"] for own in found["targets"].values()) < 0.12


def test_text_levels_take_their_order_from_the_file_or_the_config(tmp_path):
    names = {1: "mild", 2: "early", 3: "late", 4: "cirrhosis"}
    data = example("pbc_stage").dropna(subset="stage")
    text, expected = data.assign(stage=data.stage.map(names)), EXPECTED["ordinal"]["estimate"]
    for unordered in (text, text.astype({"stage": "category"})):
        assert "stage" in printed(refusal(unordered, STAGE, LIVER_TESTS))["variables"]
    ordered = text.astype({"stage": pd.CategoricalDtype(list(names.values()), ordered=True)})
    others = external(tmp_path, text[text.stage != "early"])
    results = run(ordered, STAGE, LIVER_TESTS, 2, external=others)
    assert estimates(results) == close(expected, 1e-6)
    assert results.to_dict()["external"]["other"]["targets"]["late"]["groups"]["event"] == (data.stage >= 3).sum()
    assert estimates(run(text, STAGE, LIVER_TESTS, 2, variables={"stage": {"levels": names.values()}})) == close(
        expected, 1e-6
    )
    assert "must be one of `2`, `3`, `4`" in refusal(data, STAGE | {"event": 1}, LIVER_TESTS)


@pytest.mark.parametrize(
    ("name", "outcome", "formula"), [("pbc_stage", STAGE, LIVER_TESTS), ("diabetes", DIAGNOSIS, "~ sspg")]
)
def test_it_can_be_given_by_its_coefficients(name, outcome, formula, tmp_path):
    fitted = run(example(name), outcome, formula, 2)
    each = fitted.to_dict()["model"]["coefficients"]
    coefficients = {":".join(filter(None, [own.get("level"), own["term"]])): own["estimate"] for own in each}
    given = run(example(name), outcome, formula, 2, model={"coefficients": coefficients})
    assert given.patients.to_numpy() == close(fitted.patients[given.patients.columns].to_numpy())
    assert given.write(tmp_path, "html").joinpath("report.html").stat().st_size


@pytest.mark.parametrize(
    ("values", "kind", "first"),
    [
        (["severe", "mild", "none"], "ordinal", "none"),
        ([0, 1, 2, 3, 4, 5, 6], "ordinal", "0"),
        (["lung", "liver", "bone"], "multinomial", "bone"),
    ],
)
def test_init_recognises_ordered_and_unordered_outcomes(values, kind, first, births, tmp_path):
    births[["age", "lwt"]].assign(y=np.resize(values, len(births))).to_csv(tmp_path / "data.csv", index=False)
    assert command("init", tmp_path / "data.csv", "--outcome", "y", "--out", tmp_path / "y.yaml").exit_code == 0
    lines = command("check", tmp_path / "y.yaml").output.splitlines()
    assert lines[lines.index(f"Outcome: y, {kind}") + 1].split()[0] == first
