"""Everything short of fitting. All that can be refused is refused here, before any long work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context, Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow

from clinval.arrays import Column, Factor, is_missing, take
from clinval.config.rules import TIMED, implied_type, settle
from clinval.config.schema import Config
from clinval.config.yaml_io import config_line
from clinval.data.cohort import Cohort, Needs
from clinval.data.columns import ColumnReader
from clinval.data.identifiers import ROW_NAMES, looks_like_identifier, refuse_identifying
from clinval.data.response import infer_type
from clinval.data.table import Table
from clinval.errors import ClinvalError, Problems, counted, located
from clinval.formula.design import Design, Matrix, learn_design
from clinval.formula.syntax import NAME, name_text
from clinval.formula.terms import Formula, read_formula
from clinval.procedures.encoding import describe_predictors
from clinval.storage.model_file import Predictor
from clinval.study.datasets import (
    DataSet,
    known_from_config,
    open_table,
    read_dataset,
    read_external,
    read_for_model,
)
from clinval.study.formula_rules import check_formula, outcome_columns, refuse_determined

if TYPE_CHECKING:
    from clinval.procedures.final_model import Model

FORMULA = "`model.formula`"
MOST_IMPUTED = 0.9


@dataclass(frozen=True)
class Study:
    config: Config
    """Settled: every default is filled in."""
    data: DataSet
    predictors: tuple[Predictor, ...]
    design: Design | None = None
    matrix: Matrix | None = None
    """Of the patients to be fitted."""
    given: "Model | None" = None
    external: tuple[DataSet, ...] = ()
    unread: tuple[Table, ...] = ()
    """The external tables, until it is known which predictors the final model keeps."""


def prepare(config: Config, folder: Path, frame: Any = None) -> Study:
    """`folder` is where the config's paths start. `frame` takes the place of the data file."""
    given = None
    if config.model.file:
        from clinval.procedures.final_model import load_model  # this loads Numba, which `check` otherwise does without

        given = load_model(folder / config.model.file)
    config, table = _settled(config, folder, frame)
    problems = Problems()
    with problems.collect(), located("`variables`"):
        _check_variables(config, table)
    with problems.collect():
        study = _with_formula(config, table) if config.model.formula else _without_formula(config, table, given)
    tables = []
    for file in config.external:
        with problems.collect():
            names = [file.columns.get(name, name) for name in _named_columns(config)]
            tables.append(open_table(file, folder, names))
    problems.refuse_any()
    if study.given:
        study = with_external(replace(study, unread=tuple(tables)), study.given.needed, study.given.design_in_use)
    elif _may_drop_predictors(config):
        study = replace(with_external(replace(study, unread=tuple(tables)), (), None), unread=tuple(tables))
    else:
        study = with_external(replace(study, unread=tuple(tables)), study.predictors, study.design)
    del table, tables
    pyarrow.default_memory_pool().release_unused()
    return study


def _may_drop_predictors(config: Config) -> bool:
    penalty = config.model.penalty
    return bool(config.model.selection or (penalty and penalty.type in ("lasso", "elastic_net")))


def _named_columns(config: Config) -> list[str]:
    words = [name.strip("`") for name in re.findall(rf"`[^`]+`|{NAME}", config.model.formula or "")]
    return [*outcome_columns(config.outcome), *words, *config.variables, *config.subgroups]


def _settled(config: Config, folder: Path, frame: Any) -> tuple[Config, Table]:
    problems, outcome_type = Problems(), implied_type(config)
    if outcome_type:
        with problems.collect():
            config = settle(config, outcome_type)
    with problems.collect():
        table = open_table(config.dataset, folder, _named_columns(config), frame)
    problems.refuse_any()
    if frame is not None:
        config = config.model_copy(update={"dataset": config.dataset.model_copy(update={"path": None})})
    if not outcome_type:
        with located("`outcome.column`"):
            reader = ColumnReader(table, config.dataset, known_from_config(config, []))
            config = settle(config, infer_type(reader, config.outcome))
    return config, table


def _check_variables(config: Config, table: Table) -> None:
    problems = Problems()
    for name, variable in config.variables.items():
        with problems.collect():
            table.column(name)
        if variable.levels and len(set(variable.levels)) < len(variable.levels):
            problems.add(f"the levels of `{name}` hold a value twice.")
        is_status = name == config.outcome.column and config.outcome.type != "continuous"
        if variable.levels and name in outcome_columns(config.outcome) and not is_status:
            problems.add(f"`{name}` is a number or a date in the outcome, so it takes no `levels`.")
    problems.refuse_any()


