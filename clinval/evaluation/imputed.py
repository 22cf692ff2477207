"""Performance of a given model over multiple imputations, pooled by Rubin's rules."""

from collections.abc import Sequence

import numpy as np

from clinval.evaluation.assessment import CLOPPER_PEARSON, Assessment
from clinval.evaluation.summaries import CENTRAL_95
from clinval.measures.registry import DISTANCES, MEASURES
from clinval.numerics.pooling import rubin
from clinval.targets.target import Interval

RUBIN = "Rubin’s rules"


class ImputedAssessment(Assessment):
    """What is counted or drawn patient by patient comes from the first imputation."""

    def __init__(self, each: Sequence[Assessment]) -> None:
        first, self.each = each[0], each
        # The resamples take the imputations in turn, so their spread holds both kinds of variance.
        draws = np.array([each[k % len(each)].draws[k] for k in range(len(first.draws))]).reshape(first.draws.shape)
        super().__init__(first.view, first.scorer, first.ranked, np.mean([own.values for own in each], axis=0), draws)

    def interval(self, position: int) -> Interval:
        from scipy.special import stdtrit

        key, value = self.scorer.keys[position], self.values[position]
        if key in DISTANCES:
            return super().interval(position)
        estimates = np.array([[own.values[position]] for own in self.each])
        variances = np.array([[[own.interval(position).se ** 2]] for own in self.each])
        total, df = rubin(estimates, variances, np.inf)
        error = float(np.sqrt(total.item()))
        if proportion := self.proportion(position):
            return Interval(*proportion.allowing_for(value, error).limits(value), error, CLOPPER_PEARSON)
        quantile = max(float(stdtrit(df.item(), CENTRAL_95[1])), self.quantile(key))
        return Interval(*MEASURES[key].scale.around(value, quantile * error), error, RUBIN)

    def recalibrated(self) -> dict[str, float]:
        each = [own.recalibrated() for own in self.each]
        return {key: float(np.mean([own[key] for own in each])) for key in each[0]}
