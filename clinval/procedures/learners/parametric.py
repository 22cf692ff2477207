"""Parametric survival: three accelerated failure time models as `survreg` gives them, and Royston and Parmar's."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.config.rules import Rules
from clinval.config.schema import ModelSettings
from clinval.data.responses.response import Response
from clinval.errors import ClinvalError, counted
from clinval.formula.design import INTERCEPT, Design, Matrix
from clinval.measures.ranking import Prediction
from clinval.numerics.likelihood import Fit, Unfittable
from clinval.numerics.links import inverse_cloglog
from clinval.numerics.parametric import EXTREME_VALUE, LOGISTIC, NORMAL, Distribution, Parametric, time_basis
from clinval.procedures.fitted import Equation, Rule
from clinval.procedures.learners.assumptions import assumption_test, design_covariance, not_tested, tested_terms
from clinval.procedures.learners.learner import LibraryFit, Naming, Regression, require
from clinval.procedures.problem import DataSets, Problem
from clinval.procedures.published import published_equation
from clinval.storage.findings import GLOBAL, Diagnostics
from clinval.storage.model_file import ModelFile

# In all, and for each patient.
SAME_LIKELIHOOD = 1e-3
STOPS_SHORT = 1e-5


class TimeScale(NamedTuple):
    """The solver sees log time centred and scaled."""

    centre: float
    spread: float
    knots: Floats
    """As log times."""


@dataclass(frozen=True)
class ParametricRegression(Regression):
    placed: TimeScale | None = None
    """Once, on the analysed patients."""

    outcome_types = ("survival",)
    keys: ClassVar[tuple[str, ...]] = (*Regression.keys, "baseline")
    has_baseline = has_smooth_baseline = True
    distribution: ClassVar[Distribution] = EXTREME_VALUE
    assumption: ClassVar[str] = "proportional_hazards"
    """What it means that no effect changes with time, by its name among the diagnostics."""

    @classmethod
    def refuse_unsuitable(cls, settings: ModelSettings, response: Response, design: Design) -> None:
        if count := int(((response.time == 0) & (response.y == 1)).sum()):
            raise ClinvalError(
                f"`model.baseline`: a parametric model takes the log of follow-up, which is 0 for "
                f"{counted(count, 'event')}. Give those a small positive time, such as half a day."
            )

    @cached_property
    def time_scale(self) -> TimeScale:
        if self.placed:
            return self.placed
        logs = np.log(self.response.time[self.response.y == 1])
        knots = np.quantile(logs, np.linspace(0, 1, (self.settings.baseline_df or 1) + 1))
        if (np.diff(knots) <= 0).any():
            raise ClinvalError(
                "`model.baseline`: the event times are too few or too tied. Lower `baseline_df`, or use Cox."
            )
        return TimeScale(float(logs.mean()), float(logs.std()), knots)

    def on(self, response: Response, strata: Ints) -> Self:
        return replace(super().on(response, strata), placed=self.time_scale)

    @cached_property
    def basis(self) -> tuple[Floats, Floats]:
        centre, spread, knots = self.time_scale
        time = self.response.time
        return time_basis((np.log(np.where(time > 0, time, 1)) - centre) / spread, (knots - centre) / spread)

    def likelihood(self, counts: Floats, part: int) -> Parametric:
        rows, event, weights = self.counted(counts * (self.response.time > 0))
        if not event.any():
            raise Unfittable
        return Parametric(rows, event, weights, self.basis, self.distribution)

    def on_log_time(self, problem: Problem, coefficients: Floats) -> Equation:
        """With the coefficients of `time_basis` in the data's units."""
        size = problem.likelihood.ancillary
        centre, spread, _ = self.time_scale
        slopes, shift = problem.scaling.to_raw(coefficients[size:])
        gammas = coefficients[:size] / spread ** np.array([0, 1, *[3] * (size - 2)])
        gammas[0] -= gammas[1] * centre + shift
        return Equation(slopes, ancillary=gammas)

    def with_assumption_checked(
        self, diagnostics: Diagnostics, problem: Problem, fit: Fit | None, design: Design
    ) -> Diagnostics:
        """Does any effect change with log time, and does the baseline need two more knots?"""
        if fit is None:
            return not_tested(diagnostics, self.assumption)
        likelihood = cast(Parametric, problem.likelihood)
        columns = problem.columns_in(fit)
        x = problem.only(columns)
        model = (x, problem.offset, fit.coefficients[likelihood.of_columns(columns)])
        log_time = likelihood.basis[1]
        covariance = design_covariance(problem)
        if columns.any():
            terms = tested_terms(design, columns)
            scores = likelihood.gains_from((x * log_time, x), model, covariance)
            tests = tuple(assumption_test(problem, term, scores.among(places)) for term, places in terms.items())
            diagnostics = diagnostics.replace(**{self.assumption: tests})
        bends = self._further_bends(log_time, likelihood.event)
        if len(bends[0]):
            scores = likelihood.gains_from(bends, model, covariance)
            diagnostics = diagnostics.replace(baseline_shape=assumption_test(problem, GLOBAL, scores))
        return diagnostics

    def _further_bends(self, log_time: Floats, event: Floats) -> tuple[Floats, Floats]:
        """The spline terms of a knot in the first interval between the model's own knots, and one in the last."""
        centre, spread, knots = self.time_scale
        knots = (knots - centre) / spread
        share = 1 / (2 * len(knots) - 1)
        further = np.unique(np.quantile(log_time[event > 0], [share, 1 - share]))
        further = further[~np.isclose(further[:, None], knots).any(axis=1)]
        values, slopes = time_basis(log_time, np.r_[knots[0], further, knots[-1]])
        return values[2:], slopes[2:]

    @abstractmethod
    def by_lifelines(self, frame: Any, **columns: str | None) -> Any: ...

    def library_fit(self, problem: Problem, x: Floats, start: Floats) -> LibraryFit | None:
        """lifelines stops short of the maximum, so it confirms a fit by reaching the same likelihood."""
        import pandas as pd
        from lifelines.exceptions import ConvergenceError

        likelihood = problem.likelihood
        centre, spread, _ = self.time_scale
        time = self.response.time[likelihood.rows] / np.exp(centre)
        event = self.response.y[likelihood.rows]
        frame = pd.DataFrame(x).add_prefix("x").assign(time=time, event=event, weight=likelihood.weights)
        try:
            fitter = self.by_lifelines(frame, duration_col="time", event_col="event", weights_col="weight")
        except ConvergenceError:
            return None
        deviance = likelihood.deviance(np.ascontiguousarray(x.T), problem.offset, start)
        gap = fitter.log_likelihood_ + deviance / 2 + likelihood.weights @ (event * np.log(time * spread))
        if gap < -STOPS_SHORT * len(time):
            return None
        if gap > SAME_LIKELIHOOD:
            raise ClinvalError(
                f"lifelines finds a log-likelihood {gap:.1g} higher than clinval's, so no result is given."
            )
        return LibraryFit(start, library="lifelines")


