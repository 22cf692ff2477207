"""The main model against another, on the same patients and resamples."""

from typing import Any

import numpy as np

from clinval.arrays import Floats
from clinval.evaluation.validated import Validated
from clinval.formula.design import Matrix
from clinval.measures.registry import MEASURES
from clinval.numerics.algebra import SINGULAR, cross_products, solve
from clinval.procedures.procedure import Training
from clinval.procedures.regression import RegressionProcedure
from clinval.resampling.loop import Candidate
from clinval.storage.findings import AtThreshold, Estimate, Measures, Test

MAIN, OTHER = "main", "other"


def difference(main: Validated, other: Validated) -> Measures:
    ours, theirs, found = main.apparent.target, other.apparent.target, {}
    for position, key in enumerate(ours.measures):
        if MEASURES[key].is_compared and key in theirs.measures:
            reason = ours.why_incomparable(key, theirs)
            found[key] = (
                Estimate.undefined(reason) if reason else main.minus(other, position, theirs.measures.index(key))
            )
    return found


def paired(main: Validated, other: Validated) -> dict[str, Any]:
    """The fields of `Paired`."""
    ours, theirs = main.apparent.scorer, other.apparent.scorer
    at_thresholds = [
        AtThreshold(
            threshold=t,
            measures={
                "net_benefit": main.minus(other, *(own.positions_at(t)["net_benefit"] for own in (ours, theirs)))
            },
        )
        for t in np.intersect1d(ours.grid.decisions, theirs.grid.decisions).tolist()
    ]
    return {"difference": difference(main, other), "difference_at_thresholds": tuple(at_thresholds)}


def likelihood_ratio(main: Candidate, other: Candidate, training: Training) -> Test | None:
    """Where both are plain fits of one likelihood, and one is a special case of the other."""
    ours, theirs = main.procedure, other.procedure
    if not (isinstance(ours, RegressionProcedure) and isinstance(theirs, RegressionProcedure)):
        return None
    if not ours.shares_likelihood_with(theirs):
        return None
    sizes = [len(candidate.final.rule.parameters) for candidate in (main, other)]
    (smaller, small), (larger, large) = sorted(
        [(ours, main), (theirs, other)], key=lambda pair: len(pair[0].design.columns)
    )
    if sizes[0] == sizes[1] or not _spans(larger.patients.matrix, smaller.patients.matrix, larger.learner.has_baseline):
        return None
    rise = smaller.criterion(small.final, training) - larger.criterion(large.final, training)
    df, likelihood = abs(sizes[0] - sizes[1]), larger.learner.likelihood(training.counts, 0)
    name = MAIN if larger is ours else OTHER
    return Test(term=name, statistic=max(rise, 0), df=df, p=likelihood.p_value(rise, df, max(sizes)))


def _spans(larger: Matrix, smaller: Matrix, has_baseline: bool) -> bool:
    """Whether the larger's columns determine the smaller's, and the difference between their offsets."""
    constant = np.ones((int(has_baseline), len(larger)))
    added: list[Floats] = [*smaller.x, smaller.offset - larger.offset]
    rows = np.vstack([constant, larger.x, *added])
    determined = solve(cross_products(rows, np.ones(len(larger))), np.zeros(len(rows)), SINGULAR)[1]
    return bool(determined[-len(added) :].all())