def _dot_columns(config: Config, table: Table) -> list[str]:
    """What a dot stands for, under the config's spelling where it has one."""
    dataset, spelling = config.dataset, {name.casefold(): name for name in _named_columns(config)}
    roles = [*outcome_columns(config.outcome), dataset.id, dataset.cluster, dataset.centre]
    excluded = {name.casefold() for name in roles if name} | set(ROW_NAMES)
    return [spelling.get(name.casefold(), name) for name in table.names if name.casefold() not in excluded]


def _with_formula(config: Config, table: Table) -> Study:
    problems, timed = Problems(), config.outcome.type in TIMED
    formula, sound = None, False
    with problems.collect(), located(FORMULA):
        formula = read_formula(config.model.formula or "", _dot_columns(config, table))
        check_formula(formula, config)
        sound = True
        # A misspelt name in `. - name` would leave the column in the model.
        for name in {name for node in formula.mentioned for name in node.columns()} - set(formula.columns):
            if not table.matches(name):
                table.column(name)
    columns = formula.columns if formula else []
    imputed = formula.imputable if formula and config.missing.method != "complete_case" else frozenset()
    known = known_from_config(config, columns, formula.columns_as_factors() if formula else ())
    reader = ColumnReader(table, config.dataset, known)
    needs = Needs(columns, config.outcome, config.dataset, config.subgroups, imputed)
    with problems.collect():
        data = read_dataset(config.dataset, reader, needs)
    if problems.found and formula and sound:
        with problems.collect(), located(FORMULA):
            _try_readable_terms(formula, reader)
    problems.refuse_any()
    assert formula is not None
    cohort = data.cohort
    _refuse_mostly_missing(cohort)
    with located(FORMULA):
        design = learn_design(formula, cohort.predictors, timed, keep_unused=config.model.is_given)
        _refuse_identifiers(design, cohort, config)
    predictors = tuple(
        found.replace(missing_values=known[found.name].missing_values, unit=data.source.units.get(found.name))
        for found in describe_predictors(
            cohort.predictors, formula.columns_as_factors(), data.codes, config.model.is_given
        )
    )
    if config.model.is_given:
        from clinval.study.published import published_model

        return Study(config, data, predictors, design, given=published_model(config, design, predictors))
    if config.dataset.cluster and cohort.clusters is None:
        raise ClinvalError("`dataset.cluster` has one value only, so there is nothing to resample.")
    if config.outcome.type == "competing_risks" and not (cohort.y == 2).any():
        raise ClinvalError("No analysed patient had a competing event. Use `outcome.type: survival`.")
    matrix, penalty = design.matrix(cohort.predictors, len(cohort)), config.model.penalty
    _refuse_short_strata(design, matrix, cohort, config)
    # A penalty can fit more coefficients than there are patients, and some columns are then determined of necessity.
    if not (penalty and penalty.type != "firth" and len(design.names) >= len(cohort)):
        with located(FORMULA):
            refuse_determined(design, matrix, centred=design.has_intercept or timed)
    if config.model.selection:
        from clinval.procedures.steps.backward import Backward

        Backward.of(config.model.selection, design)
    return Study(config, data, predictors, design, matrix)


def _refuse_mostly_missing(cohort: Cohort) -> None:
    problems = Problems()
    for name, column in cohort.predictors.items():
        if (gaps := int(is_missing(column).sum())) == len(cohort):
            problems.add(f"`{name}` has no value for any analysed patient.")
        elif gaps > MOST_IMPUTED * len(cohort):
            problems.add(
                f"`{name}` is missing for {gaps:,} of {len(cohort):,} patients, so nearly all of it would be made up. "
                "If an empty cell means “as above” or “no”, fill it in. Otherwise take the column out of the formula."
            )
    problems.refuse_any()


def _refuse_identifiers(design: Design, cohort: Cohort, config: Config) -> None:
    for text, value in design.variables(cohort.predictors).items():
        if isinstance(value, Factor) and not config.model.is_given:
            refuse_identifying(text.strip("`"), value)
    named = {name.casefold() for name in _named_columns(config)}
    for name, column in cohort.predictors.items():
        if name.casefold() in named or isinstance(column, Factor):
            continue
        if looks_like_identifier(name, column[~np.isnan(column)]):
            raise ClinvalError(
                f"the dot takes in `{name}`, which looks like an identifier. Set `{config_line(dataset={'id': name})}` "
                f"or, if it is a predictor, name it: `~ . + {name_text(name)}`."
            )


