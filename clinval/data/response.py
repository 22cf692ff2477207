"""Reads the outcome: what happened to each patient, and when."""

from dataclasses import dataclass

import numpy as np

from clinval.arrays import Factor, Floats
from clinval.config.rules import TIMED
from clinval.config.schema import Outcome, OutcomeType
from clinval.data.coding import Coding, Status, code_status
from clinval.data.columns import ColumnReader
from clinval.data.dates import follow_up
from clinval.errors import ClinvalError, Problems, located

# R's survival package treats times this close as tied, since they differ by rounding alone.
TIME_TOLERANCE = float(np.sqrt(np.finfo(float).eps))
# An outcome with so few values is more likely a binary one with stray codes than a measurement.
FEW_VALUES = 4


@dataclass(frozen=True)
class Response:
    y: Floats
    """The value, or 0 for no event, 1 for the event and 2 for a competing event."""
    time: Floats | None
    coding: Coding
    status: Status | None = None
    date_layout: str | None = None


def infer_type(reader: ColumnReader, outcome: Outcome) -> OutcomeType:
    if outcome.censored:
        status = Status.read(reader, outcome, in_external=False)
        events = set(status.levels) - set(map(status.level, outcome.censored))
        return "competing_risks" if len(events) > 1 else "survival"
    column = reader.column(outcome.column)
    return (
        "binary"
        if isinstance(column, Factor) or len(np.unique(column[~np.isnan(column)])) <= FEW_VALUES
        else "continuous"
    )


def read_response(reader: ColumnReader, outcome: Outcome, in_external: bool = False) -> Response:
    if outcome.type == "continuous":
        return Response(reader.numbers(outcome.column), None, Coding())
    problems, time, layout = Problems(), None, None
    with problems.collect():
        status = Status.read(reader, outcome, in_external)
        with located(f"column `{outcome.column}`"):
            coding = code_status(status, outcome, reader)
    if outcome.type in TIMED:
        with problems.collect():
            time, layout = _read_time(reader, outcome)
    problems.refuse_any()
    meaning = [1.0 if level == coding.event else 2.0 if level in coding.competing else 0.0 for level in status.levels]
    return Response(np.array([*meaning, np.nan])[status.values.codes], time, coding, status, layout)


def _read_time(reader: ColumnReader, outcome: Outcome) -> tuple[Floats, str | None]:
    if outcome.time:
        time, layout = reader.numbers(outcome.time), None
        fault = f"column `{outcome.time}`: follow-up is negative"
    else:
        assert outcome.start_date and outcome.end_date and outcome.time_unit
        time, layout = follow_up(reader, outcome.start_date, outcome.end_date, outcome.time_unit)
        fault = f"follow-up is negative: `{outcome.end_date}` is before `{outcome.start_date}`"
    if len(negative := np.flatnonzero(time < 0)):
        raise ClinvalError(f"{fault} in {reader.table.rows_text(negative)}. Correct it, or mark it as missing.")
    return time, layout


def settle_times(y: Floats, time: Floats, outcome: Outcome) -> tuple[Floats, Floats]:
    """Tie the times that differ by rounding, check the horizon against them, and censor there if asked."""
    assert outcome.horizon is not None
    horizon, name = outcome.horizon, f"`{outcome.time}`" if outcome.time else "follow-up"
    distinct, position = np.unique(time, return_inverse=True)
    tolerance = TIME_TOLERANCE * distinct.mean()
    starts = np.r_[True, np.diff(distinct) > tolerance]
    time = distinct[starts][np.cumsum(starts) - 1][position]
    time[np.abs(time - horizon) <= tolerance] = horizon
    span = f"{name} runs from {time.min():.4g} to {time.max():.4g}"
    if horizon > time.max():
        raise ClinvalError(f"`outcome.horizon` is {horizon:g}, but {span}. Are both in the same unit?")
    if horizon < (first := time[y == 1].min()):
        raise ClinvalError(
            f"`outcome.horizon` is {horizon:g}, before the first event at {first:.4g}; {span}. Are both in the same "
            "unit?"
        )
    if outcome.censor_at_horizon:
        return np.where(time > horizon, 0.0, y), np.minimum(time, horizon)
    return y, time