@dataclass(frozen=True)
class AcceleratedRule(Rule):
    """Log time is the intercept, plus the linear predictor, plus the scale times an error."""

    distribution: Distribution

    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        intercept, log_scale = self.equations[0].ancillary
        predictor = self.equations[0].predictor(matrix)
        links = (self.distribution.log_hazard((np.log(t) - intercept - predictor) / np.exp(log_scale)) for t in at)
        return [Prediction(inverse_cloglog(link), link) for link in links]

    def slopes_as_fitted(self) -> list[Floats]:
        (equation,) = self.equations
        return [-equation.coefficients / np.exp(equation.ancillary[1])]

    def as_shifts(self, final: Self, at: float) -> Floats:
        intercept, log_scale = self.equations[0].ancillary
        coefficients = self.equations[0].coefficients
        shifts = np.array([[intercept - np.log(at), *coefficients]], float)
        return np.asarray(shifts * np.exp(final.equations[0].ancillary[1] - log_scale), np.float64)


class Weibull(ParametricRegression):
    name = "weibull"
    noun = "Weibull regression"
    direction = -1
    ancillary = (INTERCEPT, "Log(scale)")
    fitter = "WeibullAFTFitter"

    def equations(self, problem: Problem, coefficients: Floats) -> tuple[Equation, ...]:
        on_log_time = self.on_log_time(problem, coefficients)
        constant, rise = on_log_time.ancillary
        return (Equation(0.0 - on_log_time.coefficients / rise, ancillary=np.array([-constant / rise, -np.log(rise)])),)

    def rule(self, parts: Sequence[DataSets], coefficients: Sequence[Floats]) -> Rule:
        return AcceleratedRule(self.equations(parts[0].first, coefficients[0]), self.distribution)

    def by_lifelines(self, frame: Any, **columns: str | None) -> Any:
        import lifelines

        return getattr(lifelines, self.fitter)().fit(frame, **columns)

    @classmethod
    def namings(cls, targets: Sequence[str], rule: Rule) -> list[Naming]:
        return [Naming(ancillary=cls.ancillary)]

    @classmethod
    def restored(cls, equations: tuple[Equation, ...], stored: ModelFile, design: Design) -> Rule:
        require(
            [len(equation.ancillary) for equation in equations] == [2],
            "it needs one equation, with an intercept and a scale",
        )
        return AcceleratedRule(equations, cls.distribution)

    @classmethod
    def published(cls, settings: ModelSettings, design: Design, targets: dict[str, float]) -> Rule:
        return AcceleratedRule((published_equation(settings, design, cls.ancillary),), cls.distribution)


