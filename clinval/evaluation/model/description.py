"""Describes each model: its coefficients or settings, and what became of its steps in the refits."""

from collections.abc import Sequence
from dataclasses import replace

from clinval.arrays import Columns
from clinval.evaluation.evaluate import Evaluated
from clinval.evaluation.model.effects import Effects, Profiles
from clinval.evaluation.model.inputs import describe_inputs
from clinval.evaluation.model.learner import summarise_learner
from clinval.evaluation.model.nested import nested_test
from clinval.evaluation.model.refits import count_troubles, summarise_points
from clinval.evaluation.model.summary import summarise_model
from clinval.evaluation.model.uncertainty import uncertainty
from clinval.procedures.confirmation import Confirm
from clinval.procedures.developed import Developed
from clinval.procedures.history import History
from clinval.procedures.imputation.completion import Completion
from clinval.procedures.inference import Inference
from clinval.storage.evaluations import ModelDescription


def describe_models(
    models: Sequence[Developed], inferences: Sequence[Inference], evaluated: Evaluated
) -> list[ModelDescription]:
    completion = Completion(evaluated.cohort, [developed.model.design for developed in models], evaluated.config)
    return [
        _describe(developed, inference, completion.as_used(developed.model), evaluated)
        for developed, inference in zip(models, inferences, strict=True)
    ]


def infer_coefficients(developed: Developed, confirm: Confirm) -> Inference:
    return developed.procedure.source.inference(developed.final.regression, developed.training, confirm)


def _describe(developed: Developed, inference: Inference, columns: Columns, evaluated: Evaluated) -> ModelDescription:
    candidate = evaluated.candidates[developed.key]
    resampled = evaluated.resampled.get(developed.key)
    refits = resampled.models if resampled else []
    regressions = [refit.regression for refit in refits]
    response = evaluated.cohort.response
    summary = summarise_model(developed.described, columns, response, inference, regressions)
    score = summarise_model(developed.quoted, columns, response) if developed.model.card else None
    if summary and candidate is evaluated.first:
        fitted_by = (developed.procedure.source, developed.training)
        effects = Effects(Profiles.of(developed.described, columns), inference, regressions, fitted_by)
        summary = summary.replace(
            effects=effects.table(evaluated.config.variables),
            inputs=describe_inputs(developed.model.predictor_columns(evaluated.cohort.predictors, every=True)),
            uncertainty=uncertainty(developed.model, score or summary, developed.procedure, refits),
        )
    points = summarise_points(developed.quoted, score, refits) if score else None
    description = ModelDescription(key=developed.key, summary=summary, points=points)
    if resampled is None:
        return description
    causes = [naming.cause for naming in developed.model.namings]
    history = History(developed.described.design, causes, developed.final, refits)
    is_first = candidate is evaluated.first
    return replace(
        developed.procedure.source.described(description, history),
        bootstrap=count_troubles(developed.final, refits, evaluated.config.bootstrap),
        likelihood_ratio=None if is_first else nested_test(evaluated.first, candidate, developed.training),
    ).with_summary(learner=summarise_learner(candidate, resampled.refits))
