"""The analysis, in the order of a methods section."""

from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from clinval.analysis.cautions import cautions, count_troubles, refuse_unsound
from clinval.analysis.description import describe_sample
from clinval.analysis.diagnostics import diagnose
from clinval.analysis.disclosure import hide_small_counts, refuse_small_totals
from clinval.analysis.inference import infer
from clinval.analysis.internal import InternalValidation
from clinval.analysis.model_summary import summarise_model, summarise_selection, tunings
from clinval.analysis.other_patients import outcome_of, predict_cohort, validate_externally
from clinval.analysis.preparation import Study
from clinval.analysis.sample_size import required_size
from clinval.analysis.suspects import suspects
from clinval.arrays import Floats, number_text
from clinval.development.chance import Chance
from clinval.development.model import Model
from clinval.development.patients import Patients
from clinval.development.procedure import Completions, Procedure
from clinval.errors import ClinvalError
from clinval.formula.design import Matrix
from clinval.outcomes.outcome import Outcome
from clinval.regression.likelihood import Unfittable
from clinval.results.findings import Findings
from clinval.validation.assessment import Assessor
from clinval.validation.centres import leave_out_centres
from clinval.validation.scoring import outcome_groups
from clinval.validation.workers import Workers

# Resamples of fixed predictions, for the intervals that have no formula. In a large sample these are narrow anyway.
INTERVAL_RESAMPLES, FEWER_RESAMPLES, LARGE_SAMPLE = 500, 200, 20_000


class Analysis(NamedTuple):
    findings: Findings
    model: Model | None
    patients: dict[str, Any]
    """A column for each per-patient result. These are never stored with the findings."""


def analyse(study: Study, workers: Workers) -> Analysis:
    config = study.config
    if least := config.report.min_cell:
        for data in (study.data, *study.external):
            refuse_small_totals(data.name, len(data.cohort), outcome_groups(outcome_of(data.cohort, config)), least)
    # The work is spread over resamples. More threads inside BLAS would only fight those, and could change last digits.
    with threadpool_limits(1):
        findings, model, patients = (_validate_given if config.model.is_given else _develop_and_validate)(
            study, workers
        )
        external = {
            data.name: validate_externally(study, model, data, _assessor(study, workers, len(data.cohort)))
            for data in ([study.data] if config.model.is_given else []) + list(study.external)
        }
    findings = findings.replace(external=external, warnings=(*suspects(study), *findings.warnings))
    cohort = study.data.cohort
    keys = {"row": cohort.row_numbers} | (
        {} if cohort.ids is None else {"id": cohort.ids.to_numpy(zero_copy_only=False)}
    )
    return Analysis(hide_small_counts(findings, least) if least else findings, model, keys | patients)


def _assessor(study: Study, workers: Workers, size: int) -> Assessor:
    settings = study.config.bootstrap
    if study.config.model.is_given:
        return Assessor(workers, settings.seed, settings.replicates)
    # Only the refits go to a cluster, so that the data travels once.
    return Assessor(workers.local(), settings.seed, INTERVAL_RESAMPLES if size <= LARGE_SAMPLE else FEWER_RESAMPLES)


def _largest(matrix: Matrix, outcome: Outcome) -> Floats:
    return np.array([np.abs(row).max() / max(1, outcome.unit) for row in matrix.x])


def _develop_and_validate(study: Study, workers: Workers) -> Analysis:
    config, cohort, design = study.config, study.data.cohort, study.design
    assert design and study.matrix
    outcome, everyone = outcome_of(cohort, config, study.matrix.strata), np.ones(len(cohort))
    patients = Patients(design, study.predictors, cohort.predictors, study.matrix)
    procedure = Procedure(patients, outcome, cohort.clusters, config.model, config.missing)

    chance = Chance(config.bootstrap.seed, replicates=config.bootstrap.replicates)
    try:
        final = procedure.develop(everyone, chance)
    except Unfittable:
        raise ClinvalError("The model cannot be fitted: these patients have too few events.") from None
    refuse_unsound(final, design, config)
    model = Model(
        type(outcome),
        design,
        study.predictors,
        final.equations,
        final.imputer,
        cohort.coding.event,
        config.outcome.horizon,
        config.dataset.id,
        config.dataset.missing_values,
    )
    completions = Completions(procedure, everyone, final.imputer, chance)
    inferences = [
        infer(procedure, completions, k, e, cohort.clusters is not None) for k, e in enumerate(final.estimations)
    ]
    del completions

    prediction, assessor = procedure.predict(final), _assessor(study, workers, len(cohort))
    internal = InternalValidation(config, cohort, procedure, final, prediction, assessor, workers)
    refits, (stability, spread), performance = internal.refits, internal.stability(), internal.performance()
    summary = summarise_model(
        model, cohort.predictors, _largest(patients.completed(final.imputer), outcome), inferences, refits
    )
    findings = Findings(
        format_version=Findings.current_version,
        sample=describe_sample(study.data, outcome, study.predictors, config.outcome.column),
        model=summary.replace(
            penalty=tunings(model, "strength", final, refits), shrinkage=tunings(model, "shrinkage", final, refits)
        ),
        bootstrap=count_troubles(internal.replicates, design, config),
        stability=stability,
        performance=performance,
        selection=summarise_selection(design, final, refits),
        subgroups=internal.subgroups(),
        centres=None
        if cohort.centres is None
        else leave_out_centres(procedure, final, cohort.centres, cohort.clusters, assessor),
        sample_size=required_size(outcome, summary.parameters, config.sample_size, performance.corrected),
        diagnostics=diagnose(model, cohort.predictors, inferences, refits, outcome.y, prediction.value, internal.grid),
        external={},
        warnings=(),
    )
    flips = {
        f"classification_instability_{number_text(t)}": spread.flips[:, k] for k, t in enumerate(config.thresholds)
    }
    columns = {
        "prediction": prediction.value,
        "instability": spread.instability,
        "lower": spread.lower,
        "upper": spread.upper,
    }
    return Analysis(
        findings.replace(warnings=tuple(cautions(findings, procedure, final, config))), model, columns | flips
    )


def _validate_given(study: Study, workers: Workers) -> Analysis:
    model, cohort = study.given, study.data.cohort
    outcome, prediction = predict_cohort(study, model, cohort)
    findings = Findings(
        format_version=Findings.current_version,
        sample=describe_sample(study.data, outcome, study.predictors, study.config.outcome.column),
        model=model
        and summarise_model(model, cohort.predictors, _largest(model.matrix(cohort.predictors, len(cohort)), outcome)),
        external={},
        warnings=(),
    )
    return Analysis(findings, model, {"prediction": prediction.value})
