"""Would a fitted model gain from further coefficients? Score tests, which need no further fit."""

from collections.abc import Callable, Sequence

import numpy as np

from clinval.arrays import Floats, Ints

type DesignCovariance = Callable[[Floats], Floats]
"""From each patient's part of some sums to their covariance, under weights, clusters or strata."""


def score_statistics(
    gradient: Floats, information: Floats, groups: Sequence[Ints], meat: Floats | None = None
) -> list[float]:
    """χ² for each group of the further coefficients, whose `gradient` is given. They come last in the `information`,
    and in the `meat`, which is the scores' covariance where that is not the information."""
    fitted = len(information) - len(gradient)
    explained = np.linalg.solve(information[:fitted, :fitted], information[:fitted, fitted:])
    efficient = np.hstack([-explained.T, np.eye(len(gradient))])
    variance = efficient @ (information if meat is None else meat) @ efficient.T
    return [float(gradient[j] @ np.linalg.lstsq(variance[np.ix_(j, j)], gradient[j])[0]) for j in groups]
