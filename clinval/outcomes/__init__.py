"""Each kind of outcome owns its likelihood, its predictions and its measures."""

from clinval.outcomes.binary import Binary
from clinval.outcomes.competing import CauseSpecific, FineGray
from clinval.outcomes.continuous import Continuous
from clinval.outcomes.outcome import Outcome
from clinval.outcomes.survival import Survival

KINDS: dict[str, type[Outcome]] = {kind.model: kind for kind in (Binary, Continuous, Survival, CauseSpecific, FineGray)}


def kind_of(outcome_type: str | None, model: str | None = None) -> type[Outcome]:
    """The named model, or the first for this type of outcome."""
    return KINDS[model] if model else next(kind for kind in KINDS.values() if kind.outcome_type == outcome_type)
