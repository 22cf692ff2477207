"""External validation: a frozen model, or a column of predictions, against patients it was not built on."""

import numpy as np

from clinval.arrays import Ints
from clinval.config.schema import Config
from clinval.data.cohort import Cohort
from clinval.evaluation.assessment import Assessor
from clinval.evaluation.centres import group_of, members
from clinval.evaluation.curves import curves
from clinval.measures.ranking import Prediction
from clinval.outcomes import kind_of
from clinval.outcomes.outcome import Outcome
from clinval.procedures.final_model import Model
from clinval.resampling.scoring import choose_grid
from clinval.storage.findings import External, Group
from clinval.study.datasets import DataSet
from clinval.study.description import describe_sample
from clinval.study.prepare import Study


def outcome_of(cohort: Cohort, config: Config, strata: Ints | None = None) -> Outcome:
    kind = kind_of(config.outcome.type, config.model.competing)
    if cohort.time is None or config.outcome.horizon is None:
        return kind(cohort.y)
    strata = np.zeros(len(cohort), np.int64) if strata is None else strata
    return kind(cohort.y, cohort.time, strata, config.outcome.horizon, config.model.ties != "breslow")


def predict_cohort(study: Study, model: Model | None, cohort: Cohort) -> tuple[Outcome, Prediction]:
    if model is None:
        outcome, values = outcome_of(cohort, study.config), np.asarray(cohort.predictors[study.predictors[0].name])
        return outcome, Prediction(values, outcome.link(values))
    matrix = model.matrix(cohort.predictors, len(cohort))
    return outcome_of(cohort, study.config, matrix.strata), model.kind.predict(model.equations, matrix)


def assess_group(assessor: Assessor, outcome: Outcome, prediction: Prediction, cohort: Cohort, rows: Ints) -> Group:
    own, clusters = outcome.take(rows), None if cohort.clusters is None else cohort.clusters[rows]
    return group_of(own, assessor.assess("Subgroups", own, prediction.take(rows), clusters).measures(as_group=True))


def validate_externally(study: Study, model: Model | None, data: DataSet, assessor: Assessor) -> External:
    config, cohort = study.config, data.cohort
    outcome, prediction = predict_cohort(study, model, cohort)
    grid = choose_grid(outcome, prediction, config.thresholds, config.report.min_cell or 1)
    assessment = assessor.assess(data.name, outcome, prediction, cohort.clusters, grid)
    measures = assessment.measures()
    return External(
        sample=describe_sample(data, outcome, study.predictors, config.outcome.column),
        performance=measures,
        curves=curves(assessment),
        thresholds=assessment.at_thresholds(),
        recalibration={}
        if measures["calibration_slope"].estimate is None
        else assessment.outcome.recalibrated(assessment.ranked),
        subgroups={
            name: {
                level: assess_group(assessor, outcome, prediction, cohort, rows)
                for level, rows in members(groups).items()
            }
            for name, groups in cohort.subgroups.items()
        },
        resamples=assessor.resamples,
    )
