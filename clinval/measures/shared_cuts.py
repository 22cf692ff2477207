"""One way of parting the patients, for every level, horizon and model.

Two tables that cut the same order of patients at different places could be subtracted, to count the few between.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clinval.arrays import NO_ROWS, Flags, Floats, Ints
from clinval.measures.binning import positions_of, safe_positions
from clinval.measures.ranking import TIE


class CutScale(NamedTuple):
    """The predictions of one model at one target."""

    values: Floats
    classes: Sequence[Flags]
    """The outcome groups that are counted apart."""
    asked: Floats
    """The user's cut-points."""
    spare: Floats
    """Round ones, for figures."""


@dataclass
class _Order:
    """An order of the patients, with the scales that rise or fall along it."""

    rows: Ints
    rises: dict[int, bool]
    """By the scale's number."""

    def admits(self, number: int, values: Floats, scales: Sequence[CutScale]) -> bool:
        """A scale may break this order's ties."""
        keys = [scales[member].values * (1 if rises else -1) for member, rises in self.rises.items()]
        tied = np.r_[0, np.cumsum(np.any([np.diff(key[self.rows]) > TIE for key in keys], axis=0))]
        for sign in (1, -1):
            rows = self.rows[np.lexsort((sign * values[self.rows], tied))]
            if (np.diff(sign * values[rows]) >= -TIE).all():
                self.rows = rows
                self.rises[number] = sign > 0
                return True
        return False

    def positions(self, number: int, cuts: Floats, values: Floats) -> Ints:
        below = positions_of(cuts, np.sort(values))
        return below if self.rises[number] else len(values) - below


def shared_cuts(scales: Sequence[CutScale], least: int) -> list[Floats]:
    """The cuts of each scale. Every asked one is tried first. The first scale then adds its spare ones, and the others
    part the patients into groups of the same sizes."""
    if least <= 1:
        return [np.unique(np.r_[scale.asked, scale.spare]) for scale in scales]
    cuts: dict[int, Floats] = {}
    shared = NO_ROWS
    for order in _orders(scales):
        asked = [order.positions(number, scales[number].asked, scales[number].values) for number in order.rises]
        spare = order.positions(0, scales[0].spare, scales[0].values) if 0 in order.rises else shared
        classes = _finest([members[order.rows] for number in order.rises for members in scales[number].classes])
        kept = safe_positions(classes or [np.ones(len(order.rows), bool)], np.concatenate([*asked, spare]), least)
        shared = kept if 0 in order.rises else shared
        for number, rises in order.rises.items():
            cuts[number] = _cuts_at(kept if rises else len(order.rows) - kept, scales[number])
    return [cuts[number] for number in range(len(scales))]


def _orders(scales: Sequence[CutScale]) -> list[_Order]:
    orders: list[_Order] = []
    for number, scale in enumerate(scales):
        if not any(order.admits(number, scale.values, scales) for order in orders):
            orders.append(_Order(np.argsort(scale.values, kind="stable"), {number: True}))
    return orders


def _finest(classes: Sequence[Flags]) -> list[Flags]:
    """Tables of several levels or horizons also give the patients who differ between them."""
    if not classes:
        return []
    kind = np.unique(np.packbits(classes, axis=0), axis=1, return_inverse=True)[1].ravel()
    return [kind == number for number in range(kind.max() + 1)]


def _cuts_at(positions: Ints, scale: CutScale) -> Floats:
    """The scale's own cuts that lie at these positions, and a number of few digits at each other one."""
    ascending = np.sort(scale.values)
    offered = np.r_[scale.asked, scale.spare]
    offered_at = positions_of(offered, ascending)
    lacking = np.setdiff1d(positions, np.r_[0, offered_at, len(ascending)])
    gaps = [(ascending[position - 1], ascending[position]) for position in lacking]
    borrowed = [_shortest_between(low, high) for low, high in gaps if high - low > 100 * TIE]
    return np.unique(np.r_[offered[np.isin(offered_at, positions)], borrowed])


def _shortest_between(low: float, high: float) -> float:
    candidates = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next(number for number in candidates if low + 2 * TIE < number < high - 2 * TIE)
