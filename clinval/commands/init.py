"""clinval init"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from clinval.analysis.suspects import looks_like_identifier
from clinval.arrays import Column, Factor, as_factor, is_missing, take
from clinval.commands.terminal import say
from clinval.config.loading import file_options
from clinval.config.schema import DataFile, Outcome
from clinval.config.yaml_io import yaml_text
from clinval.data.columns import ColumnReader
from clinval.data.formats import read_table
from clinval.data.response import infer_type, read_response
from clinval.development.encoding import blocks, describe_predictors, encode
from clinval.errors import ClinvalError, Problems, located, shortened
from clinval.folder import write_file
from clinval.formula.syntax import name_text

MOST_LEVELS, MOST_MISSING, MOST_PREDICTORS, FEWEST_IN_A_LEVEL = 12, 0.3, 30, 5
RANK_ROWS = 50_000
DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")


def init(data: Path, outcome: str | None, out: Path | None, options: dict[str, str | None]) -> int:
    file = file_options(options)
    target = out or Path(data.name.removesuffix(".gz")).with_suffix(".yaml")
    if target.exists():
        raise ClinvalError(f"{target} exists already. Name another file with `--out`.")
    reader = ColumnReader(read_table(data, file, [outcome] if outcome else []), file)
    with located("`--outcome`"):
        outcome = outcome and reader.table.column(outcome).name
    path = os.path.relpath(data, target.parent) if data.absolute().anchor == target.absolute().anchor else str(data)
    write_file(target, "\n".join(_lines(reader, file, Path(path).as_posix(), outcome)).encode() + b"\n")
    say(
        f"Wrote {target}. {'Look it over' if outcome else 'Name the outcome in it'}, then:\n  clinval check "
        f"{target}\n  clinval run {target}"
    )
    return 0


def _inline(value: object) -> str:
    return (
        yaml_text(value, inline=True).strip()
        if isinstance(value, dict)
        else yaml_text([value], inline=True).strip()[1:-1]
    )


def _why_not(name: str, column: Column, outcome: Column | None) -> str | None:
    """Why a column would not run as a predictor, or should not."""
    gaps = is_missing(column)
    if gaps.mean() > MOST_MISSING:
        return f"{gaps.mean():.0%} missing"
    if not isinstance(column, Factor):
        if looks_like_identifier(name, column[~gaps]) or name.casefold() == "id":
            return "looks like an identifier"
        if len(np.unique(column[~gaps])) > 2:
            return "the outcome by another name" if _separates(column, outcome) else None
    factor = as_factor(column).without_unused()
    if len(factor.levels) < 2 or DATE.match(factor.levels[0]):
        return "constant" if len(factor.levels) < 2 else "dates"
    if len(factor.levels) > MOST_LEVELS or factor.counts().min() < FEWEST_IN_A_LEVEL:
        return "many levels, or a rare one"
    if isinstance(outcome, Factor) and any(
        len(np.unique(outcome.codes[(factor.codes == k) & (outcome.codes >= 0)])) < 2 for k in range(len(factor.levels))
    ):
        return "one of its levels has only one outcome"
    return None


def _separates(column: Column, outcome: Column | None) -> bool:
    if not isinstance(outcome, Factor) or isinstance(column, Factor) or len(outcome.levels) != 2:
        return False
    first, second = (column[(outcome.codes == code) & ~np.isnan(column)] for code in (0, 1))
    return bool(
        first.max(initial=-np.inf) <= second.min(initial=np.inf)
        or second.max(initial=-np.inf) <= first.min(initial=np.inf)
    )


def _determined(columns: dict[str, Column]) -> dict[str, str]:
    """The columns that earlier ones determine, as the last of a set of check boxes is."""
    if not columns:
        return {}
    predictors = describe_predictors(columns, set(), {})
    encoded = encode(predictors, take(columns, slice(RANK_ROWS)))
    encoded, kept, found = encoded[:, ~np.isnan(encoded.sum(axis=0))], [0], {}
    for predictor, block in zip(predictors, blocks(predictors), strict=True):
        rows = [*kept, *range(block.start, block.stop)]
        if encoded.size and np.linalg.matrix_rank(encoded[rows], rtol=1e-5) == len(rows):
            kept = rows
        else:
            found[predictor.name] = "determined by other columns, among the complete rows"
    return found


def _lines(reader: ColumnReader, file: DataFile, path: str, outcome: str | None) -> Iterator[str]:
    values = reader.column(outcome) if outcome else None
    binary = values is not None and infer_type(values) == "binary"
    columns, left_out = dict[str, Column](), dict[str, str]()
    for name in (name for name in reader.table.names if name != outcome):
        problems = Problems()
        with problems.collect():
            columns[name] = reader.column(name)
            reason = _why_not(
                name, columns[name], as_factor(values).without_unused() if binary and values is not None else None
            )
        if problems.found or "`" in name or reason or len(columns) - len(left_out) > MOST_PREDICTORS:
            left_out[name] = (
                problems.found[0].split(": ", 1)[-1] if problems.found else reason or "not among the first columns"
            )
    left_out |= _determined({name: column for name, column in columns.items() if name not in left_out})
    used = [name for name in columns if name not in left_out]
    identifier = next(
        (
            name
            for name, why in left_out.items()
            if why.endswith("an identifier") and len(as_factor(columns[name]).levels) == len(reader.table)
        ),
        None,
    )

    yield "# A starter config. `clinval check` shows how it is understood; `clinval schema` lists every key."
    yield "# title: Risk of ... within ...\n\ndataset:"
    yield f"  path: {_inline(path)}"
    yield from (f"  {key}: {_inline(value)}" for key, value in file.model_dump(exclude_defaults=True).items())
    yield f"  id: {_inline(identifier)}" if identifier else "  # id: patient"
    yield '  # missing_values: ["-99"]\n\noutcome:'
    yield from _outcome_lines(reader, outcome, values)
    yield (
        "  # For time to an event: set `type: survival`, take the time out of the formula, and add\n  # time: "
        "years\n  # horizon: 5\n\nmodel:"
    )
    yield "  # Choose the predictors from clinical knowledge. Remove any that is not known at the time of prediction."
    # Until the outcome is named, only a dot can leave it out.
    removed = "".join(f" - {name_text(name)}" for name in left_out if "`" not in name)
    yield f"  formula: {_inline('~ ' + (' + '.join(map(name_text, used)) if outcome else '.' + removed))}"
    yield from (
        f"  # Left out: {shortened(name)} ({' '.join(shortened(why, 90).split())})" for name, why in left_out.items()
    )
    yield "  # selection: {method: backward, rule: aic}\n  # penalty: {type: lasso, lambda: cv}\n"
    yield "missing: {method: complete_case}  # or regression, or multiple\nbootstrap: {replicates: 500, seed: 1}"
    yield (
        "# thresholds: [0.1, 0.2]  # risks at which a decision changes\n\n# Labels and units for the report. The "
        "first level is the reference.\nvariables:"
    )
    for name in used:
        column, label = columns[name], reader.table.column(name).label or name
        levels = {"levels": list(column.without_unused().levels)} if isinstance(column, Factor) else {}
        yield f"  {'# ' if levels and not outcome else ''}{_inline(name)}: {_inline({'label': label} | levels)}"


def _outcome_lines(reader: ColumnReader, outcome: str | None, values: Column | None) -> Iterator[str]:
    if outcome is None or values is None:
        yield (
            "  column:  # name the outcome here\n  # event: 1  # the value that means the event, unless that is 1, "
            "yes or TRUE"
        )
        return
    outcome_type = infer_type(values)
    yield f"  type: {outcome_type}\n  column: {_inline(outcome)}"
    if outcome_type == "binary":
        levels = as_factor(values).without_unused().levels
        try:
            yield f"  event: {_inline(read_response(reader, Outcome(type='binary', column=outcome)).coding.event)}"
        except ClinvalError:
            yield f"  event:  # name the value that means the event: {shortened(' or '.join(levels))}"
