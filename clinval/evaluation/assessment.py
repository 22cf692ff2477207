"""Performance of fixed predictions, with intervals: apparent, external, or in a left-out centre."""

from dataclasses import dataclass

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.errors import counted
from clinval.evaluation.summaries import CENTRAL_95, percentile_error, percentiles, within_range
from clinval.measures.calibration import DISTANCES
from clinval.measures.ranking import Prediction, Ranked
from clinval.numerics.random_streams import r_counts
from clinval.outcomes.outcome import Interval, Outcome
from clinval.resampling.scoring import Grid, Scorer
from clinval.resampling.workers import Workers
from clinval.storage.displays import Band
from clinval.storage.findings import EXACT, AtThreshold, Estimate, Measures

PERCENTILE = "percentile bootstrap"
# The fewest events, and the fewest patients without one, on which a small group's measure is reported.
FEWEST = {"brier": 0, "oe_ratio": 1, "calibration_intercept": 1, **dict.fromkeys(DISTANCES, 20)}
FEWEST_OTHERWISE = 5


@dataclass(frozen=True)
class Assessor:
    workers: Workers
    seed: int
    resamples: int

    def assess(
        self, task: str, outcome: Outcome, prediction: Prediction, clusters: Ints | None, grid: Grid | None = None
    ) -> "Assessment":
        order = outcome.scoring_order(prediction)
        units = order if clusters is None else np.unique(clusters, return_inverse=True)[1][order]
        scorer = Scorer(outcome.take(order), grid or Grid())
        return self.assess_ordered(task, scorer, prediction.take(order), units, clustered=clusters is not None)

    def assess_ordered(
        self, task: str, scorer: Scorer, prediction: Prediction, units: Ints, clustered: bool
    ) -> "Assessment":
        """For patients who are in scoring order already. `units` gives each one's place in the draw."""
        patients, size, ranked = len(units), int(units.max()) + 1, scorer.outcome.rank(prediction)
        values = scorer(ranked, np.ones(patients))
        total = self.resamples if size > 1 else 0
        resamples = r_counts(self.seed, size, total)
        draws = list(self.workers.map(task, _score, (scorer, ranked, units), resamples, total, patients))
        return Assessment(
            scorer, ranked, units if clustered else None, values, np.array(draws).reshape(total, len(values))
        )


def _score(shared: tuple[Scorer, Ranked, Ints], drawn: Ints) -> Floats:
    scorer, ranked, units = shared
    return scorer(ranked, drawn.take(units).astype(float))


class Assessment:
    def __init__(self, scorer: Scorer, ranked: Ranked, units: Ints | None, values: Floats, draws: Floats) -> None:
        self.scorer, self.outcome, self.ranked, self.units = scorer, scorer.outcome, ranked, units
        self.values, self.draws = values, draws
        self.lower, self.upper = percentiles(draws, CENTRAL_95)

    def measures(self, exact: tuple[str, ...] = (), as_group: bool = False) -> Measures:
        """`exact` names the measures that are perfect by construction, and so get no interval."""
        values = dict(zip(self.outcome.measures, self.values.tolist(), strict=False))
        # The formulas assume independent patients. Clusters keep the jackknife, which can be summed within them.
        intervals = self.outcome.intervals(self.ranked, values) if self.units is None else {}
        if len(self.draws) and np.isfinite(values.get("c", np.nan)):
            influence = self.outcome.influence(self.ranked)
            if influence is not None:
                error = np.linalg.norm(influence if self.units is None else np.bincount(self.units, influence))
                intervals["c"] = Interval.normal(values["c"], float(error), "infinitesimal jackknife")
        measures = {}
        for position, (key, value) in enumerate(values.items()):
            if as_group and (reason := self._too_small(key)):
                measures[key] = Estimate.undefined(reason)
            elif key in intervals and np.isfinite(value) and np.isnan(intervals[key].se) and key == "calibration_slope":
                measures[key] = Estimate.undefined("the predictions separate the outcomes, so the slope is infinite")
            elif key in exact and np.isfinite(value):
                measures[key] = Estimate(estimate=value, lower=None, upper=None, reason=EXACT)
            else:
                measures[key] = self.estimate(key, position, intervals.get(key))
        return measures

    def _too_small(self, measure: str) -> str | None:
        size, fewest = len(self.outcome), FEWEST.get(measure, FEWEST_OTHERWISE)
        if not self.outcome.is_risk:
            return f"too small: it needs {2 * FEWEST_OTHERWISE} patients" if size < 2 * FEWEST_OTHERWISE else None
        events = self.outcome.is_case.sum()
        if min(events, size - events) < fewest:
            return f"too small: it needs {counted(fewest, 'patient')} with the event and {fewest} without"
        return None

    def estimate(self, key: str, position: int, interval: Interval | None = None) -> Estimate:
        if not np.isfinite(value := self.values[position]):
            return Estimate.undefined(self.outcome.why_undefined(key, self.ranked))
        draws = self.draws[:, position]
        used, error = (None, None) if interval else (int(np.isfinite(draws).sum()), percentile_error(draws))
        if interval is None:
            spread = draws[np.isfinite(draws)].std(ddof=1) if np.isfinite(self.lower[position]) else np.nan
            lower, upper = self.lower[position], self.upper[position]
            if key in DISTANCES:
                # Noise only adds to a distance, so the percentiles lie too high, and can miss even the estimate.
                lower, upper = min(lower, 2 * value - upper), max(upper, value)
            interval = Interval(lower, upper, spread, PERCENTILE)
        if len(self.outcome) < 2 * FEWEST_OTHERWISE or not interval.upper - interval.lower > 1e-12 * abs(value):
            interval = Interval(np.nan, np.nan, np.nan, interval.method)  # no spread at all is no sign of certainty
        return Estimate(
            estimate=value,
            lower=within_range(key, interval.lower),
            upper=within_range(key, interval.upper),
            se=interval.se,
            limit_mc_se=error,
            used=used,
            method=interval.method,
            reason=None
            if np.isfinite(interval.lower + interval.upper)
            else "too few patients, or too little variation, for an interval",
        )

    def at_thresholds(self) -> list[AtThreshold]:
        def estimate(key: str, position: int) -> Estimate:
            found = self.estimate(key, position)
            return (
                found if found.estimate is not None else Estimate.undefined("nobody is on that side of the threshold")
            )

        return [
            AtThreshold(
                threshold=t, measures={key: estimate(key, at) for key, at in self.scorer.positions_at(t).items()}
            )
            for t in self.scorer.grid.decisions.tolist()
        ]

    def band(self, x: Floats, part: slice) -> Band | None:
        if np.isnan(self.values[part]).all():
            return None
        return Band(x=x, middle=self.values[part], lower=self.lower[part], upper=self.upper[part])
