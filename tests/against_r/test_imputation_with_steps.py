"""Multiple imputation with selection and penalties, with auxiliary columns, and for a given model."""

import numpy as np
import pandas as pd
import pytest
from helpers import R, close, estimates, external, refusal, run
from scipy.special import expit

from clinval.numerics.pooling import pooled_wald

MULTIPLE = {"method": "multiple", "imputations": 5}
STEPS = {
    "p": {"selection": {"rule": "p"}},
    "bic": {"selection": {"rule": "bic"}, "shrinkage": "heuristic"},
    "mfp": {"selection": {"method": "mfp"}},
    "lasso": {"penalty": {"type": "lasso", "lambda": 0.05}},
    "elastic net": {"penalty": {"type": "elastic_net", "lambda": 0.1}},
}
OUTCOMES = {"binary": "y", "continuous": "value", "survival": {"column": "y", "time": "time", "horizon": 1}}


def patients(size=800, missing=0.3):
    random = np.random.default_rng(5)
    x, z, noise = random.normal(size=(3, size))
    data = pd.DataFrame({"x": x, "z": z, "noise": noise, "proxy": x + random.normal(0, 0.1, size)})
    data["y"] = 1 * (random.random(size) < expit(1.2 * x - 0.8 * z))
    data["value"], data["time"] = x - z + random.normal(size=size), random.exponential(np.exp(z - x))
    return data.assign(whole=x, x=data.x.mask(random.random(size) < missing))


def test_the_pooled_wald_test_is_d1():
    expected = R["building"]["pooled"]
    statistic, p = pooled_wald(np.array(expected["estimates"]), np.array(expected["covariances"]))
    assert [statistic / 2, p] == close([expected["f"], expected["p"]])


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("step", STEPS)
def test_with_one_gap_the_model_is_nearly_that_of_the_whole_data(step, outcome):
    """Five stacked sets that were not weighted would look like five times the evidence."""
    whole = patients(missing=0)
    options = {"model": STEPS[step], "replicates": 2}
    expected = run(whole, OUTCOMES[outcome], "~ x + z + noise", **options)
    found = run(
        whole.assign(x=whole.x.mask(whole.index == 0)),
        OUTCOMES[outcome],
        "~ x + z + noise",
        missing=MULTIPLE,
        **options,
    )
    assert found.to_dict()["selection"]["kept"] == expected.to_dict()["selection"]["kept"]
    assert estimates(found) == pytest.approx(estimates(expected), abs=0.02)


def test_an_auxiliary_column_recovers_what_is_missing_and_is_not_needed_later():
    data, missing = patients(missing=0.6), MULTIPLE | {"auxiliary": ["proxy"]}
    whole, helped = run(data, "y", "~ whole + z", 2), run(data, "y", "~ x + z", 2, missing=missing)
    assert estimates(helped) == pytest.approx(estimates(whole), abs=0.03)
    assert helped.coefficients.se["x"] < 0.9 * run(data, "y", "~ x + z", 2, missing=MULTIPLE).coefficients.se["x"]
    assert helped.predict(data[["x", "z"]]).prediction.notna().all()
    assert "anyway" in refusal(data, "y", "~ x + z", missing=MULTIPLE | {"auxiliary": ["z"]})


def test_a_given_model_is_validated_over_imputations(tmp_path):
    def validated(column, **options):
        model = {"coefficients": {"intercept": 0, column: 1.2, "z": -0.8}}
        return run(data, "y", f"~ {column} + z", 100, model=model, **options).to_dict()["external"]

    data = patients(missing=0.4)
    whole = validated("whole")["data"]["performance"]
    pooled = validated("x", missing=MULTIPLE | {"imputations": 20}, external=external(tmp_path, data))
    single = validated("x", missing={"method": "regression"})["data"]
    assert (pooled["data"]["sample"]["n"], single["sample"]["n"], pooled["other"]["imputations"]) == (800, 800, 20)
    c = pooled["data"]["performance"]["if_complete"]["c"]
    assert c["estimate"] == pytest.approx(whole["c"]["estimate"], abs=0.02)
    assert c["se"] > 1.05 * whole["c"]["se"]  # the variance between imputations is added
    assert single["performance"]["c"]["estimate"] < c["estimate"] - 0.02  # without the outcome, x is lost
    assert pooled["data"]["performance"]["c"]["estimate"] == single["performance"]["c"]["estimate"]


def test_beside_a_fitted_model_a_given_one_is_imputed_without_the_outcome():
    given = {"formula": "~ x + z", "coefficients": {"intercept": 0, "x": 1.2, "z": -0.8}}
    found = run(patients(), "y", "~ x + z", 5, missing=MULTIPLE, compare={"given": given}).to_dict()
    apparent = [own["performance"]["apparent"]["c"]["estimate"] for own in (found, found["comparison"]["given"])]
    assert apparent[0] == pytest.approx(apparent[1], abs=0.005)
