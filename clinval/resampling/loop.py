"""The bootstrap loop. One set of refits serves both stability and optimism."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.errors import ClinvalError
from clinval.measures.instability import disagreement
from clinval.measures.ranking import Prediction
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.random_streams import RandomStreams, r_counts
from clinval.procedures.procedure import Developed, Procedure
from clinval.resampling.scoring import Grid, Scorer
from clinval.resampling.workers import Workers


class Comparison(NamedTuple):
    """A refit within one set of patients. Over all refits, each field gains a row for each."""

    train: Floats
    """Scored on its resample."""
    test: Floats
    """Scored on the original patients."""
    disagreement: Floats
    """With the final model."""


@dataclass(frozen=True)
class View:
    """The patients among whom refits are compared: all of them, or a subgroup."""

    rows: Ints
    units: Ints
    """Each one's patient or cluster in the draw."""
    scorer: Scorer
    final: Floats
    thresholds: Floats

    @classmethod
    def of(cls, procedure: Procedure, final: Prediction, rows: Ints, grid: Grid, thresholds: Floats) -> "View":
        rows = rows[procedure.outcome.take(rows).scoring_order(final.take(rows))]
        return cls(
            rows, procedure.units[rows], Scorer(procedure.outcome.take(rows), grid), final.value[rows], thresholds
        )

    def compare(self, prediction: Prediction, drawn: Ints) -> Comparison:
        prediction, counts = prediction.take(self.rows), drawn.take(self.units).astype(float)
        ranked = self.scorer.outcome.rank(prediction)
        return Comparison(
            self.scorer(ranked, counts),
            self.scorer(ranked, np.ones(len(counts))),
            disagreement(self.final, prediction.value, counts, self.thresholds),
        )


class Replicate(NamedTuple):
    model: Developed
    lacks_stratum: bool
    comparisons: list[Comparison]


@dataclass(frozen=True)
class Loop:
    procedure: Procedure
    final: Developed
    views: list[View]
    seed: int

    def replicate(self, resample: tuple[int, Ints]) -> Replicate | None:
        number, drawn = resample
        procedure, counts = self.procedure, drawn.take(self.procedure.units).astype(float)
        try:
            model = procedure.develop(counts, RandomStreams(self.seed, (number + 1,)), like=self.final)
        except Unfittable:
            return None
        prediction = procedure.predict(model)
        lacks_stratum = procedure.lacks_stratum(counts)
        return Replicate(model.lightened(), lacks_stratum, [view.compare(prediction, drawn) for view in self.views])

    def run(self, replicates: int, workers: Workers) -> list[Replicate]:
        """The replicates that could be fitted. None is drawn again."""
        resamples = enumerate(r_counts(self.seed, int(self.procedure.units.max()) + 1, replicates))
        done = workers.map("Bootstrap", Loop.replicate, self, resamples, replicates, len(self.procedure.outcome))
        fitted = [replicate for replicate in done if replicate]
        if len(fitted) < 2:
            raise ClinvalError(f"The model could be fitted in {len(fitted)} of {replicates} resamples: too few events.")
        return fitted


def comparisons(replicates: list[Replicate], view: int) -> Comparison:
    return Comparison(*map(np.array, zip(*(replicate.comparisons[view] for replicate in replicates), strict=True)))
