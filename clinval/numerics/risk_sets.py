"""Who is at risk at each event time, and the weights that make up for censoring."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from clinval.arrays import EMPTY, Flags, Floats, Ints, is_everyone
from clinval.numerics.jit import kernel

KEPT_UP_TO = 100_000  # patients


class RiskSets(NamedTuple):
    """Patients by stratum and falling time, so that those at risk at a time are the stratum's patients so far.

    A step is a distinct event time in a stratum. Its events are the positions from `first` up to `end`.
    """

    rows: Ints
    weights: Floats
    """Each one's count times their sampling weight."""
    events: Floats
    """The weight of a patient who had the event, and zero for the others."""
    strata: Ints
    """The position at which each starts, and then the number of patients."""
    first: Ints
    end: Ints
    follows: Floats
    """Zero where a step's events are the first of their stratum, and one elsewhere."""
    deaths: Floats
    """The weight of a step's events."""
    ties: Floats
    """Their number, rounded where counts are not whole."""


@kernel
def _risk_sets(
    order: Ints, patients: tuple[Floats, Flags, Ints, Floats], counts: Floats, whole: Ints, real: Floats
) -> tuple[int, int, int]:
    """Fill the fields of RiskSets into the rows of `whole` and `real`, and count the patients, steps and strata."""
    rows = whole[0]
    first = whole[1]
    end = whole[2]
    starts = whole[3]
    weights = real[0]
    events = real[1]
    follows = real[2]
    deaths = real[3]
    ties = real[4]
    times, had_event, strata, sampling = patients
    # Each place is read before its row is written over it.
    size = 0
    kept = rows
    for i in range(len(order)):
        kept[size] = i
        size += counts[np.uint64(order[i])] > 0
    steps = 0
    stratum = -1
    open_time = -1.0
    begun = 0
    dead = 0.0
    copies = 0.0
    started = 0
    for position in range(size):
        at = np.uint64(kept[position])
        time = times[at]
        happened = had_event[at]
        rows[position] = order[at]
        count = counts[np.uint64(order[at])]
        weights[position] = count * sampling[at] if len(sampling) else count
        events[position] = weights[position] * happened
        if strata[at] != stratum:
            starts[started] = position
            started = started + 1
            stratum = strata[at]
            open_time = -1.0
        # Written without branches, which the processor could not predict: a patient without the event writes to
        # the next step's slot, and that step's first event overwrites it.
        tied = time == open_time
        begun = begun if tied else position
        dead = dead * tied + events[position]
        copies = copies * tied + count * happened
        slot = np.uint64(steps - tied)
        first[slot] = begun
        end[slot] = position + 1
        deaths[slot] = dead
        ties[slot] = max(np.floor(copies + 0.5), 1.0)
        follows[slot] = begun > starts[np.uint64(started - 1)]
        steps += happened & ~tied
        open_time = time if happened else -1.0
    starts[started] = size
    return size, steps, started


class Timeline:
    """Follow-up for one kind of event, sorted once. At a tie, the others are still at risk when an event happens."""

    def __init__(self, time: Floats, had_event: Flags, strata: Ints, weights: Floats | None = None) -> None:
        self.order = np.lexsort((had_event, -time, strata))
        sampling = EMPTY if weights is None else weights[self.order]
        self.sorted = time[self.order], had_event[self.order], strata[self.order], sampling

    def risk_sets(self, counts: Floats) -> RiskSets:
        return self._of_everyone if len(counts) <= KEPT_UP_TO and is_everyone(counts) else self._among(counts)

    @cached_property
    def _of_everyone(self) -> RiskSets:
        """Each refit is tested on these."""
        return self._among(np.ones(len(self.order)))

    def _among(self, counts: Floats) -> RiskSets:
        whole = np.empty((4, len(counts) + 1), np.int64)
        real = np.empty((5, len(counts) + 1))
        size, steps, strata = _risk_sets(self.order, self.sorted, counts, whole, real)
        by_step = whole[1, :steps], whole[2, :steps], real[2, :steps], real[3, :steps], real[4, :steps]
        return RiskSets(whole[0, :size], real[0, :size], real[1, :size], whole[3, : strata + 1], *by_step)


@kernel
def _uncensored(moment: Ints, censored: Floats, counts: Floats, size: int, events_first: bool) -> Floats:
    leaving = np.zeros(size)
    lost = np.zeros(size)
    remaining = 0.0
    for i in range(len(moment)):
        leaving[np.uint64(moment[i])] += counts[i]
        lost[np.uint64(moment[i])] += counts[i] * censored[i]
        remaining += counts[i]
    before = np.empty(size)
    share = 1.0
    for k in range(size):
        before[k] = max(share, 1e-100)
        share *= 1 - lost[k] / max(remaining - events_first * (leaving[k] - lost[k]), 1e-100)
        remaining -= leaving[k]
    each = np.empty(len(moment))
    for i in range(len(moment)):
        each[i] = before[np.uint64(moment[i])]
    return each


class Censoring:
    """The reverse Kaplan-Meier estimate. At a tie, events come first unless that is turned off."""

    def __init__(self, time: Floats, censored: Flags, events_first: bool = True) -> None:
        distinct, self.moment = np.unique(time, return_inverse=True)
        self.moments = len(distinct)
        self.censored = censored.astype(float)
        self.events_first = events_first

    def just_before(self, counts: Floats) -> Floats:
        """G(T-): each patient's chance of still being followed just before their own time."""
        return _uncensored(self.moment, self.censored, counts, self.moments, self.events_first)
