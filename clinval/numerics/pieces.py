"""Baselines as they may be stored: in pieces of several events, with tables of small corrections.

The steps at each event time cannot be stored. Each is one over the summed risk of those still followed, so two in a
row give the linear predictor of the patient who left between them, and with it that patient's row.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats, Ints, significant, sums_by

TOLERANCE = 4.5e-4
SPACINGS = (2.0, 1.0, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64)
MOST_CELLS = 300_000
type Risks = Callable[[Floats, Floats], Floats]
"""From the relative hazards of the event and of the competing event."""


class Pieces(NamedTuple):
    times: Floats
    """Where each ends. Within it, the cumulative hazards rise evenly."""
    rises: Floats
    """A row for each cause."""
    steps: Floats
    """The number of equal steps in which a piece is taken. It need not be whole."""

    @classmethod
    def merging(cls, times: Floats, rises: Floats, events: Floats, grid: Floats, least: int) -> Pieces:
        """Steps at these times, in pieces that end on the grid. A piece's equal steps have the same sum of squares."""
        ends = grid[_last_cells(sums_by(np.searchsorted(grid, times), events, len(grid) + 1)[:-1], least)]
        piece = np.searchsorted(ends, times)
        *sums, squares = (sums_by(piece, row, len(ends) + 1)[:-1] for row in (*rises, rises.sum(axis=0) ** 2))
        steps = np.maximum(np.sum(sums, axis=0) ** 2 / np.maximum(squares, 1e-300), 1)
        # A piece can hold a single event of one cause, so it keeps few digits, unless all its events are tied.
        rounded = [np.where(steps < 1 + 1e-9, significant(rise, 5), significant(rise, 3)) for rise in sums]
        return cls(ends, np.array(rounded), significant(steps, 2))

    def elapsed(self, time: float) -> Floats:
        """The share of each piece that lies before a time."""
        lengths = np.diff(self.times, prepend=0)
        return np.asarray(np.clip(1 - (self.times - time) / lengths, 0, 1))

    def risk(self, time: float, event: Floats, other: Floats) -> Floats:
        risk, surviving = np.zeros(len(event)), np.ones(len(event))
        for first, second, steps, share in zip(*self.rises, self.steps, self.elapsed(time), strict=True):
            if share:
                own = first * event
                both = np.maximum(own + second * other, 1e-300)
                with np.errstate(divide="ignore"):  # nobody passes a step of 1 or more
                    leaving = -np.expm1(share * steps * np.log1p(-np.minimum(both / steps, 1)))
                risk += surviving * leaving * own / both
                surviving *= 1 - leaving
        return risk


def _last_cells(events: Floats, least: int) -> Ints:
    """The last cell of each piece. A piece has `least` events or, beside a cell that has so many alone, none."""
    last, since, later = [], 0.0, events.sum()
    for cell, count in enumerate(events[:-1].tolist()):
        since, later = since + count, later - count
        is_full = since >= least and (later >= least or (later == 0 and count >= least))
        if is_full or (since == 0 and events[cell + 1] >= least):
            last.append(cell)
            since = 0
    return np.array([*last, len(events) - 1])


class Correction(NamedTuple):
    """Factors on an even grid of the two linear predictors, read by linear interpolation."""

    corner: tuple[float, float]
    spacing: float
    factors: Floats

    def applied(self, risk: Floats, event: Floats, other: Floats) -> Floats:
        from scipy.ndimage import map_coordinates

        with np.errstate(divide="ignore"):
            places = (np.log([event, other]) - np.array(self.corner)[:, None]) / self.spacing
        inside = np.clip(places, 0, np.array(self.factors.shape)[:, None] - 1)
        return np.asarray(np.minimum(risk * map_coordinates(self.factors, inside, order=1, mode="nearest"), 1))


def correction(rough: Risks, exact: Risks, event: Floats, other: Floats) -> tuple[Correction | None, float]:
    """The coarsest table that gives these patients their exact risks, and the largest difference that is left."""
    wanted, uncorrected, table = exact(event, other), rough(event, other), None
    gap = float(np.abs(uncorrected - wanted).max(initial=0))
    for spacing in SPACINGS if gap >= TOLERANCE else ():
        # Whole numbers, so that no edge is some patient's linear predictor.
        axes = [
            np.arange(np.floor(ends.min()), np.ceil(ends.max()) + spacing, spacing) for ends in np.log([event, other])
        ]
        if gap < TOLERANCE or len(axes[0]) * len(axes[1]) > MOST_CELLS:
            break
        grid = [np.exp(axis.ravel()) for axis in np.meshgrid(*axes, indexing="ij")]
        factors = ((exact(*grid) + 1e-300) / (rough(*grid) + 1e-300)).round(4).reshape(len(axes[0]), -1)
        table = Correction((float(axes[0][0]), float(axes[1][0])), spacing, factors)
        gap = float(np.abs(table.applied(uncorrected, event, other) - wanted).max())
    return table, gap
