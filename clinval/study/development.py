"""Builds each final model on the analysed patients."""

import numpy as np

from clinval.config.schema import Config
from clinval.data.cohort import Cohort
from clinval.disclosure.gate import Gate
from clinval.errors import ClinvalError, about_model
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures.developed import Developed, quotable
from clinval.procedures.fitted import Fitted
from clinval.procedures.procedure import Procedure
from clinval.procedures.training import Training
from clinval.study.prepare import Study
from clinval.study.specification import Specification, study_facts


def develop_models(study: Study) -> list[Developed]:
    settings = study.config.bootstrap
    everyone = Training(np.ones(len(study.data.cohort)), RandomStreams(settings.seed, replicates=settings.replicates))
    return [develop(specification, study.config, study.data.cohort, everyone) for specification in study.models]


def refuse_unsound_fits(study: Study) -> None:
    """What would stop a run once it had begun, such as separation. A penalty or a learner has no such trouble."""
    config = study.config
    Gate.of(config).refuse_revealing_development(study.data.name, study.data.cohort, config)
    everyone = Training(np.ones(len(study.data.cohort)), RandomStreams(config.bootstrap.seed))
    for specification in study.models:
        if not (specification.settings.learner or specification.settings.penalty):
            with about_model(specification.key):
                _fit_final(specification.procedure, everyone)


def develop(specification: Specification, config: Config, cohort: Cohort, training: Training) -> Developed:
    procedure = specification.procedure
    gate = Gate.of(config)
    facts = study_facts(config, cohort)
    with about_model(specification.key):
        final = gate.fitted(_fit_final(procedure, training))
    model = procedure.final_model(final, facts)
    shared_rule, gap = procedure.shareable(final, training, gate.fewest_patients)
    described = quotable(model, shared_rule)
    if final.source:
        shared_source = procedure.source.shareable(final.source, training, gate.fewest_patients)[0]
        described = quotable(procedure.source.final_model(final.source, facts), shared_source)
    return Developed(
        specification.key, specification.settings, procedure, training, final, model, shared_rule, gap, described
    )


def _fit_final(procedure: Procedure, training: Training) -> Fitted:
    try:
        final = procedure.fit(training)
    except Unfittable as error:
        reason = str(error) or "these patients have too few events"
        raise ClinvalError(f"The model cannot be fitted: {reason}.") from None
    procedure.refuse_unsound(final)
    return final
