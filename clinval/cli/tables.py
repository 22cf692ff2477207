"""Per-patient output, which goes only where the user names."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from clinval.errors import ClinvalError
from clinval.report.writers.spreadsheet import as_text
from clinval.workflows.folder import check_can_write


def csv_bytes(columns: dict[str, Any]) -> bytes:
    if "id" in columns:
        columns = columns | {"id": pa.array([text and as_text(text) for text in columns["id"]], pa.string())}
    saved = io.BytesIO(csv_line(columns).encode())
    saved.seek(0, io.SEEK_END)
    table = pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
    pyarrow.csv.write_csv(table, saved, pyarrow.csv.WriteOptions(include_header=False))
    return saved.getvalue()


def csv_line(cells: Iterable[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()


def refuse_overwriting(target: Path, inputs: Iterable[Path]) -> None:
    if target.is_dir():
        raise ClinvalError(f"{target} is a folder. Name a file.")
    if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise ClinvalError(f"{target} is an input, and would be overwritten. Name another file.")
    check_can_write(target.parent)
