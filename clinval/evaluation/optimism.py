"""The optimism correction, and its interval as rms 8.1 makes it."""

import numpy as np

from clinval.arrays import Z_95, Floats
from clinval.evaluation.summaries import within_range
from clinval.storage.displays import Band
from clinval.storage.findings import Estimate

TEST_WEIGHT = 1.25
FEWEST_ON_A_SIDE = 2


def _reach(contrast: Floats, side: Floats) -> float:
    """The spread of one side, about the mean of all."""
    if len(side) < FEWEST_ON_A_SIDE:
        return np.nan
    return float(Z_95 * np.sqrt(np.sum((side - contrast.mean()) ** 2) / (len(side) - 1)))


def correct(measure: str, apparent: Estimate, train: Floats, test: Floats) -> tuple[Estimate, Estimate]:
    """The optimism, and the corrected value."""
    defined = np.isfinite(train) & np.isfinite(test)
    train, test, used = train[defined], test[defined], int(defined.sum())
    if apparent.estimate is None or used < 2:
        reason = apparent.reason if apparent.estimate is None else "it was defined in fewer than two resamples"
        undefined = Estimate.undefined(reason or "").replace(used=used)
        return undefined, undefined
    optimism, error = float(np.mean(train - test)), float(np.std(train - test, ddof=1) / np.sqrt(used))
    corrected, contrast = apparent.estimate - optimism, train - TEST_WEIGHT * test
    middle = np.clip(contrast.mean(), contrast.min(), contrast.max())  # the mean of equal values can round past them
    below, above = _reach(contrast, contrast[contrast >= middle]), _reach(contrast, contrast[contrast <= middle])
    return Estimate(estimate=optimism, lower=None, upper=None, mc_se=error, used=used), Estimate(
        estimate=within_range(measure, corrected),
        lower=within_range(measure, corrected - below),
        upper=within_range(measure, corrected + above),
        mc_se=error,
        # A standard deviation from half of the resamples has a relative error of 1 / sqrt(used).
        limit_mc_se=np.hypot(error, max(below, above) / np.sqrt(used)),
        used=used,
        method="bootstrap",
        reason="too few resamples for an interval" if np.isnan(below + above) else None,
    )


def correct_curve(measure: str, apparent: Band | None, train: Floats, test: Floats) -> Band | None:
    if apparent is None:
        return None
    points = [
        correct(measure, Estimate(estimate=value, lower=None, upper=None), train[:, k], test[:, k])[1]
        for k, value in enumerate(apparent.middle)
    ]
    return Band(
        x=apparent.x,
        middle=[point.estimate for point in points],
        lower=[point.lower for point in points],
        upper=[point.upper for point in points],
    )
