"""The kinds of model. Each has its words in templates/prose/learners, and its R in templates/replicate/learners."""

from clinval.config.schema import ModelSettings
from clinval.formula.left_side import Transformation, transformation_in
from clinval.procedures.learners.cause_specific import CauseSpecific
from clinval.procedures.learners.cox import CoxRegression
from clinval.procedures.learners.fine_gray import FineGray
from clinval.procedures.learners.learner import Learner
from clinval.procedures.learners.linear import LinearRegression
from clinval.procedures.learners.logistic import LogisticRegression
from clinval.procedures.learners.multinomial import MultinomialRegression
from clinval.procedures.learners.ordinal import OrdinalRegression
from clinval.procedures.learners.parametric import LogLogistic, LogNormal, RoystonParmar, Weibull
from clinval.procedures.learners.python_estimator import PythonEstimator
from clinval.procedures.learners.transformed import LogLinear, TransformedLinear
from clinval.procedures.learners.trees import GradientBoosting, RandomForest

REGRESSIONS = (
    LogisticRegression,
    LinearRegression,
    TransformedLinear,
    LogLinear,
    CoxRegression,
    CauseSpecific,
    FineGray,
    OrdinalRegression,
    MultinomialRegression,
    Weibull,
    LogNormal,
    LogLogistic,
    RoystonParmar,
)
LEARNERS: dict[str, type[Learner]] = {
    kind.name: kind for kind in (*REGRESSIONS, RandomForest, GradientBoosting, PythonEstimator)
}


def learner_of(settings: ModelSettings, outcome_type: str | None) -> type[Learner]:
    """The one that is named, or the first for this type of outcome."""
    if settings.learner:
        return {kind.name: kind for kind in (RandomForest, GradientBoosting)}.get(settings.learner, PythonEstimator)
    if outcome_type == "continuous" and (transformation := transformation_in(settings.formula)):
        return LogLinear if transformation == Transformation("log") else TransformedLinear
    suitable = {kind.name: kind for kind in REGRESSIONS if outcome_type in kind.outcome_types}
    return suitable.get(settings.competing or settings.baseline or "") or next(iter(suitable.values()))
