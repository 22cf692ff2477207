"""What was observed. Each type of outcome is one class."""

import numpy as np

from clinval.arrays import Factor
from clinval.config.schema import ALL_OTHERS, Config, Outcome, OutcomeType
from clinval.data.coding import Status
from clinval.data.columns import ColumnReader
from clinval.data.responses.binary import Binary
from clinval.data.responses.categories import Multinomial, Ordinal
from clinval.data.responses.continuous import Continuous
from clinval.data.responses.response import Response
from clinval.data.responses.time_to_event import CompetingRisks, Survival

RESPONSES: dict[str | None, type[Response]] = {
    kind.name: kind for kind in (Binary, Continuous, Survival, CompetingRisks, Ordinal, Multinomial)
}
# An outcome with so few values is more likely a binary one with stray codes than a measurement.
FEW_VALUES = 4


def implied_type(config: Config) -> OutcomeType | None:
    """The outcome's type, where it can be told without the data."""
    outcome = config.outcome
    if outcome.type:
        return outcome.type
    if outcome.censored == (ALL_OTHERS,):
        return "survival"
    if len(outcome.censored) == 1 or config.model.competing:
        return "competing_risks"
    if outcome.censored:
        return None  # the values that are left show whether any event competes
    if outcome.time or outcome.end_date:
        return "survival"
    return "binary" if outcome.event else None


def infer_type(reader: ColumnReader, outcome: Outcome) -> OutcomeType:
    if outcome.censored:
        status = Status.read(reader, outcome, in_external=False)
        events = set(status.levels) - set(map(status.level, outcome.censored))
        return "competing_risks" if len(events) > 1 else "survival"
    column = reader.column(outcome.column)
    if isinstance(column, Factor) or len(np.unique(column[~np.isnan(column)])) <= FEW_VALUES:
        return "binary"
    return "continuous"
