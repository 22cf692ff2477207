"""Scores predictions into one flat vector, so that resampling can treat every figure alike."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clinval.arrays import Flags, Floats
from clinval.measures.benefit import ACCURACY, accuracy
from clinval.measures.binning import Limits, round_edges, round_limits, rounded_inwards, safe_cuts
from clinval.measures.ranking import Prediction, Ranked
from clinval.outcomes.outcome import NOTHING, Outcome

CURVE_POINTS, THRESHOLD_STEPS = 50, 50
FEWEST_FOR_A_CURVE = 11


class Grid(NamedTuple):
    """Where curves are evaluated."""

    limits: Limits = (0.0, 1.0)
    points: Floats = NOTHING
    """Predictions at which the calibration curve is read."""
    thresholds: Floats = NOTHING
    """Of the decision curve."""
    decisions: Floats = NOTHING
    """The user's thresholds."""
    cuts: Floats = NOTHING
    """Predictions at which patients may be counted, under `min_cell`."""
    least: int = 1


def outcome_groups(outcome: Outcome) -> dict[str, Flags]:
    if not outcome.is_risk:
        return {}
    status = np.where(outcome.time <= outcome.horizon, outcome.y, 0) if outcome.is_timed else outcome.y
    groups = {"no_event": status == 0, "event": status == 1}
    return groups | {"competing": status == 2} if outcome.outcome_type == "competing_risks" else groups


def choose_grid(outcome: Outcome, prediction: Prediction, decisions: tuple[float, ...], least: int) -> Grid:
    values, wanted = prediction.value, np.sort(np.array(decisions, float))
    lowest, low, usual, high, highest = np.quantile(values, [0.001, 0.01, 0.975, 0.99, 0.999])
    varied = outcome.rank(prediction).distinct >= FEWEST_FOR_A_CURVE
    points = np.linspace(*rounded_inwards(low, high), CURVE_POINTS) if varied else NOTHING
    if outcome.is_risk:
        limits = round_limits(0, min(1, max([1.2 * highest, *(1.2 * wanted)])))
        steps = round_edges(0, min(0.99, max([1.1 * usual, *(1.5 * wanted)])), THRESHOLD_STEPS)[1:]
    else:
        margin = 0.15 * (highest - lowest) or outcome.unit
        limits, steps = round_limits(lowest - margin, highest + margin), NOTHING
    steps = steps[steps < 1]
    classes = list(outcome_groups(outcome).values()) or [np.ones(len(values), bool)]
    cuts = safe_cuts(values, classes, np.r_[steps, round_edges(*limits, THRESHOLD_STEPS)[1:-1]], least, first=wanted)
    thresholds = np.intersect1d(np.r_[steps, wanted], cuts)
    return Grid(limits, points, thresholds, np.intersect1d(wanted, cuts), cuts, least)


@dataclass
class Scorer:
    outcome: Outcome
    grid: Grid

    def __post_init__(self) -> None:
        sizes = [len(self.outcome.measures), len(self.grid.points), len(self.grid.thresholds)]
        ends = np.cumsum([0, *sizes, len(ACCURACY) * len(self.grid.decisions)]).tolist()
        self.measures, self.curve, self.benefit, self.accuracy = map(slice, ends[:-1], ends[1:])
        self.links = self.outcome.link(self.grid.points)

    def __call__(self, ranked: Ranked, counts: Floats) -> Floats:
        scores = self.outcome.score(ranked, counts, self.grid.thresholds)
        vector = np.full(self.accuracy.stop, np.nan)
        vector[self.measures] = [scores.measures.get(key, np.nan) for key in self.outcome.measures]
        if scores.curve and len(self.links):
            vector[self.curve] = scores.curve(self.links)
        if scores.benefit is not None:
            vector[self.benefit] = scores.benefit
        if scores.groups and len(self.grid.decisions):
            vector[self.accuracy] = accuracy(scores.groups, self.grid.decisions)
        return vector

    def positions_at(self, threshold: float) -> dict[str, int]:
        """Where the vector holds the measures at one of the user's thresholds."""
        first = self.accuracy.start + len(ACCURACY) * int(np.searchsorted(self.grid.decisions, threshold))
        benefit = self.benefit.start + int(np.searchsorted(self.grid.thresholds, threshold))
        return {**{key: first + k for k, key in enumerate(ACCURACY)}, "net_benefit": benefit}
