"""Reads the development data, and other data for a model that exists already."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from clinval.analysis.formula_rules import outcome_columns
from clinval.config.schema import Config, DataFile, Dataset, External
from clinval.data.cohort import Cohort, Levels, Needs, select_cohort
from clinval.data.columns import ColumnReader
from clinval.data.fingerprint import column_hashes, table_hash
from clinval.data.formats import read_table, table_from_frame
from clinval.data.table import Table
from clinval.errors import ClinvalError, located
from clinval.results.model_file import Predictor
from clinval.results.record import Source


@dataclass(frozen=True)
class DataSet:
    name: str
    cohort: Cohort
    source: Source
    codes: dict[str, dict[str, str]]
    notes: list[str]


def open_table(file: DataFile, folder: Path, wanted: Sequence[str], frame: Any = None) -> Table:
    if frame is not None:
        return table_from_frame(frame)
    if file.path is None:
        raise ClinvalError("`dataset.path` is required: the data file, relative to the config.")
    return read_table(folder / Path(file.path).expanduser(), file, wanted)


def levels_of(config: Config, names: Sequence[str]) -> dict[str, Levels]:
    return {name: config.variables[name].levels if name in config.variables else None for name in names}


def read_dataset(file: DataFile, reader: ColumnReader, needs: Needs) -> DataSet:
    cohort, table = select_cohort(reader, needs), reader.table
    hashes = column_hashes(cohort.as_read)
    used = [*cohort.as_read, *outcome_columns(needs.outcome)]
    raw = {name: found[0] for name in used if (found := table.matches(name))}
    commas = reader.number_reader.used_commas
    source = Source(
        file=PurePosixPath(file.path).name if file.path else None,
        reading=(*table.reading, *(["decimal commas"] if commas else [])),
        rows=len(table),
        sha256=table_hash(hashes),
        columns=hashes,
        labels={name: column.label for name, column in raw.items() if column.label},
        dialect=table.dialect | ({"decimal": ","} if commas else {}),
        headers={name: column.name for name, column in raw.items() if column.name != name},
    )
    return DataSet(file.name or "data", cohort, source, reader.codes, sorted(set(reader.notes)))


def with_codes(file: DataFile, codes: tuple[str, ...]) -> DataFile:
    """The development data's codes for missing hold in other data too, unless that lists its own."""
    return file.model_copy(update={"missing_values": file.missing_values or codes})


def model_reader(
    table: Table, file: DataFile, predictors: Sequence[Predictor]
) -> tuple[ColumnReader, dict[str, Levels], frozenset[str]]:
    """A reader that knows the model's codes; the model's columns with their levels; and those that are numeric."""
    reader = ColumnReader(table, file, {p.name: p.codes for p in predictors if p.codes})
    return reader, {p.name: p.levels for p in predictors}, frozenset(p.name for p in predictors if not p.levels)


def read_for_model(
    table: Table, file: DataFile, config: Config, predictors: Sequence[Predictor], imputed: frozenset[str]
) -> DataSet:
    """Other patients. An external file may lack the id, the cluster and the subgroups."""
    outcome, roles, subgroups = config.outcome, config.dataset, list(config.subgroups)
    if isinstance(file, External):
        with located("`columns`"):
            table = table.renamed(file.columns)
        outcome = outcome.model_copy(
            update={"event": file.event or outcome.event, "censored": file.censored or outcome.censored}
        )
        present = {key: name for key in ("id", "cluster") if (name := getattr(roles, key)) and table.matches(name)}
        roles, subgroups = Dataset(**present), [name for name in subgroups if table.matches(name)]
    reader, levels, numeric = model_reader(table, file, predictors)
    groups = levels_of(config, subgroups) | {name: levels[name] for name in subgroups if levels.get(name)}
    return read_dataset(file, reader, Needs(levels, outcome, roles, groups, numeric, imputed))
