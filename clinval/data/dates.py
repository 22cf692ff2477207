"""Follow-up time from two columns of dates."""

import re
import warnings
from typing import Any

import numpy as np

from clinval.arrays import Floats
from clinval.data.columns import ColumnReader
from clinval.errors import ClinvalError

DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
ISO_DATE, STATA_DATE = r"\d{4}-\d\d-\d\d", r"\d{1,2}[A-Za-z]{3}\d{4}"


def follow_up(reader: ColumnReader, start: str, end: str, unit: str) -> Floats:
    import pandas as pd

    texts = {name: reader.text(name).to_pandas() for name in (start, end)}
    first = next((text.dropna().iloc[0] for text in texts.values() if text.notna().any()), "")
    readings = [
        {name: pd.to_datetime(text, format=layout, errors="coerce", utc=True) for name, text in texts.items()}
        for layout in _layouts(first, reader.options.date_format)
    ]

    def unread(reading: dict[str, Any], name: str) -> Any:
        return np.flatnonzero(reading[name].isna() & texts[name].notna())

    whole = [reading for reading in readings if not any(len(unread(reading, name)) for name in texts)]
    if not whole:
        best = min(readings, key=lambda reading: sum(len(unread(reading, name)) for name in texts))
        name = next(name for name in texts if len(unread(best, name)))
        raise ClinvalError(
            f"column `{name}`: the date in {reader.table.rows_text(unread(best, name), texts[name])} cannot be read. "
            'Correct it, or give the file\'s `date_format`, such as "%d/%m/%Y".'
        )
    days = [(reading[end] - reading[start]).dt.total_seconds().to_numpy(float) / 86400 for reading in whole]
    if not np.array_equal(days[0], days[-1], equal_nan=True):
        raise ClinvalError(
            f"columns `{start}` and `{end}`: in dates like `{first}`, day and month could be swapped. "
            'Give the file\'s `date_format`: "%d/%m/%Y" or "%m/%d/%Y", for example.'
        )
    return np.asarray(days[0] / DAYS[unit])


def _layouts(example: str, given: str | None) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    if given and re.search(r"%[^aAbBdfHIjmMpSyYz%]|%$|(%\w).*\1", given):
        raise ClinvalError(f'`date_format` cannot be `{given}`. Write it like "%d/%m/%Y".')
    if given or re.match(ISO_DATE, example):
        return [given or "ISO8601"]
    if re.fullmatch(STATA_DATE, example):
        return ["%d%b%Y"]
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(example, dayfirst=dayfirst) for dayfirst in (True, False)}
    # A bare number is a year to pandas, but more likely a spreadsheet's day count.
    return sorted(guess for guess in guesses if guess and "%d" in guess and not example.isdigit()) or ["%Y-%m-%d"]
