"""The risk of an event: what all risks share, and that of an event without follow-up."""

from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from clinval.arrays import EMPTY, NO_ROWS, Flags, Floats, Ints
from clinval.config import schema
from clinval.errors import counted
from clinval.measures import sample_size
from clinval.measures.benefit import ACCURACY, at_or_above, binary_benefit, net_benefit
from clinval.measures.binning import Limits, around, round_edges, round_limits
from clinval.measures.calibration import fit_intercept, recalibrate
from clinval.measures.concordance import area_under_roc, binary_influence
from clinval.measures.error import NO_RISK, nagelkerke, risk_errors
from clinval.measures.observed import (
    NO_VARIANCE,
    Observation,
    Proportion,
    effective_size,
    mean_of,
    observed_risk,
    ratio_of_shares,
    size_with,
)
from clinval.measures.ranking import TIE, Groups, Ranked, pool_ties
from clinval.measures.registry import DISCRIMINATION, DISTANCES, MEASURES
from clinval.measures.roc import sensitivities
from clinval.numerics.algebra import total
from clinval.numerics.links import expit, logit
from clinval.numerics.logistic import Logistic
from clinval.storage.displays import Curves, Roc
from clinval.storage.findings import Measures, SampleSize
from clinval.targets.target import Grid, Interval, ScoreFunction, Scores, Shared, Target

CURVE_KNOTS = 4
THRESHOLD_STEPS = 50
ROC_POINTS = 100


