"""clinval predict"""

import sys
from pathlib import Path

from clinval.cli.tables import csv_bytes, refuse_overwriting
from clinval.cli.terminal import tell
from clinval.config.schema import DataFile
from clinval.data.readers import read_table
from clinval.procedures.final_model import load_model
from clinval.workflows.folder import write_file
from clinval.workflows.predict import at_horizons, predict_table


def predict(model_path: Path, data: Path, out: Path | None, horizons: list[float], file: DataFile) -> int:

    if out:
        refuse_overwriting(out, [model_path, data])
    model = load_model(model_path)
    model = at_horizons(model, horizons) if horizons else model
    columns, warnings = predict_table(model, read_table(data, file, [p.name for p in model.needed]), file)
    tell("warning", warnings)
    if out:
        write_file(out, csv_bytes(columns))
    else:
        sys.stdout.buffer.write(csv_bytes(columns))
    return 0
