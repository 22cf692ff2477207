"""A regression inside its steps: impute, then select or penalise, then shrink."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from clinval.arrays import Flags, Floats
from clinval.data.designs import CaseControl
from clinval.errors import ClinvalError, quoted
from clinval.formula.design import INTERCEPT
from clinval.procedures.confirmation import Confirm
from clinval.procedures.estimator import Estimator
from clinval.procedures.final_model import FinalModel, StudyFacts
from clinval.procedures.fitted import Fitted, Rule
from clinval.procedures.history import History
from clinval.procedures.imputation.completed import Completed, Imputation
from clinval.procedures.inference import Inference, infer
from clinval.procedures.learners.assumptions import pooled_over_imputations
from clinval.procedures.learners.learner import Regression
from clinval.procedures.problem import DataSets, Restriction, Scaling
from clinval.procedures.procedure import Procedure
from clinval.procedures.training import Training
from clinval.storage.evaluations import ModelDescription
from clinval.storage.findings import Diagnostics

THE_OUTCOME = "the outcome"


class RegressionProcedure(Procedure):
    def __init__(self, learner: Regression, estimator: Estimator, imputation: Imputation) -> None:
        self.learner = learner
        self.estimator = estimator
        self.imputation = imputation
        self.patients = imputation.patients
        self.at = learner.at
        self.design = imputation.patients.design
        # A points score and its comparator share their regression.
        self.recipe = learner.settings.without_points.model_dump_json()
        self.candidate_parameters = self.design.parameters if estimator.estimates_every_term else None
        self.may_drop_predictors = estimator.drops_terms
        self.copes_with_aliasing = estimator.copes_with_aliasing and len(self.design.columns) >= len(self.patients)
        matrix = self.patients.matrix
        has_intercept = self.design.has_intercept
        self.scaling = Scaling.of(matrix, has_intercept, learner.has_baseline)
        # Only a plain fit, scored on the very rows that it was fitted to, is calibrated exactly.
        is_plain = estimator.is_calibrated and not (imputation.times or matrix.offset.any())
        is_plain = is_plain and not isinstance(learner.response.sampling, CaseControl)
        self.exact_measures = learner.exact_measures if is_plain and (has_intercept or learner.has_baseline) else ()

    @cached_property
    def unpenalised(self) -> Regression:
        settings = self.learner.settings
        return (
            replace(self.learner, settings=copy.replace(settings, penalty=None)) if settings.penalty else self.learner
        )

    def data_sets(self, training: Training, columns: Flags | None = None) -> Iterator[DataSets[Regression]]:
        """For each of the learner's likelihoods. Those of only some `columns` are for a plain fit."""
        completed = self.imputation.complete(training)
        learner = self.learner if columns is None else self.unpenalised
        if completed.response is not self.imputation.response:
            learner = learner.on(completed.response, completed.patients.matrix.strata)
        restriction = None if columns is None else Restriction.to_columns(columns)
        return (DataSets(learner, completed, self.scaling, part, restriction) for part in range(learner.parts))

    def completed(self, training: Training) -> Completed:
        return self.imputation.complete(training)

    def fit(self, training: Training, like: Fitted | None = None) -> Fitted:
        if self.recipe not in training.done:
            training.done[self.recipe] = self._fit(training, like)
        fitted: Fitted = training.done[self.recipe]
        return fitted

    def _fit(self, training: Training, like: Fitted | None) -> Fitted:
        parts = list(self.data_sets(training))
        estimations = []
        coefficients = []
        separated: set[str] = set()
        deficient: set[str] = set()
        for data in parts:
            start = like.estimations[data.part].start if like else data.first.origin
            estimation, adjusted = self.estimator.estimate_pooled(data, start, training.streams)
            estimations.append(estimation)
            coefficients.append(adjusted)
            if estimation.fit.diverged.any():
                separated.update(self.design.terms_of(data.first.columns_with(estimation.fit.diverged)) or [INTERCEPT])
            if estimation.fit.aliased.any():
                deficient.update(self.design.terms_of(data.first.columns_with(estimation.fit.aliased)))
        if self.design.strata and not np.bincount(self.learner.strata, training.counts).all():
            deficient.update(node.text for node in self.design.formula.strata)
        if parts[0].first.likelihood.absent:
            deficient.add(THE_OUTCOME)
        return Fitted(
            rule=parts[0].learner.rule(parts, coefficients),
            imputer=parts[0].completed.imputer,
            estimations=tuple(estimations),
            separated=tuple(sorted(separated)),
            deficient=tuple(sorted(deficient)),
        )

    def final_model(self, final: Fitted, facts: StudyFacts) -> FinalModel:
        return FinalModel.of(type(self.learner), self.patients, final, facts)

    def described(self, model: ModelDescription, history: History) -> ModelDescription:
        return self.estimator.described(model, history)

    def refuse_unsound(self, final: Fitted) -> None:
        if final.separated:
            part = next(k for k, estimation in enumerate(final.estimations) if estimation.fit.diverged.any())
            raise ClinvalError(self.learner.separation_message(quoted(final.separated), part))
        if final.deficient and not self.estimator.copes_with_aliasing:
            raise ClinvalError(
                f"`model.formula`: the effect of {quoted(final.deficient)} cannot be estimated in full. Other columns "
                "or the strata "
                "determine it, or it does not vary among those at risk. Remove it."
            )

    def inference(self, final: Fitted, training: Training, confirm: Confirm | None = None) -> Inference:
        parts = zip(self.data_sets(training), final.estimations, strict=True)
        return Inference.joined([infer(self.estimator, data, estimation, confirm) for data, estimation in parts])

    def plain_fit(self, columns: Flags, training: Training) -> tuple[Floats, Inference] | None:
        parameters = []
        inferences = []
        estimator = Estimator()
        for data in self.data_sets(training, columns):
            estimation = estimator.estimate_pooled(data, data.first.origin, training.streams)[0]
            if estimation.fit.diverged.any() or estimation.fit.aliased.any():
                return None
            parameters.append(data.learner.reported(data.first, estimation.fit.coefficients))
            inferences.append(infer(estimator, data, estimation, None))
        return np.concatenate(parameters), Inference.joined(inferences)

    def with_assumptions_checked(self, diagnostics: Diagnostics, final: Fitted, training: Training) -> Diagnostics:
        if not self.estimator.has_assumptions_checked:
            return diagnostics
        each = [diagnostics] * len(self.completed(training))
        for data, estimation in zip(self.data_sets(training), final.estimations, strict=True):
            for number, problem in enumerate(data):
                fit = data.refitted(estimation.fit, problem) if self.estimator.maximises_likelihood else None
                each[number] = data.learner.with_assumption_checked(each[number], problem, fit, self.design)
        return pooled_over_imputations(each)

    def differs_only_in_formula_from(self, other: RegressionProcedure) -> bool:
        ours, theirs = (copy.replace(procedure.learner.settings, formula=None) for procedure in (self, other))
        return ours == theirs and np.array_equal(self.learner.strata, other.learner.strata)

    @property
    def has_true_likelihood(self) -> bool:
        """Of independent patients of equal weight, without gaps."""
        return not (self.learner.needs_sandwich or len(self.patients.incomplete))

    def criterion(self, final: Fitted, training: Training) -> float:
        parts = zip(self.data_sets(training), final.estimations, strict=True)
        return sum(data.first.criterion(estimation.fit.coefficients) for data, estimation in parts)

    def shareable(self, final: Fitted, training: Training, least: int) -> tuple[Rule, float]:
        parts = list(self.data_sets(training))
        return parts[0].learner.shareable(final.rule, parts, self.patients.completed(final.imputer), least)

    def doubts(self, final: Fitted, hides_counts: bool) -> Iterator[str]:
        slopes = slice(self.design.has_intercept, None)
        if self.design.terms and not final.rule.equations[0].coefficients[slopes].any():
            yield "The final model kept no predictor, so none of the candidates affects its predictions."
        yield from self.learner.doubts(final.rule, self.patients.completed(final.imputer), hides_counts)
