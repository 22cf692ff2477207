"""Builds each final model on the analysed patients."""

from dataclasses import dataclass, replace

import numpy as np

from clinval.config.schema import Config
from clinval.data.cohort import Cohort
from clinval.errors import ClinvalError
from clinval.limits import FEWEST_PATIENTS
from clinval.numerics.likelihood import Unfittable
from clinval.procedures.build import build_procedure
from clinval.procedures.encoding import without_rare_classes
from clinval.procedures.final_model import FinalModel
from clinval.procedures.fitted import Fitted
from clinval.procedures.patients import Patients
from clinval.procedures.procedure import Procedure, Training
from clinval.study.specification import Specification, facts


@dataclass(frozen=True)
class Developed:
    specification: Specification
    model: FinalModel
    procedure: Procedure | None = None
    final: Fitted | None = None
    """A given model has neither."""

    @property
    def described(self) -> FinalModel:
        """The model whose coefficients are reported: for a points score, the regression that it came from."""
        if not (self.final and self.final.source and self.model.source):
            return self.model
        return replace(self.model, design=self.model.source, rule=self.final.source.rule, card=None, source=None)

    def shareable(self, cohort: Cohort, training: Training, min_cell: int | None) -> tuple[FinalModel, float]:
        """The model as it may leave the data holder's hands, and the most by which that moves a prediction."""
        model = self.model
        if not (self.procedure and self.final):
            matrix = model.matrix(cohort.predictors, len(cohort))
            rule, gap = model.rule.shareable(matrix[~np.isnan(matrix.x.sum(axis=0) + matrix.offset)])
            return replace(model, rule=rule), gap
        if min_cell and model.imputer:
            weights = without_rare_classes(model.imputer.weights, model.predictors, cohort.predictors, min_cell)
            model = replace(model, imputer=model.imputer._replace(weights=weights))
        rule, gap = self.procedure.shareable(self.final, training, max(min_cell or 0, FEWEST_PATIENTS))
        return replace(model, rule=rule), gap


def develop(specification: Specification, config: Config, cohort: Cohort, training: Training) -> Developed:
    if specification.given:
        return Developed(specification, specification.given)
    design, predictors, matrix = specification.design, specification.predictors, specification.matrix
    assert matrix is not None
    patients = Patients(design, predictors, {p.name: cohort.predictors[p.name] for p in predictors}, matrix)
    at = tuple(cohort.response.targets(config.outcome).values())
    learner = specification.learner(cohort.response, matrix.strata, specification.settings, at, specification.estimator)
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
    return Developed(specification, model, procedure, final)
