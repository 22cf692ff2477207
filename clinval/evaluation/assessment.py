"""Performance of fixed predictions, with intervals: apparent, external, or in a left-out centre."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.evaluation.summaries import CENTRAL_95, percentile_error, percentiles
from clinval.measures.ranking import Prediction, Ranked
from clinval.measures.registry import DISTANCES, MEASURES
from clinval.numerics.random_streams import r_counts
from clinval.resampling.scoring import Scorer, View
from clinval.resampling.workers import Workers
from clinval.storage.displays import Band
from clinval.storage.findings import EXACT, AtThreshold, Estimate, Group, Measures
from clinval.targets.target import Interval

PERCENTILE = "percentile bootstrap"
FEWEST_FOR_AN_INTERVAL = 10


@dataclass(frozen=True)
class Assessor:
    workers: Workers
    seed: int
    resamples: int

    def assess(
        self, task: str, view: View, predictions: Sequence[Prediction], units: Ints | None = None
    ) -> list["Assessment"]:
        """One for each of the view's targets. With the `units` of the whole data set, the resamples are those of the
        whole, and so pair with its refits."""
        ranked, drawn = view.rank(predictions), view.units if units is None else units.take(view.rows)
        size = int((view.units if units is None else units).max()) + 1
        values, total = view.score(ranked, view.everyone), self.resamples if size > 1 else 0
        resamples = r_counts(self.seed, size, total)
        draws = np.array(list(self.workers.map(task, _score, (view, ranked, drawn), resamples, total, len(drawn))))
        draws = draws.reshape(total, *values.shape)
        return [
            Assessment(view, scorer, ranked[k], values[k, : len(scorer.keys)], draws[:, k, : len(scorer.keys)])
            for k, scorer in enumerate(view.scorers.values())
        ]


def _score(shared: tuple[View, list[Ranked], Ints], drawn: Ints) -> Floats:
    view, ranked, units = shared
    return view.score(ranked, drawn.take(units).astype(float))


class Assessment:
    def __init__(self, view: View, scorer: Scorer, ranked: Ranked, values: Floats, draws: Floats) -> None:
        self.view, self.scorer, self.target, self.ranked = view, scorer, scorer.target, ranked
        self.values, self.draws = values, draws
        self.lower, self.upper = percentiles(draws, CENTRAL_95)

    def _formula_intervals(self, values: dict[str, float]) -> dict[str, Interval]:
        """The formulas assume independent patients. Clusters keep the jackknife, which can be summed within them."""
        if self.target.response.weights is not None:
            return {}
        intervals = {} if self.view.is_clustered else self.target.intervals(self.ranked, values)
        if len(self.draws) and np.isfinite(values.get("c", np.nan)):
            influence = self.target.influence(self.ranked)
            if influence is not None:
                error = np.linalg.norm(np.bincount(self.view.units, influence))
                intervals["c"] = Interval.normal(values["c"], float(error), "infinitesimal jackknife")
        return intervals

    def measures(self, exact: tuple[str, ...] = (), as_group: bool = False) -> Measures:
        """`exact` names the measures that are perfect by construction, and so get no interval."""
        values = dict(zip(self.target.measures, self.values.tolist(), strict=False))
        intervals, measures = self._formula_intervals(values), {}
        for position, (key, value) in enumerate(values.items()):
            if as_group and (reason := self.target.why_too_small(key)):
                measures[key] = Estimate.undefined(reason)
            elif key in intervals and np.isfinite(value) and np.isnan(intervals[key].se) and key == "calibration_slope":
                measures[key] = Estimate.undefined("the predictions separate the outcomes, so the slope is infinite")
            elif key in exact and np.isfinite(value):
                measures[key] = Estimate(estimate=value, lower=None, upper=None, reason=EXACT)
            else:
                measures[key] = self.estimate(position, intervals.get(key))
        return measures

    def as_group(self) -> Group:
        return Group(n=len(self.target), events=self.target.events, performance=self.measures(as_group=True))

    def estimate(self, position: int, interval: Interval | None = None) -> Estimate:
        key, draws = self.scorer.keys[position], self.draws[:, position]
        if not np.isfinite(value := self.values[position]):
            return Estimate.undefined(self.target.why_undefined(key, self.ranked))
        used, error = (None, None) if interval else (int(np.isfinite(draws).sum()), percentile_error(draws))
        if interval is None:
            spread = draws[np.isfinite(draws)].std(ddof=1) if np.isfinite(self.lower[position]) else np.nan
            lower, upper = self.lower[position], self.upper[position]
            if key in DISTANCES:
                # Noise only adds to a distance, so the percentiles lie too high, and can miss even the estimate.
                lower, upper = min(lower, 2 * value - upper), max(upper, value)
            interval = Interval(lower, upper, spread, PERCENTILE)
        if len(self.target) < FEWEST_FOR_AN_INTERVAL or not interval.upper - interval.lower > 1e-12 * abs(value):
            interval = Interval(np.nan, np.nan, np.nan, interval.method)  # no spread at all is no sign of certainty
        has_limits = np.isfinite(interval.lower + interval.upper)
        return Estimate(
            estimate=value,
            lower=MEASURES[key].within_range(interval.lower),
            upper=MEASURES[key].within_range(interval.upper),
            se=interval.se,
            limit_mc_se=error,
            used=used,
            method=interval.method,
            reason=None if has_limits else "too few patients, or too little variation, for an interval",
        )

    def at_thresholds(self) -> list[AtThreshold]:
        def estimate(position: int) -> Estimate:
            is_defined = np.isfinite(self.values[position])
            return (
                self.estimate(position) if is_defined else Estimate.undefined("nobody is on that side of the threshold")
            )

        return [
            AtThreshold(threshold=t, measures={key: estimate(at) for key, at in self.scorer.positions_at(t).items()})
            for t in self.scorer.grid.decisions.tolist()
        ]

    def band(self, x: Floats, part: slice) -> Band | None:
        if np.isnan(self.values[part]).all():
            return None
        return Band(x=x, middle=self.values[part], lower=self.lower[part], upper=self.upper[part])
