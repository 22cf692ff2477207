"""What resampling says of one model's scores at one target, and of their differences from another's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clinval.arrays import Floats
from clinval.evaluation.assessment import Assessment
from clinval.evaluation.intervals import Draws, rms_limits
from clinval.measures.registry import MEASURES, PLAIN, Measure
from clinval.resampling.loop import Combined, mean_of_defined
from clinval.storage.displays import Band
from clinval.storage.findings import AtThreshold, Estimate, Measures

DIFFERENCE = Measure("Difference", "", scale=PLAIN)


@dataclass(frozen=True)
class Validated:
    apparent: Assessment
    combined: Combined
    train: Floats
    test: Floats
    """Each refit's scores in its resample, and in the original patients."""
    is_fitted: bool = True

    @classmethod
    def fixed(cls, assessment: Assessment) -> "Validated":
        """A model that was not fitted to these patients has no optimism."""
        values, draws = assessment.values, assessment.draws
        combined = Combined(values, np.zeros(len(values)), np.isfinite(draws).sum(axis=0))
        return cls(assessment, combined, draws, np.broadcast_to(values, draws.shape), is_fitted=False)

    def estimate(self, position: int, apparent: Estimate | None = None) -> Estimate:
        """What has no `apparent` value has no validated one."""
        measure, (estimate, error, used) = MEASURES[self.apparent.scorer.keys[position]], self.combined
        if apparent and apparent.estimate is None:
            return apparent.replace(used=int(used[position]))
        if not np.isfinite(estimate[position]):
            return Estimate.undefined("it was defined in fewer than two resamples").replace(used=int(used[position]))
        draws = _defined(
            estimate[position], self.apparent.values[position], self.train[:, position], self.test[:, position]
        )
        return _with_limits(measure, draws, error[position]).replace(used=int(used[position]))

    def measures(self, apparent: Measures) -> Measures:
        if not self.is_fitted:
            return apparent
        return {key: self.estimate(position, own) for position, (key, own) in enumerate(apparent.items())}

    def optimism(self, validated: Measures) -> Measures:
        gaps = self.apparent.values - self.combined.estimate
        return {
            key: own
            if own.estimate is None
            else Estimate(estimate=gaps[position], lower=None, upper=None, mc_se=own.mc_se, used=own.used)
            for position, (key, own) in enumerate(validated.items())
        }

    def band(self, apparent: Band | None, part: slice) -> Band | None:
        if apparent is None or not self.is_fitted:
            return None
        points = [self.estimate(position) for position in range(part.start, part.stop)]
        series: dict[str, Any] = {end: [getattr(point, end) for point in points] for end in ("lower", "upper")}
        return Band(x=apparent.x, middle=[point.estimate for point in points], **series)

    def at_thresholds(self) -> list[AtThreshold]:
        def validated(found: AtThreshold) -> AtThreshold:
            positions = self.apparent.scorer.positions_at(found.threshold)
            return found.replace(measures={k: self.estimate(positions[k], own) for k, own in found.measures.items()})

        return [validated(found) if self.is_fitted else found for found in self.apparent.at_thresholds()]

    def minus(self, other: "Validated", ours: int, theirs: int) -> Estimate:
        """Taken within each resample. One that failed for either model leaves the pair."""
        estimate = self.combined.estimate[ours] - other.combined.estimate[theirs]
        if not np.isfinite(estimate):
            return Estimate.undefined("it is not defined for both models")
        train, test = self.train[:, ours] - other.train[:, theirs], self.test[:, ours] - other.test[:, theirs]
        draws = _defined(estimate, self.apparent.values[ours] - other.apparent.values[theirs], train, test)
        paired = mean_of_defined((train - test)[:, None]).mc_se[0]
        error = min(paired, np.hypot(self.combined.mc_se[ours], other.combined.mc_se[theirs]))
        return _with_limits(DIFFERENCE, draws, error).replace(used=len(draws.train))


def _defined(estimate: float, apparent: float, train: Floats, test: Floats) -> Draws:
    defined = np.isfinite(train) & np.isfinite(test)
    return Draws(float(estimate), float(apparent), train[defined], test[defined])


def _with_limits(measure: Measure, draws: Draws, error: float) -> Estimate:
    lower, upper = rms_limits(measure, draws) if len(draws.train) > 1 else (np.nan, np.nan)
    reach = max(draws.estimate - lower, upper - draws.estimate)
    return Estimate(
        estimate=measure.within_range(draws.estimate),
        lower=measure.within_range(lower),
        upper=measure.within_range(upper),
        mc_se=error,
        # A standard deviation from half of the resamples has a relative error of 1 / sqrt(used).
        limit_mc_se=np.hypot(error, reach / np.sqrt(max(len(draws.train), 1))),
        method="bootstrap",
        reason="too few resamples for an interval" if np.isnan(lower + upper) else None,
    )
