"""Each patient's spread over the refits, from a second pass over blocks of patients. No n by B matrix exists."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats
from clinval.evaluation.summaries import CENTRAL_95
from clinval.measures.binning import Limits
from clinval.measures.instability import patient_spread
from clinval.measures.ranking import TIE
from clinval.procedures.procedure import Developed, Procedure
from clinval.resampling.workers import Workers

CELLS = 100
MOST_PATIENTS, MOST_PREDICTIONS, SORTED_AT_A_TIME = 16_384, 4_000_000, 128


class PatientSpread(NamedTuple):
    instability: Floats
    lower: Floats
    upper: Floats
    flips: Floats
    """For each patient and threshold, the share of refits that class the patient differently."""


@dataclass(frozen=True)
class _Pass:
    procedure: Procedure
    refits: list[Developed]
    final: Floats
    thresholds: Floats
    limits: Limits

    def block(self, rows: slice) -> tuple[list[PatientSpread], Floats]:
        patients, final = self.procedure.patients[rows], self.final[rows]
        predictions = np.empty((len(self.refits), len(final)))
        for row, refit in zip(predictions, self.refits, strict=True):
            row[:] = self.procedure.predict(refit, patients).value
        spreads, density = [], np.zeros((CELLS + 2, CELLS + 2))
        for first in range(0, len(final), SORTED_AT_A_TIME):
            part = slice(first, first + SORTED_AT_A_TIME)
            spread, counts = self._summarise(final[part], predictions[:, part].T.copy())
            spreads.append(spread)
            density += counts
        return spreads, density

    def _summarise(self, final: Floats, refits: Floats) -> tuple[PatientSpread, Floats]:
        refits.sort(axis=1)
        low, high = self.limits
        instability, counts = patient_spread(final, refits, low, (high - low) / CELLS, CELLS)
        position = (refits.shape[1] - 1) * np.array(CENTRAL_95)
        below = position.astype(int)
        lower, upper = (refits[:, below] + (position - below) * (refits[:, below + 1] - refits[:, below])).T
        flips = np.empty((len(final), len(self.thresholds)))
        for column, cut in zip(flips.T, self.thresholds - TIE, strict=True):
            column[:] = np.abs((refits >= cut).mean(axis=1) - (final >= cut))
        return PatientSpread(instability, lower, upper, flips), counts


def spread_by_patient(
    procedure: Procedure, refits: list[Developed], final: Floats, thresholds: Floats, limits: Limits, workers: Workers
) -> tuple[PatientSpread, Floats]:
    """Also the counts of refit (rows) against final (columns) predictions, with a cell beyond each limit."""
    size = min(MOST_PATIENTS, MOST_PREDICTIONS // len(refits))
    blocks = [slice(first, first + size) for first in range(0, len(final), size)]
    shared, spreads, density = _Pass(procedure, refits, final, thresholds, limits), [], np.zeros((CELLS + 2, CELLS + 2))
    for parts, counts in workers.local().map("Patients", _Pass.block, shared, blocks, len(blocks), 1_000_000):
        spreads += parts
        density += counts
    return PatientSpread(*map(np.concatenate, zip(*spreads, strict=True))), density.T
