"""A data file's cells, before any column has been given a type."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clinval.arrays import Flags, Ints
from clinval.errors import ClinvalError, counted, quoted, suggestion

SUMMARY_WORDS = r"(?i)^\s*((grand )?totals?|sum|mean|average)\s*:?\s*$"
HEADER_SEARCH_ROWS = 50
READERS = 2  # threads that convert or hash columns


@dataclass(frozen=True)
class RawColumn:
    name: str
    cells: Any
    """An Arrow array of numbers or of text. Dates are ISO text."""
    label: str | None = None
    value_labels: dict[Any, str] = field(default_factory=dict)
    levels: tuple[str, ...] | None = None
    """The order of a factor."""

    @property
    def is_text(self) -> bool:
        return not pa.types.is_floating(self.cells.type)

    def blank(self, rows: Ints) -> Flags:
        cells = self.cells if len(rows) == len(self.cells) else self.cells.take(rows)
        empty = pc.equal(pc.utf8_trim_whitespace(cells), "") if self.is_text else pc.is_nan(cells)
        return flags(pc.fill_null(empty, True))


@dataclass(frozen=True)
class Table:
    columns: tuple[RawColumn, ...]
    row_numbers: Ints
    """Each row's number as the user sees it, for messages."""
    reading: tuple[str, ...]
    """How the file was read, for the report."""
    dialect: dict[str, str] = field(default_factory=dict)
    """The same for a program: `separator`, `encoding`, `sheet` and the rows to `skip`."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns if column.name]

    def matches(self, name: str) -> list[RawColumn]:
        exact = [column for column in self.columns if column.name == name]
        return exact or [column for column in self.columns if column.name.casefold() == name.casefold()]

    def column(self, name: str) -> RawColumn:
        found = self.matches(name)
        if not found:
            lone = (
                "The file was read as one column: give its `separator`."
                if len(self.columns) == 1 and self.dialect
                else None
            )
            raise ClinvalError(f"there is no column `{name}`. {lone or suggestion(name, self.names)}")
        if len(found) > 1:
            raise ClinvalError(f"{len(found)} columns are called {quoted(c.name for c in found)}. Rename all but one.")
        return found[0]

    def rows_text(self, rows: Ints, cells: Any = None) -> str:
        shown = [
            f"{self.row_numbers[row]}" + ("" if cells is None else f" ({quoted([cells[row]])})") for row in rows[:4]
        ]
        more = f" and {len(rows) - 4:,} more" if len(rows) > 4 else ""
        return f"row{'s' if len(rows) > 1 else ''} {', '.join(shown)}{more}"

    def renamed(self, names: dict[str, str]) -> "Table":
        """The table with the column of each value of `names` under its key."""
        moved = [replace(self.column(own), name=name) for name, own in names.items()]
        replaced = {name.casefold() for name in names}
        return replace(self, columns=(*moved, *(c for c in self.columns if c.name.casefold() not in replaced)))

    def tidied(self) -> "Table":
        """Without empty rows. A table with no patients, or with a row of totals, is refused."""
        empty = np.arange(len(self))
        for column in self.columns:
            empty = empty[column.blank(empty)]
        if len(empty) == len(self):
            raise ClinvalError("it has no rows of data.")
        table = self
        if len(empty):
            kept = np.delete(np.arange(len(self)), empty)
            columns = tuple(replace(column, cells=column.cells.take(kept)) for column in self.columns)
            note = f"{counted(len(empty), 'empty row')} skipped"
            table = Table(columns, self.row_numbers[kept], (*self.reading, note), self.dialect)
        table._refuse_totals()
        return table

    def _refuse_totals(self) -> None:
        for column in self.columns:
            last = column.cells[-1:]
            summary = column.is_text and pc.match_substring_regex(last, SUMMARY_WORDS)[0].as_py()
            # In a column of a few categories, "total" is a kind of operation.
            if summary and pc.sum(pc.equal(column.cells, last[0])).as_py() == 1:
                raise ClinvalError(
                    f"row {self.row_numbers[-1]} (`{last[0]}`) looks like a row of totals, not a patient. Delete it."
                )


def flags(array: Any) -> Flags:
    return np.asarray(array.to_numpy(zero_copy_only=False), dtype=bool)


def clean_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def find_header(rows: Sequence[Sequence[object]], wanted: Sequence[str]) -> int:
    """The row that holds most of the config's names; failing that, the first that is about as full as any."""
    cells = [[clean_name(cell).casefold() for cell in row if clean_name(cell)] for row in rows[:HEADER_SEARCH_ROWS]]
    if not any(cells):
        raise ClinvalError("it is empty.")
    names = {name.casefold() for name in wanted}
    scores = [(len(names.intersection(row)), len(row)) for row in cells]
    if max(scores)[0]:
        return scores.index(max(scores))
    fullest = max(map(len, cells))
    return next(index for index, row in enumerate(cells) if len(row) >= fullest - 1 and len(row) > fullest / 2)
