"""calculator.html, in real Chromium."""

import math
import os
import shutil

import pandas as pd
import pytest
from helpers import LIVER, MGUS, example, liver, refusal, run
from playwright.sync_api import sync_playwright

import clinval

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# CI installs Chromium, so there its absence is a failure.
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not installed")
CALCULATOR, HORIZONS = {"report": {"calculator": True, "sections": ["model"]}}, LIVER | {"horizon": [2, 5]}
CURVES = "~ rcs(age, 4) * sex + ns(log(bili), 2) + poly(albumin, 2) + cut(protime, 3) + offset(age / 100)"
ODD = '~ scale(age) + ifelse(sex == "male", pmin(bili, 3), 0) + I(oedema %in% c("yes")) + log(base = 2, x = albumin)'
STAGE = {"column": "stage", "event": 3}
CASES = {
    "logistic": ("failure", CURVES, {}),
    "linear": ("protime", ODD, {}),
    "cox": (HORIZONS, "~ age + log(bili) + strata(oedema)", {}),
    "fractional": (LIVER, "~ fp(age) + fp(bili) + fp(albumin) + sex", {"selection": {"method": "mfp"}}),
    "points": (HORIZONS, "~ age + bili + oedema", {"points": {"bands": {"age": [50], "bili": [1, 3]}}}),
    **{
        name: (HORIZONS, "~ age + log(bili)", {"baseline": name})
        for name in ("weibull", "lognormal", "loglogistic", "spline")
    },
    "ordinal": (STAGE | {"type": "ordinal"}, "~ age + albumin", {}),
    "multinomial": ({"type": "multinomial", "column": "diagnosis"}, "~ sspg + weight", {}),
    "cause-specific": (MGUS | {"horizon": [60, 120]}, "~ age + mspike + sex", {}),
    "fine-gray": (MGUS, "~ age + mspike", {"competing": "fine_gray"}),
}
DATA = {"stage": "pbc_stage", "diagnosis": "diabetes", "status": "mgus2"}


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield chromium
        chromium.close()


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page(viewport={"width": 360, "height": 700}, offline=True)


def opened(page, results, folder):
    page.goto((results.write(folder, "html") / "calculator.html").as_uri())


def entered(page, patient):
    """What it shows, by the name of each number."""
    for field in page.locator("input, select").all():
        value = patient[page.locator(f"label[for={field.get_attribute('id')}]").inner_text()]
        is_list = field.evaluate("field => field.tagName") == "SELECT"
        field.select_option(label=str(value)) if is_list else field.fill(str(value))
    shown = page.locator("output").evaluate_all("outputs => outputs.map(output => ({...output.dataset}))")
    return {
        key: [float(own[key]) for own in shown if key in own] for key in ("value", "lower", "upper", "points", "group")
    }


@pytest.mark.parametrize("case", CASES)
def test_it_gives_the_numbers_of_predict_and_the_refits_range(case, page, tmp_path):
    outcome, formula, model = CASES[case]
    column = outcome if isinstance(outcome, str) else outcome["column"]
    data, groups = example(DATA[column]) if column in DATA else liver(), [4] if case == "points" else [0.3]
    results = run(
        data, outcome, formula, 120, model=model, risk_groups=None if case == "linear" else groups, **CALCULATOR
    )
    opened(page, results, tmp_path)
    for own in results.patients.sort_values("prediction").iloc[[60, -30]].to_dict("records"):
        patient = data.iloc[[own["row"] - 1]]
        found, expected = entered(page, patient.iloc[0].to_dict()), results.predict(patient).iloc[0]
        assert found["value"] == pytest.approx(
            expected.filter(like="prediction_").tolist() or [expected.prediction], abs=1e-6
        )
        assert found["points"] == expected.filter(like="points").tolist()
        assert found["group"] == [own[key] for key in ("risk_group",) if key in own]
        headline = min(range(len(found["value"])), key=lambda k: abs(found["value"][k] - expected.prediction))
        width = found["upper"][headline] - found["lower"][headline]
        assert 0.7 < width / (own["upper"] - own["lower"]) < 1.45
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_it_flags_values_outside_the_range_and_refuses_undefined_ones(page, births, tmp_path):
    opened(page, run(births, "low", "~ log(age)", **CALCULATOR), tmp_path)
    assert "For research only" in page.inner_text("body") and "Fill in every field" in page.inner_text("#results")
    assert entered(page, {"age": 30})["value"] and "Outside" not in page.inner_text("form")
    assert entered(page, {"age": 70})[
        "value"
    ] and "Outside the range of the development data (14 to 45)" in page.inner_text("form")
    assert "Outside the range" in page.inner_text("#results")
    assert not entered(page, {"age": 0})["value"] and "not defined" in page.inner_text("#results")
    assert not entered(page, {"age": 300})["value"] and "Far outside" in page.inner_text("#results")
    assert entered(page, {"age": 30.5})["value"] and "whole numbers" in page.inner_text("#results")


