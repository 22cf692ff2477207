"""Reads each supported kind of file, and a DataFrame, into a Table."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clinval.config.schema import DataFile
from clinval.data.table import RawColumn, Table, clean_name, find_header
from clinval.errors import ClinvalError, located, quoted, shortened, suggestion

Reader = Callable[[Path, DataFile, Sequence[str]], Table]


def _from_arrow(name: object, cells: Any) -> RawColumn:
    levels = None
    if pa.types.is_dictionary(cells.type):
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        levels = tuple(cells.dictionary.cast(pa.string()).to_pylist())
        cells = cells.dictionary_decode().cast(pa.string())
    if pa.types.is_float32(cells.type):
        cells = cells.cast(pa.string()).cast(pa.float64())  # 64.766 as it was typed, not 64.76599884
    elif pa.types.is_integer(cells.type) and not pa.types.is_int64(cells.type):
        cells = cells.cast(pa.float64(), safe=False)
    elif pa.types.is_duration(cells.type):
        cells = pa.array(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D"))
    elif pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
        cells = pa.array([str(cell) for cell in cells.to_pylist()])
    elif not pa.types.is_float64(cells.type):
        cells = cells.cast(pa.string())  # 64-bit ids would collide as floating-point numbers
    return RawColumn(clean_name(name), cells, levels=levels)


def _from_values(name: object, values: Any) -> RawColumn:
    """From a list, or a pandas column of any type."""
    import pandas as pd

    values = pd.Series(values, dtype=getattr(values, "dtype", object))
    if values.dtype.kind in "biufmM" and not isinstance(values.dtype, pd.SparseDtype):
        return _from_arrow(name, pa.array(values, from_pandas=True))
    text = [None if gone else _cell_text(value) for value, gone in zip(values, values.isna(), strict=True)]
    levels = tuple(map(_cell_text, values.cat.categories)) if isinstance(values.dtype, pd.CategoricalDtype) else None
    return RawColumn(clean_name(name), pa.array(text, pa.string()), levels=levels)


def _cell_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _table(columns: Sequence[RawColumn], reading: str, first_row: int = 1) -> Table:
    return Table(tuple(columns), first_row + np.arange(len(columns[0].cells) if columns else 0), (reading,))


def table_from_frame(frame: Any) -> Table:
    if not hasattr(frame, "dtypes"):
        raise ClinvalError(f"`data` must be a pandas DataFrame, not a {type(frame).__name__}.")
    with located("the DataFrame"):
        return _table([_from_values(name, values) for name, values in frame.items()], "a pandas DataFrame").tidied()


def _read_text(path: Path, options: DataFile, wanted: Sequence[str]) -> Table:
    from clinval.data.delimited import read_delimited

    return read_delimited(path, options, wanted)


def _read_workbook(path: Path, options: DataFile, wanted: Sequence[str]) -> Table:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    if options.sheet and options.sheet not in workbook.sheet_names:
        raise ClinvalError(f"it has no sheet `{options.sheet}`. {suggestion(options.sheet, workbook.sheet_names)}")
    sheets = [
        workbook.get_sheet_by_name(name, load_merged_cells=False)
        for name in ([options.sheet] if options.sheet else workbook.sheet_names)
    ]
    filled = [sheet for sheet in sheets if sheet.total_height] or sheets[:1]
    if len(filled) > 1:
        raise ClinvalError(f"it has several sheets: {quoted(sheet.name for sheet in filled)}. Name one as `sheet`.")
    rows = filled[0].to_python(skip_empty_area=False)
    header = find_header(rows, wanted)
    columns = [_from_values(_cell_text(name), cells) for name, *cells in zip(*rows[header:], strict=True)]
    note = f"sheet “{filled[0].name}” of an Excel workbook" + (f", header in row {header + 1}" if header else "")
    return replace(_table(columns, note, first_row=header + 2), dialect={"sheet": filled[0].name, "skip": str(header)})


def _labelled_reader(function: str, description: str) -> Reader:
    def read(path: Path, options: DataFile, wanted: Sequence[str]) -> Table:
        import pyreadstat

        frame, about = getattr(pyreadstat, function)(str(path), encoding=options.encoding)
        columns = [
            replace(
                _from_values(name, values.astype("f4") if about.readstat_variable_types[name] == "float" else values),
                label=about.column_names_to_labels.get(name) or None,
                value_labels=about.variable_value_labels.get(name, {}),
            )
            for name, values in frame.items()
        ]
        return _table(columns, description)

    return read


def _read_parquet(path: Path, options: DataFile, wanted: Sequence[str]) -> Table:
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(path)
    named = zip(table.column_names, table.columns, strict=True)
    return _table([_from_arrow(name, cells) for name, cells in named if not name.startswith("__index")], "Parquet")


def _read_rds(path: Path, options: DataFile, wanted: Sequence[str]) -> Table:
    import rdata

    # rdata's own data frames drop the attributes that hold labels, so each column is converted by itself.
    frame = rdata.parser.parse_file(path, extension=".rds").object
    convert = rdata.conversion.SimpleConverter(constructor_dict={}, default_encoding=options.encoding).convert
    with warnings.catch_warnings(action="ignore"):
        about = rdata.conversion.convert_attrs(frame, convert)
        if "data.frame" not in list(about.get("class", ())):
            raise ClinvalError("it holds no data frame.")
        columns = [
            _from_r(name, convert(column), rdata.conversion.convert_attrs(column, convert))
            for name, column in zip(about["names"], frame.value, strict=True)
        ]
    return _table(columns, "an R data frame")


def _from_r(name: str, values: Any, attributes: dict[str, Any]) -> RawColumn:
    classes = list(attributes.get("class", ()))
    if not isinstance(values, list) and np.shape(values)[1:] == (1,):  # scale() returns a matrix of one column
        values = getattr(values, "values", values)[:, 0]
    if isinstance(values, list) or np.ndim(values) != 1:
        return _from_values(name, [str(value) for value in values])
    values = np.ma.masked_array(getattr(values, "values", values))
    if values.dtype.kind in "if":
        low, high = attributes.get("na_range", (np.inf, -np.inf))
        declared = np.isin(values.data, attributes.get("na_values", ())) | (
            (values.data >= low) & (values.data <= high)
        )
        values = np.ma.masked_where(declared | np.isnan(values.data), values)
    cells = pa.array(values.data, mask=np.ma.getmaskarray(values))
    if "factor" in classes:
        cells = pa.DictionaryArray.from_arrays(pa.array(values - 1), pa.array(attributes["levels"].tolist()))
    elif "Date" in classes or "POSIXct" in classes:
        cells = pa.array(
            (values * (86400 if "Date" in classes else 1)).filled(0).astype("M8[s]"), mask=np.ma.getmaskarray(values)
        )
    labels = (
        attributes["labels"] if hasattr(attributes.get("labels"), "dim_0") else None
    )  # rdata drops the names of texts
    return replace(
        _from_arrow(name, cells),
        label=str(attributes["label"][0]) if "label" in attributes else None,
        value_labels={}
        if labels is None
        else dict(zip(labels.values.tolist(), labels.dim_0.values.tolist(), strict=True)),
    )


TEXT_OPTIONS = ("separator", "encoding")
READERS: dict[str, tuple[Reader, tuple[str, ...]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab", ".dat", ".gz", ""), (_read_text, TEXT_OPTIONS)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), (_read_workbook, ("sheet",))),
    ".dta": (_labelled_reader("read_dta", "a Stata file"), ("encoding",)),
    ".sav": (_labelled_reader("read_sav", "an SPSS file"), ("encoding",)),
    ".sas7bdat": (_labelled_reader("read_sas7bdat", "a SAS file"), ("encoding",)),
    ".xpt": (_labelled_reader("read_xport", "a SAS transport file"), ("encoding",)),
    ".rds": (_read_rds, ("encoding",)),
    ".parquet": (_read_parquet, ()),
}


def read_table(path: Path, options: DataFile, wanted: Sequence[str] = ()) -> Table:
    """Read a data file. The names in `wanted` help to find a header that is not in the first row."""
    with located(str(path)):
        if not path.is_file():
            raise ClinvalError("there is no such file. A path in a config is relative to the config.")
        if path.suffix.lower() not in READERS:
            raise ClinvalError(f"this kind of file is not supported. Use {quoted(filter(None, READERS), 20)}.")
        reader, own_options = READERS[path.suffix.lower()]
        if idle := [key for key in (*TEXT_OPTIONS, "sheet") if getattr(options, key) and key not in own_options]:
            raise ClinvalError(f"{quoted(idle)} does not apply to this kind of file. Remove it.")
        try:
            table = reader(path, options, wanted)
        except (ClinvalError, MemoryError):
            raise
        except Exception as error:  # each reader has exceptions of its own for a damaged file
            raise ClinvalError(f"it cannot be read as a {path.suffix} file: {shortened(str(error), 200)}.") from error
        return table.tidied()
