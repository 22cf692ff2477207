"""Builds each final model on the analysed patients."""

from dataclasses import dataclass, replace

import numpy as np

from clinval.config.schema import Config
from clinval.data.cohort import Cohort
from clinval.errors import ClinvalError
from clinval.limits import FEWEST_PATIENTS
from clinval.numerics.likelihood import Unfittable
from clinval.procedures.build import build_procedure
from clinval.procedures.final_model import FinalModel
from clinval.procedures.fitted import Fitted, Rule
from clinval.procedures.patients import Patients
from clinval.procedures.procedure import Procedure, Training
from clinval.study.specification import Specification, facts


@dataclass(frozen=True)
class Developed:
    specification: Specification
    model: FinalModel
    shared: FinalModel
    """With a rule that gives no patient back."""
    gap: float
    """The most by which that moves the prediction of an analysed patient."""
    described: FinalModel
    """The model whose coefficients are reported: for a points score, the regression that it came from."""
    procedure: Procedure | None = None
    final: Fitted | None = None
    """A given model has neither."""

    @property
    def quoted(self) -> FinalModel:
        """The model whose baseline and risks the results may quote."""
        return _quotable(self.model, self.shared.rule)


def _quotable(model: FinalModel, shared: Rule) -> FinalModel:
    return replace(model, rule=shared) if shared.hides_steps else model


def _given(specification: Specification, model: FinalModel, cohort: Cohort) -> Developed:
    matrix = model.matrix(cohort.predictors, len(cohort))
    rule, gap = model.rule.shareable(matrix[~np.isnan(matrix.x.sum(axis=0) + matrix.offset)])
    return Developed(specification, model, replace(model, rule=rule), gap, _quotable(model, rule))


def develop(specification: Specification, config: Config, cohort: Cohort, training: Training) -> Developed:
    if specification.given:
        return _given(specification, specification.given, cohort)
    design, predictors, matrix = specification.design, specification.predictors, specification.matrix
    assert matrix is not None
    patients = Patients(design, predictors, {p.name: cohort.predictors[p.name] for p in predictors}, matrix)
    at = tuple(cohort.response.targets(config.outcome).values())
    response = specification.learner.modelled(specification.settings, cohort.response).as_fitted
    learner = specification.learner(response, matrix.strata, specification.settings, at, specification.estimator)
    procedure = build_procedure(learner, patients, cohort, config.missing, specification.card)
    try:
        final = procedure.fit(training)
    except Unfittable as error:
        reason = str(error) or "these patients have too few events"
        raise ClinvalError(f"The model cannot be fitted: {reason}.") from None
    procedure.refuse_unsound(final)
    if config.report.min_cell:
        source = final.source and replace(final.source, rule=final.source.rule.with_round_centres())
        final = replace(final, rule=final.rule.with_round_centres(), source=source)
    model = FinalModel(
        learner=specification.learner,
        design=procedure.patients.design,
        predictors=predictors,
        rule=final.rule,
        imputer=final.imputer,
        card=final.card,
        source=design if final.card else None,
        **facts(config, cohort),
    )
    least = max(config.report.min_cell or 0, FEWEST_PATIENTS)
    rule, gap = procedure.shareable(final, training, least)
    described = _quotable(model, rule)
    if final.source:
        regression = replace(model, design=design, rule=final.source.rule, card=None, source=None)
        described = _quotable(regression, procedure.source.shareable(final.source, training, least)[0])
    return Developed(specification, model, replace(model, rule=rule), gap, described, procedure, final)