class LogNormal(Weibull):
    name = "lognormal"
    noun = "log-normal regression"
    distribution = NORMAL
    fitter = "LogNormalAFTFitter"
    assumption = "constant_time_ratios"


class LogLogistic(Weibull):
    name = "loglogistic"
    noun = "log-logistic regression"
    distribution = LOGISTIC
    fitter = "LogLogisticAFTFitter"
    assumption = "constant_time_ratios"


@dataclass(frozen=True)
class SplineRule(Rule):
    """The log cumulative hazard is a spline of log time, plus the linear predictor."""

    knots: Floats

    def _log_hazard(self, time: float) -> Floats:
        return np.asarray(self.equations[0].ancillary @ time_basis(np.log([time]), self.knots)[0])

    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        predictor = self.equations[0].predictor(matrix)
        return [Prediction(inverse_cloglog(link), link) for link in (predictor + self._log_hazard(t) for t in at)]

    def baseline_hazards(self, time: float) -> list[Floats]:
        return [np.exp(self._log_hazard(time))]

    def stored(self) -> dict[str, Any]:
        return {"knots": self.knots}


def _gammas(knots: Sequence[float] | Floats) -> tuple[str, ...]:
    return tuple(f"gamma{number}" for number in range(len(knots)))


class RoystonParmar(ParametricRegression):
    name = "spline"
    noun = "a spline baseline"
    keys = (*ParametricRegression.keys, "baseline_df", "baseline_knots")
    defaults: ClassVar[dict[str, object]] = {"baseline_df": 3}

    @classmethod
    def rules(cls, settings: ModelSettings) -> Rules:
        lacks_knots = settings.coefficients is not None and len(settings.baseline_knots or ()) < 2
        return [(lacks_knots, "`model.baseline_knots` is required: the inner and both outer knots, as log times.")]

    def equations(self, problem: Problem, coefficients: Floats) -> tuple[Equation, ...]:
        return (self.on_log_time(problem, coefficients),)

    def rule(self, parts: Sequence[DataSets], coefficients: Sequence[Floats]) -> Rule:
        return SplineRule(self.equations(parts[0].first, coefficients[0]), self.time_scale.knots)

    def by_lifelines(self, frame: Any, **columns: str | None) -> Any:
        from lifelines import CoxPHFitter

        knots = np.exp(self.time_scale.knots - self.time_scale.centre)
        return CoxPHFitter(baseline_estimation_method="spline", knots=knots.tolist()).fit(frame, **columns)

    @classmethod
    def namings(cls, targets: Sequence[str], rule: Rule) -> list[Naming]:
        return [Naming(ancillary=_gammas(rule.equations[0].ancillary))]

    @classmethod
    def restored(cls, equations: tuple[Equation, ...], stored: ModelFile, design: Design) -> Rule:
        knots = np.array(stored.knots or ())
        is_sound = [len(equation.ancillary) for equation in equations] == [len(knots)] and (
            np.diff(knots) > 0
        ).sum() >= 1
        require(is_sound, "it needs one equation, with a coefficient for each knot")
        return SplineRule(equations, knots)

    @classmethod
    def published(cls, settings: ModelSettings, design: Design, targets: dict[str, float]) -> Rule:
        knots = np.array(settings.baseline_knots)
        return SplineRule((published_equation(settings, design, _gammas(knots)),), knots)
