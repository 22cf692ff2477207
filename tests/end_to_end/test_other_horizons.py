"""A stored model gives a risk at a time that its run did not have only where that risk is right."""

import numpy as np
import pandas as pd
import pytest
from helpers import run

import clinval


def cohort(size, seed):
    """A tenth of the patients have their event in the first week."""
    random = np.random.default_rng(seed)
    age = random.normal(60, 10, size)
    late = random.exponential(2000 / np.exp((age - 60) / 20))
    time = np.where(random.random(size) < 0.1, random.uniform(1, 7, size), late)
    return pd.DataFrame({"age": age, "time": time.clip(max=3000), "status": random.choice(3, size, p=[0.1, 0.7, 0.2])})


@pytest.mark.parametrize("size", [150, 3000])
@pytest.mark.parametrize("kind", [{"event": 1, "censored": [0, 2]}, {"type": "competing_risks"}])
def test_it_is_right_to_half_a_point_or_refused(kind, size):
    data, outcome = cohort(size, 1), {"column": "status", "time": "time"} | kind
    times = [7, 30, 100, 365, 730, 1000, 1500, 2500]
    model = run(data, outcome | {"horizon": 1825}, "~ age", 2)
    exact = run(data, outcome | {"horizon": times}, "~ age", 2).patients
    refused = []
    for time in times:
        try:
            risks = model.predict(data, horizon=time).prediction
        except clinval.ClinvalError as error:
            assert f"Add {time} to `outcome.horizon`" in str(error)
            refused.append(time)
        else:
            assert np.abs(risks.to_numpy() - exact[f"prediction_{time}"]).max() < 0.005
    assert 7 in refused and (size < 1000 or len(refused) < 4)


@pytest.mark.parametrize("baseline", ["weibull", "spline"])
def test_a_parametric_model_stops_where_follow_up_does(baseline, tmp_path):
    data = cohort(200, 1)
    outcome = {"column": "status", "time": "time", "event": 1, "censored": [0, 2], "horizon": 365}
    folder = run(data, outcome, "~ age", 2, model={"baseline": baseline}).write(tmp_path, "none")
    assert clinval.predict(folder / "model.json", data, horizon=3000).prediction.between(0, 1).all()
    with pytest.raises(clinval.ClinvalError, match="followed to time 3000"):
        clinval.predict(folder / "model.json", data, horizon=3100)
