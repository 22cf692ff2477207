"""Intervals for validated scores, and for differences between them. benchmarks/intervals.py measures how they cover."""

from typing import NamedTuple

import numpy as np

from clinval.arrays import Z_95, Floats
from clinval.measures.binning import Limits
from clinval.measures.observed import Proportion
from clinval.measures.registry import DISCRIMINATION, Measure

TEST_WEIGHT = 1.25
FEWEST_ON_A_SIDE = 2
NEARLY_PERFECT = 0.85
PLAIN_SPREAD_WIDENING = 1.1


class Draws(NamedTuple):
    """One score, in the resamples in which it is defined."""

    estimate: float
    apparent: float
    train: Floats
    test: Floats
    error: float = 0.0
    """The standard error of the final model's own score."""
    quantile: float = Z_95
    proportion: Proportion | None = None
    slope_quantile: float = Z_95
    has_heavy_tails: bool = False

    @property
    def corrected(self) -> float:
        return self.apparent - float(np.mean(self.train - self.test))

    @property
    def spread(self) -> float:
        return float(np.std(self.train - self.test, ddof=1))

    def relative(self) -> Draws:
        """A penalty multiplies a refit's slope on any patients alike. Here each has the final model's multiplier."""
        with np.errstate(divide="ignore", invalid="ignore"):
            test = self.apparent * self.test / self.train
        test = test[np.isfinite(test)]
        return self._replace(train=np.full(len(test), self.apparent), test=test)


def covering_limits(measure: Measure, draws: Draws) -> Limits:
    """For the final model's performance in new patients. That is one quantity, whichever scheme estimates it."""
    centre = draws.corrected
    if draws.proportion:
        limits = draws.proportion.allowing_for(centre, draws.spread).limits(centre)
    elif measure.is_relative:
        return _of_slope(measure, draws.relative())
    else:
        limits = _of_ranking(measure, draws) if measure.is_of_ranking else _of_mean(measure, draws)
    return _holding(draws.estimate, centre, limits)


def _holding(estimate: float, centre: float, limits: Limits) -> Limits:
    """Another scheme's estimate can lie far from the centre, and then keeps half of the margin around it."""
    lower, upper = (estimate + (limit - centre) / 2 for limit in limits)
    return min(limits[0], lower, estimate), max(limits[1], upper, estimate)


def _of_mean(measure: Measure, draws: Draws) -> Limits:
    lower, upper = measure.scale.around(draws.corrected, draws.quantile * max(draws.spread, draws.error))
    return lower - measure.residual_optimism * max(draws.apparent - draws.corrected, 0), upper


def _of_ranking(measure: Measure, draws: Draws) -> Limits:
    """A resample scores higher than the original patients, where these measures vary less. Their scales undo that."""
    forwards, derivative, backwards = measure.scale
    apparent = np.array(draws.apparent)
    gaps = forwards(draws.train) - forwards(draws.test)
    margin = draws.quantile * max(gaps.std(ddof=1), draws.error * derivative(apparent) if apparent > 0 else 0)
    reach = np.array([-margin - measure.residual_optimism * max(gaps.mean(), 0), margin])
    lower, upper = backwards(forwards(apparent) - gaps.mean() + reach)
    if measure.family == DISCRIMINATION and draws.apparent > NEARLY_PERFECT:
        lower = max(lower, _lower_from_plain_spread(measure, draws))
    return float(lower), float(upper)


def _lower_from_plain_spread(measure: Measure, draws: Draws) -> float:
    """Resamples that rank almost perfectly have enormous log odds, which say nothing of how low the truth may be."""
    forwards, derivative, backwards = measure.scale
    corrected = np.array(draws.corrected)
    optimism = max(float(forwards(np.array(draws.apparent)) - forwards(corrected)), 0)
    margin = PLAIN_SPREAD_WIDENING * draws.quantile * max(draws.spread, draws.error) * derivative(corrected)
    return float(backwards(forwards(corrected) - margin - measure.residual_optimism * optimism))


def _of_slope(measure: Measure, draws: Draws) -> Limits:
    """The refits' slopes vary too little, and the final model's standard error too much."""
    if len(draws.train) < 2:
        return np.nan, np.nan
    corrected = draws.corrected
    margin = draws.slope_quantile * (draws.spread + (draws.error or draws.spread)) / 2
    lower = corrected - margin - measure.residual_optimism * max(draws.apparent - corrected, 0)
    # A sample that lacks its share of extreme outcomes has both too low a slope and too small a spread.
    upper = _far_above(corrected, margin) if draws.has_heavy_tails else corrected + margin
    return _holding(draws.estimate, corrected, (lower, upper))


def _far_above(slope: float, margin: float) -> float:
    """An upper limit that allows for a spread that grows with the slope. It lies one to two margins above."""
    return slope + margin * (1 + margin / max(slope, margin, 1e-300))


def held_out_limits(measure: Measure, draws: Draws) -> Limits:
    """From resamples of fixed out-of-fold predictions."""
    error = measure.shared_patients * max(draws.spread, draws.error)
    if draws.proportion:
        return draws.proportion.allowing_for(draws.estimate, error).limits(draws.estimate)
    margin = draws.quantile * error
    if measure.is_relative:  # a model that happened to learn too weak a signal has a true slope far above 1
        return draws.estimate - margin, _far_above(draws.estimate, margin)
    return measure.scale.around(draws.estimate, margin)


def without_ratio_bias(draws: Draws) -> Draws:
    """Of a cross-validated slope. A sample's chance strength of signal is in both its predictions and its outcomes,
    which lowers the slope by twice its squared relative error. The correction fades where the slope is near zero."""
    slope = draws.estimate
    variance = max(draws.spread, draws.error) ** 2
    return draws._replace(estimate=slope + 2 * variance * slope / (slope**2 + variance or 1))


def rms_limits(measure: Measure, draws: Draws) -> Limits:
    """As rms 8.1 makes them."""
    contrast = draws.train - TEST_WEIGHT * draws.test
    middle = np.clip(contrast.mean(), contrast.min(), contrast.max())  # the mean of equal values can round past them
    below = _reach(contrast, contrast[contrast >= middle])
    above = _reach(contrast, contrast[contrast <= middle])
    return draws.estimate - below, draws.estimate + above


def _reach(contrast: Floats, side: Floats) -> float:
    """The spread of one side, about the mean of all."""
    if len(side) < FEWEST_ON_A_SIDE:
        return np.nan
    return float(Z_95 * np.sqrt(np.sum((side - contrast.mean()) ** 2) / (len(side) - 1)))
