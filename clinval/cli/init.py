"""clinval init"""

import os
from pathlib import Path

from clinval.cli.terminal import say
from clinval.config.schema import DataFile
from clinval.data.columns import ColumnReader
from clinval.data.readers import read_table
from clinval.errors import ClinvalError, located
from clinval.workflows.folder import write_file
from clinval.workflows.starter.text import starter_config


def init(data: Path, outcome: str | None, out: Path | None, file: DataFile) -> int:
    target = out or Path(data.name.removesuffix(".gz")).with_suffix(".yaml")
    if target.exists():
        raise ClinvalError(f"{target} exists already. Name another file with `--out`.")
    table = read_table(data, file, [outcome] if outcome else [])
    with located("`--outcome`"):
        outcome = outcome and table.column(outcome).name
    path = os.path.relpath(data, target.parent) if data.absolute().anchor == target.absolute().anchor else str(data)
    write_file(target, starter_config(ColumnReader(table, file), Path(path).as_posix(), outcome).encode())
    say(
        f"Wrote {target}. {'Look it over' if outcome else 'Name the outcome in it'}, then:\n  clinval check "
        f"{target}\n  clinval run {target}"
    )
    return 0
