"""What resampling says of one model's scores at one target, and of their differences from another's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clinval.arrays import Floats
from clinval.evaluation.performance.assessment import Assessment
from clinval.evaluation.performance.classification import with_likelihood_ratios
from clinval.evaluation.performance.intervals import (
    Draws,
    covering_limits,
    held_out_limits,
    rms_limits,
    without_ratio_bias,
)
from clinval.evaluation.summaries import deviations
from clinval.measures.benefit import ACCURACY
from clinval.measures.registry import DISCRIMINATION, DISTANCES, MEASURES, PLAIN, Measure
from clinval.resampling.loop import Combined, mean_of_defined
from clinval.storage.displays import Band
from clinval.storage.findings import AS_A_RATIO, AtThreshold, Estimate, Measures

DIFFERENCE = Measure("Difference", "", scale=PLAIN)
FEW_EVENTS = 20
ENOUGH_TO_JUDGE = 100
# Of a calibration slope: the Monte Carlo errors at which a few refits begin to decide it, and at which they have.
UNSTEADY = 0.05
ARBITRARY = 0.2
MEANINGLESS = 1.0  # the Monte Carlo error of a ratio whose ideal value is 1
BY_EXTREME_REFITS = "a few extreme refits decide it, so that it changes with the seed"
EQUAL = "all predictions are equal, so this is its value in any patients"
UNINFORMATIVE = "no corrected value is given, since in simulations it does not track the model’s true value"


@dataclass(frozen=True)
class Validated:
    apparent: Assessment
    combined: Combined
    train: Floats
    test: Floats
    """Each refit's scores in its resample, and in the original patients."""
    is_fitted: bool = True
    follows_rms: bool = False
    held_out: Assessment | None = None
    """Of out-of-fold predictions, where `train` and `test` come from these."""
    may_count_held_out: bool = False
    """Patients may be counted by those predictions."""
    refit_spread: Floats | None = None
    """Beside `held_out`: the standard deviation of the refits' scores in the original patients."""
    if_complete: Validated | None = None
    """The same, had every predictor been measured."""

    @classmethod
    def fixed(cls, assessment: Assessment) -> Validated:
        """A model that was not fitted to these patients has no optimism."""
        values = assessment.values
        draws = assessment.draws
        combined = Combined(values, np.zeros(len(values)), np.isfinite(draws).sum(axis=0))
        # Centred, since the mean of the draws is not the estimate, and their difference is no optimism.
        return cls(assessment, combined, draws, np.broadcast_to(mean_of_defined(draws).estimate, draws.shape), False)

    def with_spread_of(self, held_out: Assessment, may_count: bool) -> Validated:
        """A learner can fit its own patients so closely that its refits' optimism says nothing of its uncertainty."""
        fixed = Validated.fixed(held_out)
        spread = np.nan_to_num(deviations(self.test))
        return replace(
            self,
            train=fixed.train,
            test=fixed.test,
            held_out=held_out,
            may_count_held_out=may_count,
            refit_spread=spread,
        )

    @property
    def counted(self) -> Assessment | None:
        """A learner remembers its patients' outcomes, so beside one they are counted out of fold, or not at all."""
        if self.held_out is None:
            return self.apparent
        return self.held_out if self.may_count_held_out else None

    @property
    def cannot_rank(self) -> bool:
        """A model that predicts one value for all ranks no better or worse in new patients, whatever its refits do."""
        return self.apparent.ranked.distinct == 1 and not self.follows_rms

    def _value(self, position: int) -> float:
        is_exact = self.cannot_rank and MEASURES[self.apparent.scorer.keys[position]].family == DISCRIMINATION
        return float((self.apparent.values if is_exact else self.combined.estimate)[position])

    def _centre(self, position: int) -> float:
        """From which the mean of `train` less `test` leads to the validated value."""
        return float((self.combined.estimate if self.held_out else self.apparent.values)[position])

    def estimate(self, position: int, apparent: Estimate | None = None) -> Estimate:
        """What has no `apparent` value has no validated one."""
        key, error, used = self.apparent.scorer.keys[position], *(field[position] for field in self.combined[1:])
        if apparent and apparent.estimate is None:
            return apparent.replace(used=int(used))
        if self.cannot_rank and MEASURES[key].family == DISCRIMINATION:
            return Estimate(
                estimate=self.apparent.values[position], lower=None, upper=None, reason=EQUAL, used=int(used)
            )
        if key in DISTANCES and not self.follows_rms:
            return Estimate.undefined(UNINFORMATIVE)
        if not np.isfinite(self.combined.estimate[position]):
            return Estimate.undefined("it was defined in fewer than two resamples").replace(used=int(used))
        draws = self._draws(position)
        if MEASURES[key].is_relative and self.held_out and len(draws.train) > 1:
            draws = without_ratio_bias(draws)
        if (
            MEASURES[key].is_relative
            and error > UNSTEADY
            and not (self.follows_rms or self.held_out)
            and len(draws.train) > 1
        ):
            return self._steadied(MEASURES[key], draws, error).replace(used=int(used))
        if key == "oe_ratio" and error > MEANINGLESS and not self.follows_rms:
            return Estimate.undefined(BY_EXTREME_REFITS).replace(used=int(used))
        is_arbitrary = key == "calibration_intercept" and error > draws.error > 0
        if is_arbitrary and len(draws.train) >= ENOUGH_TO_JUDGE and not self.follows_rms:
            return Estimate.undefined(BY_EXTREME_REFITS).replace(used=int(used))
        return self._with_limits(MEASURES[key], draws, error).replace(used=int(used))

    def _draws(self, position: int) -> Draws:
        apparent = self.held_out or self.apparent
        key = self.apparent.scorer.keys[position]
        # With many events, exact limits are wider than they need be, since predictions and outcomes go together.
        is_counted = key in (*ACCURACY, "share_treated") or apparent.target.informative(key) < FEW_EVENTS
        error = float(np.nan_to_num(apparent.interval(position).se)) if key != "oe_ratio" else 0.0
        if self.refit_spread is not None and MEASURES[key].is_in_the_large:
            # A learner's level has noise of its own, which fixed predictions do not show.
            error = max(error, float(self.refit_spread[position]))
        return Draws(
            float(self.combined.estimate[position]),
            self._centre(position),
            *_defined(self.train[:, position], self.test[:, position]),
            error=error,
            quantile=apparent.quantile(key),
            proportion=apparent.proportion(position) if is_counted else None,
            slope_quantile=apparent.slope_quantile(),
            has_heavy_tails=apparent.decisive(key) is not None,
        )

    def _steadied(self, measure: Measure, draws: Draws, error: float) -> Estimate:
        """A refit that is shrunk almost to nothing has an enormous slope, and a few of them can decide the mean."""
        relative = draws.relative()
        if (
            np.isclose(draws.estimate, draws.corrected)
            and (ratio_error := relative.spread / len(draws.train) ** 0.5) < error / 2
        ):
            as_ratio = self._with_limits(measure, draws._replace(estimate=relative.corrected), ratio_error)
            return as_ratio.replace(method=AS_A_RATIO)
        if error > ARBITRARY and len(draws.train) >= ENOUGH_TO_JUDGE:
            return Estimate.undefined(BY_EXTREME_REFITS)
        return self._with_limits(measure, draws, error)

    def _with_limits(self, measure: Measure, draws: Draws, error: float) -> Estimate:
        rule = rms_limits if self.follows_rms else held_out_limits if self.held_out else covering_limits
        lower, upper = rule(measure, draws) if len(draws.train) > 1 else (np.nan, np.nan)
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

    def measures(self, apparent: Measures) -> Measures:
        if not self.is_fitted:
            return apparent
        return {key: self.estimate(position, value) for position, (key, value) in enumerate(apparent.items())}

    def measures_if_complete(self) -> Measures | None:
        complete = self.if_complete
        return complete.measures(complete.apparent.measures()) if complete else None

    def optimism(self, validated: Measures) -> Measures:
        # A steadied slope has an estimate of its own. Any other may have been cut off at the end of its range.
        estimates = [
            value.estimate if MEASURES[key].is_relative else self._value(position)
            for position, (key, value) in enumerate(validated.items())
        ]
        gaps = self.apparent.values[: len(estimates)] - np.array(estimates, float)
        return {
            key: value
            if value.estimate is None
            else Estimate(estimate=gaps[position], lower=None, upper=None, mc_se=value.mc_se, used=value.used)
            for position, (key, value) in enumerate(validated.items())
        }

    def band(self, apparent: Band | None, part: slice) -> Band | None:
        if apparent is None or not self.is_fitted:
            return None
        points = [self.estimate(position) for position in range(part.start, part.stop)]
        series: dict[str, Any] = {end: [getattr(point, end) for point in points] for end in ("lower", "upper")}
        return Band(x=apparent.x, middle=[point.estimate for point in points], **series)

    def at_thresholds(self) -> list[AtThreshold]:
        def validated(apparent: AtThreshold) -> AtThreshold:
            positions = self.apparent.scorer.positions_at(apparent.threshold)
            measures = {key: self.estimate(position, apparent.measures[key]) for key, position in positions.items()}
            counted = self.counted
            table = counted.target.two_by_two(counted.ranked.prediction.value, apparent.threshold) if counted else {}
            return AtThreshold(threshold=apparent.threshold, measures=with_likelihood_ratios(measures), **table)

        return [validated(apparent) if self.is_fitted else apparent for apparent in self.apparent.at_thresholds()]

    def minus(self, other: Validated, ours: int, theirs: int) -> Estimate:
        """Taken within each resample. One that failed for either model leaves the pair."""
        estimate = self._value(ours) - other._value(theirs)
        if not np.isfinite(estimate):
            return Estimate.undefined("it is not defined for both models")
        key = self.apparent.scorer.keys[ours]
        train, test = _defined(self.train[:, ours] - other.train[:, theirs], self.test[:, ours] - other.test[:, theirs])
        draws = Draws(
            float(estimate),
            self._centre(ours) - other._centre(theirs),
            train,
            test,
            # A small difference in ranking also varies little, so the spread of its optimism alone covers too seldom.
            error=float(np.hypot(train.std(), test.std())) if len(train) and MEASURES[key].is_of_ranking else 0.0,
            quantile=self.apparent.quantile(key),
        )
        paired = mean_of_defined((train - test)[:, None]).mc_se[0]
        error = min(paired, np.hypot(self.combined.mc_se[ours], other.combined.mc_se[theirs]))
        fitted = self if self.is_fitted else other
        return fitted._with_limits(DIFFERENCE, draws, error).replace(used=len(draws.train))


def _defined(train: Floats, test: Floats) -> tuple[Floats, Floats]:
    defined = np.isfinite(train) & np.isfinite(test)
    return train[defined], test[defined]
