"""What the tests of a regression's assumptions share."""

import numpy as np

from clinval.arrays import Flags, Ints
from clinval.formula.design import Design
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
    if not (problem.sampling.needs_sandwich or problem.learner.is_robust):
        return None
    return problem.sampling.take(problem.likelihood.rows).covariance


def assumption_test(problem: Problem, term: str, statistic: float, df: int, cause: Cause | None = None) -> Test:
    """Under clusters or strata this is Hotelling's F, since a global test can use up many of the design's degrees."""
    degrees = problem.sampling.test_degrees
    if np.isinf(degrees):
        return Test.of(term, statistic, df, cause)
    left = degrees - df + 1
    return Test.of(term, statistic * left / degrees if left > 0 else np.nan, df, cause, left)
