"""Sampling weights: how many people of the population each patient stands for."""

from dataclasses import replace

import numpy as np

from clinval.arrays import Floats
from clinval.data.columns import ColumnReader
from clinval.data.responses.response import Response
from clinval.errors import ClinvalError


def read_weights(reader: ColumnReader, name: str) -> Floats:
    weights = reader.numbers(name)
    if len(negative := np.flatnonzero(weights < 0)):
        raise ClinvalError(f"`{name}` is negative in {reader.table.rows_text(negative)}.")
    return weights


def with_weights(response: Response, weights: Floats | None, prevalence: float | None) -> Response:
    """Of the analysed patients. Their scale is of no account, so their mean is made 1."""
    if prevalence:
        share = response.y.mean()
        weights = np.where(response.y == 1, prevalence / share, (1 - prevalence) / (1 - share))
    return response if weights is None else replace(response, weights=weights / weights.mean())