@pytest.mark.parametrize("locale", ["en-GB", "de-DE", "fr-FR"])
def test_a_number_is_read_as_it_was_meant_or_not_at_all(locale, browser, tmp_path):
    page = browser.new_page(viewport={"width": 360, "height": 200}, offline=True, locale=locale)
    results = run(liver(), "failure", "~ log(bili)", **CALCULATOR)
    opened(page, results, tmp_path)
    field = page.locator("input")

    def risks():
        return [float(output.get_attribute("data-value")) for output in page.locator("output").all()]

    def typed(text):
        field.clear()
        field.press_sequentially(text)
        return risks()

    def pasted(text):
        field.clear()
        page.keyboard.insert_text(text)
        return risks()

    def predicted(bilirubin):
        return pytest.approx(results.predict(pd.DataFrame({"bili": [bilirubin]})).prediction.tolist())

    for enter in (typed, pasted):
        for text, meant in {"0,8": 0.8, "0.8": 0.8, " ,8 ": 0.8, "12": 12, "0,825": 0.825, "1,2000": 1.2}.items():
            assert enter(text) == predicted(meant)
        for text in ("1,200", "1 2", "1O", "1.2.3", "5-", "1e1", "0x5", "1,2.3"):
            assert enter(text) == [] and "number" in page.inner_text("#doubt-1")
        assert enter("1.200") == (predicted(1.2) if locale == "en-GB" else [])
    typed("2")
    field.hover()
    before = page.evaluate("scrollY")
    page.mouse.wheel(0, 100)
    page.wait_for_function(f"() => scrollY > {before}")
    assert (field.input_value(), risks()) == ("2", predicted(2))


def test_a_published_model_is_held_to_the_range_of_its_validation(page, births, tmp_path):
    model = {"coefficients": {"Intercept": 1, "age": -0.1}}
    opened(page, run(births, "low", "~ age", model=model, **CALCULATOR), tmp_path)
    assert entered(page, {"age": 50})["value"] == pytest.approx([1 / (1 + math.exp(4))])
    assert "range of the validation data (14 to 45)" in page.inner_text("#results")
    assert not entered(page, {"age": 550})["value"] and not entered(page, {"age": -3})["value"]


@pytest.mark.filterwarnings("ignore:Values lie outside")
def test_it_gives_no_risk_where_predict_gives_none(page, tmp_path):
    data = liver().assign(
        grade=lambda d: d.id % 3 + 1, ward=lambda d: (d.id % 5 > 1).map({True: "a%20b", False: "a b"})
    )
    formula = '~ cut(age, c(20, 50, 80)) + grade + I(ward == "a%20b") + I(log(bili - 0.25) > 0)'
    results = run(data, "failure", formula, **CALCULATOR)
    opened(page, results, tmp_path)
    assert page.locator("select").first.locator("option").all_inner_texts() == ["Choose…", "1", "2", "3"]
    patient = {"age": 80, "grade": 2, "ward": "a%20b", "bili": 2}
    for sound in (patient, patient | {"ward": "a b"}):
        assert entered(page, sound)["value"] == pytest.approx(
            results.predict(pd.DataFrame([sound])).prediction.tolist()
        )
    for change in ({"age": 81}, {"age": 20}, {"bili": 0.2}):
        assert not entered(page, patient | change)["value"]
        with pytest.raises(clinval.ClinvalError):
            results.predict(pd.DataFrame([patient | change]))


def test_a_risk_is_not_rounded_into_another_group(page, tmp_path):
    data, outcome = example("pbc_stage"), STAGE | {"type": "ordinal"}
    model = {"coefficients": {"y>=2": 1, "y>=3": 0, "y>=4": -1, "albumin": -0.1}}
    opened(page, run(data, outcome, "~ albumin", model=model, risk_groups=[0.42], **CALCULATOR), tmp_path)
    assert entered(page, {"albumin": 3.2342})["group"] == [1]  # expit(-0.32342) is 0.41984
    assert "41.98%" in page.inner_text("#results") and "by risk of level 3 or higher" in page.inner_text("#results")


def test_users_text_stays_text(page, births, tmp_path):
    attack = "</script><img src=x onerror=document.title='ran'> × \" \\"
    data = births.rename(columns={"age": attack}).assign(smoke=births.smoke.map({"no": "50%25", "yes": attack}))
    results = run(data, "low", f"~ `{attack}` + smoke", title="<b>Title</b>", **CALCULATOR)
    opened(page, results, tmp_path)
    for row in (0, 2):
        assert entered(page, data.iloc[row].to_dict())["value"] == pytest.approx([results.patients.prediction[row]])
    assert (page.title(), page.locator("img, b").count()) == ("<b>Title</b>: calculator", 0)


def test_a_model_without_an_equation_has_none(births):
    assert "needs a model with an equation" in refusal(births, "low", None, model={"score": "age"}, **CALCULATOR)
