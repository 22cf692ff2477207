"""The kinds of model. Each has its words in templates/prose/learners, and its R in templates/replicate/learners."""

from clinval.config.schema import ModelSettings
from clinval.procedures.learners.cause_specific import CauseSpecific
from clinval.procedures.learners.cox import CoxRegression
from clinval.procedures.learners.fine_gray import FineGray
from clinval.procedures.learners.learner import Learner
from clinval.procedures.learners.linear import LinearRegression
from clinval.procedures.learners.logistic import LogisticRegression

LEARNERS: dict[str, type[Learner]] = {
    kind.name: kind for kind in (LogisticRegression, LinearRegression, CoxRegression, CauseSpecific, FineGray)
}


def learner_of(settings: ModelSettings, outcome_type: str | None) -> type[Learner]:
    """The one that is named, or the first for this type of outcome."""
    suitable = {name: kind for name, kind in LEARNERS.items() if outcome_type in kind.outcome_types}
    return suitable.get(settings.competing or "") or next(iter(suitable.values()))
