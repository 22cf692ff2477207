"""Proportional odds regression."""

from collections.abc import Sequence
from typing import Self, cast

import numpy as np

from clinval.arrays import Floats
from clinval.config.schema import ModelSettings
from clinval.errors import ClinvalError
from clinval.formula.design import Design, Matrix
from clinval.measures.ranking import Prediction
from clinval.numerics.brant import brant_departures
from clinval.numerics.likelihood import Fit, Unfittable
from clinval.numerics.links import expit
from clinval.numerics.ordinal import ProportionalOdds
from clinval.procedures.fitted import Equation, Rule
from clinval.procedures.learners.assumptions import assumption_test, design_covariance, not_tested, tested_terms
from clinval.procedures.learners.learner import NUDGE, LibraryFit, Naming, Regression, require, step_to_maximum
from clinval.procedures.problem import DataSets, Problem
from clinval.procedures.published import published_equation
from clinval.storage.findings import Diagnostics
from clinval.storage.model_file import ModelFile


class OrdinalRule(Rule):
    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        predictor = self.equations[0].predictor(matrix)
        intercepts = self.equations[0].ancillary
        return [
            Prediction(expit(log_odds), log_odds)
            for log_odds in (predictor + intercepts[int(level) - 1] for level in at)
        ]

    def as_shifts(self, final: Self, at: float) -> Floats:
        return np.array([[self.equations[0].ancillary[int(at) - 1], *self.equations[0].coefficients]])


def _intercepts(targets: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"y>={level}" for level in targets)


class OrdinalRegression(Regression):
    name = "ordinal"
    noun = "proportional odds regression"
    outcome_types = ("ordinal",)
    functions = ("offset",)
    has_baseline = True

    def likelihood(self, counts: Floats, part: int) -> ProportionalOdds:
        rows, y, weights = self.counted(counts)
        if not len(y) or not np.ptp(y):
            raise Unfittable
        return ProportionalOdds(rows, y, weights, len(self.response.coding.levels))

    def equations(self, problem: Problem, coefficients: Floats) -> tuple[Equation, ...]:
        likelihood = cast(ProportionalOdds, problem.likelihood)
        slopes, centre = problem.scaling.to_raw(coefficients[likelihood.ancillary :])
        return (Equation(slopes, ancillary=likelihood.intercepts(coefficients) - centre),)

    def rule(self, parts: Sequence[DataSets], coefficients: Sequence[Floats]) -> Rule:
        return OrdinalRule(self.equations(parts[0].first, coefficients[0]))

    def library_fit(self, problem: Problem, x: Floats, start: Floats) -> LibraryFit:
        from statsmodels.miscmodels.ordinal_model import OrderedModel

        def log_likelihood(coefficients: Floats) -> float:
            cuts = -coefficients[: problem.likelihood.ancillary]
            return float(weights @ model.loglikeobs(np.r_[coefficients[len(cuts) :], cuts[0], np.log(np.diff(cuts))]))

        rows = problem.likelihood.rows
        weights = problem.likelihood.weights
        model = OrderedModel(self.response.y[rows], x, problem.offset, "logit", hasconst=False)
        rises = [log_likelihood(start + nudge) - log_likelihood(start - nudge) for nudge in NUDGE * np.eye(len(start))]
        return step_to_maximum(np.array(rises) / (2 * NUDGE), problem, x, start)

    def with_assumption_checked(
        self, diagnostics: Diagnostics, problem: Problem, fit: Fit | None, design: Design
    ) -> Diagnostics:
        if fit is None:
            return not_tested(diagnostics, "proportional_odds")
        columns = problem.columns_in(fit)
        others = problem.likelihood.ancillary - 1
        if not (columns.any() and others):
            return diagnostics
        terms = tested_terms(design, columns)
        y = self.response.y[problem.likelihood.rows]
        weights = problem.likelihood.weights
        changes = brant_departures(
            problem.only(columns), problem.offset, y, weights, list(terms.values()), design_covariance(problem)
        )
        if changes is None:
            return not_tested(diagnostics, "proportional_odds", "a level is too rare for a logistic model of its own")
        tests = (assumption_test(problem, term, of_term) for term, of_term in zip(terms, changes, strict=True))
        return diagnostics.replace(proportional_odds=tuple(tests))

    @classmethod
    def namings(cls, targets: Sequence[str], rule: Rule) -> list[Naming]:
        return [Naming(ancillary=_intercepts(targets))]

    @classmethod
    def restored(cls, equations: tuple[Equation, ...], stored: ModelFile, design: Design) -> Rule:
        is_sound = len(equations) == 1 and stored.at == list(range(1, len(equations[0].ancillary) + 1))
        require(is_sound and (np.diff(equations[0].ancillary) <= 0).all(), "its intercepts are not those of its levels")
        return OrdinalRule(equations)

    @classmethod
    def published(cls, settings: ModelSettings, design: Design, targets: dict[str, float]) -> Rule:
        equation = published_equation(settings, design, _intercepts(list(targets)))
        if (np.diff(equation.ancillary) > 0).any():
            raise ClinvalError(
                "`model.coefficients`: the intercepts must fall from level to level, as those of `lrm` do. For the "
                "cut-points of `polr` or of Stata's `ologit`, change their signs."
            )
        return OrdinalRule((equation,))
