"""Fractional polynomials. test_replicate_r.py holds their refits to a second program in R."""

import numpy as np
import pandas as pd
import pytest
from helpers import close, command, estimates, example, refusal, run, write_study

import clinval

MFP = {"selection": {"method": "mfp"}}


def curved(size=400, seed=2):
    random = np.random.default_rng(seed)
    x, straight, noise = random.uniform(0.5, 8, (3, size))
    y = 3 * np.log(x) + 0.5 * straight + random.normal(0, 0.3, size)
    return pd.DataFrame({"x": x, "straight": straight, "noise": noise, "y": y})


def test_the_published_gbsg_model_comes_out():
    """Sauerbrei and Royston 1999, J R Stat Soc A 162:71, model II."""
    formula = (
        "~ fp(age) + fp(size) + fp(nodes) + fp(pgr) + fp(er) + tamoxifen + menopause + I(grade > 1) + I(grade > 2)"
    )
    outcome, model = (
        {"column": "rfs", "time": "years", "horizon": 5},
        {"selection": {"method": "mfp", "keep": "tamoxifen"}},
    )
    found = run(example("gbsg_trial"), outcome, formula, 2, model=model).to_dict()
    assert found["selection"]["powers"] == {"age": [-2, -0.5], "nodes": [1, 2], "pgr": [0.5]}
    assert found["selection"]["kept"] == ["fp(age)", "fp(nodes)", "fp(pgr)", "tamoxifen", "I(grade > 1)"]
    assert found["model"]["parameters"] == 5 * 4 + 4


def test_the_final_model_is_the_plain_fit_of_its_functions():
    chosen = run(curved(), "y", "~ fp(x) + fp(straight) + fp(noise)", model=MFP)
    assert chosen.to_dict()["selection"]["powers"] == {"x": [0], "straight": [1]}
    assert chosen.patients.prediction.tolist() == close(
        run(curved(), "y", "~ log(x) + straight").patients.prediction.tolist()
    )


def test_the_refits_choose_again():
    found = run(curved(60), "y", "~ fp(x) + fp(straight) + fp(noise)", 40, model=MFP).to_dict()
    assert all(sum(shares.values()) == close(1) for shares in found["selection"]["forms"].values())
    assert len(found["selection"]["forms"]["x"]) > 1
    assert found["selection"]["forms"]["noise"][""] == close(1 - found["selection"]["frequency"]["fp(noise)"])


def test_only_a_value_at_which_a_chosen_power_is_undefined_is_refused():
    results = run(curved(), "y", "~ fp(x) + fp(straight)", 2, model=MFP)
    with pytest.warns(UserWarning, match="extrapolates"):
        low, high = results.predict(pd.DataFrame({"x": [2, 2], "straight": [-1, 3]})).prediction
    assert high - low == pytest.approx(2, abs=0.1)
    with pytest.raises(clinval.ClinvalError, match=r"`fp\(x\)` is not defined in 1 row"):
        results.predict(pd.DataFrame({"x": [2, 0], "straight": [1, 1]}))


@pytest.mark.parametrize(("values", "parameters"), [(3, 1), (4, 2), (5, 2), (6, 4)])
def test_few_values_allow_few_terms(values, parameters):
    data = curved().assign(x=lambda d: np.minimum(d.x.round(), values))
    assert run(data, "y", "~ fp(x)", 2, model=MFP).to_dict()["model"]["parameters"] == parameters


def test_values_that_are_not_positive_are_shifted():
    # The smallest gap is 2 and the minimum −4, so the shift is 6.
    data = curved().assign(x=lambda d: 2 * d.x.round() - 6).query("x > -6")
    assert run(data, "y", "~ fp(x)", 2, model=MFP).record.model.learned["fp(x)"]["shift"] == [6]


@pytest.mark.parametrize(
    ("formula", "model", "reason"),
    [
        ("~ fp(x)", {}, "selection: {method: mfp}"),
        ("~ fp(x) * straight", MFP, "part of an interaction"),
        ("~ log(fp(x))", MFP, "a term of its own"),
        ("~ fp(x)", {"selection": {"method": "mfp", "rule": "aic"}}, "applies only to `method: backward`"),
    ],
)
def test_what_is_refused(formula, model, reason):
    assert reason in refusal(curved(), "y", formula, model=model)


def test_check_counts_four_parameters_for_a_curve(tmp_path):
    config = {"outcome": {"column": "y"}, "model": {"formula": "~ fp(x) + straight"} | MFP}
    found = command("check", write_study(tmp_path, curved(), config)).stdout
    assert "fp(x)     4 parameters" in found
    assert "5 candidate parameters" in found


@pytest.mark.parametrize(("less", "is_as_measured"), [(130, True), (0, False)])
def test_a_number_with_negative_values_is_multiply_imputed_as_measured(less, is_as_measured, births):
    def coefficients(scale):
        missing = {"method": "multiple", "imputations": 2, "scale": scale}
        return estimates(run(data, "bwt", "~ age + fp(lwt)", 2, model=model, missing=missing))

    data = births.assign(lwt=(births.lwt - less).mask(births.index % 4 == 0))
    model = {"selection": {"method": "mfp", "keep": ["lwt"]}}
    assert (coefficients(None) == coefficients("measured")) == is_as_measured
