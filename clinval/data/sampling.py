"""Reads how the patients were drawn: their weights, clusters and strata."""

from dataclasses import replace
from itertools import compress

import numpy as np

from clinval import limits
from clinval.arrays import Factor, Floats, Ints
from clinval.data.columns import ColumnReader
from clinval.data.designs import CaseControl, Sampling, Stratified
from clinval.data.responses.response import Response
from clinval.errors import ClinvalError, counted, quoted


def read_weights(reader: ColumnReader, name: str) -> Floats:
    weights = reader.numbers(name)
    if len(negative := np.flatnonzero(weights < 0)):
        raise ClinvalError(f"`{name}` is negative in {reader.table.rows_text(negative)}.")
    return weights


def sampled(
    response: Response, weights: Floats | None, clusters: Ints | None, strata: Factor | None, prevalence: float | None
) -> Response:
    """The analysed patients with their design. The scale of weights is of no account, so their mean is made 1."""
    units = np.arange(len(response)) if clusters is None else clusters
    sampling = Sampling(units, np.bincount(units), clusters is not None, weights is not None)
    if strata is not None:
        sampling = _stratified(sampling, strata)
        weights = np.ones(len(response)) if weights is None else weights
    if prevalence:
        is_case = response.y == 1
        share = is_case.mean()
        weights = np.where(is_case, prevalence / share, (1 - prevalence) / (1 - share))
        cases = np.bincount(units, is_case)
        sampling = CaseControl(**vars(sampling), prevalence=prevalence, is_case=is_case, cases=cases)
    _refuse_few_clusters(sampling)
    return replace(response, weights=None if weights is None else weights / weights.mean(), sampling=sampling)


def _stratified(sampling: Sampling, strata: Factor) -> Stratified:
    """A cluster is read within its stratum, since surveys often number them afresh in each."""
    units = _by_appearance(sampling.units * len(strata.levels) + strata.codes)
    first_rows = np.unique(units, return_index=True)[1]
    in_stratum = np.bincount(strata.codes[first_rows], minlength=len(strata.levels))
    if lonely := list(compress(strata.levels, in_stratum == 1)):
        raise ClinvalError(
            f"`strata`: only one {'cluster' if sampling.is_clustered else 'patient'} is analysed in {quoted(lonely)}, "
            "and a variance needs two. Merge each such stratum with a similar one."
        )
    return Stratified(
        units,
        np.bincount(units),
        sampling.is_clustered,
        is_weighted=True,
        stratum_of_unit=_by_appearance(strata.codes[first_rows]),
    )


def _by_appearance(codes: Ints) -> Ints:
    _, first_rows, numbers = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[numbers]


def _refuse_few_clusters(sampling: Sampling) -> None:
    if sampling.is_clustered and sampling.test_degrees < limits.FEWEST_DEGREES:
        raise ClinvalError(
            f"`cluster` has {len(sampling.sizes)} values, which leave {counted(int(sampling.test_degrees), 'degree')} "
            f"of freedom, and an interval needs {limits.FEWEST_DEGREES}. If clusters are numbered afresh in each "
            "stratum, name the strata's column as `strata`. If they are a few centres, remove `cluster` and name them "
            "under `subgroups` or as `dataset.centre`. An external file drops the cluster of `dataset` with "
            "`independent_rows: true`."
        )
