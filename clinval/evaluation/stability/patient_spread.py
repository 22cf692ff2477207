"""Each patient's spread over the refits, from a second pass over blocks of patients. No n by B matrix exists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats
from clinval.measures.binning import Limits
from clinval.measures.instability import patient_spread
from clinval.measures.over_resamples import CENTRAL_95
from clinval.measures.ranking import TIE
from clinval.procedures.fitted import ValuesOfEach
from clinval.procedures.patients import Patients
from clinval.procedures.procedure import Procedure
from clinval.resampling.loop import Candidate
from clinval.resampling.schemes.bootstrap import Refit
from clinval.resampling.workers import Workers

CELLS = 100
SMALLEST_BLOCK = 512  # patients
LARGEST_BLOCK = 8192
MOST_PREDICTIONS = 16_000_000
SORTED_AT_A_TIME = 128_000  # predictions


class PatientSpread(NamedTuple):
    instability: Floats
    lower: Floats
    upper: Floats
    flips: Floats
    """For each patient and threshold, the share of refits that class the patient differently."""
    density: Floats
    """The weight of refit (rows) against final (columns) predictions, with a cell beyond each limit."""

    @classmethod
    def joined(cls, parts: Iterable[PatientSpread]) -> PatientSpread:
        each = []
        density = np.zeros((CELLS + 2, CELLS + 2))
        for part in parts:
            each.append(part[:-1])
            density += part.density
        instability, lower, upper, flips = map(np.concatenate, zip(*each, strict=True))
        return cls(instability, lower, upper, flips, density)


@dataclass(frozen=True)
class _Pass:
    procedure: Procedure
    refits: Sequence[Refit]
    target: int
    final: Floats
    weights: Floats
    thresholds: Floats
    limits: Limits
    together: ValuesOfEach | None

    def block(self, rows: slice) -> PatientSpread:
        patients = self.procedure.patients[rows]
        final = self.final[rows]
        weights = self.weights[rows]
        step = max(1, SORTED_AT_A_TIME // len(self.refits))
        parts = [slice(first, first + step) for first in range(0, len(final), step)]
        if self.together:
            of_parts = (self.together(patients.matrix[part]) for part in parts)
        else:
            predictions = self._one_by_one(patients, rows)
            of_parts = (predictions[:, part].T.copy() for part in parts)
        pairs = zip(parts, of_parts, strict=True)
        return PatientSpread.joined(self._summarise(final[part], refits, weights[part]) for part, refits in pairs)

    def _one_by_one(self, patients: Patients, rows: slice) -> Floats:
        predictions = np.empty((len(self.refits), len(patients)))
        at = [self.procedure.at[self.target]]
        for row, (model, values, *_) in zip(predictions, self.refits, strict=True):
            if values is None:
                row[:] = model.rule.predict(patients.completed(model.imputer), at)[0].value
            else:
                row[:] = values[self.target, rows]
        return predictions

    def _summarise(self, final: Floats, refits: Floats, weights: Floats) -> PatientSpread:
        refits.sort(axis=1)
        low, high = self.limits
        instability, counts = patient_spread(final, refits, weights, low, (high - low) / CELLS, CELLS)
        position = (refits.shape[1] - 1) * np.array(CENTRAL_95)
        below = position.astype(int)
        lower, upper = (refits[:, below] + (position - below) * (refits[:, below + 1] - refits[:, below])).T
        flips = np.empty((len(final), len(self.thresholds)))
        for column, cut in zip(flips.T, self.thresholds - TIE, strict=True):
            column[:] = np.abs((refits >= cut).mean(axis=1) - (final >= cut))
        return PatientSpread(instability, lower, upper, flips, counts.T)


def spread_by_patient(
    candidate: Candidate, refits: Sequence[Refit], target: int, thresholds: Floats, limits: Limits, workers: Workers
) -> PatientSpread:
    final = candidate.predicted.predictions[target].value
    weights = candidate.predicted.targets[target].weights
    rules = [refit.model.rule for refit in refits]
    has_gaps = len(candidate.procedure.patients.incomplete) > 0  # which each refit fills in its own way
    together = None if has_gaps else rules[0].together(rules, candidate.procedure.at[target])
    size = SMALLEST_BLOCK if together else _block_for_each_refit(len(refits))
    blocks = [slice(first, first + size) for first in range(0, len(final), size)]
    shared = _Pass(candidate.procedure, refits, target, final, weights, thresholds, limits, together)
    return PatientSpread.joined(workers.local().map("Patients", _Pass.block, shared, blocks, len(blocks), 1_000_000))


def _block_for_each_refit(refits: int) -> int:
    """Each block calls every refit, so without a floor the calls would grow with the square of their number."""
    return int(np.clip(MOST_PREDICTIONS // refits, SMALLEST_BLOCK, LARGEST_BLOCK))
