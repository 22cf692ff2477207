"""Where two features meet, against a truth that is known from how the data were made."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cases import cohort
from helpers import close, estimates, external, refusal, run, squeezed
from scipy.special import expit, logit, ndtr

import clinval

TIMED = {"column": "y", "time": "time", "horizon": 1}
MULTIPLE = {"missing": {"method": "multiple", "imputations": 5}}


def report(results, folder):
    return squeezed((results.write(folder, "html") / "report.html").read_text(encoding="utf-8"))


def test_a_case_control_fit_is_the_unweighted_one_with_its_intercept_moved():
    data = cohort()
    fit, cases = smf.logit("event ~ marker", data).fit(disp=False), data.event.sum()
    coefficients = run(data, {"column": "event", "prevalence": 0.01}, "~ marker").coefficients
    shift, fixed = logit(0.01) - logit(cases / 300), 1 / cases + 1 / (300 - cases)
    assert coefficients.estimate.tolist() == close([fit.params.iloc[0] + shift, fit.params.iloc[1]], 1e-6)
    assert coefficients.se.tolist() == close([np.sqrt(fit.bse.iloc[0] ** 2 - fixed), fit.bse.iloc[1]], 1e-5)
    assert "needs one" in refusal(data, {"column": "event", "prevalence": 0.01}, "~ marker - 1")


def test_clusters_numbered_within_strata_need_their_strata():
    data = cohort().assign(region=np.arange(300) // 30, unit=np.arange(300) % 2)
    assert "name the strata's column" in refusal(data, "event", "~ age", dataset={"cluster": "unit"})
    design = {"cluster": "unit", "strata": "region"}
    assert run(data, "event", "~ age", dataset=design).to_dict()["sample"]["clusters"] == 20
    assert "only one cluster is analysed in `9`" in refusal(data[:271], "event", "~ age", dataset=design)


def in_families(seed):
    """Hazards and odds are proportional, and relatives share most of their predictor and their luck."""
    random = np.random.default_rng(seed)
    x, luck = (np.sqrt(0.9) * random.normal(size=60).repeat(4) + np.sqrt(0.1) * random.normal(size=240) for _ in "xz")
    time, grade = -np.log(ndtr(luck)) * np.exp(-0.6 * x), np.digitize(0.6 * x + logit(ndtr(luck)), [-0.7, 0.7])
    return pd.DataFrame(
        {"family": np.arange(240) // 4, "x": x, "time": time.clip(max=2), "y": 1 * (time < 2), "grade": grade}
    )


@pytest.mark.parametrize(
    ("outcome", "key"), [(TIMED, "proportional_hazards"), ({"column": "grade", "type": "ordinal"}, "proportional_odds")]
)
def test_true_assumptions_are_seldom_rejected_in_clusters(outcome, key):
    def rejections(dataset):
        studies = (run(in_families(seed), outcome, "~ x", 2, dataset=dataset).to_dict() for seed in range(20))
        return sum(study["diagnostics"][key][-1]["p"] < 0.05 for study in studies)

    assert rejections({"cluster": "family"}) <= 3  # a binomial count of 20 at 5% passes that once in 60 seeds


@pytest.mark.parametrize(
    ("baseline", "words"),
    [("weibull", "proportional hazards"), ("spline", "proportional hazards"), ("lognormal", "constant time ratios")],
)
def test_crossing_hazards_reach_page_one(baseline, words, tmp_path):
    random = np.random.default_rng(1)
    arm = np.arange(800) % 2
    time = random.weibull(np.where(arm, 0.6, 2.2))
    data = pd.DataFrame({"arm": arm, "time": time.clip(max=2), "y": 1 * (time < 2)})
    page = report(run(data, TIMED, "~ arm", 2, model={"baseline": baseline}), tmp_path)
    assert f"evidence against {words}" in page[: page.index("Limitations")]


@pytest.mark.parametrize("options", [MULTIPLE, {"dataset": {"weights": "weight"}}])
def test_nested_models_keep_their_test(options):
    data = cohort().assign(weight=lambda d: 1 + d.index % 3, age=lambda d: d.age.mask(d.index % 9 == 0))
    results = run(data, "event", "~ age + sex", 2, compare={"less": {"formula": "~ age"}}, **options)
    test, row = results.to_dict()["comparison"]["less"]["likelihood_ratio"], results.coefficients.loc["sexmale"]
    assert test["statistic"] == close((row.estimate / row.se) ** 2, 1e-5)  # one coefficient's Wald test is its z²


def dropping_out(size, strength):
    """The risks are true, and those at high risk leave early."""
    random = np.random.default_rng(1)
    x = random.normal(size=size)
    event, lost = random.exponential(2 * np.exp(-x)), random.exponential(1.2 * np.exp(-strength * x))
    data = pd.DataFrame({"x": x, "time": np.minimum(event, lost), "y": 1 * (event < lost), "case": event <= 1})
    return data.assign(risk=-np.expm1(-np.exp(x) / 2))


def test_censoring_that_depends_on_risk_gets_conditional_weights(tmp_path):
    def figures(data, **validation):
        results = run(data, TIMED, None, model={"predictions": "risk"}, validation=validation)
        stored = results.to_dict()["external"]["data"]
        return stored["sample"].get("censoring"), stored["performance"]["oe_ratio"]["estimate"], results

    data = dropping_out(10_000, 0.7)
    choice, ratio, results = figures(data)
    assert choice["method"] == "conditional"
    assert ratio == pytest.approx(data.case.mean() / data.risk.mean(), abs=0.025)
    assert figures(data, censoring="marginal")[1] < 0.93
    assert "Cox model of censoring" in report(results, tmp_path)
    independent = dropping_out(3000, 0)
    assert figures(independent)[1] == figures(independent, censoring="marginal")[1]


def test_a_forest_that_remembers_follow_up_does_not_pass_for_dependent_censoring():
    model = {"learner": "random_forest", "settings": {"trees": 40, "min_leaf": 2}}
    data = dropping_out(1500, 0).assign(noise=lambda d: np.random.default_rng(2).random(1500))
    results = run(data, TIMED, "~ x + noise", 2, model=model, validation={"folds": 2, "repeats": 1})
    assert results.to_dict()["sample"]["censoring"]["p"] > 0.01


def with_gaps(size=2000):
    random = np.random.default_rng(1)
    x, z = random.normal(size=(2, size))
    data = pd.DataFrame({"x": x, "z": z, "y": 1 * (random.random(size) < expit(1.5 * x + 0.5 * z))})
    return data, data.assign(x=data.x.mask(random.random(size) < 0.4))


def test_a_fitted_and_a_given_model_answer_both_questions_alike(tmp_path):
    complete, data = with_gaps()
    results = run(data, "y", "~ x + z", **MULTIPLE)
    given = {"coefficients": dict(zip(("intercept", "x", "z"), estimates(results), strict=True))}
    fitted, fixed = results.to_dict()["performance"], run(data, "y", "~ x + z", model=given, **MULTIPLE)
    there = fixed.to_dict()["external"]["data"]["performance"]
    measured = run(complete, "y", "~ x + z").performance.corrected.estimate["c"]
    assert [fitted["if_complete"]["c"]["estimate"], there["if_complete"]["c"]["estimate"]] == pytest.approx(
        [measured] * 2, abs=0.015
    )
    assert there["c"]["estimate"] == pytest.approx(fitted["corrected"]["c"]["estimate"], abs=0.01)
    assert there["c"]["estimate"] < measured - 0.04
    for number, each in enumerate((results, fixed)):
        assert "If every predictor were measured" in report(each, tmp_path / str(number))
    data.to_csv(tmp_path / "data.csv", index=False)
    assert clinval.verify(tmp_path / "1", data=tmp_path / "data.csv", jobs=1).passed


def test_a_copy_that_is_missing_in_the_same_rows_does_not_weaken_its_original():
    data = with_gaps()[1].assign(copy=lambda d: d.x / 18)
    missing = MULTIPLE["missing"] | {"auxiliary": ["copy"]}
    assert run(data, "y", "~ x + z", 2, missing=missing).coefficients.estimate["x"] == pytest.approx(1.5, abs=0.2)


def effects(results):
    return {(row["variable"], row.get("stratum")): row for row in results.to_dict()["model"]["effects"]}


def test_a_stratum_has_no_ratio_and_an_interacting_predictor_has_one_in_each():
    results = run(cohort(), {"column": "died", "time": "time", "horizon": 1}, "~ marker * strata(sex)", 2)
    rows, (female, difference) = effects(results), estimates(results)
    assert list(rows) == [("marker", "female"), ("marker", "male")]
    assert [row["adjusted"]["estimate"] for row in rows.values()] == close(np.exp([female, female + difference]))


def test_a_ratio_of_two_columns_has_one_row():
    data = cohort()
    rows = effects(run(data, "event", "~ marker + log(value / age)", 2))
    alone = smf.logit("event ~ np.log(value / age)", data).fit(disp=False).params.iloc[1]
    assert [name for name, _ in rows] == ["marker", "log(value/age)"]
    row = rows["log(value/age)", None]
    assert row["unadjusted"]["estimate"] == close(np.exp(alone * row["per"]), 1e-6)


def test_a_point_is_not_an_effect_that_is_noise():
    data, bands = cohort(1500), {"marker": [-1, 0, 1]}
    stored = run(data, "event", "~ marker + stage + sex + site", 30, model={"points": {"bands": bands}}).to_dict()
    unit = stored["points"]["per_point"]
    assert stored["points"]["totals"][-1] == pytest.approx(20, abs=2)
    assert 0.7 * unit["final"] < unit["refits"]["lower"] < unit["refits"]["upper"] < 1.4 * unit["final"]


def test_weighted_thirds_are_thirds_of_the_population():
    data = cohort(900).assign(weight=lambda d: np.where(d.event, 1, 8.5))
    stored = run(data, "event", "~ marker", 2, dataset={"weights": "weight"}, risk_groups={"quantiles": 3}).to_dict()
    assert [group["population_share"] for group in stored["risk_groups"]["groups"]] == pytest.approx(
        [1 / 3] * 3, abs=0.01
    )


def test_a_model_without_predictors_has_the_c_of_chance():
    data = cohort().assign(noise=np.random.default_rng(3).normal(size=300))
    stored = run(data, "event", "~ noise + sex", 40, model={"selection": {"rule": "bic"}}).to_dict()
    assert stored["selection"]["kept"] == []
    assert stored["performance"]["corrected"]["c"]["estimate"] == 0.5


@pytest.mark.parametrize(
    ("left", "forwards", "backwards"),
    [
        ("log(stay)", np.log, np.exp),
        ("log10(stay + 2)", lambda y: np.log10(y + 2), lambda z: 10**z - 2),
        ("sqrt(stay)", np.sqrt, np.square),
    ],
)
def test_a_transformed_outcome_is_predicted_by_the_mean_over_all_residuals(left, forwards, backwards, tmp_path):
    data = cohort().assign(stay=lambda d: np.exp(d.value / 3 - 4))
    fit = smf.ols("z ~ age + marker", data.assign(z=forwards(data.stay))).fit()
    expected = backwards(fit.fittedvalues.to_numpy()[:, None] + fit.resid.to_numpy()).mean(axis=1)
    results = run(data, "stay", f"{left} ~ age + marker", external=external(tmp_path, data), report={"nomogram": True})
    assert results.patients.prediction.tolist() == close(expected)
    assert results.performance.apparent.estimate["rmse"] == close(np.sqrt(np.mean((data.stay - expected) ** 2)))
    assert "smearing" in report(results, tmp_path / "out")
    assert clinval.predict(tmp_path / "out" / "model.json", data).prediction.tolist() == close(expected)
    assert "not defined for" in refusal(data.assign(stay=data.stay - 15), "stay", f"{left} ~ age")


@pytest.mark.parametrize("learner", ["random_forest", "gradient_boosting"])
def test_default_trees_can_use_a_predictor_that_a_tenth_have(learner):
    random = np.random.default_rng(1)
    data = pd.DataFrame({"rare": 1 * (np.arange(300) < 30), "a": random.normal(size=300), "b": random.normal(size=300)})
    data["y"] = 1 * (random.random(300) < np.where(data.rare, 0.6, 0.1))
    results = run(data, "y", "~ .", 2, model={"learner": learner}, validation={"folds": 2, "repeats": 1})
    risks = results.patients.prediction.groupby(data.rare).mean()
    assert risks.tolist() == pytest.approx(data.groupby("rare").y.mean().tolist(), abs=0.17)


def test_weights_that_cannot_stand_for_everyone_are_a_limitation():
    data = dropping_out(3000, 0)
    leaves = (data.x > 0) & (data.time > 0.2)  # as when the year of entry is a predictor
    data = data.assign(y=data.y.mask(leaves, 0), time=data.time.mask(leaves, 0.2))
    results = run(data, TIMED, None, model={"predictions": "risk"})
    assert "censoring weights add up to" in " ".join(results.warnings)
