"""The risk of an event by a time: the measures at the horizon, which censoring weights make possible."""

from abc import abstractmethod
from functools import cached_property, partial

import numpy as np

from clinval.arrays import Flags, Floats, Ints, is_everyone
from clinval.config import schema
from clinval.measures import sample_size
from clinval.measures.benefit import censored_benefit
from clinval.measures.calibration import Recalibration, recalibrate
from clinval.measures.concordance import area_under_roc
from clinval.measures.error import risk_errors
from clinval.measures.observed import Observation, incidence_at, incidence_of, mean_of
from clinval.measures.ranking import Groups, Prediction, Ranked, pool_ties
from clinval.numerics.algebra import total
from clinval.numerics.cox import Cox
from clinval.numerics.dropout import ConditionalCensoring
from clinval.numerics.links import cloglog, inverse_cloglog
from clinval.numerics.risk_sets import Censoring, Timeline
from clinval.storage.findings import Measures, SampleSize
from clinval.targets.risk import Risk
from clinval.targets.target import Interval, Scores, Shared

CURVE_KNOTS = 3


class RiskByHorizon(Risk):
    """An event exactly at the horizon counts. A patient censored exactly there is event-free."""

    link = staticmethod(cloglog)

    @cached_property
    def status(self) -> Floats:
        return np.where(self.response.time <= self.at, self.response.y, 0)

    @property
    def ended(self) -> Floats:
        return np.minimum(self.response.time, self.at)

    @cached_property
    def control(self) -> Floats:
        return np.where((self.status == 2) | ((self.status == 0) & (self.ended == self.at)), 1.0, 0.0)

    @cached_property
    def known(self) -> Floats:
        return self.weights * (self.case + self.control) / self._uncensored_of_everyone

    @cached_property
    def _uncensored_of_everyone(self) -> Floats:
        return self.censoring.just_before(self.weights)

    def uncensored(self, counts: Floats) -> Floats:
        """Each patient's chance of being followed until their outcome is known, estimated among those counted."""
        if is_everyone(counts):
            return self._uncensored_of_everyone
        return self.censoring.just_before(self.response.weighted(counts))

    def _for_follow_up(self, counts: Floats, uncensored: Floats) -> tuple[Floats, Floats]:
        """The counts and chances for estimators that follow patients over time, which assume that censoring ignores
        risk. Where it does not, they get only the patients whose outcome is known, weighted to stand for all."""
        if self.dropout is None:
            return counts, uncensored
        return counts * (self.case + self.control) / uncensored, np.ones(len(self))

    @cached_property
    def to_horizon(self) -> Timeline:
        return Timeline(self.ended, self.status == 1, np.zeros(len(self), np.int64), self.response.weights)

    @cached_property
    def lost(self) -> Flags:
        """Censored before the horizon."""
        return np.asarray((self.status == 0) & (self.ended < self.at))

    @cached_property
    def censoring(self) -> Censoring | ConditionalCensoring:
        if self.dropout is None:
            return Censoring(self.ended, self.status == 0)
        return ConditionalCensoring(self.ended, self.lost, self.dropout)

    @cached_property
    def latest_first(self) -> Ints:
        return np.lexsort((self.status > 0, -self.ended))

    def outcome_groups(self) -> dict[str, Flags]:
        return {"no_event": self.status == 0, "event": self.status == 1}

    def scoring_order(self, prediction: Prediction) -> Ints:
        strata = () if self.strata is None else (self.strata,)
        return np.lexsort((self.response.y == 1, -self.response.time, *strata))

    def groups(self, ranked: Ranked, counts: Floats, uncensored: Floats | None = None) -> Groups:
        weights = self.response.weighted(counts)
        uncensored = self.uncensored(counts) if uncensored is None else uncensored
        return pool_ties(ranked, weights, self.case / uncensored, self.control / uncensored)

    def score(self, ranked: Ranked, counts: Floats, thresholds: Floats, shared: Shared) -> Scores:
        if not counts.any():
            return Scores({})
        uncensored = self.uncensored(counts)
        groups = self.groups(ranked, counts, uncensored)
        followed, uncensored = self._for_follow_up(counts, uncensored)
        at_horizon = self.horizon_likelihood(followed, uncensored)
        measures = self.ranking_measures(ranked, counts, groups, uncensored, at_horizon, shared)
        if self._ends_in_censoring(counts):
            return Scores({key: measures[key] for key in ("c", "calibration_slope")})
        measures["auc"] = area_under_roc(groups)
        if self.output != "absolute":
            return Scores(measures, groups=groups)
        measures |= risk_errors(groups)
        weights = self.response.weighted(followed)
        benefit = censored_benefit(ranked.prediction.value, self.latest_first, self.status, weights, thresholds)
        benefit *= total(weights) / total(groups.counts)
        if not len(at_horizon.sets.deaths):
            return Scores(measures, None, benefit, groups)
        return Scores(measures, partial(_risk_curve, at_horizon, ranked, groups), benefit, groups)

    def _ends_in_censoring(self, counts: Floats) -> bool:
        """The last of those counted was lost before the horizon, so nobody stands for them."""
        return bool(self.lost[next(row for row in self.latest_first if counts[row])])

    @abstractmethod
    def horizon_likelihood(self, counts: Floats, uncensored: Floats) -> Cox:
        """For the event of interest, without strata, with follow-up cut at the horizon."""

    @abstractmethod
    def ranking_measures(
        self, ranked: Ranked, counts: Floats, groups: Groups, uncensored: Floats, at_horizon: Cox, shared: Shared
    ) -> dict[str, float]:
        """Concordance and the calibration slope."""

    def line(self, likelihood: Cox, ranked: Ranked, groups: Groups) -> Recalibration:
        return recalibrate(likelihood, ranked.prediction.link.take(likelihood.rows), groups)

    def intervals(self, ranked: Ranked, measures: dict[str, float]) -> dict[str, Interval]:
        return {}

    def recalibrated(self, ranked: Ranked) -> dict[str, float]:
        everyone = np.ones(len(self))
        likelihood = self.horizon_likelihood(*self._for_follow_up(everyone, self.uncensored(everyone)))
        line = self.line(likelihood, ranked, self.groups(ranked, everyone))
        log_hazard = _log_hazard(likelihood, line, ranked.prediction.link.take(likelihood.rows))
        return {"slope": line.slope, "intercept": line.at(np.zeros(1))[0] + log_hazard}

    def observed(self, rows: Ints) -> Observation:
        """Unknown if their follow-up ends in censoring before the horizon."""
        last = rows[self.ended[rows] == self.ended[rows].max()]
        return super().observed(rows) if (self.case + self.control)[last].all() else (np.nan, np.nan, np.nan)

    def incidence_at(self, times: Floats, rows: Ints) -> Floats:
        """The observed risk among these patients, by each of some times up to the horizon."""
        weights = self.weights if self.dropout is None else self.known
        rows = rows[weights[rows] > 0]
        return incidence_at(times, self.response.time[rows], self.response.y[rows], weights[rows])

    def risk_among(self, rows: Ints) -> tuple[float, float]:
        if self.dropout is not None and self.known[rows].any():
            return self.with_variance(rows, *mean_of(self.case[rows], self.known[rows]))
        return self.with_variance(rows, *incidence_of(self.ended[rows], self.status[rows], self.weights[rows]))

    def why_undefined(self, measure: str, ranked: Ranked) -> str:
        if self.response.time.max() < self.at:
            return "nobody was followed to the horizon"
        return super().why_undefined(measure, ranked)

    def median_follow_up(self) -> float | None:
        """By reverse Kaplan-Meier, as R's survfit(Surv(time, status == 0) ~ 1) gives it."""
        time = self.response.time
        censored = self.response.y == 0
        times, first = np.unique(time, return_index=True)
        before = Censoring(time, censored, events_first=False).just_before(np.ones(len(time)))[first]
        followed = np.r_[before[1:], before[-1] * (1 - censored[time == times[-1]].mean())]
        # Where the curve rests at exactly a half, the median is the middle of that stretch.
        reached = times[followed <= 0.5 + 1e-9]
        passed = times[followed < 0.5 - 1e-9]
        return float((reached[0] + (passed[0] if len(passed) else reached[0])) / 2) if len(reached) else None

    def required_size(
        self, parameters: int, settings: schema.SampleSizeSettings | None, corrected: Measures
    ) -> SampleSize:
        share = (self.response.events or 0) / len(self)
        c = settings.c if settings else corrected["c"].estimate
        r2 = (settings and settings.r2) or sample_size.survival_r2_from_c(c or 0, share)
        horizon = self.at / float(self.response.time.mean())
        return sample_size.required(settings, r2, lambda: sample_size.survival_criteria(r2, parameters, share, horizon))


def _log_hazard(likelihood: Cox, fit: Recalibration, links: Floats) -> float:
    """Of the baseline at the horizon. `links` are those of the likelihood's rows."""
    return float(np.log(likelihood.increments(fit.at(links)).sum()))


def _risk_curve(likelihood: Cox, ranked: Ranked, groups: Groups, link: Floats) -> Floats:
    """A risk of zero, as in a stratum without events, has no finite link. It counts as the next lowest."""
    links = ranked.prediction.link.take(likelihood.rows)
    if groups.value[0] == 0 < groups.value[-1]:
        first = int(np.flatnonzero(groups.value)[0])
        counts = np.r_[groups.counts[: first + 1].sum(), groups.counts[first + 1 :]]
        groups = groups._replace(link=groups.link[first:], counts=counts)
        links = np.maximum(links, groups.link[0])
        link = np.maximum(link, groups.link[0])
    spline = recalibrate(likelihood, links, groups, CURVE_KNOTS)
    return inverse_cloglog(spline.at(link) + _log_hazard(likelihood, spline, links))
