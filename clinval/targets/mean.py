"""The expected value of a measurement."""

from functools import cached_property

import numpy as np

from clinval.arrays import EMPTY, NO_ROWS, Floats, Ints
from clinval.config import schema
from clinval.errors import counted
from clinval.measures import sample_size
from clinval.measures.binning import Limits, around, patient_density, patient_histogram, round_limits
from clinval.measures.calibration import Recalibration, recalibrate
from clinval.measures.error import continuous_errors, percentage_errors, uninformed_errors
from clinval.measures.observed import Observation, mean_of, observed_mean
from clinval.measures.ranking import Groups, Ranked, pool_ties
from clinval.numerics.linear import Linear
from clinval.storage.displays import Band, Curves
from clinval.storage.findings import Diagnostics, Measures, SampleSize
from clinval.targets.target import Grid, Interval, Scores, Shared, Target

CURVE_KNOTS = 4
FEWEST = 10
HEAVY_KURTOSIS = 5.0


class Mean(Target):
    all_measures = ("calibration_intercept", "calibration_slope", "r2", "rmse", "mae", "mdape", "mean_ape")
    curve_measure = "observed_mean"

    @cached_property
    def zeros(self) -> int:
        return int((self.response.y == 0).sum())

    @staticmethod
    def link(value: Floats) -> Floats:
        return value

    def groups(self, ranked: Ranked, counts: Floats) -> Groups:
        """`cases` holds the sum of each group's outcomes."""
        return pool_ties(ranked, self.response.weighted(counts), self.response.y, self.response.y)

    def score(self, ranked: Ranked, counts: Floats, thresholds: Floats, shared: Shared) -> Scores:
        groups = self.groups(ranked, counts)
        weights = self.response.weighted(counts)
        if not len(groups.link):
            return Scores({})
        measures = continuous_errors(self.response.y, ranked.prediction.value, weights, bool(self.zeros))
        measures["calibration_slope"] = _regress(groups).slope
        return Scores(measures, lambda link: _regress(groups, CURVE_KNOTS).at(link))

    def uninformed(self, ranked: Ranked, thresholds: Floats) -> Scores:
        return Scores(uninformed_errors(self.response.y, ranked.prediction.value, self.weights))

    def intervals(self, ranked: Ranked, measures: dict[str, float]) -> dict[str, Interval]:
        from scipy.special import stdtrit

        size = len(self)
        y = self.response.y
        predicted = ranked.prediction.value
        if size < 3 or self._has_heavy_tails(predicted):
            return {}
        line = _regress(self.groups(ranked, np.ones(size)))
        errors = {
            "calibration_slope": (line.slope_error * np.std(y - line.at(predicted), ddof=2), size - 2),
            "calibration_intercept": (np.std(y - predicted, ddof=1) / np.sqrt(size), size - 1),
        }
        return {
            key: Interval.normal(measures[key], float(error), "Wald", stdtrit(df, 0.975))
            for key, (error, df) in errors.items()
        }

    def _has_heavy_tails(self, predicted: Floats) -> bool:
        """As the errors for a stay or a cost have. Formulas that assume one normal spread then cover far too seldom."""
        errors = self.response.y - predicted
        squares = (errors - errors.mean()) ** 2
        return bool(np.mean(squares**2) > HEAVY_KURTOSIS * np.mean(squares) ** 2)

    def decisive(self, measure: str, ranked: Ranked) -> int | None:
        """Satterthwaite's degrees of freedom of the measure's variance, plus one."""
        predicted = ranked.prediction.value
        if not self._has_heavy_tails(predicted):
            return None
        errors = (self.response.y - predicted) / self.unit
        parts = {"calibration_slope": errors * (predicted - predicted.mean()), "r2": errors**2, "rmse": errors**2}
        part = parts.get(measure, errors)
        squares = (self.weights * (part - np.average(part, weights=self.weights))) ** 2
        return int(2 * squares.sum() ** 2 / (squares @ squares)) + 1 if squares.any() else None

    def recalibrated(self, ranked: Ranked) -> dict[str, float]:
        line = _regress(self.groups(ranked, np.ones(len(self))))
        return {"slope": line.slope, "intercept": line.at(np.zeros(1))[0]}

    def observed(self, rows: Ints) -> Observation:
        mean, variance = self.with_variance(rows, *mean_of(self.response.y[rows], self.weights[rows]))
        return observed_mean(mean, variance, len(rows))

    def why_too_small(self, measure: str) -> str | None:
        return f"too small: it needs {FEWEST} patients" if len(self) < FEWEST else None

    def why_undefined(self, measure: str, ranked: Ranked) -> str:
        if measure in ("mdape", "mean_ape"):
            return f"a percentage error divides by the outcome, which is zero for {counted(self.zeros, 'patient')}"
        return "the outcome does not vary" if measure == "r2" else "all predictions are equal"

    def axes(self, values: Floats, decisions: Floats) -> tuple[Limits, Floats]:
        return around(values, self.unit), EMPTY

    def with_displays(self, curves: Curves, ranked: Ranked, grid: Grid) -> Curves:
        y = self.response.y
        values = ranked.prediction.value
        seen = round_limits(*np.quantile(y, [0.001, 0.999]))
        curves = curves.replace(observed_against_predicted=patient_density(values, y, grid.limits, seen, grid.least))
        if self.zeros:
            return curves
        errors = percentage_errors(y, values)
        longest = min(errors.max(), 8 * float(np.median(errors)))
        return curves.replace(percentage_errors=patient_histogram(errors, 30, grid.least, longest))

    def with_residuals(self, diagnostics: Diagnostics, values: Floats, grid: Grid) -> Diagnostics:
        from scipy.special import ndtr

        residuals = self.response.y - values
        reach = float(np.quantile(np.abs(residuals), 0.999))
        # The outermost quantile still has five patients beyond it, or `min_cell`.
        z = np.linspace(-3.5, 3.5, 57)
        z = z[ndtr(-np.abs(z)) * len(residuals) >= max(5, grid.least)]
        return diagnostics.replace(
            residuals=patient_density(values, residuals, grid.limits, round_limits(-reach, reach), grid.least),
            normal_quantiles=Band(x=z, middle=np.quantile(residuals / residuals.std(), ndtr(z)), lower=(), upper=()),
        )

    def required_size(
        self, parameters: int, settings: schema.SampleSizeSettings | None, corrected: Measures
    ) -> SampleSize:
        r2 = (settings.r2 if settings else corrected["r2"].estimate) or 0
        y = self.response.y
        return sample_size.required(
            settings, r2, lambda: sample_size.continuous_criteria(r2, parameters, float(y.mean()), float(y.std(ddof=1)))
        )


def _regress(groups: Groups, knots: int = 0) -> Recalibration:
    return recalibrate(Linear(NO_ROWS, groups.cases / groups.counts, groups.counts), groups.link, groups, knots)
