"""Each model's scores in a data set, with what resampling says of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clinval.arrays import EMPTY, Floats
from clinval.config.schema import Config
from clinval.data.designs import Sampling
from clinval.evaluation.performance.assessment import Assessment, Assessor
from clinval.evaluation.performance.imputed import assess_if_complete
from clinval.evaluation.performance.out_of_fold import may_count_out_of_fold
from clinval.evaluation.performance.validated import Validated
from clinval.resampling.loop import mean_of_defined
from clinval.resampling.schemes import scheme_of
from clinval.resampling.schemes.bootstrap import RefitScores, Resampled
from clinval.resampling.schemes.corrections import Place, corrected_for_optimism
from clinval.resampling.scoring import Predicted
from clinval.resampling.workers import Workers

# Resamples of fixed predictions, for the intervals that have no formula. In a large sample these are narrow anyway.
FEWEST_RESAMPLES = 200
MOST_RESAMPLES = 500
LARGE_SAMPLE = 20_000


class ValidatedModel(NamedTuple):
    targets: list[Validated]
    """Everyone, at each target."""
    subgroups: list[Validated]
    """Each subgroup, at the headline."""


def assessor_for(size: int, config: Config, workers: Workers) -> Assessor:
    settings = config.bootstrap
    if config.model.is_given and not config.has_learner:
        return Assessor(workers, settings.seed, settings.replicates)
    # Only the refits go to a cluster, so that the data travels once.
    most = MOST_RESAMPLES if size <= LARGE_SAMPLE else FEWEST_RESAMPLES
    return Assessor(workers.local(), settings.seed, min(max(settings.replicates, FEWEST_RESAMPLES), most))


def validate_fixed(task: str, predicted: Predicted, assessor: Assessor, whole: Sampling | None) -> ValidatedModel:
    """Of predictions that owe nothing to these patients. `whole` is as for `Assessor.assess`."""
    by_view = []
    for number, view in enumerate(predicted.views):
        assessments = assessor.assess("Subgroups" if number else task, view, predicted.predictions, whole)
        by_view.append(list(map(Validated.fixed, assessments)))
    if_complete = assess_if_complete(predicted, assessor)
    return _gathered(by_view, predicted, Validated.fixed(if_complete) if if_complete else None)


def validate_refitted(
    predicted: Predicted, resampled: Resampled, assessor: Assessor, sampling: Sampling, config: Config
) -> ValidatedModel:
    by_view = []
    for number, view in enumerate(predicted.views):
        assessments = assessor.assess("Apparent performance", view, predicted.predictions)
        targets = [
            _corrected(apparent, resampled, Place(number, target, apparent.scorer), config)
            for target, apparent in enumerate(assessments)
        ]
        if config.has_learner and resampled.repeats:
            held_out = assessor.assess("Held-out performance", view, resampled.repeats.held_out, sampling)
            may_count = may_count_out_of_fold(resampled.repeats, config)
            targets = [
                target.with_spread_of(unseen, may_count) for target, unseen in zip(targets, held_out, strict=True)
            ]
        by_view.append(targets)
    if not predicted.if_complete:
        return _gathered(by_view, predicted, None)
    scores = np.array([refit.if_complete for refit in resampled.refits])
    if config.has_learner:
        return _gathered(by_view, predicted, _with_gain(by_view[0][predicted.headline], scores))
    return _gathered(by_view, predicted, _corrected_if_complete(predicted, scores, assessor))


def _corrected(apparent: Assessment, resampled: Resampled, place: Place, config: Config) -> Validated:
    scores = resampled.at(*place)
    combined = scheme_of(config).combined(resampled, place, apparent.values, apparent.ranked)
    return Validated(apparent, combined, scores.train, scores.test, follows_rms=config.bootstrap.interval == "rms")


def _with_gain(as_used: Validated, gains: Floats) -> Validated:
    """`gains` are what complete predictors add to each refit's measures, out of bag."""
    estimates = as_used.combined.estimate.copy()
    estimates[as_used.apparent.scorer.measures] += mean_of_defined(gains).estimate
    return replace(as_used, combined=as_used.combined._replace(estimate=estimates))


def _corrected_if_complete(predicted: Predicted, scores: Floats, assessor: Assessor) -> Validated:
    apparent = assess_if_complete(predicted, assessor)
    assert apparent
    train, test = scores.swapaxes(0, 1)
    combined = corrected_for_optimism(apparent.values, RefitScores(train, test, EMPTY, EMPTY))
    return Validated(apparent, combined, train, test)


def _gathered(by_view: list[list[Validated]], predicted: Predicted, if_complete: Validated | None) -> ValidatedModel:
    targets, *subgroups = by_view
    targets[predicted.headline] = replace(targets[predicted.headline], if_complete=if_complete)
    return ValidatedModel(targets, [at_headline for (at_headline,) in subgroups])
