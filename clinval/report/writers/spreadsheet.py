"""CSV in which a user's text stays text when a spreadsheet opens it."""

import csv
import io
import re

from clinval.report.blocks import ITALIC_P, Table
from clinval.report.numbers import MINUS


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe before it makes it text."""
    return (
        f"'{cell}"
        if re.match(r"\s*[=+@-]|[\t\r]", cell) and not re.fullmatch(r"[+-]?[\d.]+(e[+-]?\d+)?", cell)
        else cell
    )


def table_csv(table: Table) -> bytes:
    text = io.StringIO()
    for cells in (table.header, *(row.cells for row in table.rows)):
        plain = (cell.replace(MINUS, "-") if re.fullmatch(rf"{MINUS}[\d.]+", cell) else cell for cell in cells)
        csv.writer(text).writerow(as_text(cell.replace("\n", " ").replace(ITALIC_P, "P")) for cell in plain)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads accents
