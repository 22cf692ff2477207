"""Absolute risk from two cause-specific hazards: the sum over event times of S(u-) dH(u)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from clinval.arrays import Floats
from clinval.numerics.jit import kernel

BLOCK = 64
# Stepping every patient through every event time would take time in proportion to n squared. Over a run of
# times, both survival and risk are polynomials in the two relative hazards. Where the run's cumulative hazard
# is below 1/2, the terms past this degree add less than 1e-15.
DEGREE, SMALL_HAZARD = 13, 0.5
RUNS, SHORTEST_RUN = 16, 100


@kernel
def _step_through(event: Floats, other: Floats, first: Floats, second: Floats, surviving: Floats, risk: Floats) -> None:
    """Where a patient's two increments add up to more than 1, they are scaled to add up to 1."""
    for u in range(len(first)):
        if first[u] + second[u] > 0:
            for i in range(len(event)):
                own, both = event[i] * first[u], event[i] * first[u] + other[i] * second[u]
                risk[i] += surviving[i] * own / max(both, 1.0)
                surviving[i] *= max(1 - both, 0.0)


@kernel
def _polynomials(first: Floats, second: Floats) -> Floats:
    """The coefficients of event^j other^k in a run's survival, and in its risk."""
    terms = np.zeros((2, DEGREE + 2, DEGREE + 2))  # row and column 0 stay empty, so that j - 1 always exists
    terms[0, 1, 1] = 1.0
    for u in range(len(first)):
        if first[u] + second[u] > 0:
            for j in range(DEGREE + 1, 0, -1):
                for k in range(DEGREE + 2 - j, 0, -1):
                    terms[1, j, k] += first[u] * terms[0, j - 1, k]
                    terms[0, j, k] -= first[u] * terms[0, j - 1, k] + second[u] * terms[0, j, k - 1]
    return terms


@kernel
def _leap(event: Floats, other: Floats, terms: Floats, surviving: Floats, risk: Floats) -> None:
    values, inner = np.zeros((2, len(event))), np.empty(len(event))
    for which in range(2):
        total = values[which]
        for j in range(DEGREE + 1, 0, -1):
            for i in range(len(event)):
                inner[i] = 0.0
            for k in range(DEGREE + 2 - j, 0, -1):
                term = terms[which, j, k]
                for i in range(len(event)):
                    inner[i] = inner[i] * other[i] + term
            for i in range(len(event)):
                total[i] = total[i] * event[i] + inner[i]
    for i in range(len(event)):
        risk[i] += surviving[i] * values[1, i]
        surviving[i] *= values[0, i]


@kernel
def _run(
    event: Floats, other: Floats, first: Floats, second: Floats, terms: Floats, surviving: Floats, risk: Floats
) -> None:
    """Take all patients through a run of times, in blocks of similar hazard."""
    first_sum = second_sum = 0.0
    for u in range(len(first)):
        first_sum += first[u]
        second_sum += second[u]
    for start in range(0, len(event), BLOCK):
        block, largest = slice(start, start + BLOCK), 0.0
        for i in range(start, min(start + BLOCK, len(event))):
            largest = max(largest, event[i] * first_sum + other[i] * second_sum)
        if len(terms) and largest <= SMALL_HAZARD:
            _leap(event[block], other[block], terms, surviving[block], risk[block])
        else:
            _step_through(event[block], other[block], first, second, surviving[block], risk[block])


class Incidence:
    """Two baselines' increments at the same times, ready to give any patients' risks."""

    def __init__(self, first: Floats, second: Floats, ends: Sequence[int]) -> None:
        """`ends` holds the number of times up to each horizon."""
        self.first, self.second, self.ends = first, second, ends
        length = -(-len(first) // RUNS) if len(first) >= RUNS * SHORTEST_RUN else len(first) + 1
        self.runs = [slice(*run) for run in pairwise(sorted({0, *range(0, len(first), length), *ends}))]
        self.terms = [
            _polynomials(first[run], second[run]) if len(first) >= SHORTEST_RUN else np.zeros((0, 0, 0))
            for run in self.runs
        ]

    def __call__(self, event: Floats, other: Floats) -> Floats:
        """The risk at each horizon (rows) for each pair of relative hazards."""
        order = np.argsort(event * self.first.sum() + other * self.second.sum())
        event, other, surviving, risk = event[order], other[order], np.ones(len(order)), np.zeros(len(order))
        risks = np.zeros((len(self.ends), len(order)))
        for run, terms in zip(self.runs, self.terms, strict=True):
            _run(event, other, self.first[run], self.second[run], terms, surviving, risk)
            for row, end in zip(risks, self.ends, strict=True):
                if end == run.stop:
                    row[order] = risk
        return risks


def count_scaled(event: Floats, other: Floats, first: Floats, second: Floats) -> int:
    """The number of patients whose increments add up to more than 1 at some time."""
    possible = event * first.max(initial=0) + other * second.max(initial=0) > 1
    return sum(bool((a * first + b * second > 1).any()) for a, b in zip(event[possible], other[possible], strict=True))
