"""The risk of an event that other events can prevent, by a horizon."""

from functools import cached_property

import numpy as np

from clinval.arrays import Flags, Floats
from clinval.measures.concordance import wolbers_c
from clinval.measures.ranking import Groups, Ranked
from clinval.measures.registry import DISTANCES
from clinval.numerics.cox import Cox
from clinval.targets.horizon import RiskByHorizon
from clinval.targets.target import Shared


class CumulativeIncidence(RiskByHorizon):
    all_measures = ("c", "auc", "calibration_slope", "oe_ratio", *DISTANCES, "brier", "brier_scaled")

    @cached_property
    def competing(self) -> Floats:
        return np.where(self.status == 2, 1.0, 0.0)

    def outcome_groups(self) -> dict[str, Flags]:
        return super().outcome_groups() | {"competing": self.status == 2}

    def horizon_likelihood(self, counts: Floats, uncensored: Floats) -> Cox:
        return Cox.of_subdistribution(self.to_horizon.risk_sets(counts), self.competing, uncensored)

    def ranking_measures(
        self, ranked: Ranked, counts: Floats, groups: Groups, uncensored: Floats, at_horizon: Cox, shared: Shared
    ) -> dict[str, float]:
        return {
            "c": wolbers_c(at_horizon.sets, ranked, uncensored, self.competing),
            "calibration_slope": self.line(at_horizon, ranked, groups).slope,
        }
