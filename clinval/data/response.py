"""Reads the outcome: what happened to each patient, and when."""

from dataclasses import dataclass

import numpy as np

from clinval.arrays import Column, Factor, Floats, find_level
from clinval.config.rules import TIMED
from clinval.config.schema import Outcome, OutcomeType
from clinval.data.columns import ANSWERS, ColumnReader
from clinval.data.dates import follow_up
from clinval.errors import ClinvalError, Problems, located, quoted

# R's survival package treats times this close as tied, since they differ by rounding alone.
TIME_TOLERANCE = float(np.sqrt(np.finfo(float).eps))
# An outcome with so few values is more likely a binary one with stray codes than a measurement.
FEW_VALUES = 4


@dataclass(frozen=True)
class Coding:
    """The values of the outcome column, by what they mean."""

    event: str | None = None
    no_event: str | None = None
    competing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Response:
    y: Floats
    """The value, or 0 for no event, 1 for the event and 2 for a competing event."""
    time: Floats | None
    coding: Coding


def infer_type(column: Column) -> OutcomeType:
    return (
        "binary"
        if isinstance(column, Factor) or len(np.unique(column[~np.isnan(column)])) <= FEW_VALUES
        else "continuous"
    )


def read_response(reader: ColumnReader, outcome: Outcome) -> Response:
    if outcome.type == "continuous":
        return Response(reader.numbers(outcome.column), None, Coding())
    problems, time = Problems(), None
    with problems.collect():
        status = reader.categories(outcome.column).without_unused()
        with located(f"column `{outcome.column}`"):
            coding = _coding(status.levels, reader.codes.get(outcome.column, {}), outcome)
    if outcome.type in TIMED:
        with problems.collect():
            time = _read_time(reader, outcome)
    problems.refuse_any()
    meaning = [1.0 if level == coding.event else 2.0 if level in coding.competing else 0.0 for level in status.levels]
    return Response(np.array([*meaning, np.nan])[status.codes], time, coding)


def _coding(levels: tuple[str, ...], codes: dict[str, str], outcome: Outcome) -> Coding:
    def level_of(label: str) -> str | None:
        by_code = {codes.get(level, level): level for level in levels}
        return find_level(label, levels) or by_code.get(find_level(label, tuple(by_code)) or "")

    def answering(answer: bool) -> str | None:
        return next((level for level in levels if ANSWERS.get(level.casefold()) is answer), None)

    def named(key: str, label: str) -> str:
        # An editor may save `event: yes` as `true`.
        level = level_of(label) or (answering(ANSWERS[label.casefold()]) if label.casefold() in ANSWERS else None)
        if level is None:
            raise ClinvalError(f"`outcome.{key}` is `{label}`, but the column holds {quoted(levels) or 'no values'}.")
        return level

    if outcome.type == "competing_risks":
        event = named("event", outcome.event) if outcome.event else level_of("1")
        censored = named("censored", outcome.censored) if outcome.censored else level_of("0")
        if event is None or event == censored or (censored is None and not outcome.event):
            raise ClinvalError(
                f"it holds {quoted(levels)}. Name one as `outcome.event`, another as `outcome.censored`."
            )
        if censored is None and not all(level.isdigit() for level in levels):
            raise ClinvalError(f"it holds {quoted(levels)}. Name the value that means censored as `outcome.censored`.")
        competing = tuple(level for level in levels if level not in (event, censored))
        return Coding(event, censored, competing)

    if len(levels) > 2:
        pointer = (
            "For several kinds of event, use `outcome.type: competing_risks`."
            if outcome.type == "survival"
            else (
                "List a code that means missing in `missing_values`, or set `outcome.type` to continuous or "
                "competing_risks."
            )
        )
        raise ClinvalError(f"a {outcome.type} outcome has two values, but this holds {quoted(levels)}. {pointer}")
    if outcome.event:
        event = named("event", outcome.event)
    elif answering(True) and (answering(False) or len(levels) == 1):
        event = answering(True)
    elif set(levels) <= {level_of("0"), level_of("1")}:
        event = level_of("1")
    elif outcome.type == "survival" and set(levels) == {level_of("1"), level_of("2")}:
        event = level_of("2")
    else:
        raise ClinvalError(f"it holds {quoted(levels)}. Name the one that means the event as `outcome.event`.")
    return Coding(event, next((level for level in levels if level != event), None))


def _read_time(reader: ColumnReader, outcome: Outcome) -> Floats:
    if outcome.time:
        time, fault = reader.numbers(outcome.time), f"column `{outcome.time}`: follow-up is negative"
    else:
        assert outcome.start_date and outcome.end_date and outcome.time_unit
        time = follow_up(reader, outcome.start_date, outcome.end_date, outcome.time_unit)
        fault = f"follow-up is negative: `{outcome.end_date}` is before `{outcome.start_date}`"
    if len(negative := np.flatnonzero(time < 0)):
        raise ClinvalError(f"{fault} in {reader.table.rows_text(negative)}. Correct it, or mark it as missing.")
    return time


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
