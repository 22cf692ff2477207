"""What the tests of a regression's assumptions share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clinval.arrays import Flags, Ints
from clinval.formula.design import Design
from clinval.numerics.pooling import Departures, pooled_chi_squared
from clinval.numerics.score_tests import DesignCovariance
from clinval.procedures.problem import Problem
from clinval.storage.findings import GLOBAL, Cause, Diagnostics, Test


def not_tested(
    diagnostics: Diagnostics, assumption: str, reason: str = "the test is for a model without a penalty"
) -> Diagnostics:
    return diagnostics.replace(not_computed=diagnostics.not_computed | {assumption: reason})


def tested_terms(design: Design, columns: Flags) -> dict[str, Ints]:
    """The places of each term among these columns, and then of all together."""
    return design.places_among(columns) | {GLOBAL: np.arange(columns.sum())}


def design_covariance(problem: Problem) -> DesignCovariance | None:
    """None where the likelihood is a true one."""
    if not problem.learner.needs_sandwich:
        return None
    return problem.sampling.take(problem.likelihood.rows).covariance


def assumption_test(problem: Problem, term: str, departures: Departures, cause: Cause | None = None) -> Test:
    statistic, p = departures.test(problem.sampling.test_degrees)
    return Test(term=term, statistic=statistic, df=len(departures.values), p=p, cause=cause)


def pooled_over_imputations(each: Sequence[Diagnostics]) -> Diagnostics:
    """One imputation alone would count its made-up values as evidence. Curves stay those of the first."""
    first = each[0]
    changes: dict[str, Any] = {}
    for name in ("proportional_hazards", "proportional_odds", "constant_time_ratios"):
        if getattr(first, name):
            by_imputation = filter(None, (getattr(diagnostics, name) for diagnostics in each))
            changes[name] = tuple(map(_pooled, zip(*by_imputation, strict=False)))
    if first.baseline_shape:
        changes["baseline_shape"] = _pooled([one.baseline_shape for one in each if one.baseline_shape])
    return first.replace(**changes)


def _pooled(tests: Sequence[Test]) -> Test:
    from scipy.special import chdtri

    first = tests[0]
    p_values = np.array([test.p for test in tests], float)
    if len(tests) == 1 or np.isnan(p_values).any():
        return first
    # By way of the p-values, since under clusters they come from F tests.
    statistic, p = pooled_chi_squared(chdtri(first.df, np.maximum(p_values, 1e-300)), first.df)
    return first.replace(statistic=statistic, p=p)
