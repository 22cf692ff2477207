"""Time to an event that other events can prevent: cause-specific Cox models, or Fine and Gray's model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinval.arrays import Floats
from clinval.formula.design import Matrix
from clinval.measures.calibration import DISTANCES
from clinval.measures.concordance import wolbers_c
from clinval.measures.ranking import Groups, Prediction, Ranked
from clinval.numerics.cox import Cox
from clinval.numerics.incidence import Incidence
from clinval.numerics.likelihood import Likelihood, Unfittable
from clinval.numerics.risk_sets import Censoring, RiskSets, Timeline, moments
from clinval.outcomes.outcome import Equation
from clinval.outcomes.timed import Timed


def _subdistribution(sets: RiskSets, competing: Floats, uncensored: Floats) -> Cox:
    """Those with a competing event stay at risk, weighted by their chance of still being followed."""
    followed = uncensored.take(sets.rows)
    return Cox(sets, False, competing.take(sets.rows) / followed, followed.take(sets.first))


@dataclass
class Competing(Timed):
    outcome_type = "competing_risks"
    measures = ("c", "auc", "calibration_slope", "oe_ratio", *DISTANCES, "brier", "brier_scaled")
    exact_when_fitted = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.competing = (self.status == 2).astype(float)

    def horizon_likelihood(self, counts: Floats, uncensored: Floats) -> Cox:
        return _subdistribution(self.to_horizon.risk_sets(counts), self.competing, uncensored)

    def own_measures(
        self, ranked: Ranked, counts: Floats, groups: Groups, uncensored: Floats, at_horizon: Cox
    ) -> dict[str, float]:
        return {
            "c": wolbers_c(at_horizon.sets, ranked, uncensored, self.competing),
            "calibration_slope": self.line(at_horizon, ranked, groups).slope,
        }


@dataclass
class CauseSpecific(Competing):
    model, causes = "cause_specific", 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.timelines = (self.timeline, Timeline(self.time, self.y == 2, self.strata))
        self.event_times = np.unique(self.time[self.status > 0])

    def likelihood(self, counts: Floats, cause: int = 0) -> Cox:
        sets = self.timelines[cause].risk_sets(counts)
        # Without a competing event, its hazard is simply zero.
        if not len(sets.deaths) and cause == 0:
            raise Unfittable
        return Cox(sets, self.efron)

    def baseline(self, likelihood: Likelihood, predictor: Floats, strata: int) -> Floats:
        assert isinstance(likelihood, Cox)
        rows, hazard = likelihood.rows[likelihood.sets.first], np.zeros((strata, len(self.event_times)))
        early = self.time[rows] <= self.horizon
        moments = np.searchsorted(self.event_times, self.time[rows[early]])
        hazard[self.strata[rows[early]], moments] = likelihood.increments(predictor)[early]
        return hazard

    @classmethod
    def prepared(cls, equations: tuple[Equation, ...]) -> tuple[Equation, ...]:
        event, other = equations
        return event._replace(prepared=list(map(Incidence, event.hazard, other.hazard))), other

    @classmethod
    def predict(cls, equations: Sequence[Equation], matrix: Matrix) -> Prediction:
        event, other = (np.exp(np.minimum(equation.predictor(matrix), 300)) for equation in equations)
        risk = np.empty(len(matrix))
        for stratum, incidence in enumerate(equations[0].prepared):
            rows = np.flatnonzero(matrix.strata == stratum)
            risk[rows] = incidence(event[rows], other[rows])
        return Prediction(risk, cls.link(risk))


@dataclass
class FineGray(Competing):
    model = "fine_gray"

    def __post_init__(self) -> None:
        super().__post_init__()
        # cmprsk keeps those with an event at risk of censoring at the time of their event.
        self.whole_censoring = Censoring(self.time, self.y == 0, events_first=False)
        self.ever_competing = (self.y == 2).astype(float)

    def likelihood(self, counts: Floats, cause: int = 0) -> Cox:
        sets = self.timeline.risk_sets(counts)
        if not len(sets.deaths):
            raise Unfittable
        return _subdistribution(sets, self.ever_competing, self.whole_censoring.just_before(counts))

    def censoring_scores(self, likelihood: Cox, x: Floats, predictor: Floats) -> Floats:
        """What each patient adds to the gradient by way of the estimated censoring weights (Fine and Gray's psi)."""
        time, censored = self.time[likelihood.rows], self.y[likelihood.rows] == 0
        moment, at_risk = moments(time)
        risk, data, at_step = np.exp(predictor), likelihood.data, moment[likelihood.sets.first]
        hazard = data.followed * likelihood.increments(predictor)

        def earlier(values: Floats) -> Floats:
            sums = np.bincount(moment, values * risk * data.lingering)
            return np.asarray(np.cumsum(sums) - sums)

        def from_then_on(values: Floats) -> Floats:
            return np.cumsum(np.bincount(at_step, values, len(at_risk))[::-1], dtype=np.float64)[::-1]

        scores, totals = np.empty(x.shape), likelihood.step_sums(risk, np.ones(len(risk)))[0]
        for row, values in zip(scores, x, strict=True):
            means = likelihood.step_sums(risk, values)[0] / totals
            pull = (
                earlier(values) * from_then_on(hazard) - earlier(np.ones(len(risk))) * from_then_on(hazard * means)
            ) / at_risk
            row[:] = censored * pull[moment] - np.cumsum(pull * np.bincount(moment, censored) / at_risk)[moment]
        return scores
