"""Puts a procedure together from a model's settings."""

from collections.abc import Callable

from clinval.config.schema import Missing, ModelSettings
from clinval.data.cohort import Cohort
from clinval.formula.design import Design
from clinval.procedures.learners.learner import Learner, Regression
from clinval.procedures.patients import Patients
from clinval.procedures.procedure import Procedure
from clinval.procedures.regression import RegressionProcedure
from clinval.procedures.steps.backward import Backward
from clinval.procedures.steps.estimator import Estimator
from clinval.procedures.steps.firth import Firth
from clinval.procedures.steps.imputation import Imputation
from clinval.procedures.steps.penalty import ElasticNet
from clinval.procedures.steps.shrinkage import Shrinkage

ESTIMATORS: dict[str, Callable[[ModelSettings, Design, Estimator], Estimator]] = {
    "backward": Backward,
    **dict.fromkeys(("lasso", "ridge", "elastic_net"), ElasticNet),
    "firth": Firth,
    "shrinkage": Shrinkage,
}


def build_estimator(settings: ModelSettings, design: Design) -> Estimator:
    estimator = Estimator()
    for step in settings.steps:
        estimator = ESTIMATORS[step](settings, design, estimator)
    return estimator


def build_procedure(learner: Learner, patients: Patients, cohort: Cohort, missing: Missing) -> Procedure:
    imputation = Imputation(patients, cohort.response, cohort.units, missing)
    assert isinstance(learner, Regression)
    estimator = build_estimator(learner.settings, patients.design)
    return RegressionProcedure(learner, estimator, imputation, cohort.clusters is not None)
