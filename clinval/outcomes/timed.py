"""What all time-to-event outcomes share: a baseline hazard, and the measures at the horizon."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.formula.design import Matrix
from clinval.measures.benefit import censored_benefit
from clinval.measures.calibration import Curve, Recalibration, distances, recalibrate
from clinval.measures.concordance import area_under_roc
from clinval.measures.error import risk_errors
from clinval.measures.observed import Observation, observed_incidence
from clinval.measures.ranking import Groups, Prediction, Ranked, pool_ties
from clinval.numerics.cox import Cox
from clinval.numerics.likelihood import Likelihood
from clinval.numerics.links import cloglog, inverse_cloglog
from clinval.numerics.risk_sets import Censoring, Timeline, moments
from clinval.outcomes.outcome import Equation, Interval, Outcome, Scores

CURVE_KNOTS = 3
# A stratum with no event by the horizon has a risk of zero, which has no cloglog. This stands in on that scale.
NO_HAZARD = 1e-12


@dataclass
class Timed(Outcome):
    is_timed = True

    def __post_init__(self) -> None:
        self.timeline = Timeline(self.time, self.y == 1, self.strata)
        self.stratified = bool(self.strata.any())
        # Follow-up as it stood at the horizon. An event exactly there counts; a patient censored there is event-free.
        self.status, ended = np.where(self.time <= self.horizon, self.y, 0), np.minimum(self.time, self.horizon)
        self.to_horizon = Timeline(ended, self.status == 1, np.zeros(len(self), np.int64))
        self.censoring = Censoring(ended, self.status == 0)
        self.latest_first = np.lexsort((self.status > 0, -ended))
        self.case = np.where(self.status == 1, 1.0, 0.0)
        self.control = ((self.status == 2) | ((self.status == 0) & (ended == self.horizon))).astype(float)

    @property
    def is_case(self) -> Floats:
        return self.case

    def baseline(self, likelihood: Likelihood, predictor: Floats, strata: int) -> Floats:
        assert isinstance(likelihood, Cox)
        rows = likelihood.rows.take(likelihood.sets.first)
        increments = likelihood.increments(predictor) * (self.time.take(rows) <= self.horizon)
        return np.bincount(self.strata.take(rows), increments, strata)[:, None].astype(float)

    @classmethod
    def predict(cls, equations: Sequence[Equation], matrix: Matrix) -> Prediction:
        hazard = equations[0].hazard[:, 0]
        link = equations[0].predictor(matrix) + np.log(np.where(hazard > 0, hazard, NO_HAZARD)).take(matrix.strata)
        risk = inverse_cloglog(link)
        return Prediction(risk if hazard.all() else risk * (hazard > 0).take(matrix.strata), link)

    link = staticmethod(cloglog)

    def scoring_order(self, prediction: Prediction) -> Ints:
        return self.timeline.order

    def groups(self, ranked: Ranked, counts: Floats, uncensored: Floats | None = None) -> Groups:
        uncensored = self.censoring.just_before(counts) if uncensored is None else uncensored
        return pool_ties(ranked, counts, self.case / uncensored, self.control / uncensored)

    def score(self, ranked: Ranked, counts: Floats, thresholds: Floats) -> Scores:
        uncensored = self.censoring.just_before(counts)
        groups = self.groups(ranked, counts, uncensored)
        if not len(groups.link):
            return Scores({})
        at_horizon = self.horizon_likelihood(counts, uncensored)
        measures = self.own_measures(ranked, counts, groups, uncensored, at_horizon)
        # The weights add up to the sample unless its last patient was censored before the horizon.
        if groups.cases.sum() + groups.controls.sum() < (1 - 1e-9) * groups.counts.sum():
            return Scores({key: measures[key] for key in ("c", "calibration_slope")})
        measures |= {"auc": area_under_roc(groups), **risk_errors(groups)}
        benefit = censored_benefit(ranked.prediction.value, self.latest_first, self.status, counts, thresholds)
        if not len(at_horizon.sets.deaths):
            return Scores(measures, None, benefit, groups)
        link = ranked.prediction.link.take(at_horizon.rows)
        curve = _risk_curve(at_horizon, recalibrate(at_horizon, link, groups, CURVE_KNOTS))
        return Scores(measures | distances(curve(groups.link), groups), curve, benefit, groups)

    @abstractmethod
    def horizon_likelihood(self, counts: Floats, uncensored: Floats) -> Cox:
        """For the event of interest, without strata, with follow-up cut at the horizon."""

    @abstractmethod
    def own_measures(
        self, ranked: Ranked, counts: Floats, groups: Groups, uncensored: Floats, at_horizon: Cox
    ) -> dict[str, float]:
        """Concordance and the calibration slope."""

    def line(self, likelihood: Cox, ranked: Ranked, groups: Groups) -> Recalibration:
        return recalibrate(likelihood, ranked.prediction.link.take(likelihood.rows), groups)

    def intervals(self, ranked: Ranked, measures: dict[str, float]) -> dict[str, Interval]:
        if "oe_ratio" not in measures or not self.case.any():
            return {}
        return {"oe_ratio": Interval.of_ratio(measures["oe_ratio"], self.case.sum() ** -0.5)}

    def recalibrated(self, ranked: Ranked) -> dict[str, float]:
        everyone = np.ones(len(self))
        likelihood = self.horizon_likelihood(everyone, self.censoring.just_before(everyone))
        line = self.line(likelihood, ranked, self.groups(ranked, everyone))
        log_hazard = np.log(likelihood.increments(line.fitted).sum())
        return {"slope": line.slope, "intercept": line.at(np.zeros(1))[0] + log_hazard}

    def observed(self, rows: Ints) -> Observation:
        return observed_incidence(np.minimum(self.time[rows], self.horizon), self.status[rows])

    def imputation_rows(self) -> Iterator[Floats]:
        """For each kind of event, whether it happened, and the Nelson-Aalen hazard (White and Royston 2009)."""
        moment, at_risk = moments(self.time)
        for cause in np.unique(self.y[self.y > 0]):
            happened = (self.y == cause).astype(float)
            yield happened
            yield np.cumsum(np.bincount(moment, happened) / at_risk)[moment]

    def why_undefined(self, measure: str, ranked: Ranked) -> str:
        return (
            "nobody was followed to the horizon"
            if self.time.max() < self.horizon
            else super().why_undefined(measure, ranked)
        )


def _risk_curve(likelihood: Cox, spline: Recalibration) -> Curve:
    log_hazard = np.log(likelihood.increments(spline.fitted).sum())
    return lambda link: inverse_cloglog(spline.at(link) + log_hazard)