class Risk(Target):
    curve_measure = "observed_risk"

    @cached_property
    def case(self) -> Floats:
        return np.where(self.outcome_groups()["event"], 1.0, 0.0)

    @cached_property
    def control(self) -> Floats:
        return 1 - self.case

    @cached_property
    def known(self) -> Floats:
        """Each patient's weight among those whose outcome is known."""
        return self.weights

    @property
    def events(self) -> int:
        return int(self.case.sum())

    def observed(self, rows: Ints) -> Observation:
        return observed_risk(*self.risk_among(rows), self.weights[rows])

    def risk_among(self, rows: Ints) -> tuple[float, float]:
        """With its variance."""
        return self.with_variance(rows, *mean_of(self.case[rows], self.weights[rows]))

    def informative(self, measure: str) -> int:
        return min(self.events, int(self.control.sum()))

    def proportion(self, measure: str, values: Floats, threshold: float) -> Proportion | None:
        if measure == "oe_ratio":
            expected = float(np.average(values, weights=self.weights))
            risk, variance = self.risk_among(np.arange(len(self)))
            is_fixed = 0 < risk < 1 and variance < NO_VARIANCE  # by a case-control design
            return None if is_fixed else Proportion(size_with(risk, variance, self.known), expected)
        if measure == "share_treated":
            share, influence = mean_of(np.where(values >= threshold - TIE, 1.0, 0.0), self.weights)
            return Proportion(size_with(share, float(influence @ influence), self.weights))
        if measure not in ACCURACY:
            return None
        positive = values >= threshold - TIE
        case = self.case == 1
        among = dict(zip(ACCURACY, (case, ~case, positive, ~positive), strict=True))[measure] & (self.known > 0)
        weights = self.known[among]
        share, influence = mean_of(1.0 * (positive == case)[among], weights)
        return Proportion(size_with(share, float(influence @ influence), weights))

    @property
    def is_counted(self) -> bool:
        """With censoring or sampling weights, some patients stand for others, and there are no true counts."""
        return np.allclose(self.known, 1)

    @property
    def in_tables(self) -> Floats:
        """What each patient adds to a table of counts, or else to one per thousand."""
        return self.known if self.is_counted else 1000 * self.known / (self.known.sum() or 1)

    def two_by_two(self, values: Floats, threshold: float) -> dict[str, dict[str, int]]:
        positive = values >= threshold - TIE
        patients = self.in_tables
        cells = {
            "true_positive": self.case * positive,
            "false_positive": self.control * positive,
            "false_negative": self.case * ~positive,
            "true_negative": self.control * ~positive,
        }
        table = {name: round(float(patients @ cell)) for name, cell in cells.items()}
        return {"counts" if self.is_counted else "per_thousand": table}

    def likelihood_ratio(self, rows: Ints) -> Observation | None:
        """Of being one of these patients."""
        return None

    def score_function(self, measure: str, ranked: Ranked) -> ScoreFunction | None:
        if measure != "oe_ratio" or not self.control.any():
            return None
        observed = self.risk_among(np.arange(len(self)))[0]
        expected = float(np.average(ranked.prediction.value, weights=self.weights))
        # A Poisson likelihood, scaled to the smaller variance of a share.
        size = effective_size(self.known) / max(1 - expected, 0.01)
        return lambda log_ratio: (size * (observed - (fitted := expected * np.exp(log_ratio))), size * fitted)

    def uninformed(self, ranked: Ranked, thresholds: Floats) -> Scores:
        groups = self.groups(ranked, np.ones(len(self)))
        risk = groups.cases.sum() / groups.counts.sum()
        groups = groups._replace(cases=risk * groups.counts, controls=(1 - risk) * groups.counts)
        errors = risk_errors(groups)
        measures = {key: 0.5 for key in self.measures if MEASURES[key].family == DISCRIMINATION}
        measures |= {"brier": errors["brier"], "brier_scaled": errors["brier_scaled"], "r2_nagelkerke": 0.0}
        return Scores(measures, None, binary_benefit(groups, thresholds), groups)

    def why_too_small(self, measure: str) -> str | None:
        fewest = MEASURES[measure].fewest
        if min(self.events, len(self) - self.events) >= fewest:
            return None
        return f"too small: it needs {counted(fewest, 'patient')} with the event and {fewest} without"

    def why_undefined(self, measure: str, ranked: Ranked) -> str:
        if measure == "oe_ratio" and ranked.prediction.value.mean() <= NO_RISK:
            return "the model expects no event"
        return "all predictions are equal" if ranked.distinct == 1 else "too few patients with and without the event"

    def axes(self, values: Floats, decisions: Floats) -> tuple[Limits, Floats]:
        if self.output != "absolute":
            return around(values, 1.0), EMPTY
        usual, highest = np.quantile(values, [0.975, 0.999])
        steps = round_edges(0, min(0.99, max([1.1 * usual, *(1.5 * decisions)])), THRESHOLD_STEPS)[1:]
        return round_limits(0, min(1, max([1.2 * highest, *(1.2 * decisions)]))), steps[steps < 1]

    def with_displays(self, curves: Curves, ranked: Ranked, grid: Grid) -> Curves:
        curves = curves.replace(roc=self._roc(ranked, grid))
        if curves.net_benefit is None:
            return curves
        observed = np.full(len(grid.thresholds), self.risk_among(np.arange(len(self)))[0])
        return curves.replace(
            treat_all=tuple(net_benefit(np.ones(len(observed)), observed, 1.0, grid.thresholds).tolist())
        )

    def sensitivities(self, ranked: Ranked, counts: Floats) -> Floats:
        return sensitivities(self.groups(ranked, counts))

    def _roc(self, ranked: Ranked, grid: Grid) -> Roc | None:
        values = ranked.prediction.value
        groups = self.groups(ranked, np.ones(len(self)))
        if not (groups.cases.any() and groups.controls.any()):
            return None
        cuts = grid.cuts if grid.least > 1 else np.unique(np.quantile(values, np.linspace(0, 1, ROC_POINTS + 1)[1:]))

        def rate(weights: Floats) -> Floats:
            return np.concatenate([[1.0], at_or_above(groups.value, weights, cuts) / weights.sum(), [0.0]])

        return Roc(false_positive_rate=rate(groups.controls), sensitivity=rate(groups.cases))


