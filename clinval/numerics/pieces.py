"""Cause-specific risks from what may be stored: the baselines in a few pieces, and a table of small corrections.

The steps at each event time cannot be stored. Each is one over the summed risk of those still followed, so two in a
row give the linear predictor of the patient who left between them, and with it that patient's row.
"""

from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats, Ints, significant
from clinval.numerics.incidence import Incidence

TOLERANCE = 4.5e-4
SPACINGS = (2.0, 1.0, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64)
MOST_CELLS = 300_000


class Pieces(NamedTuple):
    first: Floats
    second: Floats
    """The rise in each cause's cumulative hazard."""
    steps: Floats
    """The number of equal steps in which a piece is taken. It need not be whole."""

    @classmethod
    def merging(cls, first: Floats, second: Floats, starts: Ints) -> "Pieces":
        """The steps from each start to the next, as one piece. Its equal steps have the same sum of squares."""
        own, other, squares = (np.add.reduceat(values, starts) for values in (first, second, (first + second) ** 2))
        steps = np.maximum((own + other) ** 2 / np.maximum(squares, 1e-300), 1)
        # A piece can hold a single event of one cause, so it keeps few digits, unless all its events are tied.
        tied = steps < 1 + 1e-9
        own, other = (np.where(tied, significant(rise, 5), significant(rise, 3)) for rise in (own, other))
        return cls(own, other, significant(steps, 2))

    def __call__(self, event: Floats, other: Floats) -> Floats:
        """The risk for each pair of relative hazards."""
        risk, surviving = np.zeros(len(event)), np.ones(len(event))
        for first, second, steps in zip(*self, strict=True):
            own = first * event
            both = np.maximum(own + second * other, 1e-300)
            with np.errstate(divide="ignore"):  # nobody passes a step of 1 or more
                leaving = -np.expm1(steps * np.log1p(-np.minimum(both / steps, 1)))
            risk += surviving * leaving * own / both
            surviving *= 1 - leaving
        return risk


class Correction(NamedTuple):
    """Factors on an even grid of the two linear predictors, read by linear interpolation."""

    corner: tuple[float, float]
    spacing: float
    factors: Floats

    def __call__(self, event: Floats, other: Floats) -> Floats:
        from scipy.ndimage import map_coordinates

        with np.errstate(divide="ignore"):
            places = (np.log([event, other]) - np.array(self.corner)[:, None]) / self.spacing
        inside = np.clip(places, 0, np.array(self.factors.shape)[:, None] - 1)
        return np.asarray(map_coordinates(self.factors, inside, order=1, mode="nearest"))


class CorrectedPieces(NamedTuple):
    pieces: Pieces
    correction: Correction | None

    def __call__(self, event: Floats, other: Floats) -> Floats:
        risk = self.pieces(event, other)
        return risk if self.correction is None else np.minimum(risk * self.correction(event, other), 1)


def corrected(pieces: Pieces, exact: Incidence, event: Floats, other: Floats) -> tuple[CorrectedPieces, float]:
    """With the coarsest table that gives these patients their exact risks, and the largest difference that is left."""
    risks, found = exact(event, other), CorrectedPieces(pieces, None)
    gap = float(np.abs(found(event, other) - risks).max(initial=0))
    for spacing in SPACINGS if gap >= TOLERANCE else ():
        # Whole numbers, so that no edge is some patient's linear predictor.
        axes = [
            np.arange(np.floor(ends.min()), np.ceil(ends.max()) + spacing, spacing) for ends in np.log([event, other])
        ]
        if gap < TOLERANCE or len(axes[0]) * len(axes[1]) > MOST_CELLS:
            break
        grid = [np.exp(axis.ravel()) for axis in np.meshgrid(*axes, indexing="ij")]
        factors = ((exact(*grid) + 1e-300) / (pieces(*grid) + 1e-300)).round(4).reshape(len(axes[0]), -1)
        found = CorrectedPieces(pieces, Correction((float(axes[0][0]), float(axes[1][0])), spacing, factors))
        gap = float(np.abs(found(event, other) - risks).max())
    return found, gap


def piece_starts(events: Ints, least: int, most: int) -> Ints:
    """For the number of events at each step: where pieces start, so that each has at least `least` events."""
    least, starts, since = max(least, int(events.sum()) // most), [0], 0
    for step, (count, later) in enumerate(
        zip(events.tolist(), (events.sum() - np.cumsum(events)).tolist(), strict=True)
    ):
        since += count
        if since >= least and later >= least:
            starts.append(step + 1)
            since = 0
    return np.array(starts)
