"""The bootstrap. One set of refits serves stability, the optimism correction and the .632+ estimate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clinval.arrays import EMPTY, Flags, Floats
from clinval.data.designs import Sampling
from clinval.measures.instability import FLIPS, disagreement
from clinval.measures.registry import MEASURES
from clinval.procedures.fitted import Fitted
from clinval.procedures.procedure import Training
from clinval.resampling import if_complete, importance
from clinval.resampling.loop import Candidate, Combined, Scheme, Split, mean_of_defined
from clinval.resampling.scoring import Scorer
from clinval.resampling.workers import Workers

type Place = tuple[int, int, int]
"""The numbers of a view, a model, and a target within that view."""


class Scores(NamedTuple):
    """Within one view. Over a whole run, each field runs over resample, model, target and score."""

    train: Floats
    """On the resample."""
    test: Floats
    """On the original patients."""
    out_of_bag: Floats
    disagreement: Floats
    """With the final model."""


class Refit(NamedTuple):
    model: Fitted
    values: NDArray[np.float32] | None
    """Its predictions, for each target, in place of a rule that is too large to keep."""
    importance: Floats | None = None
    if_complete: Floats | None = None
    """Under multiple imputation: its training and test scores or, beside a learner, its gain out of bag."""


@dataclass(frozen=True)
class Resamples:
    scores: list[Scores]
    """By view. A failed resample keeps its place, with nothing defined."""
    refits: list[list[Refit]]
    fitted: Flags
    """By resample and model."""

    def at(self, place: Place, scorer: Scorer) -> Scores:
        view, model, target = place
        *scored, apart = (field[:, model, target] for field in self.scores[view])
        return Scores(*(field[:, : len(scorer.keys)] for field in scored), apart)  # type: ignore[call-arg]


@dataclass(frozen=True)
class Bootstrap(Scheme[tuple[Refit, list[Scores]]]):
    sampling: Sampling
    replicates: int
    thresholds: Floats
    scores_out_of_bag: bool
    scores_distances: bool
    """The ICI and its relatives are corrected only to match rms."""
    has_learner: bool

    def splits(self) -> Iterator[Split]:
        for number, drawn in enumerate(self.sampling.draws(self.seed, self.replicates)):
            counts = drawn.take(self.sampling.units) if self.sampling.is_clustered else drawn
            yield Split(counts, (number + 1,), drawn)

    def observe(self, candidate: Candidate, refit: Fitted, training: Training) -> tuple[Refit, list[Scores]]:
        predictions, scores = candidate.procedure.predict(refit), []
        assert training.drawn is not None
        in_resample = self.sampling.scoring_counts(training.drawn)
        for view, finals in zip(candidate.predicted.views, candidate.predicted.values, strict=True):
            ranked, counts = view.rank(predictions), in_resample.take(view.rows)
            apart = [
                disagreement(final, own.prediction.value, counts, view.weights, self.thresholds)
                for final, own in zip(finals, ranked, strict=True)
            ]
            score = partial(view.score, ranked, with_distances=self.scores_distances)
            out_of_bag = score(1.0 * (counts == 0)) if self.scores_out_of_bag else EMPTY[None]
            scores.append(Scores(score(counts), score(view.everyone), out_of_bag, np.array(apart)))
        values = None if refit.rule.is_small else np.array([own.value for own in predictions], np.float32)
        is_inspected = not refit.rule.equations and training.streams.stream[0] <= importance.REFITS
        falls = importance.permutation_importance(candidate, refit, training) if is_inspected else None
        complete = None
        if candidate.imputed and self.has_learner:
            complete = if_complete.gain_out_of_bag(candidate, refit, in_resample, predictions)
        elif candidate.imputed:
            complete = if_complete.train_and_test(candidate, refit, training, in_resample)
        return Refit(refit.lightened(), values, falls, complete), scores

    def run(self, workers: Workers) -> Resamples:
        shape, scores = (self.replicates, len(self.candidates)), []
        for views in zip(*(candidate.predicted.views for candidate in self.candidates), strict=True):
            width, flips = max(view.width for view in views), FLIPS + len(self.thresholds)
            widths = (width, width, width * self.scores_out_of_bag, flips)
            scores.append(Scores(*(np.full((*shape, len(views[0].scorers), last), np.nan) for last in widths)))
        found = Resamples(scores, [[] for _ in self.candidates], np.zeros(shape, bool))
        for resample, models in enumerate(self.loop("Bootstrap", self.replicates, workers)):
            for model, seen in enumerate(models):
                if seen:
                    found.refits[model].append(seen[0])
                    found.fitted[resample, model] = True
                    for whole, own in zip(scores, seen[1], strict=True):
                        for field, values in zip(whole, own, strict=True):
                            field[resample, model, :, : values.shape[1]] = values
        return found


def corrected_for_optimism(apparent: Floats, scores: Scores) -> Combined:
    optimism = mean_of_defined(scores.train - scores.test)
    return optimism._replace(estimate=np.where(optimism.used > 1, apparent - optimism.estimate, np.nan))


def point_632_plus(apparent: Floats, scores: Scores, blind: Floats, keys: list[str]) -> Combined:
    """Efron and Tibshirani's estimate. A score with no `blind` value gets its mean among those left out."""
    out, better = mean_of_defined(scores.out_of_bag), np.array([-1 if MEASURES[key].is_loss else 1 for key in keys])
    cut = better * np.fmax(better * out.estimate, better * blind)
    with np.errstate(divide="ignore", invalid="ignore"):
        overfitting = np.nan_to_num(np.clip((cut - apparent) / (blind - apparent), 0, 1))
    weight = np.where(np.isnan(blind), 1, 0.632 / (1 - 0.368 * overfitting))
    estimate = np.where(out.used > 1, (1 - weight) * apparent + weight * cut, np.nan)
    return Combined(estimate, weight * out.mc_se, out.used)
