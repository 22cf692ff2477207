"""A bound on an alternative's deviance must hold, or the search for powers could choose another than the full one."""

import numpy as np
import pytest

from clinval.formula.fractional import TWO_TERMS, fp_basis, learn_fp
from clinval.numerics.alternatives import Alternatives
from clinval.numerics.cox import Cox
from clinval.numerics.linear import Linear
from clinval.numerics.logistic import Logistic
from clinval.numerics.risk_sets import Timeline

SIZE = 150


def logistic(signal, random):
    return Logistic(np.arange(SIZE), 1.0 * (random.logistic(size=SIZE) < signal), np.ones(SIZE))


def cox(signal, random):
    event = random.exponential(np.exp(-signal)).round(1)
    censoring = random.exponential(2, SIZE)
    timeline = Timeline(np.minimum(event, censoring), event < censoring, np.zeros(SIZE, np.int64))
    return Cox(timeline.risk_sets(random.poisson(1, SIZE).astype(float)), efron=True)


def linear(signal, random):
    return Linear(np.arange(SIZE), signal + random.normal(size=SIZE), np.ones(SIZE))


@pytest.mark.parametrize("skew", [0.5, 1.5])
@pytest.mark.parametrize("outcome", [logistic, cox, linear])
def test_no_form_fits_better_than_its_bound_and_most_are_ruled_out(outcome, skew):
    ruled_out = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        normal = random.normal(size=SIZE)
        values = np.exp(skew * normal)
        likelihood = outcome(0.5 * normal + 0.3 * normal**2 - 1, random)
        pool = fp_basis(values, learn_fp(values, 4), "x").values
        pool = ((pool - pool.mean(axis=1, keepdims=True)) / pool.std(axis=1, keepdims=True))[:, likelihood.rows].copy()
        x = np.ones((3 - likelihood.has_baseline, pool.shape[1]))
        offset = np.zeros(pool.shape[1])
        starts = np.zeros((len(TWO_TERMS), len(x)))
        alternatives = Alternatives(pool, np.array(TWO_TERMS), starts, 0, likelihood.best_sides())

        bounds = likelihood.deviance_bounds(x, offset, alternatives)

        deviances = []
        for form in TWO_TERMS:
            x[-2:] = pool[list(form)]
            deviances.append(likelihood.deviance(x, offset, likelihood.fit(x, offset, np.zeros(len(x))).coefficients))
        assert (bounds <= np.array(deviances) + 1e-7).all()
        ruled_out.append(np.mean(bounds > min(deviances)))
    assert np.mean(ruled_out) > 0.5
