"""Scores predictions into flat vectors, so that resampling can treat every figure alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.data.designs import Sampling
from clinval.measures.benefit import ACCURACY, accuracy
from clinval.measures.calibration import distances
from clinval.measures.ranking import TIE, Prediction, Ranked
from clinval.storage.findings import CensoringChoice
from clinval.targets.target import Grid, Scores, Shared, Target

FEWEST_FOR_A_CURVE = 11


class Scorer:
    """Lays one target's scores out: its measures, its calibration curve, its decision curve, and its accuracy."""

    def __init__(self, target: Target, grid: Grid) -> None:
        self.target = target
        self.grid = grid
        self.links = target.link(grid.points)
        parts = [
            target.measures,
            (target.curve_measure,) * len(grid.points),
            ("net_benefit",) * len(grid.thresholds),
            ACCURACY * len(grid.decisions),
            ("share_treated",) * (len(grid.decisions) * grid.counts_treated),
        ]
        self.keys = [key for part in parts for key in part]
        ends = np.cumsum([0, *map(len, parts)]).tolist()
        self.measures, self.curve, self.benefit, self.accuracy, self.treated = map(
            slice, ends[:-1], ends[1:], strict=False
        )

    def write(self, scores: Scores, vector: Floats, with_distances: bool = True) -> Floats:
        measures = scores.measures
        if with_distances and scores.curve and scores.groups:
            observed = scores.curve(np.concatenate([self.links, scores.groups.link]))
            vector[self.curve] = observed[: len(self.links)]
            measures = measures | distances(observed[len(self.links) :], scores.groups)
        elif scores.curve and len(self.links):
            vector[self.curve] = scores.curve(self.links)
        vector[self.measures] = [measures.get(key, np.nan) for key in self.target.measures]
        if scores.benefit is not None:
            vector[self.benefit] = scores.benefit
        if scores.groups and len(self.grid.decisions):
            vector[self.accuracy] = accuracy(scores.groups, self.grid.decisions)
        return vector

    def uninformed(self, ranked: Ranked) -> Floats:
        return self.write(self.target.uninformed(ranked, self.grid.thresholds), np.full(len(self.keys), np.nan))

    def threshold_of(self, position: int) -> float:
        """Of a measure of accuracy, or a share treated."""
        if position >= self.treated.start:
            return float(self.grid.decisions[position - self.treated.start])
        place = position - self.accuracy.start
        return float(self.grid.decisions[place // len(ACCURACY)]) if place >= 0 else np.nan

    def positions_at(self, threshold: float) -> dict[str, int]:
        """Where the vector holds the measures at one of the user's thresholds."""
        place = int(np.searchsorted(self.grid.decisions, threshold))
        first = self.accuracy.start + len(ACCURACY) * place
        benefit = self.benefit.start + int(np.searchsorted(self.grid.thresholds, threshold))
        positions = {key: first + k for k, key in enumerate(ACCURACY)}
        positions |= {"share_treated": self.treated.start + place} if self.grid.counts_treated else {}
        return positions | {"net_benefit": benefit} if len(self.grid.thresholds) else positions


@dataclass(frozen=True)
class View:
    """The patients among whom a model is scored, in scoring order: all of them, a subgroup or a centre."""

    rows: Ints
    sampling: Sampling
    """By which they are resampled for intervals of their own."""
    scorers: dict[int, Scorer]
    """By the target's number."""

    @classmethod
    def of(cls, rows: Ints, targets: dict[int, tuple[Target, Grid]], prediction: Prediction) -> View:
        first = next(iter(targets.values()))[0]
        order = first.take(rows).scoring_order(prediction.take(rows))
        scorers = {number: Scorer(target.take(rows[order]), grid) for number, (target, grid) in targets.items()}
        return cls(rows[order], first.response.sampling.take(rows[order]).alone(order), scorers)

    @cached_property
    def width(self) -> int:
        return max(len(scorer.keys) for scorer in self.scorers.values())

    @cached_property
    def everyone(self) -> Floats:
        return np.ones(len(self.rows))

    @cached_property
    def weights(self) -> Floats:
        return next(iter(self.scorers.values())).target.response.weighted(self.everyone)

    def rank(self, predictions: Sequence[Prediction]) -> list[Ranked]:
        """Predictions that differ from the first by a constant, as at several horizons, share its order."""
        ranked: list[Ranked] = []
        for number, scorer in self.scorers.items():
            prediction = predictions[number].take(self.rows)
            is_parallel = ranked and np.ptp(prediction.link - ranked[0].prediction.link) < TIE / 100
            ranked.append(ranked[0]._replace(prediction=prediction) if is_parallel else scorer.target.rank(prediction))
        return ranked

    def score(self, ranked: Sequence[Ranked], counts: Floats, with_distances: bool = True) -> Floats:
        """A row for each target."""
        scorers = list(self.scorers.values())
        shared: Shared = {}
        each = [
            scorer.target.score(
                of_target, counts, scorer.grid.thresholds, shared if of_target.order is ranked[0].order else {}
            )
            for scorer, of_target in zip(scorers, ranked, strict=True)
        ]
        vectors = np.full((len(each), self.width), np.nan)
        overall = scorers[0].target.overall(each)
        for scorer, scores, of_target, vector in zip(scorers, each, ranked, vectors, strict=True):
            scores.measures.update(overall)
            scorer.write(scores, vector, with_distances)
            if scorer.grid.counts_treated and counts.any():
                is_treated = of_target.prediction.value >= scorer.grid.decisions[:, None] - TIE
                vector[scorer.treated] = np.average(is_treated, axis=1, weights=counts * self.weights)
        return vectors


@dataclass(frozen=True)
class Predicted:
    """A final model's predictions for a set of patients."""

    targets: list[Target]
    headline: int
    predictions: list[Prediction]
    views: list[View]
    """Everyone at every target, and then each subgroup at the headline."""
    if_complete: tuple[list[Prediction], ...] = ()
    """In each multiple imputation of the predictors."""
    censoring: CensoringChoice | None = None

    @classmethod
    def of(
        cls,
        targets: list[Target],
        headline: int,
        predictions: list[Prediction],
        grids: list[Grid],
        subgroups: Iterable[tuple[Ints, Grid]],
    ) -> Predicted:
        main = predictions[headline]
        everyone = View.of(np.arange(len(main.value)), dict(enumerate(zip(targets, grids, strict=True))), main)
        groups = (View.of(rows, {headline: (targets[headline], grid)}, main) for rows, grid in subgroups)
        return cls(targets, headline, predictions, [everyone, *groups])

    @cached_property
    def values(self) -> list[list[Floats]]:
        """By view and target, in scoring order."""
        return [[self.predictions[number].value.take(view.rows) for number in view.scorers] for view in self.views]

    @cached_property
    def headline_view(self) -> View:
        """Everyone, without curves."""
        target = self.targets[self.headline]
        return View.of(np.arange(len(target)), {self.headline: (target, Grid())}, self.predictions[self.headline])
