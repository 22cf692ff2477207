"""The analysis, in the order of a methods section."""

from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from clinval.arrays import Floats, number_text
from clinval.errors import ClinvalError
from clinval.evaluation.assessment import Assessor
from clinval.evaluation.centres import leave_out_centres
from clinval.evaluation.diagnostics import diagnose
from clinval.evaluation.model_summary import summarise_model, summarise_selection, tunings
from clinval.evaluation.sample_size import required_size
from clinval.formula.design import Matrix
from clinval.limits import FEWEST_PATIENTS
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.random_streams import RandomStreams
from clinval.outcomes.outcome import Outcome
from clinval.procedures.final_model import Model
from clinval.procedures.inference import infer
from clinval.procedures.patients import Patients
from clinval.procedures.procedure import Completions, Procedure
from clinval.resampling.scoring import outcome_groups
from clinval.resampling.workers import Workers
from clinval.storage.findings import Findings
from clinval.study.data_checks import check_data
from clinval.study.description import describe_sample
from clinval.study.disclosure import hide_rare_levels, refuse_small_totals, releasable
from clinval.study.external import outcome_of, predict_cohort, validate_externally
from clinval.study.internal import InternalValidation
from clinval.study.prepare import Study, with_external
from clinval.study.shareable import with_round_centres, without_rare_classes, without_steps
from clinval.study.warnings import cautions, count_troubles, refuse_unsound, reversals

# Resamples of fixed predictions, for the intervals that have no formula. In a large sample these are narrow anyway.
INTERVAL_RESAMPLES, FEWER_RESAMPLES, LARGE_SAMPLE = 500, 200, 20_000
STORED_RISK_GAP = 5e-4


class Analysis(NamedTuple):
    findings: Findings
    model: Model | None
    patients: dict[str, Any]
    """A column for each per-patient result. These are never stored with the findings."""
    study: Study
    """With its external data read for the final model."""


def analyse(study: Study, workers: Workers) -> Analysis:
    config = study.config
    least = config.report.min_cell
    _refuse_small_totals(study)
    # The work is spread over resamples. More threads inside BLAS would only fight those, and could change last digits.
    with threadpool_limits(1):
        findings, model, patients, study = (_validate_given if config.model.is_given else _develop_and_validate)(
            study, workers
        )
        external = {
            data.name: validate_externally(study, model, data, _assessor(study, workers, len(data.cohort)))
            for data in ([study.data] if config.model.is_given else []) + list(study.external)
        }
    findings = findings.replace(external=external)
    findings = findings.replace(warnings=(*reversals(findings, config), *check_data(study), *findings.warnings))
    cohort = study.data.cohort
    keys = {"row": cohort.row_numbers} | (
        {} if cohort.ids is None else {"id": cohort.ids.to_numpy(zero_copy_only=False)}
    )
    if model:
        model, gap = _shareable(study, model)
        if gap > STORED_RISK_GAP:
            note = f"So that no patient can be rebuilt from it, model.json gives risks only to within {gap:.1g}."
            findings = findings.replace(warnings=(*findings.warnings, note))
    return Analysis(releasable(findings, least), model, keys | patients, study)


def _shareable(study: Study, model: Model) -> tuple[Model, float]:
    cohort, least, own = study.data.cohort, study.config.report.min_cell or 0, not study.given
    if own and least:
        model = without_rare_classes(model, cohort.predictors, least)
    if model.kind.causes == 1:
        return model, 0.0
    matrix = model.matrix(cohort.predictors, len(cohort))
    outcome = outcome_of(cohort, study.config, matrix.strata) if own else None
    return without_steps(model, matrix, outcome, max(least, FEWEST_PATIENTS))


def _refuse_small_totals(study: Study) -> None:
    if least := study.config.report.min_cell:
        for data in (study.data, *study.external):
            groups = outcome_groups(outcome_of(data.cohort, study.config))
            refuse_small_totals(data.name, len(data.cohort), groups, least)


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

    streams = RandomStreams(config.bootstrap.seed, replicates=config.bootstrap.replicates)
    try:
        final = procedure.develop(everyone, streams)
    except Unfittable as error:
        raise ClinvalError(
            f"The model cannot be fitted: {str(error) or 'these patients have too few events'}."
        ) from None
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
    if config.report.min_cell and outcome.is_timed:
        model = with_round_centres(model)
    if study.unread:
        study = with_external(study, model.needed, model.design_in_use)
        _refuse_small_totals(study)
    completions = Completions(procedure, everyone, final.imputer, streams)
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
        bootstrap=count_troubles(final, internal.replicates, design, config),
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
    if least := config.report.min_cell:
        findings = hide_rare_levels(findings, least)
    findings = findings.replace(warnings=tuple(cautions(findings, procedure, final, config)))
    return Analysis(findings, model, columns | flips, study)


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
    return Analysis(findings, model, {"prediction": prediction.value}, study)
