"""On the first run after installing, a second process compiles the measures while this one compiles the solver."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import call

import numpy as np

from clinval.measures.benefit import accuracy, binary_benefit, censored_benefit
from clinval.measures.calibration import distances
from clinval.measures.concordance import area_under_roc, survival_pairs
from clinval.measures.error import risk_errors
from clinval.measures.instability import disagreement, patient_spread
from clinval.measures.ranking import Prediction, pool_ties, rank_predictions
from clinval.numerics.jit import awaits_cache
from clinval.numerics.random_streams import r_counts
from clinval.numerics.risk_sets import Censoring, Timeline
from clinval.numerics.splines import spline_basis
from clinval.resampling.local_workers import pool_of


@contextmanager
def compiling_ahead(jobs: int | None, has_follow_up: bool) -> Iterator[None]:
    """The kernels reach this process through the cache on disk. It compiles any that are not there in time."""
    if jobs == 1 or multiprocessing.current_process().daemon or not awaits_cache(patient_spread):
        yield
        return
    with pool_of(call, processes=1) as pool:
        pool.submit([partial(call_the_measures, has_follow_up)])
        yield


def call_the_measures(has_follow_up: bool) -> None:
    """With the types, and in about the order, in which a run needs them."""
    risks = np.array([0.2, 0.4, 0.6])
    ones = np.ones(3)
    order = np.arange(3)
    ranked = rank_predictions(Prediction(risks, risks))
    groups = pool_ties(ranked, ones, risks, risks)
    next(r_counts(1, 3, 1))
    disagreement(risks, risks, ones, ones, risks)
    if has_follow_up:
        Censoring(risks, order == 0).just_before(ones)
        survival_pairs(Timeline(risks, order > 0, 0 * order).risk_sets(ones), ranked)
        censored_benefit(risks, order, ones, ones, risks)
    else:
        binary_benefit(groups, risks)
    area_under_roc(groups)
    risk_errors(groups)
    spline_basis(risks, risks, 1)
    accuracy(groups, risks)
    distances(risks, groups)
    patient_spread(risks, np.ones((3, 2)), ones, 0.0, 0.1, 10)
