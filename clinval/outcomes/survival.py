"""Time to one kind of event, by Cox regression."""

import numpy as np

from clinval.arrays import Floats
from clinval.measures.calibration import DISTANCES
from clinval.measures.concordance import survival_influence, survival_pairs
from clinval.measures.ranking import Groups, Ranked, rank_predictions
from clinval.numerics.cox import Cox
from clinval.numerics.likelihood import Unfittable
from clinval.outcomes.outcome import Interval
from clinval.outcomes.timed import Timed


class Survival(Timed):
    outcome_type, model = "survival", "cox"
    measures = ("c", "c_uno", "auc", "calibration_slope", "oe_ratio", *DISTANCES, "brier", "brier_scaled")
    exact_when_fitted = ("calibration_slope",)

    def likelihood(self, counts: Floats, cause: int = 0) -> Cox:
        sets = self.timeline.risk_sets(counts)
        if not len(sets.deaths):
            raise Unfittable
        return Cox(sets, self.efron)

    def horizon_likelihood(self, counts: Floats, uncensored: Floats) -> Cox:
        return Cox(self.to_horizon.risk_sets(counts), self.efron)

    def own_measures(
        self, ranked: Ranked, counts: Floats, groups: Groups, uncensored: Floats, at_horizon: Cox
    ) -> dict[str, float]:
        whole = Cox(self.timeline.risk_sets(counts), self.efron)
        sets, pairs = whole.sets, survival_pairs(whole.sets, self._within_strata(ranked))
        harrell = pairs.concordance(sets.events.take(pairs.positions))
        if self.stratified:  # at the horizon, risks compare across strata
            sets, pairs = at_horizon.sets, survival_pairs(at_horizon.sets, ranked)
        rows = sets.rows.take(pairs.positions)
        return {
            "c": harrell,
            "c_uno": pairs.concordance(counts.take(rows) * self.case.take(rows) / uncensored.take(rows) ** 2),
            "calibration_slope": self.line(whole, ranked, groups).slope,
        }

    def _within_strata(self, ranked: Ranked) -> Ranked:
        if not self.stratified:
            return ranked
        apart = (ranked.rank - self.strata * ranked.distinct).astype(float)
        return rank_predictions(ranked.prediction._replace(link=apart))

    def intervals(self, ranked: Ranked, measures: dict[str, float]) -> dict[str, Interval]:
        everyone = np.ones(len(self))
        whole = Cox(self.timeline.risk_sets(everyone), self.efron)
        error = self.line(whole, ranked, self.groups(ranked, everyone)).slope_error
        slope = Interval.normal(measures["calibration_slope"], error, "Wald")
        return {"calibration_slope": slope, **super().intervals(ranked, measures)}

    def why_undefined(self, measure: str, ranked: Ranked) -> str:
        if self.stratified and self._within_strata(ranked).distinct == len(np.unique(self.strata)):
            return "predictions are equal within each stratum"
        return super().why_undefined(measure, ranked)

    def influence(self, ranked: Ranked) -> Floats:
        sets, influence = self.timeline.risk_sets(np.ones(len(self))), np.empty(len(self))
        influence[sets.rows] = survival_influence(sets, self._within_strata(ranked))
        return influence
