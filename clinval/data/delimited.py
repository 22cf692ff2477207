"""Reads CSV and its relatives."""

import csv
import gzip
import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.csv

from clinval.config.schema import DataFile
from clinval.data.table import HEADER_SEARCH_ROWS, RawColumn, Table, clean_name, find_header
from clinval.errors import ClinvalError, counted
from clinval.text import decode

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
SAMPLE_CHARACTERS = 2_000_000


def read_delimited(path: Path, options: DataFile, wanted: Sequence[str]) -> Table:
    packed = path.suffix.lower() == ".gz"
    text, encoding = decode(gzip.decompress(path.read_bytes()) if packed else path.read_bytes(), options.encoding)
    sample = "".join(_first_lines(text))
    dialect = None if options.separator else clevercsv.Sniffer().sniff(sample or ",", delimiters=list(SEPARATORS))
    separator = options.separator or (dialect and dialect.delimiter) or ","
    if f'{separator} "' in sample:
        text = text.replace(f'{separator} "', f'{separator}"')

    lines = _first_lines(text)
    reader = csv.reader(lines, delimiter=separator)
    rows, ends = [], []
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    header = find_header(rows, wanted)
    names = _padded(rows[header], rows[header + 1 : -1], lines[ends[header] :])
    body = pa.py_buffer(text.encode()).slice(len("".join(lines[: ends[header]]).encode()))
    del text
    columns, row_numbers = _parse(body, len(names), separator, first_row=header + 2)
    reading = (
        f"{'gzipped ' if packed else ''}{encoding} text",
        f"separated by {SEPARATORS.get(separator, repr(separator))}",
        *([f"header in row {header + 1}"] if header else []),
    )
    raw = tuple(RawColumn(clean_name(name), cells) for name, cells in zip(names, columns, strict=True))
    return Table(
        raw,
        row_numbers,
        reading,
        {"separator": separator, "encoding": encoding, "skip": str(ends[header - 1] if header else 0)},
    )


def _first_lines(text: str) -> list[str]:
    return list(islice(io.StringIO(text[:SAMPLE_CHARACTERS], newline=""), HEADER_SEARCH_ROWS))


def _padded(names: list[str], rows: list[list[str]], lines: list[str]) -> list[str]:
    """The header, with a blank name for R's row names or for a separator that ends each row."""
    if rows and all(len(row) == len(names) + 1 for row in rows if row):
        if not any(row[-1].strip() for row in rows if row):
            return [*names, ""]
        if all(re.match(r'"\d+"|\s*$', line) for line in lines):
            return ["", *names]
    return names


def _parse(body: Any, width: int, separator: str, first_row: int) -> tuple[list[Any], Any]:
    skipped: list[int] = []
    uneven: list[Any] = []

    def on_uneven(row: Any) -> str:
        if row.text.replace(separator, "").strip():
            uneven.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    if not body.size:
        raise ClinvalError("it has no rows of data.")
    keys = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=1 << 22),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_uneven
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        if not uneven:
            raise
        raise ClinvalError(
            f"row {first_row + uneven[0].number - 1} has {counted(uneven[0].actual_columns, 'field')}, but the "
            "header has "
            f"{width}. "
            "Look there for a note, an unclosed quote or an unquoted separator, or give the file's `separator`."
        ) from None
    return table.columns, first_row + np.delete(np.arange(table.num_rows + len(skipped)), skipped)
