"""Reading a nomogram gives the model's prediction."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import LIVER, MGUS, example, liver, pdf_pages, refusal, run

from clinval.report.context import Context
from clinval.report.nomogram import nomogram

NOMOGRAM, HORIZONS = {"report": {"nomogram": True}}, LIVER | {"horizon": [2, 5]}
PATIENT = {"age": 60, "bili": 2, "albumin": 3.5, "sex": "male", "oedema": "yes", "protime": 12}
CASES = {
    "logistic": ("failure", "~ rcs(age, 4) + log(bili) + sex + cut(protime, c(0, 11, 20))", {}),
    "interaction": ("failure", "~ age * sex + oedema + offset(albumin / 4)", {}),
    "linear": ("protime", "~ age + I(age^2) + bili", {}),
    "strata": (HORIZONS, "~ age + bili + strata(oedema)", {}),
    "fractional": (LIVER, "~ fp(age) + fp(bili) + albumin + sex", {"selection": {"method": "mfp"}}),
    "time ratios": (HORIZONS, "~ age + log(bili) + oedema", {"baseline": "lognormal"}),
}


def number(text):
    return float(text.rstrip("%").replace("−", "-")) / (100 if "%" in text else 1)


def points_of(scale):
    """As a reader finds them, or None on a scale that does not apply."""
    name, *conditions = scale.title.split(" (")[0].split("; ")
    marks, value = dict(scale.marks), PATIENT[name]
    if any(PATIENT[own.split(": ")[0]] != own.split(": ")[1] for own in conditions):
        return None
    if isinstance(value, str) or ">11 to 20" in marks:
        return marks.get(value, marks.get(">11 to 20"))
    values, places = zip(*sorted((number(text), place) for text, place in marks.items()), strict=True)
    return np.interp(value, values, places) if values[0] <= value <= values[-1] else None


@pytest.mark.parametrize("case", CASES)
def test_reading_it_gives_the_prediction(case):
    outcome, formula, model = CASES[case]
    results = run(liver(), outcome, formula, 2, model=model, **NOMOGRAM)
    found, expected = nomogram(Context(results.record, Path())), results.predict(pd.DataFrame([PATIENT])).iloc[0]
    total = sum(points for points in map(points_of, found.predictors) if points is not None)
    assert max(scale.ends[1] for scale in found.predictors) == pytest.approx(100)
    read = []
    for scale in (scale for scale in found.predictions if not scale.title.endswith(", no")):
        places, values = zip(*sorted((place, number(text)) for text, place in scale.marks), strict=True)
        read.append(np.interp(total, places, values))
    assert read == pytest.approx(expected.filter(like="prediction_").tolist() or [expected.prediction], abs=0.01)


def test_it_is_in_the_report(births, tmp_path):
    out = run(births, "low", "~ age + race", 2, **NOMOGRAM).write(tmp_path, "pdf")
    assert any("Total points" in page and "Nomogram." in page for page in pdf_pages(out / "report.pdf"))


def test_what_no_nomogram_can_show_is_refused_before_the_run(births):
    assert "joins the continuous `age`, `lwt`" in refusal(births, "low", "~ age * lwt", **NOMOGRAM)
    assert "one linear predictor" in refusal(example("mgus2"), MGUS, "~ age", **NOMOGRAM)
