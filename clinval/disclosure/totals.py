"""Under `min_cell`: refuses a study whose very measures would give small counts away, before anything is fitted."""

from itertools import pairwise

import numpy as np

from clinval.config.schema import Outcome
from clinval.data.cohort import Cohort
from clinval.disclosure.small_counts import is_small
from clinval.errors import ClinvalError
from clinval.targets import targets_of


def refuse_small_totals(name: str, cohort: Cohort, outcome: Outcome, least: int) -> None:
    """At each target, and between one horizon or level and the next."""
    at_targets = [target.outcome_groups() for target in targets_of(cohort.response, outcome)]
    between = [{group: first[group] ^ second[group] for group in first} for first, second in pairwise(at_targets)]
    counts = [members.sum() for groups in (*at_targets, *between) for members in groups.values()]
    if is_small(np.array([len(cohort), *counts]), least).any():
        where = " at one horizon or level, or between two" if between else ""
        raise ClinvalError(
            f"`report.min_cell` is {least}, but fewer patients than that in `{name}` have one of the "
            f"outcomes{where}. The measures would reveal that count, so no results can be released."
        )
