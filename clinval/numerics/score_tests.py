"""Would a fitted model gain from further coefficients? Score tests, which need no further fit."""

from collections.abc import Callable

import numpy as np

from clinval.arrays import Floats
from clinval.numerics.pooling import Departures

type DesignCovariance = Callable[[Floats], Floats]
"""From each patient's part of some sums to their covariance, under weights, clusters or strata."""


def efficient_scores(gradient: Floats, information: Floats, meat: Floats | None = None) -> Departures:
    """Of the further coefficients, whose `gradient` is given. They come last in the `information`, and in the `meat`,
    which is the scores' covariance where that is not the information."""
    fitted = len(information) - len(gradient)
    explained = np.linalg.solve(information[:fitted, :fitted], information[:fitted, fitted:])
    efficient = np.hstack([-explained.T, np.eye(len(gradient))])
    usual = efficient @ information @ efficient.T
    return Departures(gradient, usual, usual if meat is None else efficient @ meat @ efficient.T)
