"""What page one leads with, and the tables that a paper's own question needs."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import external, html_text, run, squeezed
from scipy.special import expit

import clinval

FORMULA = "~ age + marker + noise"
SMALLER = {"Age alone": {"formula": "~ age"}}
BY_TWO_YEARS = {"column": "status", "time": "time", "horizon": 2}


def patients(size=400, seed=1):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(size, 3)).round(2), columns=["age", "marker", "noise"])
    risk = expit(-1 + 0.7 * data.age + 0.8 * data.marker)
    event_time = random.exponential(1 / risk)
    lost = random.uniform(0.5, 6, size)
    return data.assign(
        y=random.binomial(1, risk),
        time=np.minimum(event_time, lost).round(6),
        status=(event_time <= lost).astype(int),
        clinic=np.array(list("ABCD"))[np.arange(size) % 4],
    )


def page_one(results, folder):
    return squeezed(html_text(results.write(folder, "html"))).partition("Reporting statement")[0]


def test_reclassification_is_the_cross_table_of_both_models_categories():
    data = patients()
    results = run(data, "y", FORMULA, compare=SMALLER, thresholds=[0.2, 0.4])
    larger, smaller = (
        np.digitize(smf.logit(f"y {formula}", data).fit(disp=0).predict(), [0.2, 0.4]) for formula in (FORMULA, "~ age")
    )
    moves = results.to_dict()["comparison"]["Age alone"]["reclassification"]
    for group, outcome in (("event", 1), ("no_event", 0)):
        among = data.y == outcome
        assert moves[group] == np.histogram2d(smaller[among], larger[among], [range(4)] * 2)[0].tolist()


def test_reclassification_under_censoring_counts_the_events_that_were_not_seen():
    from lifelines import CoxPHFitter, KaplanMeierFitter

    data = patients()
    results = run(data, BY_TWO_YEARS, FORMULA, compare=SMALLER, thresholds=[0.4]).to_dict()
    fits = (CoxPHFitter().fit(data, "time", "status", formula=formula[1:]) for formula in ("~ age", FORMULA))
    smaller, larger = (1 - fit.predict_survival_function(data).loc[:2].iloc[-1].to_numpy() >= 0.4 for fit in fits)
    followed = KaplanMeierFitter().fit(data.time, 1 - data.status).predict(np.minimum(data.time, 2)).to_numpy()
    moves = results["comparison"]["Age alone"]["reclassification"]
    assert moves["is_per_thousand"]
    for group, among in {"event": (data.status == 1) & (data.time <= 2), "no_event": data.time > 2}.items():
        weighted = np.histogram2d(smaller, larger, [range(3)] * 2, weights=among / followed)[0]
        assert np.array(moves[group]) == pytest.approx(1000 * weighted / len(data), abs=0.51)


def test_hidden_counts_leave_no_table_from_which_to_subtract():
    data = patients().assign(marker=lambda data: data.marker.mask(data.index < 60))
    data.loc[40:90, "age"] = np.nan
    settings = {"missing": {"method": "multiple", "imputations": 2}, "dataset": {"centre": "clinic"}}
    results = run(data, "y", FORMULA, compare=SMALLER, thresholds=[0.3], report={"min_cell": 10}, **settings).to_dict()
    assert "reclassification" not in results["comparison"]["Age alone"]
    assert not {"missing_patterns", "imputed_values"} & set(results["sample"])
    assert "curves" not in results["centres"]


def test_left_out_centres_are_calibrated_by_models_that_never_saw_them(tmp_path):
    data = patients()
    results = run(data, "y", FORMULA, dataset={"centre": "clinic"})
    for clinic, rows in data.groupby("clinic"):
        fit = smf.logit(f"y {FORMULA}", data[data.clinic != clinic]).fit(disp=0)
        data.loc[rows.index, "risk"] = fit.predict(rows)
    tenths = data.groupby(pd.qcut(data.risk, 10), observed=True)[["risk", "y"]].mean()
    groups = results.to_dict()["centres"]["curves"]["calibration_groups"]
    assert groups["x"] == pytest.approx(tenths.risk.tolist(), abs=1e-3)
    assert groups["middle"] == pytest.approx(tenths.y.tolist())
    assert re.search("Left-out centres.*Development data.*Calibration in the left-out", page_one(results, tmp_path))


def test_page_one_of_a_comparison_names_each_model_and_the_report_gives_each_in_full(tmp_path):
    data = patients()
    results = run(data, "y", FORMULA, model={"name": "With the marker"}, compare=SMALLER)
    assert re.search("Comparison of models.*With the marker.*Age alone", page_one(results, tmp_path))
    fit = smf.logit("y ~ age", data).fit(disp=0)
    of_smaller = squeezed(html_text(tmp_path)).partition("Age alone: coefficients")[2]
    assert f"{fit.params.age:.3f} ({fit.bse.age:.3f})" in of_smaller


def test_page_one_of_a_score_has_its_card_and_no_warning_of_values_that_it_bands(tmp_path):
    model = {"formula": "~ age + marker", "points": {"bands": {"age": [0], "marker": [-0.5, 0.5]}}}
    data = patients()
    beyond = patients(seed=2).assign(age=lambda other: 1.3 * other.age)
    assert beyond.age.max() > data.age.max() + 0.1
    results = run(data, "y", None, model=model, external=external(tmp_path, beyond))
    text = page_one(results, tmp_path / "out")
    assert re.search("External validation.*Score card.*for each total.*Calibration in other", text)
    assert not [warning for warning in results.warnings if "extrapolates" in warning]


def test_after_selection_the_intervals_are_those_of_the_full_model():
    data = patients()
    results = run(data, "y", FORMULA, model={"selection": {"method": "backward", "rule": "bic"}}).to_dict()
    assert "noise" not in results["selection"]["kept"]
    full = smf.logit(f"y {FORMULA}", data).fit(disp=0)
    for effect in results["model"]["effects"]:
        name = effect["variable"]
        expected = np.exp(effect["per"] * np.array([full.params[name], *full.conf_int().loc[name]]))
        assert [effect["in_full_model"][end] for end in ("estimate", "lower", "upper")] == pytest.approx(expected)


def test_missing_values_are_described_by_pattern_and_by_what_was_imputed(tmp_path):
    data = patients().assign(proxy=lambda data: (data.marker + 0.2 * data.noise).round(2), smoker=[0, 0, 0, 1] * 100)
    lost = data.marker[data.proxy > 0.8]
    data.loc[lost.index[3:], "marker"] = np.nan
    data.loc[lost.index[3:5].union(data.index[data.marker.notna()][:20]), "smoker"] = np.nan
    results = run(data, "y", "~ age + marker + proxy + smoker", missing={"method": "multiple", "imputations": 5})
    sample = results.to_dict()["sample"]
    # The two patients who lack both have no row.
    assert sample["missing_patterns"] == [
        {"variables": ["marker"], "n": len(lost) - 5},
        {"variables": ["smoker"], "n": 20},
    ]
    assert sample["imputed_values"]["marker"]["quartiles"][1] > data.marker.quantile(0.9)
    assert sum(sample["imputed_values"]["smoker"]["shares"].values()) == pytest.approx(1)
    text = squeezed(html_text(results.write(tmp_path, "html")))
    assert "Any other pattern 2 (0.5%)" in text
    assert "If a new patient lacks a predictor" in text


def test_every_link_in_the_page_has_its_target(tmp_path):
    page = (run(patients(), "y", FORMULA).write(tmp_path, "html") / "report.html").read_text(encoding="utf-8")
    links = set(re.findall(r'href="#([^"]+)"', page))
    assert {"reference-1", "methods"} <= links <= set(re.findall(r' id="([^"]+)"', page))


def test_quartiles_have_the_digits_of_their_variable():
    """Each value is that of 50 patients. The upper quartile of the visits lies a quarter of the way from 7 to 10."""
    data = patients().assign(
        births=np.resize([0, 1, 1, 3, 3, 6, 6, 9], 400),
        bilirubin=np.resize([0.4, 0.7, 0.7, 1.3, 1.3, 3.3, 3.3, 9], 400),
        creatinine=np.resize([0.8, 0.9, 0.9, 1, 1, 1.2, 1.2, 2], 400),
        visits=np.resize([1, 1, 1, 3, 3, 7, 10, 12], 400),
        level=lambda data: data.marker,
    )
    for name, expected in {
        "births": "3 (1 to 6)",
        "bilirubin": "1.3 (0.7 to 3.3)",
        "creatinine": "1.0 (0.9 to 1.2)",
        "visits": "3 (1 to 7.8)",
    }.items():
        assert run(data, "level", f"~ {name}", 2).text(f"sample.characteristics.{name}.all.quartiles") == expected


def test_a_groups_mean_risk_is_rounded_once():
    """To four decimals the means are 0.1235 and 0.9255, from which no one can tell which way to round."""
    data = patients().assign(risk=np.resize([0.12346, 0.92553], 400))
    config = {"outcome": {"type": "binary", "column": "y"}, "model": {"predictions": "risk"}, "risk_groups": [0.5]}
    (evaluated,) = (
        clinval.run(config | {"bootstrap": {"replicates": 2}}, data=data, jobs=1).to_dict()["external"].values()
    )
    assert [f"{100 * group['predicted']:.1f}" for group in evaluated["risk_groups"]["groups"]] == ["12.3", "92.6"]


def test_after_fractional_polynomials_the_full_model_has_fixed_powers():
    data = patients().assign(level=lambda data: np.exp(data.marker), idle=lambda data: data.noise + 5)
    results = run(data, "y", "~ age + fp(level) + fp(idle)", 2, model={"selection": {"method": "mfp"}}).to_dict()
    assert "fp(idle)" not in results["selection"]["kept"]
    curves = (f"{name} + np.log({name}) + I(1 / {name}) + I({name} ** 2)" for name in ("level", "idle"))
    full = smf.logit(f"y ~ age + {' + '.join(curves)}", data).fit(disp=0)
    _, *effects = results["model"]["effects"]
    for name, effect in zip(("level", "idle"), effects, strict=True):
        low, high = data[name].quantile([0.25, 0.75])
        contrast = np.zeros(len(full.params))
        contrast[full.params.index.str.contains(name)] = (
            high - low,
            np.log(high / low),
            1 / high - 1 / low,
            high**2 - low**2,
        )
        test = full.t_test(contrast * effect.get("per", high - low) / (high - low))
        expected = np.exp([*test.effect, *test.conf_int()[0]])
        shown = [effect["in_full_model"][end] for end in ("estimate", "lower", "upper")]
        assert shown == pytest.approx(expected, rel=1e-5)


def test_the_results_lead_with_the_comparison_and_name_the_model_by_what_it_adds(tmp_path):
    outcome = BY_TWO_YEARS | {"horizon": [1, 2]}
    results = run(patients(), outcome, "~ age + marker", compare=SMALLER)
    text = squeezed(html_text(results.write(tmp_path, "html")))
    assert re.search(r"Results (Copy )?After correction for optimism, [^“]* for “Age alone \+ marker”, against", text)
    assert re.search(
        "The difference in time-dependent AUC was .* at time 1 and .* at time 2.*Reporting statement", text
    )
    assert "Main model" not in text


def test_page_one_gives_the_test_of_a_marker_and_says_when_a_difference_is_unclear(tmp_path):
    data = patients()
    larger, smaller = (smf.logit(f"y {formula}", data).fit(disp=0).llf for formula in (FORMULA, "~ age"))
    of_marker = page_one(run(data, "y", FORMULA, 100, compare=SMALLER, thresholds=[0.3]), tmp_path / "marker")
    assert f"χ² = {2 * (larger - smaller):.1f} on 2 degrees of freedom" in of_marker
    assert "The difference in net benefit was" in of_marker
    assert "did not clearly differ" not in of_marker

    without_noise = {"Without noise": {"formula": "~ age + marker"}}
    assert "did not clearly differ" in page_one(run(data, "y", FORMULA, 100, compare=without_noise), tmp_path / "noise")


def test_a_sample_that_is_only_too_small_for_its_overall_risk_is_not_said_to_overfit():
    """A risk near 0.3 needs 1.96² × 0.3 × 0.7 / 0.05² = 323 patients. Two strong predictors need far fewer."""
    data = patients(200)
    data["y"] = (data.age + data.marker + data.noise > 0.9).astype(int)
    limitations = " ".join(run(data, "y", "~ age + marker").to_dict()["limitations"])
    assert "to estimate the overall risk precisely" in limitations
    assert "overfitting and instability are to be expected" not in limitations


def test_the_appendix_gives_the_formulas_of_its_own_intervals(tmp_path):
    """As docs/methods.md has them."""
    text = squeezed(html_text(run(patients(), "y", FORMULA).write(tmp_path, "html")))
    assert re.search(r"C statistic ?Logit ?t × max\(s, SE\) ?1/4", text)
    assert re.search(r"Calibration slope ?Plain ?1\.96 × \(s \+ SE\)/2 ?2/3", text)
