"""Rounds a regression into a points score, and estimates the risk of each total (Sullivan and others 2004)."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from clinval.arrays import Flags, Floats
from clinval.config.rules import Rules
from clinval.config.schema import ModelSettings
from clinval.errors import ClinvalError, located
from clinval.formula.design import Matrix
from clinval.procedures.card import Card, card_design
from clinval.procedures.final_model import FinalModel, StudyFacts
from clinval.procedures.fitted import Fitted, Rule
from clinval.procedures.imputation.completed import Completed
from clinval.procedures.learners.learner import Learner, Regression
from clinval.procedures.problem import DataSets, Problem, Scaling
from clinval.procedures.procedure import Procedure
from clinval.procedures.regression import RegressionProcedure
from clinval.procedures.steps.step import WrappingStep
from clinval.procedures.supported import DESIGNS
from clinval.procedures.training import Training

NO_EFFECT = 1e-9
LONGEST_SCORE = 20
TOTAL = "the total"


class PointsScore(WrappingStep):
    """Its rule is a regression on the card's levels, whose coefficients are their points times one slope."""

    key = "points"
    designs = DESIGNS
    may_drop_predictors = True

    @classmethod
    def suits(cls, learner: type[Learner]) -> bool:
        return issubclass(learner, Regression) and not learner.has_joint_equations

    @classmethod
    def rules(cls, settings: ModelSettings) -> Rules:
        return [
            (settings.shrinkage,
             "`model.shrinkage` cannot be combined with `model.points`: the risk of each total is estimated afresh, "
             "which undoes it."),
        ]  # fmt: skip

    @classmethod
    def with_comparators(cls, main: ModelSettings, compare: dict[str, ModelSettings]) -> dict[str, ModelSettings]:
        """The regression itself, so that the cost of rounding shows."""
        if main.without_points in compare.values():
            return compare
        name = "Unrounded regression" if "Regression" in compare else "Regression"
        return {name: main.without_points} | compare

    def __init__(self, settings: ModelSettings, inner: Procedure) -> None:
        assert settings.points and isinstance(inner, RegressionProcedure)
        columns = inner.patients.columns
        has_baseline = inner.learner.has_baseline
        with located("`model.points`"):
            design = card_design(inner.design, settings.points, columns, has_baseline)
        self.regression = inner
        self.per_point = settings.points.per_point
        self.at = inner.at
        self.copes_with_aliasing = inner.copes_with_aliasing
        self.patients = replace(inner.patients, design=design, matrix=design.matrix(columns, len(inner.patients)))
        self.scaling = Scaling.of(self.patients.matrix, design.has_intercept, has_baseline)
        self.exact_measures = () if inner.imputation.times else inner.learner.exact_measures
        predictors = [column.term[0].columns()[0] if column.term else None for column in inner.design.columns]
        self.sources = [np.array([name == term[0].columns()[0] for name in predictors]) for term in design.terms]

    @property
    def source(self) -> Procedure:
        return self.regression

    def completed(self, training: Training) -> Completed:
        if self not in training.done:
            training.done[self] = self.regression.completed(training).for_design_of(self.patients)
        completed: Completed = training.done[self]
        return completed

    def data_sets(self, training: Training) -> list[DataSets[Regression]]:
        completed = self.completed(training)
        return [
            DataSets(data.learner, completed, self.scaling, data.part) for data in self.regression.data_sets(training)
        ]

    def fit(self, training: Training, like: Fitted | None = None) -> Fitted:
        source = self.regression.fit(training, like and like.source)
        parts = self.data_sets(training)
        card = self._card(self._effects(source, parts[0], training), like.card if like else None)
        coefficients = []
        separated = source.separated
        for data in parts:
            each, diverged = zip(*(_on_the_total(problem, card) for problem in data), strict=True)
            coefficients.append(np.mean(each, axis=0))
            separated = separated or (TOTAL,) * any(diverged)
        rule = parts[0].learner.rule(parts, coefficients)
        return replace(source, rule=rule, separated=separated, card=card, source=source)

    def _effects(self, source: Fitted, data: DataSets[Regression], training: Training) -> list[Floats]:
        """Of each level or band, above the lowest of its predictor."""
        completed = self.regression.imputation.complete(training)
        coefficients = source.rule.equations[0].coefficients * data.learner.direction
        pairs = zip(completed.matrices(), data.completed.matrices(), strict=True)
        effects = self._mean_effects(pairs, coefficients, completed.response.weighted(completed.counts))
        if any(np.isnan(by_level).any() for by_level in effects):  # a band that this resample lacks
            everyone = (self.regression.patients.completed(source.imputer), self.patients.completed(source.imputer))
            others = self._mean_effects([everyone], coefficients, np.ones(len(self.patients)))
            effects = [
                np.where(np.isnan(in_resample), other, in_resample)
                for in_resample, other in zip(effects, others, strict=True)
            ]
        return [by_level - by_level.min() for by_level in effects]

    def _card(self, effects: list[Floats], final: Card | None) -> Card:
        """An effect that is tiny beside the rest is mostly noise, so it is no scale for them. The final model decides
        whether that is so."""
        smallest = min((effect for levels in effects for effect in levels.tolist() if effect > NO_EFFECT), default=1.0)
        of_range = sum(levels.max() for levels in effects) / LONGEST_SCORE
        is_of_range = final.is_of_range if final else self.per_point is None and of_range > smallest
        per_point = (of_range or 1.0) if is_of_range else smallest
        per_point = self.per_point if isinstance(self.per_point, float) else float(per_point)
        points = tuple(np.floor(levels / per_point + 0.5 + NO_EFFECT) for levels in effects)
        return Card(points, per_point, bool(is_of_range))

    def _mean_effects(
        self, pairs: Iterable[tuple[Matrix, Matrix]], coefficients: Floats, weights: Floats
    ) -> list[Floats]:
        """Of each level or band, on the linear predictor. A pair is the regression's matrix and the card's."""
        terms = list(self.patients.design.terms.values())
        sums = [np.zeros((2, len(positions) + 1)) for positions in terms]
        for regression, card in pairs:
            for total, of_term, columns in zip(sums, terms, self.sources, strict=True):
                levels = (np.arange(1, len(of_term) + 1) @ card.x[of_term]).astype(np.int64)
                total[0] += np.bincount(levels, weights * _part(regression, coefficients, columns), len(of_term) + 1)
                total[1] += np.bincount(levels, weights, len(of_term) + 1)
        with np.errstate(invalid="ignore"):
            return [total[0] / total[1] for total in sums]

    def final_model(self, final: Fitted, facts: StudyFacts) -> FinalModel:
        model = self.regression.final_model(final, facts)
        return replace(model, design=self.patients.design, card=final.card, source=model.design)

    def refuse_unsound(self, final: Fitted) -> None:
        assert final.source and final.card
        self.regression.refuse_unsound(final.source)
        if final.separated:
            raise ClinvalError("`model.points`: the total predicts the outcome perfectly, so it gives no finite risks.")
        if isinstance(self.per_point, float) and not any(by_level.any() for by_level in final.card.points):
            raise ClinvalError(f"`model.points.per_point` is {self.per_point:g}, so that no predictor earns a point.")

    def shareable(self, final: Fitted, training: Training, least: int) -> tuple[Rule, float]:
        parts = self.data_sets(training)
        return parts[0].learner.shareable(final.rule, parts, self.patients.completed(final.imputer), least)

    def doubts(self, final: Fitted, hides_counts: bool) -> Iterator[str]:
        assert final.source
        yield from self.regression.doubts(final.source, hides_counts)


def _part(matrix: Matrix, coefficients: Floats, columns: Flags) -> Floats:
    return np.asarray(coefficients[columns] @ matrix.x[columns])


def _on_the_total(problem: Problem, card: Card) -> tuple[Floats, bool]:
    """The standardised coefficients of the card's columns, and whether they are infinite."""
    steps = card.by_column(len(problem.x)) * problem.scaling.scale
    total = steps @ problem.x
    constant = problem.x[: problem.scaling.has_intercept]
    spread = total.std() if len(total) and np.ptp(total) > NO_EFFECT else np.inf
    x = np.vstack([constant, total / spread])
    fit = problem.likelihood.fit(x, problem.offset, problem.likelihood.origin(len(x)))
    coefficients = np.r_[np.zeros(problem.likelihood.ancillary), steps * fit.coefficients[-1] / spread]
    coefficients[~problem.slopes] = fit.coefficients[:-1]
    return coefficients, bool(fit.diverged.any())
