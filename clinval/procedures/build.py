"""Puts a procedure together from a model's settings."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from clinval.config.schema import Missing, ModelSettings
from clinval.data.cohort import Cohort
from clinval.formula.design import Design
from clinval.procedures.learners.flexible import FlexibleLearner
from clinval.procedures.learners.learner import Learner, Regression
from clinval.procedures.learning import LearningProcedure
from clinval.procedures.patients import Patients
from clinval.procedures.procedure import Procedure
from clinval.procedures.regression import RegressionProcedure
from clinval.procedures.steps.backward import Backward
from clinval.procedures.steps.estimator import Estimator
from clinval.procedures.steps.firth import Firth
from clinval.procedures.steps.imputation import Imputation
from clinval.procedures.steps.mfp import FractionalPolynomials
from clinval.procedures.steps.penalty import ElasticNet
from clinval.procedures.steps.points import PointsScore
from clinval.procedures.steps.shrinkage import Shrinkage

ESTIMATORS: dict[str, Callable[[ModelSettings, Design, Estimator], Estimator]] = {
    "backward": Backward,
    "mfp": FractionalPolynomials,
    **dict.fromkeys(("lasso", "ridge", "elastic_net"), ElasticNet),
    "firth": Firth,
    "shrinkage": Shrinkage,
}
STEPS: dict[str, Any] = {**ESTIMATORS, "points": PointsScore}


def build_estimator(settings: ModelSettings, design: Design) -> Estimator:
    estimator = Estimator()
    for step in settings.steps:
        estimator = ESTIMATORS[step](settings, design, estimator)
    return estimator


def build_procedure(
    learner: Learner, patients: Patients, cohort: Cohort, missing: Missing, card: Design | None
) -> Procedure:
    """`card` is the design of a points score."""
    imputation, points = Imputation(patients, learner.response, cohort.auxiliary, missing), learner.settings.points
    if isinstance(learner, FlexibleLearner):
        return LearningProcedure(learner, imputation)
    assert isinstance(learner, Regression)
    learner = replace(learner, settings=learner.settings.without_points)
    estimator = build_estimator(learner.settings, patients.design)
    regression = RegressionProcedure(learner, estimator, imputation)
    return PointsScore(regression, card, points.per_point) if card and points else regression
