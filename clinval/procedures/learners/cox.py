"""Cox regression."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from clinval.arrays import EMPTY, Floats, find_level
from clinval.config.schema import ModelSettings
from clinval.errors import ClinvalError, quoted
from clinval.formula.design import Design, Matrix
from clinval.measures.binning import rounded_inwards
from clinval.numerics.cox import WITHIN_REACH, Cox
from clinval.numerics.likelihood import Fit, Unfittable
from clinval.numerics.proportionality import HazardTrends
from clinval.numerics.risk_sets import Timeline
from clinval.procedures.fitted import Equation, Rule
from clinval.procedures.learners.assumptions import assumption_test, design_covariance, not_tested, tested_terms
from clinval.procedures.learners.baseline_hazard import HazardRule, Steps, restored_pieces
from clinval.procedures.learners.learner import LibraryFit, Regression, require
from clinval.procedures.problem import DataSets, Problem
from clinval.procedures.published import published_centre, published_coefficients
from clinval.storage.displays import Band
from clinval.storage.findings import GLOBAL, Cause, Diagnostics
from clinval.storage.model_file import ModelFile

OF_HAZARDS = (*Regression.keys, "baseline_survival", "centring")
FAILS_BELOW = 0.05
TREND_POINTS = 40


class CoxRegression(Regression):
    name = "cox"
    noun = "Cox regression"
    outcome_types = ("survival",)
    keys: ClassVar[tuple[str, ...]] = (*OF_HAZARDS, "ties", "baseline")
    defaults: ClassVar[dict[str, object]] = {"ties": "efron"}
    functions: ClassVar[tuple[str, ...]] = ("offset", "strata")
    exact_measures: ClassVar[tuple[str, ...]] = ("calibration_slope",)
    causes: ClassVar[tuple[Cause | None, ...]] = (None,)
    has_baseline = True

    @cached_property
    def timelines(self) -> list[Timeline]:
        response = self.response
        return [
            Timeline(response.time, response.y == part + 1, self.strata, response.weights) for part in range(self.parts)
        ]

    def likelihood(self, counts: Floats, part: int) -> Cox:
        sets = self.timelines[part].risk_sets(counts)
        if not len(sets.deaths) and part == 0:  # without a competing event, its hazard is simply zero
            raise Unfittable
        return Cox(sets, self.settings.ties != "breslow")

    def steps(self, data: DataSets, equation: Equation) -> Steps:
        """The baseline that goes with an equation: the mean of those in the data sets."""
        rises: Floats | float = 0.0
        for problem in data:
            likelihood = cast(Cox, problem.likelihood)
            rises = rises + likelihood.increments(equation.predictor(problem.matrix).take(likelihood.rows))
        return Steps.of(likelihood, self.response, self.strata, np.asarray(rises) / len(data))

    def rule(self, parts: Sequence[DataSets], coefficients: Sequence[Floats]) -> Rule:
        (equation,) = self.equations(parts[0].first, coefficients[0])
        hazard = self.steps(parts[0], equation).cumulative(self.at, parts[0].strata)
        return HazardRule((equation._replace(hazard=hazard),), self.at)

    def shareable(self, rule: Rule, parts: Sequence[DataSets], matrix: Matrix, least: int) -> tuple[Rule, float]:
        assert isinstance(rule, HazardRule)
        steps = self.steps(parts[0], rule.equations[0])
        return rule.shared(steps, self.response, self.strata, least), 0.0

    def sure_library(self, problem: Problem, x: Floats, start: Floats) -> str | None:
        if np.abs(x @ start + problem.offset).max() > WITHIN_REACH:  # both libraries would overflow
            return None
        if self.settings.ties != "breslow" and not problem.offset.any():
            return "lifelines"
        # lifelines has neither Breslow's ties nor offsets, and statsmodels has no weights.
        return None if self.is_robust else "statsmodels"

    def library_fit(self, problem: Problem, x: Floats, start: Floats) -> LibraryFit | None:
        rows = problem.likelihood.rows
        efron = self.settings.ties != "breslow"
        time = self.response.time[rows]
        event = self.response.y[rows] == problem.part + 1
        strata = self.strata[rows]
        library = self.sure_library(problem, x, start)
        if library is None:
            return None
        if library == "lifelines":
            weights = problem.likelihood.weights if self.is_robust else None
            return _by_lifelines(x, start, time=time, event=event, stratum=strata, weight=weights)
        from statsmodels.duration.hazard_regression import PHReg

        # Moved off zero, since PHReg drops a patient whose event is at time zero.
        model = PHReg(time + 1, x, event, strata=strata, offset=problem.offset, ties="efron" if efron else "breslow")
        fit = model.fit(start_params=start, method="newton", disp=False)
        return LibraryFit(fit.params, fit.cov_params(), "statsmodels")

    def with_assumption_checked(
        self, diagnostics: Diagnostics, problem: Problem, fit: Fit | None, design: Design
    ) -> Diagnostics:
        if fit is None:
            return not_tested(diagnostics, "proportional_hazards")
        likelihood = cast(Cox, problem.likelihood)
        columns = problem.columns_in(fit)
        cause = self.causes[problem.part]
        if not columns.any():
            return diagnostics
        time = self.response.time[likelihood.rows]
        trends = HazardTrends(
            likelihood, problem.only(columns), problem.predictor(fit.coefficients), time, design_covariance(problem)
        )
        terms = tested_terms(design, columns)
        scores = trends.scores()
        tests = [assumption_test(problem, term, scores.among(places), cause) for term, places in terms.items()]
        times = np.linspace(
            *rounded_inwards(*np.quantile(time[likelihood.sets.events > 0], [0.025, 0.975])), TREND_POINTS
        )
        curves = dict(diagnostics.effects_over_time or {})
        for test in tests[:-1] if problem.part == 0 and np.ptp(times) else ():
            if test.p is not None and test.p < FAILS_BELOW:
                of_term = np.isin(terms[GLOBAL], terms[test.term])
                middle, lower, upper = trends.effect_at(times, fit.coefficients[columns] * of_term).round(3)
                curves[test.term] = Band(x=times, middle=middle, lower=lower, upper=upper)
        return diagnostics.replace(
            proportional_hazards=(*diagnostics.proportional_hazards, *tests), effects_over_time=curves or None
        )

    @classmethod
    def restored(cls, equations: tuple[Equation, ...], stored: ModelFile, design: Design) -> Rule:
        horizons = tuple(stored.at)
        strata = len(design.strata) or 1
        require(len(equations) == 1, "it needs one equation")
        hazard = equations[0].hazard
        curves = [restored_pieces(curve, 1, horizons[-1]) for curve in stored.curves or ()]
        is_sound = not hazard.size or (hazard.shape == (strata, len(horizons)) and hazard.min() >= 0)
        require(
            is_sound and len(curves) in (0, strata), "the baseline hazard is negative, or is not that of the strata"
        )
        return HazardRule(equations, horizons, tuple(curves), is_too_exact=stored.holds_close_horizons)

    @classmethod
    def published(cls, settings: ModelSettings, design: Design, targets: dict[str, float]) -> Rule:
        coefficients = published_coefficients(settings, design)
        survival = [_by_stratum(given, design) for given in settings.baseline_survival]
        hazard = -np.log(survival).T if survival else EMPTY
        if hazard.size and np.diff(hazard, prepend=0).min() < 0:
            raise ClinvalError("`model.baseline_survival` rises from one horizon to the next.")
        equation = Equation(coefficients, published_centre(settings, design, coefficients), hazard)
        return HazardRule((equation,), tuple(targets.values()))


def _by_stratum(survival: float | dict[str, float], design: Design) -> list[float]:
    if not design.strata and isinstance(survival, float):
        return [survival]
    named = (
        {find_level(name, design.strata): value for name, value in survival.items()}
        if isinstance(survival, dict)
        else {}
    )
    if not design.strata or set(named) != set(design.strata):
        expected = f"a value for each stratum: {quoted(design.strata, 20)}" if design.strata else "one number"
        raise ClinvalError(f"`model.baseline_survival` needs {expected}.")
    return [named[name] for name in design.strata]


def _by_lifelines(x: Floats, start: Floats, **columns: object) -> LibraryFit:
    import pandas as pd
    from lifelines import CoxPHFitter

    roles = {"weights_col": "weight"} if columns["weight"] is not None else {}
    roles |= {"strata": "stratum"} if np.any(np.asarray(columns["stratum"])) else {}
    frame = pd.DataFrame(x, columns=[f"x{j}" for j in range(len(start))])
    frame = frame.assign(**{name: columns[name] for name in ("time", "event", *roles.values())})
    # lifelines standardises the columns again, and takes its start on that scale.
    tight = {"step_size": 1.0, "precision": 1e-8, "r_precision": 0.0}
    fitter = CoxPHFitter().fit(
        frame, "time", "event", initial_point=start * x.std(axis=0, ddof=1), fit_options=tight, **roles
    )
    return LibraryFit(fitter.params_.to_numpy(), fitter.variance_matrix_.to_numpy(), "lifelines")
