"""Schemes that predict for patients whom a model never saw: repeated cross-validation, and leaving out centres."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.data.responses.response import Response
from clinval.measures.ranking import Prediction
from clinval.measures.registry import DISCRIMINATION, MEASURES
from clinval.numerics.random_streams import r_permutations
from clinval.procedures.fitted import Fitted
from clinval.procedures.procedure import Training
from clinval.resampling.loop import Candidate, Scheme, Split, mean_of_defined
from clinval.resampling.scoring import Predicted, View
from clinval.resampling.workers import Workers


class HeldOut(NamedTuple):
    rows: Ints
    predictions: list[Prediction]
    separated: tuple[str, ...]
    deficient: tuple[str, ...]


class HoldingOut(Scheme[HeldOut]):
    def observe(self, candidate: Candidate, refit: Fitted, training: Training) -> HeldOut:
        procedure, rows = candidate.procedure, np.flatnonzero(training.counts == 0)
        return HeldOut(rows, procedure.predict(refit, procedure.patients[rows]), refit.separated, refit.deficient)


@dataclass(frozen=True)
class LeavingOutCentres(HoldingOut):
    centres: Sequence[Ints]

    def splits(self) -> Iterator[Split]:
        for number, rows in enumerate(self.centres):
            counts = np.ones(len(self.candidates[0].procedure.patients), np.uint8)
            counts[rows] = 0
            yield Split(counts, (0, number, 0))  # type: ignore[arg-type]


class Repeats(NamedTuple):
    scores: list[Floats]
    """By view: over repeat, model, target and score."""
    refits: int
    failed: int
    held_out: list[list[Prediction]]
    """By model and target, from the first repeat."""


@dataclass(frozen=True)
class CrossValidation(HoldingOut):
    units: Ints
    categories: Floats
    """Of each unit. Every fold gets its share of each."""
    folds: int
    repeats: int

    @classmethod
    def of(cls, candidates: Sequence[Candidate], seed: int, response: Response, folds: int, repeats: int) -> Self:
        sampling = response.sampling
        categories = np.zeros(len(sampling.sizes)) if sampling.is_clustered else response.categories
        return cls(candidates, seed, sampling.units, categories, folds, repeats)

    def splits(self) -> Iterator[Split]:
        size = len(self.categories)
        for repeat, shuffled in enumerate(islice(r_permutations(self.seed, size), self.repeats)):
            fold = np.empty(size, np.int64)
            fold[shuffled[np.argsort(self.categories[shuffled], kind="stable")]] = np.arange(size) % self.folds
            for number in range(self.folds):
                yield Split(fold[self.units] != number, (0, repeat * self.folds + number, 1))

    def run(self, workers: Workers) -> Repeats:
        scores, failed, folds = [], 0, list[list[HeldOut | None]]()
        first: list[list[Prediction]] = []
        for views in zip(*(candidate.predicted.views for candidate in self.candidates), strict=True):
            width = max(view.width for view in views)
            scores.append(np.full((self.repeats, len(self.candidates), len(views[0].scorers), width), np.nan))
        for number, models in enumerate(self.loop("Cross-validation", self.folds * self.repeats, workers)):
            folds.append(models)
            failed += None in models
            if len(folds) < self.folds:
                continue
            for model, (candidate, own) in enumerate(zip(self.candidates, zip(*folds, strict=True), strict=True)):
                fold, pooled = _pooled(candidate.predicted, list(filter(None, own)))
                first += [pooled] * (number < self.folds)
                for whole, view in zip(scores, candidate.predicted.views, strict=True):
                    whole[number // self.folds, model, :, : view.width] = _score(view, pooled, fold.take(view.rows))
            folds = []
        return Repeats(scores, self.folds * self.repeats, failed, first)


def _pooled(predicted: Predicted, folds: Sequence[HeldOut]) -> tuple[Ints, list[Prediction]]:
    """Each patient's fold, or -1 if its model could not be fitted, and their predictions."""
    fold = np.full(len(predicted.targets[0]), -1)
    pooled = [Prediction(own.value.copy(), own.link.copy()) for own in predicted.predictions]
    for number, held_out in enumerate(folds):
        fold[held_out.rows] = number
        for whole, own in zip(pooled, held_out.predictions, strict=True):
            whole.value[held_out.rows], whole.link[held_out.rows] = own
    return fold, pooled


def _score(view: View, pooled: Sequence[Prediction], fold: Ints) -> Floats:
    """Pooling would bias discrimination, since the folds' models differ. It is a mean over the folds."""
    ranked = view.rank(pooled)
    scores, first = view.score(ranked, np.where(fold >= 0, 1.0, 0.0)), next(iter(view.scorers.values()))
    by_fold = [k for k, key in enumerate(first.target.measures) if MEASURES[key].family == DISCRIMINATION]
    if by_fold and fold.max() >= 0:
        each = np.array([view.score(ranked, 1.0 * (fold == number))[:, by_fold] for number in range(fold.max() + 1)])
        scores[:, by_fold] = mean_of_defined(each).estimate
    return scores