def _refuse_short_strata(design: Design, matrix: Matrix, cohort: Cohort, config: Config) -> None:
    if cohort.time is None or not design.strata:
        return
    ends = np.zeros(len(design.strata))
    np.maximum.at(ends, matrix.strata, cohort.time)
    horizon = config.outcome.horizon or 0
    if short := [f"`{name}` at {end:.4g}" for name, end in zip(design.strata, ends, strict=True) if end < horizon]:
        longest = Context(3, ROUND_FLOOR).plus(Decimal(str(ends.min())))
        raise ClinvalError(
            f"`outcome.horizon` is {horizon:g}, but follow-up ends earlier in the stratum {', '.join(short[:8])}, "
            f"whose risk at the horizon is therefore unknown. Set `horizon: {longest:f}` or less under `outcome`, "
            "merge that stratum with another, or make the column a predictor."
        )


def _try_readable_terms(formula: Formula, reader: ColumnReader) -> None:
    """Find the problems of the terms whose columns are sound, although other columns are not."""
    columns: dict[str, Column] = {}
    for name in formula.columns:
        with Problems().collect():
            columns[name] = reader.column(name)
    readable = [(node,) for node in formula.variables if set(node.columns()) <= set(columns)]
    complete = np.flatnonzero(~np.any([is_missing(column) for column in columns.values()], axis=0))
    if readable and len(complete) > 1:
        learn_design(replace(formula, terms=tuple(readable), offsets=()), take(columns, complete), timed=False)


def _without_formula(config: Config, table: Table, given: "Model | None") -> Study:
    if given is None:
        predictors = (Predictor(name=config.model.predictions or ""),)
        return Study(config, read_for_model(table, config, predictors, frozenset(), ()), predictors)
    outcome = config.outcome
    if given.kind.outcome_type != outcome.type:
        raise ClinvalError(f"`model.file` is for a {given.kind.outcome_type} outcome, but this one is {outcome.type}.")
    if given.horizon != outcome.horizon:
        raise ClinvalError(
            f"`model.file` predicts risk at time {given.horizon:g}, but `outcome.horizon` is {outcome.horizon:g}."
        )
    data = read_for_model(table, config, given.needed, given.imputable, given.missing_values)
    coding = data.cohort.coding
    if given.event in (*coding.no_event, *coding.competing) and given.event and not given.event.isdigit():
        raise ClinvalError(
            f"`model.file` predicts `{given.event}`, but the event here is `{coding.event}`. Set `outcome.event`."
        )
    return Study(config, data, given.needed, given.design, given=given)


def with_external(study: Study, predictors: Sequence[Predictor], design: Design | None) -> Study:
    """Read the external tables, for a model that needs these predictors and this part of its design."""
    config, problems, external = study.config, Problems(), []
    imputes = config.missing.method != "complete_case" or bool(study.given and study.given.imputer)
    imputed = study.design.formula.imputable if study.design and imputes else frozenset()
    codes = config.dataset.missing_values or (study.given.missing_values if study.given else ())
    for file, table in zip(config.external, study.unread, strict=True):
        with problems.collect(), located(f"external data `{file.name}`"):
            external.append(read_external(table, file, config, study.data, predictors, imputed, codes))
            _check_scorable(config, design, external[-1])
    with problems.collect():
        if config.model.is_given:
            _check_scorable(config, design, study.data)
    problems.refuse_any()
    return replace(study, external=tuple(external), unread=())


def _check_scorable(config: Config, design: Design | None, data: DataSet) -> None:
    cohort, name = data.cohort, config.model.predictions
    if design:
        design.variables(cohort.predictors)
    elif name and config.outcome.type != "continuous":
        risks = np.asarray(cohort.predictors[name])
        if len(outside := np.flatnonzero((risks < 0) | (risks > 1))):
            raise ClinvalError(
                f"`model.predictions`: `{name}` must hold risks from 0 to 1, but {counted(len(outside), 'value')} lie "
                f"outside, the first in row {cohort.row_numbers[outside[0]]} ({risks[outside[0]]:g}). "
                "If they are percentages, divide them by 100."
            )
