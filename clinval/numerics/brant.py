"""Brant's (1990) test of proportional odds: are the slopes of the separate logistic models the same at every level?"""

from collections.abc import Sequence

import numpy as np

from clinval.arrays import NO_ROWS, Floats, Ints
from clinval.numerics.algebra import cross_products, linear_predictor
from clinval.numerics.likelihood import Fit
from clinval.numerics.links import expit
from clinval.numerics.logistic import Logistic
from clinval.numerics.pooling import Departures
from clinval.numerics.score_tests import DesignCovariance


def brant_departures(
    x: Floats, offset: Floats, y: Floats, weights: Floats, terms: Sequence[Ints], design: DesignCovariance | None
) -> list[Departures] | None:
    """For each set of columns, the changes in its slopes from level to level, unless a model has no finite fit."""
    x = np.vstack([np.ones(len(y)), x])
    count = int(y.max())
    likelihoods = [Logistic(NO_ROWS, np.where(y > level, 1.0, 0.0), weights) for level in range(count)]
    fits = [likelihood.fit(x, offset, np.zeros(len(x))) for likelihood in likelihoods]
    if any(fit.diverged.any() or fit.aliased.any() for fit in fits):
        return None
    usual = _model_covariance(x, offset, weights, fits)
    true = usual
    if design is not None:
        pairs = zip(likelihoods, fits, strict=True)
        influence = [fit.covariance @ likelihood.scores(x, offset, fit.coefficients) for likelihood, fit in pairs]
        true = design(np.vstack(influence)).reshape(usual.shape)
    changes = np.diff([fit.coefficients for fit in fits], axis=0)
    departures = Departures(changes.ravel(), _of_changes(usual), _of_changes(true))
    places = np.arange(changes.size).reshape(changes.shape)
    return [departures.among(places[:, columns + 1].ravel()) for columns in terms]


def _of_changes(covariance: Floats) -> Floats:
    changes = np.diff(np.diff(covariance, axis=0), axis=2)
    return changes.reshape(changes.shape[0] * changes.shape[1], -1)


def _model_covariance(x: Floats, offset: Floats, weights: Floats, fits: Sequence[Fit]) -> Floats:
    """Of all the fits' coefficients: by level and column, twice over."""
    risks = [expit(linear_predictor(x, fit.coefficients, offset)) for fit in fits]
    inverses = [fit.covariance for fit in fits]
    covariance = np.zeros((len(fits), len(x), len(fits), len(x)))
    for j in range(len(fits)):
        for k in range(j, len(fits)):
            block = inverses[j] @ cross_products(x, weights * risks[k] * (1 - risks[j])) @ inverses[k]
            covariance[j, :, k] = block
            covariance[k, :, j] = block.T
    return covariance
