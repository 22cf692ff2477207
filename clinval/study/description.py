"""Describes the analysed patients: the data flow and Table 1."""

import numpy as np

from clinval.arrays import Column, Factor, Flags, Floats, as_factor, is_missing
from clinval.numerics.risk_sets import Censoring
from clinval.outcomes.outcome import Outcome
from clinval.resampling.scoring import outcome_groups
from clinval.storage.findings import Sample, Summary
from clinval.storage.model_file import Predictor
from clinval.study.datasets import DataSet


def describe_sample(data: DataSet, outcome: Outcome, predictors: tuple[Predictor, ...], outcome_column: str) -> Sample:
    cohort, coding = data.cohort, data.cohort.coding
    groups = outcome_groups(outcome)
    columns: dict[str, Column] = {} if outcome.is_risk else {outcome_column: outcome.y}
    for predictor in (predictor for predictor in predictors if predictor.name in cohort.predictors):
        column = cohort.predictors[predictor.name]
        few = predictor.values or (
            not predictor.limits and isinstance(column, np.ndarray) and np.isin(column, (0, 1)).all()
        )
        columns[predictor.name] = as_factor(column) if few or predictor.levels else column
    everyone = {"all": np.ones(len(cohort), bool)} | groups
    incomplete = int(np.any([is_missing(column) for column in cohort.predictors.values()], axis=0).sum())
    labels = {"event": (coding.event,), "no_event": coding.no_event, "competing": coding.competing}
    return Sample(
        name=data.name,
        n=len(cohort),
        events=int((outcome.y == 1).sum()) if outcome.is_risk else None,
        groups={name: int(members.sum()) for name, members in groups.items()},
        rows_read=cohort.flow.rows_read,
        excluded=cohort.flow.excluded,
        missing=cohort.flow.missing,
        characteristics={
            name: {group: _summary(column, members) for group, members in everyone.items()}
            for name, column in (columns | {k: v for k, v in cohort.subgroups.items() if k not in columns}).items()
        },
        coding={name: labels[name] for name in groups if any(labels[name])},
        imputed=incomplete or None,
        clusters=None if cohort.clusters is None else int(cohort.clusters.max()) + 1,
        median_follow_up=_median_follow_up(outcome.time, outcome.y == 0) if outcome.is_timed else None,
    )


def _summary(column: Column, members: Flags) -> Summary:
    column = column[members]
    missing = int(is_missing(column).sum())
    if isinstance(column, Factor):
        return Summary(missing=missing, counts=dict(zip(column.levels, column.counts().tolist(), strict=True)))
    known = column[~np.isnan(column)]
    return Summary(missing=missing, quartiles=np.quantile(known, [0.25, 0.5, 0.75]) if len(known) else None)


def _median_follow_up(time: Floats, censored: Flags) -> float | None:
    """By reverse Kaplan-Meier, as R's survfit(Surv(time, status == 0) ~ 1) gives it."""
    times, first = np.unique(time, return_index=True)
    before = Censoring(time, censored, events_first=False).just_before(np.ones(len(time)))[first]
    last = time == times[-1]
    followed = np.r_[before[1:], before[-1] * (1 - censored[last].mean())]
    # Where the curve rests at exactly a half, the median is the middle of that stretch.
    reached, passed = times[followed <= 0.5 + 1e-9], times[followed < 0.5 - 1e-9]
    return float((reached[0] + (passed[0] if len(passed) else reached[0])) / 2) if len(reached) else None
