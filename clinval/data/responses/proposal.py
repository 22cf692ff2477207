"""Proposes the `outcome` block of a starter config, from a column and those beside it."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from clinval.arrays import Column, Factor, Floats, as_factor
from clinval.config.schema import Outcome
from clinval.data.coding import Status, spaced
from clinval.data.columns import ColumnReader
from clinval.data.responses import RESPONSES, infer_type
from clinval.errors import ClinvalError, shortened

UNITS = "(day|week|month|year|yr)s?"
FOLLOW_UP = re.compile(
    rf"(\w{{1,2}} ?)?time( (in )?{UNITS})?|(follow ?up|fu|surv(ival)?|os|pfs|dfs|rfs) ?(time)? ?(in )?({UNITS})?"
    rf"|(event|obs|death|study|exit) ?(time|{UNITS})|(time|{UNITS}) (to|until) .*|days|months|years|aval|ttr|tte"
)


@dataclass
class Proposal:
    settings: dict[str, object]
    remarks: dict[str, str] = field(default_factory=dict)
    """Comments, by the key beside which they stand."""
    follow_up: list[str] = field(default_factory=list)
    """The columns that look like a time to an event, and so cannot be predictors."""


def propose_outcome(reader: ColumnReader, name: str, others: dict[str, Column]) -> Proposal:
    values = reader.column(name)
    if infer_type(reader, Outcome(column=name)) == "continuous":
        return Proposal({"type": "continuous", "column": name})
    times = _follow_up_columns(name, others)
    kinds = len(as_factor(values).without_unused().levels)
    if kinds > 2 and not times and not isinstance(values, Factor):
        return Proposal({"type": "continuous", "column": name}, {"type": f"it has only {kinds} values"})
    outcome_type = "binary" if not times else "survival" if kinds <= 2 else "competing_risks"
    proposal = Proposal({"type": outcome_type, "column": name}, follow_up=list(times))
    outcome = Outcome.model_validate(proposal.settings | {"time": next(iter(times), None)})
    status = Status.read(reader, outcome, in_external=False)
    choices = shortened(" or ".join(status.levels))
    try:
        coding = RESPONSES[outcome_type].read(reader, outcome, in_external=False).coding
        proposal.settings["event"] = coding.event
        if coding.competing:
            proposal.settings["censored"] = list(coding.no_event)
            proposal.remarks["event"] = f"check this: it is one of {choices}, and the rest compete with it"
    except ClinvalError:
        senses = sorted(status.levels, key=lambda level: {False: 0, None: 1, True: 2}[status.sense(level)])
        if len(senses) == 2 and status.sense(senses[0]) != status.sense(senses[1]):
            proposal.settings["event"], proposal.remarks["event"] = senses[1], f"check this: it is one of {choices}"
    if "event" not in proposal.settings:
        for key, meaning in (("event", "the event"), ("censored", "censored"))[
            : 1 + (outcome_type == "competing_risks")
        ]:
            proposal.settings[key], proposal.remarks[key] = None, f"name the value that means {meaning}: {choices}"
    if times:
        column, time = next(iter(times.items()))
        proposal.settings |= {"time": column, "horizon": _round_horizon(time)}
        proposal.remarks["time"] = "if this is not follow-up, set `type: binary` and remove it with `horizon`"
        proposal.remarks["horizon"] = f"choose it on clinical grounds; follow-up runs to {np.nanmax(time):.4g}"
    return proposal


def _follow_up_columns(outcome: str, columns: dict[str, Column]) -> dict[str, Floats]:
    """The likeliest first: named after the outcome, as `dtime` is after `death`, or else the shortest name."""
    stem = re.sub(r" ?(status|event|cnsr)", "", spaced(outcome)).strip()
    found = {
        name: column
        for name, column in columns.items()
        if isinstance(column, np.ndarray)
        and (FOLLOW_UP.fullmatch(words := spaced(name).strip()) or re.fullmatch(rf"{stem} ?(time|{UNITS})", words))
        and not (column < 0).any()
        and len(np.unique(column[~np.isnan(column)])) > 5
    }

    def likelihood(name: str) -> tuple[bool, int, bool, int]:
        shared = len(list(takewhile(bool, map(str.__eq__, stem, spaced(name)))))
        return name.casefold() == "time" and shared < 2, shared, "fu" in name.casefold(), -len(name)

    return {name: found[name] for name in sorted(found, key=likelihood, reverse=True)}


def _round_horizon(time: Floats) -> float | int:
    """One significant digit, within the time for which a quarter of the patients are still followed."""
    reach = float(np.nanquantile(time[time > 0], 0.75))
    step = 10.0 ** np.floor(np.log10(reach))
    horizon = float(f"{reach // step * step:.1g}")
    return int(horizon) if horizon >= 1 else horizon