class EventRisk(Risk):
    all_measures: ClassVar[tuple[str, ...]] = (
        "c", "calibration_intercept", "calibration_slope", "oe_ratio", *DISTANCES, "brier", "brier_scaled",
        "r2_nagelkerke",
    )  # fmt: skip
    link = staticmethod(logit)

    def outcome_groups(self) -> dict[str, Flags]:
        return {"no_event": self.response.y != self.at, "event": self.response.y == self.at}

    def groups(self, ranked: Ranked, counts: Floats) -> Groups:
        return pool_ties(ranked, self.response.weighted(counts), self.case, self.control)

    def score(self, ranked: Ranked, counts: Floats, thresholds: Floats, shared: Shared) -> Scores:
        groups = self.groups(ranked, counts)
        measures = {"c": area_under_roc(groups)}
        if self.output != "absolute" or not len(groups.link):
            return Scores(measures, groups=groups if len(groups.link) else None)
        measures |= risk_errors(groups)
        benefit = binary_benefit(groups, thresholds)
        if np.isnan(measures["c"]):
            return Scores(measures, None, benefit, groups)
        likelihood = _of_groups(groups)
        line = recalibrate(likelihood, groups.link, groups)
        deviance = likelihood.deviance_at(line.at(groups.link))
        measures |= {
            "calibration_intercept": fit_intercept(likelihood, groups.link).coefficients[0],
            "calibration_slope": line.slope,
            "r2_nagelkerke": nagelkerke(deviance, total(groups.cases), total(groups.counts)),
        }
        return Scores(measures, partial(_risk_curve, likelihood, groups), benefit, groups)

    def intervals(self, ranked: Ranked, measures: dict[str, float]) -> dict[str, Interval]:
        if np.isnan(measures["c"]) or self.output != "absolute":
            return {}
        groups = self.groups(ranked, np.ones(len(self)))
        likelihood = _of_groups(groups)
        errors = {
            "calibration_slope": recalibrate(likelihood, groups.link, groups).slope_error,
            "calibration_intercept": fit_intercept(likelihood, groups.link).information[0, 0] ** -0.5,
        }
        return {key: Interval.normal(measures[key], error, "Wald") for key, error in errors.items()}

    def score_function(self, measure: str, ranked: Ranked) -> ScoreFunction | None:
        def of_intercept(intercept: float) -> tuple[float, float]:
            risk = expit(ranked.prediction.link + intercept)
            return float(shares @ (self.case - risk)), float(shares @ (risk * (1 - risk)))

        shares = self.weights * effective_size(self.weights) / self.weights.sum()
        return of_intercept if measure == "calibration_intercept" else super().score_function(measure, ranked)

    def likelihood_ratio(self, rows: Ints) -> Observation:
        inside = np.isin(np.arange(len(self)), rows) * 1.0
        shares = []
        for among in (self.case == 1, self.case == 0):
            share, variance = self.with_variance(np.flatnonzero(among), *mean_of(inside[among], self.weights[among]))
            shares.append((share, *Proportion(size_with(share, variance, self.weights[among])).limits(share)))
        return ratio_of_shares(*shares)

    def influence(self, ranked: Ranked) -> Floats:
        return binary_influence(ranked, self.case)

    def recalibrated(self, ranked: Ranked) -> dict[str, float]:
        groups = self.groups(ranked, np.ones(len(self)))
        line = recalibrate(_of_groups(groups), groups.link, groups)
        return {"slope": line.slope, "intercept": line.at(np.zeros(1))[0]}

    def required_size(
        self, parameters: int, settings: schema.SampleSizeSettings | None, corrected: Measures
    ) -> SampleSize | None:
        share = self.events / len(self)
        if settings:
            r2 = settings.r2 or sample_size.binary_r2_from_c(settings.c or 0, share)
        elif self.response.weights is None:
            r2 = (corrected["r2_nagelkerke"].estimate or 0) * sample_size.highest_binary_r2(share)
        else:  # unlike R², C is the same in the sample as in the population
            r2 = sample_size.binary_r2_from_c(corrected["c"].estimate or 0, share)
        return sample_size.required(settings, r2, lambda: sample_size.binary_criteria(r2, parameters, share))


def _of_groups(groups: Groups) -> Logistic:
    return Logistic(NO_ROWS, groups.cases / groups.counts, groups.counts)


def _risk_curve(likelihood: Logistic, groups: Groups, link: Floats) -> Floats:
    return expit(recalibrate(likelihood, groups.link, groups, CURVE_KNOTS).at(link))
