"""The analysis, in the order of a methods section."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from clinval.arrays import number_text
from clinval.data.cohort import Cohort
from clinval.errors import Advice, about_model
from clinval.evaluation.assessment import Assessor
from clinval.evaluation.centres import leave_out_centres
from clinval.evaluation.comparison import likelihood_ratio
from clinval.evaluation.diagnostics import diagnose
from clinval.evaluation.external import ByView, assess_fixed, external_findings
from clinval.evaluation.internal import InternalValidation, internal_findings
from clinval.evaluation.model_summary import summarise_model
from clinval.evaluation.predicted import predict_cohort
from clinval.evaluation.refits import count_troubles, summarise_selection
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures.final_model import FinalModel, prediction_columns
from clinval.procedures.inference import Inference
from clinval.procedures.procedure import Training
from clinval.resampling.loop import Candidate
from clinval.resampling.scoring import Predicted
from clinval.resampling.workers import Workers
from clinval.storage.findings import Compared, CrossValidation, External, Findings
from clinval.study.data_checks import check_data
from clinval.study.datasets import DataSet
from clinval.study.description import describe_sample
from clinval.study.development import Developed, develop
from clinval.study.disclosure import hide_rare_levels, refuse_small_totals, releasable
from clinval.study.prepare import Study, with_external
from clinval.study.warnings import warnings_from

# Resamples of fixed predictions, for the intervals that have no formula. In a large sample these are narrow anyway.
FEWEST_RESAMPLES, MOST_RESAMPLES, LARGE_SAMPLE = 200, 500, 20_000
STORED_RISK_GAP = 5e-4
OF_A_MODEL = ("model", "bootstrap", "stability", "performance", "targets", "selection", "subgroups")


class Analysis(NamedTuple):
    findings: Findings
    models: list[FinalModel]
    """As they may be shared, the main one first."""
    patients: dict[str, Any]
    """A column for each per-patient result. These are never stored with the findings."""
    study: Study
    """With its external data read for the final models."""


def analyse(study: Study, workers: Workers) -> Analysis:
    # The work is spread over resamples. More threads inside BLAS would only fight those, and could change last digits.
    with threadpool_limits(1):
        return _Analyst(study, workers).analyse()


class _Analyst:
    def __init__(self, study: Study, workers: Workers) -> None:
        self.config, self.cohort, self.workers = study.config, study.data.cohort, workers
        refuse_small_totals(study)
        streams = RandomStreams(self.config.bootstrap.seed, replicates=self.config.bootstrap.replicates)
        self.training, self.models = Training(np.ones(len(self.cohort)), streams), list[Developed]()
        for specification in study.models:
            with about_model(specification.key):
                self.models.append(develop(specification, self.config, self.cohort, self.training))
        self.study = with_external(study, [own.model for own in self.models]) if study.unread else study
        refuse_small_totals(self.study)
        self.predicted = self._predict(self.cohort)
        self.candidates = {
            number: Candidate(own.procedure, own.final, predicted)
            for number, (own, predicted) in enumerate(zip(self.models, self.predicted, strict=True))
            if own.procedure and own.final
        }
        self.patients = _patient_columns(self.cohort, self.predicted[0])

    def analyse(self) -> Analysis:
        findings, least = self._validate_internally(), self.config.report.min_cell
        external = {data.name: self._validate_externally(data) for data in self.study.external}
        findings = findings.replace(external=findings.external | external)
        findings = hide_rare_levels(findings, least) if least else findings
        models, gaps = zip(*(own.shareable(self.cohort, self.training, least) for own in self.models), strict=True)
        warnings = warnings_from(findings, self.config, self.models, check_data(self.study))
        if max(gaps) > STORED_RISK_GAP:
            note = f"So that no patient can be rebuilt from it, model.json gives risks only to within {max(gaps):.1g}."
            warnings.append(Advice(note))
        limitations = tuple(text for text in warnings if not isinstance(text, Advice))
        findings = findings.replace(warnings=tuple(map(str, warnings)), limitations=limitations)
        return Analysis(releasable(findings, least), list(models), self.patients, self.study)

    def _predict(self, cohort: Cohort) -> list[Predicted]:
        found: list[Predicted] = []
        for own in self.models:
            if own.procedure and cohort is self.cohort:
                matrix = own.procedure.patients.completed(own.model.imputer)
            else:
                matrix = own.model.matrix(cohort.predictors, len(cohort))
            found.append(predict_cohort(own.model, own.specification.settings, matrix, cohort, self.config, found))
        return found

    def _assessor(self, size: int) -> Assessor:
        settings = self.config.bootstrap
        if self.config.model.is_given:
            return Assessor(self.workers, settings.seed, settings.replicates)
        # Only the refits go to a cluster, so that the data travels once.
        most = MOST_RESAMPLES if size <= LARGE_SAMPLE else FEWEST_RESAMPLES
        return Assessor(self.workers.local(), settings.seed, min(max(settings.replicates, FEWEST_RESAMPLES), most))

    def _validate_internally(self) -> Findings:
        config, cohort, main = self.config, self.cohort, self.predicted[0]
        findings = Findings(
            format_version=Findings.current_version,
            sample=describe_sample(
                self.study.data, main.targets[main.headline], [own.model for own in self.models], config.outcome
            ),
            model=None,
            external={},
            warnings=(),
        )
        inferences = {k: own.procedure.inference(own.final, self.training) for k, own in self.candidates.items()}
        internal = InternalValidation(config, cohort, self.candidates, self.workers)
        fixed = Assessor(
            self.workers.local() if self.candidates else self.workers,
            config.bootstrap.seed,
            config.bootstrap.replicates,
        )
        validated = [
            internal.validate(number, self._assessor(len(cohort)))
            if number in self.candidates
            else assess_fixed(self.study.data.name, predicted, fixed, cohort.units if self.candidates else None)
            for number, predicted in enumerate(self.predicted)
        ]
        each = [
            self._of_model(number, validated, internal, inferences.get(number)) for number in range(len(self.models))
        ]
        findings = findings.replace(comparison=dict(zip(config.compare, each[1:], strict=True)) or None)
        if repeats := internal.repeats:
            findings = findings.replace(cross_validation=CrossValidation(refits=repeats.refits, failed=repeats.failed))
        if 0 not in self.candidates:
            own = self._external(self.study.data, self.predicted[:1], validated[:1], fixed)
            return findings.replace(model=each[0].model, external={self.study.data.name: own})
        candidate, corrected = self.candidates[0], each[0].performance.corrected
        return findings.replace(
            **{key: getattr(each[0], key) for key in OF_A_MODEL},
            centres=None
            if cohort.centres is None
            else leave_out_centres(candidate, cohort, self._assessor(len(cohort))),
            sample_size=main.targets[main.headline].required_size(
                self.models[0].specification.design.parameters, config.sample_size, corrected
            ),
            diagnostics=diagnose(self.models[0].model, candidate, self.training, inferences[0], internal.refits(0)),
        )

    def _of_model(
        self, number: int, validated: Sequence[ByView], internal: InternalValidation, inference: Inference | None
    ) -> Compared:
        model, predicted, columns = self.models[number].model, self.predicted[number], self.cohort.predictors
        own, main = validated[number], validated[0] if number else None
        if (candidate := self.candidates.get(number)) is None:
            found = internal_findings(self.cohort, predicted, own, main)
            return found.replace(model=summarise_model(model, columns, self.cohort.response))
        stabilities, spread = internal.stabilities(number)
        if number == 0:
            self.patients |= {"instability": spread.instability, "lower": spread.lower, "upper": spread.upper}
            for threshold, flips in zip(self.config.thresholds, spread.flips.T, strict=True):
                self.patients[f"classification_instability_{number_text(threshold)}"] = flips
        refits, exact = internal.refits(number), candidate.procedure.exact_measures
        found = internal_findings(self.cohort, predicted, own, main, stabilities, internal.in_subgroups(number), exact)
        can_test = number and 0 in self.candidates
        return found.replace(
            model=summarise_model(model, columns, self.cohort.response, inference, candidate.final, refits),
            bootstrap=count_troubles(candidate.final, refits, self.config.bootstrap),
            selection=summarise_selection(candidate.procedure.patients.design, candidate.final, refits),
            likelihood_ratio=likelihood_ratio(self.candidates[0], candidate, self.training) if can_test else None,
        )

    def _validate_externally(self, data: DataSet) -> External:
        predicted, assessor = self._predict(data.cohort), self._assessor(len(data.cohort))
        return self._external(data, predicted, [assess_fixed(data.name, own, assessor) for own in predicted], assessor)

    def _external(
        self, data: DataSet, predicted: Sequence[Predicted], found: Sequence[ByView], assessor: Assessor
    ) -> External:
        headline = predicted[0].headline
        main, *others = (
            external_findings(data.cohort, headline, own, found[0] if k else None) for k, own in enumerate(found)
        )
        return External(
            **main.fields(),
            sample=describe_sample(
                data, predicted[0].targets[headline], [own.model for own in self.models], self.config.outcome
            ),
            resamples=assessor.resamples,
            comparison=dict(zip(self.config.compare, others, strict=False)) or None,
        )


def _patient_columns(cohort: Cohort, predicted: Predicted) -> dict[str, Any]:
    columns: dict[str, Any] = {"row": cohort.row_numbers}
    if cohort.ids is not None:
        columns["id"] = cohort.ids.to_numpy(zero_copy_only=False)
    values = {target.name: own.value for target, own in zip(predicted.targets, predicted.predictions, strict=True)}
    return columns | prediction_columns(values, predicted.targets[predicted.headline].name)
