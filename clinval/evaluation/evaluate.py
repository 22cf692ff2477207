"""Evaluates every model of a study in one data set, whether or not it was fitted to those patients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clinval.arrays import EMPTY
from clinval.config.schema import Config
from clinval.data.cohort import Cohort
from clinval.evaluation.grouping import Grouping
from clinval.evaluation.performance.assessment import Assessor
from clinval.evaluation.performance.comparison import paired
from clinval.evaluation.performance.curves import curves, outcome_counts
from clinval.evaluation.performance.out_of_fold import may_count_out_of_fold, out_of_fold
from clinval.evaluation.performance.reclassification import reclassification
from clinval.evaluation.performance.risk_groups import by_total, risk_groups
from clinval.evaluation.performance.subgroups import by_column, subgroup
from clinval.evaluation.performance.validated import Validated
from clinval.evaluation.performance.validation import ValidatedModel, assessor_for, validate_fixed, validate_refitted
from clinval.evaluation.predicted import put_to_work
from clinval.evaluation.stability.patient_spread import PatientSpread
from clinval.evaluation.stability.summary import stability_at
from clinval.procedures.developed import Developed
from clinval.resampling.loop import Candidate
from clinval.resampling.resample import resample
from clinval.resampling.schemes.bootstrap import Resampled
from clinval.resampling.workers import Workers
from clinval.storage.displays import OutOfFold
from clinval.storage.evaluations import DataSetResults, Evaluation
from clinval.storage.findings import Performance, Reclassification, RiskGroups, Sample, Stability, Subgroups


@dataclass
class Evaluated:
    """The models in one data set. The first is the one with which the others are compared."""

    name: str
    cohort: Cohort
    config: Config
    workers: Workers
    candidates: dict[str, Candidate]
    grouping: Grouping
    resampled: dict[str, Resampled]
    """Of the models that learn from these patients. Like the candidates, they go by their key."""
    spread: PatientSpread | None = None
    """Of the first model's refits, at the headline. `results` leaves it here."""

    @classmethod
    def of(
        cls,
        name: str,
        cohort: Cohort,
        models: Sequence[Developed],
        config: Config,
        workers: Workers,
        fixed: Grouping | None = None,
    ) -> Evaluated:
        """`fixed` is the grouping of an earlier data set, whose quantiles hold here too."""
        candidates, grouping = put_to_work(models, cohort, config, workers, fixed)
        return cls(name, cohort, config, workers, candidates, grouping, resample(candidates, cohort, config, workers))

    @property
    def first(self) -> Candidate:
        return next(iter(self.candidates.values()))

    @cached_property
    def assessor(self) -> Assessor:
        return assessor_for(len(self.cohort), self.config, self.workers)

    def validate(self, key: str) -> ValidatedModel:
        predicted = self.candidates[key].predicted
        if key in self.resampled:
            return validate_refitted(predicted, self.resampled[key], self.assessor, self.cohort.sampling, self.config)
        if not self.resampled:
            return validate_fixed(self.name, predicted, self.assessor, None)
        # Its resamples must pair with those of the other models.
        resamples = self.assessor.resamples if self.config.has_learner else self.config.bootstrap.replicates
        assessor = replace(self.assessor, workers=self.workers.local(), resamples=resamples)
        return validate_fixed(self.name, predicted, assessor, self.cohort.sampling)

    def results(self, sample: Sample) -> DataSetResults:
        evaluations = list(self._evaluations())
        predicted = self.first.predicted
        return DataSetResults(
            sample=sample,
            evaluations=evaluations,
            resamples=self.assessor.resamples,
            imputations=len(predicted.if_complete) or None,
            risk_groups=self._risk_groups() if self.config.risk_groups else None,
            by_total=by_total(predicted, self.grouping, self.assessor),
        )

    def _risk_groups(self) -> RiskGroups | None:
        predicted = self.first.predicted
        flips = self.spread and self.spread.flips[:, len(self.config.thresholds) :]
        resampled = self.resampled.get(next(iter(self.candidates)))
        if not (resampled and self.config.model.learner):
            return risk_groups(predicted, self.grouping, flips)
        assert resampled.repeats
        if not may_count_out_of_fold(resampled.repeats, self.config):
            return None
        return risk_groups(predicted, self.grouping, flips, resampled.repeats.held_out)

    def _evaluations(self) -> Iterator[Evaluation]:
        first = None
        for key, candidate in self.candidates.items():
            validated = self.validate(key)
            for target, at_target in enumerate(validated.targets):
                is_headline = target == candidate.predicted.headline
                held_out = self._out_of_fold(key, target, at_target)
                yield Evaluation(
                    model=key,
                    target=at_target.apparent.target.name,
                    is_headline=is_headline,
                    performance=_performance(at_target, candidate.procedure.exact_measures, held_out),
                    groups=outcome_counts(at_target.apparent.target),
                    stability=self._stability(key, target),
                    recalibration=_recalibration(at_target),
                    subgroups=self._subgroups(key, validated, first) if is_headline else {},
                    reclassification=self._reclassification(at_target, first.targets[target])
                    if first and is_headline
                    else None,
                    **paired(first.targets[target], at_target) if first else {},
                )
            first = first or validated

    def _out_of_fold(self, key: str, target: int, validated: Validated) -> OutOfFold | None:
        if validated.held_out is None:
            return None
        repeats = self.resampled[key].repeats
        assert repeats
        return out_of_fold(validated.held_out, repeats, target, validated.may_count_held_out)

    def _reclassification(self, other: Validated, main: Validated) -> Reclassification | None:
        if main.counted and other.counted:
            return reclassification(main.counted, other.counted)
        return None

    def _stability(self, key: str, target: int) -> Stability | None:
        if key not in self.resampled:
            return None
        candidate = self.candidates[key]
        is_grouped = candidate is self.first and target == candidate.predicted.headline
        cuts = self.grouping.of_groups.predictions if is_grouped else EMPTY
        thresholds = np.array(self.config.thresholds, float)
        stability, spread = stability_at(target, candidate, self.resampled[key], thresholds, cuts, self.workers)
        if is_grouped:
            self.spread = spread
        return stability

    def _subgroups(self, key: str, validated: ValidatedModel, first: ValidatedModel | None) -> Subgroups:
        resampled = self.resampled.get(key)
        groups = []
        for number, group in enumerate(validated.subgroups):
            disagreement = resampled.scores[1 + number].disagreement[:, 0] if resampled else None
            groups.append(subgroup(group, first.subgroups[number] if first else None, disagreement))
        return by_column(self.cohort, groups, validated.subgroups)


def _performance(validated: Validated, exact: tuple[str, ...], held_out: OutOfFold | None) -> Performance:
    scorer = validated.apparent.scorer
    apparent = validated.apparent.measures(exact)
    corrected = validated.measures(apparent)
    drawn = curves(validated.apparent)
    return Performance(
        apparent=apparent,
        optimism=validated.optimism(corrected),
        corrected=corrected,
        if_complete=validated.measures_if_complete(),
        curves=drawn,
        corrected_calibration=validated.band(drawn.calibration, scorer.curve),
        corrected_net_benefit=validated.band(drawn.net_benefit, scorer.benefit),
        thresholds=validated.at_thresholds(),
        out_of_fold=held_out,
    )


def _recalibration(validated: Validated) -> dict[str, float | None]:
    assessment = validated.apparent
    target = assessment.target
    if validated.is_fitted or target.output != "absolute" or not target.informative(target.curve_measure):
        return {}
    has_slope = assessment.measures()["calibration_slope"].estimate is not None
    return dict(target.recalibrated(assessment.ranked)) if has_slope else {}
