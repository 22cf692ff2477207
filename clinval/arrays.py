"""The array types that the numerical code passes around."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Flags = NDArray[np.bool_]
type Rows = NDArray[Any] | slice

LOGICAL_LEVELS = ("FALSE", "TRUE")
EMPTY = np.empty(0)
NO_ROWS = np.empty(0, np.int64)
Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Factor:
    """A categorical column. A code indexes the levels, and -1 is missing."""

    codes: Ints
    levels: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> Factor:
        return Factor(self.codes[rows], self.levels)

    def counts(self) -> Ints:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.levels))

    def with_levels(self, levels: tuple[str, ...]) -> Factor:
        """The same values under other levels. A value that is not among them becomes missing."""
        position = {level: index for index, level in enumerate(levels)}
        return Factor(np.array([*(position.get(level, -1) for level in self.levels), -1])[self.codes], levels)

    def without_unused(self) -> Factor:
        return self.with_levels(tuple(level for level, count in zip(self.levels, self.counts(), strict=True) if count))

    def unseen(self, levels: tuple[str, ...]) -> dict[str, int]:
        """The values outside `levels`, with their counts."""
        present = zip(self.levels, self.counts().tolist(), strict=True)
        return {level: count for level, count in present if count and level not in levels}


type Column = Floats | Factor
type Columns = Mapping[str, Column]


def is_missing(column: Column) -> Flags:
    return column.codes < 0 if isinstance(column, Factor) else np.isnan(column)


def is_everyone(counts: Floats) -> bool:
    """The ends alone rule most resamples out."""
    return bool(len(counts) and counts[0] == 1 == counts[-1] and (counts == 1).all())


def take(columns: Columns, rows: Rows) -> dict[str, Column]:
    return {name: column[rows] for name, column in columns.items()}


def one_after_another(each: Sequence[Columns]) -> dict[str, Column]:
    """The patients of several sets of the same columns, with the same levels."""
    joined: dict[str, Column] = {}
    for name, first in each[0].items():
        columns: list[Any] = [of_set[name] for of_set in each]
        if isinstance(first, Factor):
            joined[name] = Factor(np.concatenate([column.codes for column in columns]), first.levels)
        else:
            joined[name] = np.concatenate(columns)
    return joined


def number_text(value: float) -> str:
    """A number as R writes it in a level or a term: 15 digits, scientific only where that is shorter."""
    if not np.isfinite(value):
        return "NaN" if np.isnan(value) else "Inf" if value > 0 else "-Inf"
    rounded = float(f"{value:.15g}") + 0.0
    return min(np.format_float_positional(rounded, trim="-"), np.format_float_scientific(rounded, trim="-"), key=len)


def significant(values: Floats, digits: int) -> Floats:
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


def as_factor(column: Column) -> Factor:
    """Numbers become levels in order of value."""
    if isinstance(column, Factor):
        return column
    values = np.unique(column[~np.isnan(column)])
    codes = np.where(np.isnan(column), -1, np.searchsorted(values, column))
    return Factor(codes, tuple(number_text(value) for value in values))


def as_number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if np.isfinite(value) else None


def are_ascending_numbers(texts: Sequence[str]) -> bool:
    return None not in map(as_number, texts) and list(texts) == sorted(texts, key=float)


def find_level(label: str, levels: tuple[str, ...]) -> str | None:
    """The level that a label from the config names: exactly, or else by value or in another letter case."""
    if label in levels:
        return label
    value = as_number(label)
    alike = [
        level
        for level in levels
        if level.casefold() == label.casefold() or (value is not None and as_number(level) == value)
    ]
    return alike[0] if len(alike) == 1 else None


def moments(time: Floats, weights: Floats | None = None) -> tuple[Ints, Floats]:
    """Each patient's place among the distinct times, and the number at risk at each of those."""
    moment = np.unique(time, return_inverse=True)[1]
    return moment, np.cumsum(np.bincount(moment, weights)[::-1], dtype=np.float64)[::-1]


def members(groups: Factor) -> dict[str, Ints]:
    order = np.argsort(groups.codes, kind="stable")
    ends = np.searchsorted(groups.codes[order], np.arange(len(groups.levels) + 1))
    return {level: order[ends[code] : ends[code + 1]] for code, level in enumerate(groups.levels)}


def sums_by(groups: Ints, weights: Floats | Flags, size: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, weights, size), np.float64)
