"""The analysis, in the order of a methods section."""

from collections.abc import Sequence
from dataclasses import replace
from operator import call
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from clinval.disclosure.gate import Gate, warning_of_gap
from clinval.evaluation.evaluate import Evaluated
from clinval.evaluation.model.description import describe_models, infer_coefficients
from clinval.procedures.confirmation import Confirm
from clinval.procedures.developed import Developed
from clinval.procedures.final_model import FinalModel
from clinval.procedures.learners.python_estimator import PythonEstimator
from clinval.resampling.workers import Workers
from clinval.storage.evaluations import DataSetResults
from clinval.storage.findings import Findings
from clinval.storage.layout import lay_out
from clinval.study.checks.data import check_data
from clinval.study.checks.results import warnings_from, with_warnings
from clinval.study.datasets import DataSet
from clinval.study.description import describe_sample
from clinval.study.development import develop_models
from clinval.study.main_model import patient_columns, with_checks_of_development
from clinval.study.prepare import Study, with_external


class Analysis(NamedTuple):
    findings: Findings
    models: list[FinalModel]
    """As they may be shared, the main one first."""
    patients: dict[str, Any]
    """A column for each per-patient result. These are never stored with the findings."""
    study: Study
    """With its external data read for the final models."""


def analyse(study: Study, workers: Workers, confirm: Confirm = call) -> Analysis:
    has_estimator = any(model.learner is PythonEstimator for model in study.models)
    # The work is spread over resamples. More threads inside BLAS would only fight those, and could change last digits.
    with threadpool_limits(1):
        return _analyse(study, replace(workers, may_fork=not has_estimator), confirm)


def _analyse(study: Study, workers: Workers, confirm: Confirm) -> Analysis:
    config = study.config
    gate = Gate.of(config)

    gate.refuse_revealing_development(study.data.name, study.data.cohort, config)
    models = develop_models(study)
    inferences = [infer_coefficients(developed, confirm) for developed in models]
    if study.unread:
        study = with_external(study, [developed.model for developed in models])
    for data in study.external:
        gate.refuse_small_totals(data.name, data.cohort, config)

    internal = Evaluated.of(study.data.name, study.data.cohort, models, config, workers)
    in_analysed = internal.results(describe_sample(study.data, internal, models))
    in_external = [_validate_externally(data, models, internal) for data in study.external]

    findings = lay_out(describe_models(models, inferences, internal), in_analysed, in_external)
    findings = with_checks_of_development(findings, models[0], inferences[0], internal)

    findings = gate.findings(findings)
    shared = [gate.final_model(developed, study.data.cohort, findings) for developed in models]
    warnings = warnings_from(findings, config, models, check_data(study))
    warnings += warning_of_gap(models, shared, study.data.cohort)
    return Analysis(with_warnings(findings, warnings), shared, patient_columns(internal), study)


def _validate_externally(data: DataSet, models: Sequence[Developed], internal: Evaluated) -> DataSetResults:
    frozen = [developed.frozen_for(data.cohort) for developed in models]
    external = Evaluated.of(data.name, data.cohort, frozen, internal.config, internal.workers, internal.grouping)
    return external.results(describe_sample(data, external, models))
