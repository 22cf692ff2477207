"""A binary outcome, by logistic regression."""

from collections.abc import Sequence

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.formula.design import Matrix
from clinval.measures.benefit import binary_benefit
from clinval.measures.calibration import DISTANCES, distances, fit_intercept, recalibrate
from clinval.measures.concordance import area_under_roc, binary_influence
from clinval.measures.error import nagelkerke, risk_errors
from clinval.measures.observed import Observation, observed_share
from clinval.measures.ranking import Groups, Prediction, Ranked, pool_ties
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.links import expit, logit
from clinval.numerics.logistic import Logistic
from clinval.outcomes.outcome import Equation, Interval, Outcome, Scores

CURVE_KNOTS = 4
NO_ROWS = np.empty(0, np.int64)


class Binary(Outcome):
    outcome_type, model = "binary", "logistic"
    measures = (
        "c", "calibration_intercept", "calibration_slope", "oe_ratio", *DISTANCES, "brier", "brier_scaled",
        "r2_nagelkerke",
    )  # fmt: skip
    exact_when_fitted = ("calibration_intercept", "calibration_slope", "oe_ratio")

    def likelihood(self, counts: Floats, cause: int = 0) -> Logistic:
        rows = np.flatnonzero(counts > 0)
        y = self.y.take(rows)
        if not 0 < y.sum() < len(y):
            raise Unfittable
        return Logistic(rows, y, counts.take(rows))

    @classmethod
    def predict(cls, equations: Sequence[Equation], matrix: Matrix) -> Prediction:
        log_odds = equations[0].predictor(matrix)
        return Prediction(expit(log_odds), log_odds)

    link = staticmethod(logit)

    def groups(self, ranked: Ranked, counts: Floats) -> Groups:
        return pool_ties(ranked, counts, self.y, 1 - self.y)

    def score(self, ranked: Ranked, counts: Floats, thresholds: Floats) -> Scores:
        groups = self.groups(ranked, counts)
        measures = {"c": area_under_roc(groups), **risk_errors(groups)}
        benefit = binary_benefit(groups, thresholds) if len(groups.link) else None
        if np.isnan(measures["c"]):
            return Scores(measures, None, benefit, groups)
        likelihood = _of_groups(groups)
        line = recalibrate(likelihood, groups.link, groups)
        curve = recalibrate(likelihood, groups.link, groups, CURVE_KNOTS)
        measures |= {
            "calibration_intercept": fit_intercept(likelihood, groups.link).coefficients[0],
            "calibration_slope": line.slope,
            "r2_nagelkerke": nagelkerke(likelihood.deviance(line.fitted), groups.cases.sum(), groups.counts.sum()),
            **distances(expit(curve.fitted), groups),
        }
        return Scores(measures, lambda link: expit(curve.at(link)), benefit, groups)

    def intervals(self, ranked: Ranked, measures: dict[str, float]) -> dict[str, Interval]:
        if np.isnan(measures["c"]):
            return {}
        groups = self.groups(ranked, np.ones(len(self)))
        likelihood = _of_groups(groups)
        errors = {
            "calibration_slope": recalibrate(likelihood, groups.link, groups).slope_error,
            "calibration_intercept": fit_intercept(likelihood, groups.link).information[0, 0] ** -0.5,
        }
        return {
            **{key: Interval.normal(measures[key], error, "Wald") for key, error in errors.items()},
            "oe_ratio": Interval.of_ratio(measures["oe_ratio"], np.sqrt((1 - self.y.mean()) / self.y.sum())),
        }

    def influence(self, ranked: Ranked) -> Floats:
        return binary_influence(ranked, self.y)

    def recalibrated(self, ranked: Ranked) -> dict[str, float]:
        groups = self.groups(ranked, np.ones(len(self)))
        line = recalibrate(_of_groups(groups), groups.link, groups)
        return {"slope": line.slope, "intercept": line.at(np.zeros(1))[0]}

    def observed(self, rows: Ints) -> Observation:
        return observed_share(float(self.y[rows].mean()), len(rows))


def _of_groups(groups: Groups) -> Logistic:
    return Logistic(NO_ROWS, groups.cases / groups.counts, groups.counts)
