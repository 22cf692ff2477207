"""Brant's (1990) test of proportional odds: are the slopes of the separate logistic models the same at every level?"""

from collections.abc import Sequence

import numpy as np

from clinval.arrays import NO_ROWS, Floats, Ints
from clinval.numerics.algebra import cross_products, linear_predictor
from clinval.numerics.links import expit
from clinval.numerics.logistic import Logistic


def brant_statistics(x: Floats, offset: Floats, y: Floats, terms: Sequence[Ints]) -> list[float] | None:
    """χ² for each set of columns, unless one of those models has no finite fit."""
    x, ones, count = np.vstack([np.ones(len(y)), x]), np.ones(len(y)), int(y.max())
    fits = [
        Logistic(NO_ROWS, np.where(y > level, 1.0, 0.0), ones).fit(x, offset, np.zeros(len(x)))
        for level in range(count)
    ]
    if any(fit.diverged.any() or fit.aliased.any() for fit in fits):
        return None
    risks = [expit(linear_predictor(x, fit.coefficients, offset)) for fit in fits]
    inverses = [fit.covariance for fit in fits]
    covariance = np.zeros((count, len(x), count, len(x)))
    for j in range(count):
        for k in range(j, count):
            block = inverses[j] @ cross_products(x, risks[k] * (1 - risks[j])) @ inverses[k]
            covariance[j, :, k], covariance[k, :, j] = block, block.T
    # Of the changes in the coefficients from each level to the next.
    changes = np.diff([fit.coefficients for fit in fits], axis=0)
    covariance = np.diff(np.diff(covariance, axis=0), axis=2)
    statistics = []
    for columns in terms:
        gaps = changes[:, columns + 1].ravel()
        spread = covariance[:, columns + 1][:, :, :, columns + 1].reshape(len(gaps), len(gaps))
        statistics.append(float(gaps @ np.linalg.solve(spread, gaps)))
    return statistics
