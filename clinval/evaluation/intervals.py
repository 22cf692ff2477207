"""Intervals for validated scores, and for differences between them."""

from typing import NamedTuple

import numpy as np

from clinval.arrays import Z_95, Floats
from clinval.measures.registry import Measure

TEST_WEIGHT = 1.25
FEWEST_ON_A_SIDE = 2


class Draws(NamedTuple):
    """One score, in the resamples in which it is defined."""

    estimate: float
    apparent: float
    train: Floats
    test: Floats


def rms_limits(measure: Measure, draws: Draws) -> tuple[float, float]:
    """As rms 8.1 makes them."""
    contrast = draws.train - TEST_WEIGHT * draws.test
    middle = np.clip(contrast.mean(), contrast.min(), contrast.max())  # the mean of equal values can round past them
    below, above = _reach(contrast, contrast[contrast >= middle]), _reach(contrast, contrast[contrast <= middle])
    return draws.estimate - below, draws.estimate + above


def _reach(contrast: Floats, side: Floats) -> float:
    """The spread of one side, about the mean of all."""
    if len(side) < FEWEST_ON_A_SIDE:
        return np.nan
    return float(Z_95 * np.sqrt(np.sum((side - contrast.mean()) ** 2) / (len(side) - 1)))
