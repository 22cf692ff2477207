"""Everything short of fitting. All that can be refused is refused here, before any long work."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow

from clinval.analysis.datasets import DataSet, levels_of, open_table, read_dataset, read_for_model, with_codes
from clinval.analysis.formula_rules import check_formula, outcome_columns, refuse_determined
from clinval.arrays import Column, is_missing, take
from clinval.config.rules import TIMED, implied_type, settle
from clinval.config.schema import Config
from clinval.data.cohort import Needs
from clinval.data.columns import ColumnReader
from clinval.data.response import infer_type
from clinval.data.table import Table
from clinval.development.encoding import describe_predictors
from clinval.errors import ClinvalError, Problems, counted, located, quoted
from clinval.formula.design import Design, Matrix, learn_design
from clinval.formula.syntax import NAME
from clinval.formula.terms import Formula, read_formula
from clinval.results.model_file import Predictor

if TYPE_CHECKING:
    from clinval.development.model import Model

FORMULA = "`model.formula`"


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


def prepare(config: Config, folder: Path, frame: Any = None) -> Study:
    """`folder` is where the config's paths start. `frame` takes the place of the data file."""
    given = None
    if config.model.file:
        from clinval.development.model import load_model  # this loads Numba, which `check` otherwise does without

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
    study = _with_external(study, tables)
    del table, tables
    pyarrow.default_memory_pool().release_unused()
    return study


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
            config = settle(config, infer_type(ColumnReader(table, config.dataset).column(config.outcome.column)))
    return config, table


def _check_variables(config: Config, table: Table) -> None:
    problems = Problems()
    for name, variable in config.variables.items():
        with problems.collect():
            table.column(name)
        if variable.levels and len(set(variable.levels)) < len(variable.levels):
            problems.add(f"the levels of `{name}` hold a value twice.")
        if variable.levels and name in outcome_columns(config.outcome):
            problems.add(
                f"`{name}` is part of the outcome, so it takes no `levels`. Name the event as `outcome.event`."
            )
    problems.refuse_any()


def _dot_columns(config: Config, table: Table) -> list[str]:
    """What a dot stands for, under the config's spelling where it has one."""
    dataset, spelling = config.dataset, {name.casefold(): name for name in _named_columns(config)}
    roles = [*outcome_columns(config.outcome), dataset.id, dataset.cluster, dataset.centre]
    excluded = {name.casefold() for name in roles if name} | {"id", "rownames", "unnamed: 0"}
    return [spelling.get(name.casefold(), name) for name in table.names if name.casefold() not in excluded]


def _with_formula(config: Config, table: Table) -> Study:
    problems, reader, timed = Problems(), ColumnReader(table, config.dataset), config.outcome.type in TIMED
    formula, sound = None, False
    with problems.collect(), located(FORMULA):
        formula = read_formula(config.model.formula or "", _dot_columns(config, table))
        check_formula(formula, config)
        sound = True
        # A misspelt name in `. - name` would leave the column in the model.
        for name in {name for node in formula.mentioned for name in node.columns()} - set(formula.columns):
            table.column(name)
    columns = formula.columns if formula else []
    imputed = formula.imputable if formula and config.missing.method != "complete_case" else frozenset()
    needs = Needs(
        levels_of(config, columns), config.outcome, config.dataset, levels_of(config, config.subgroups), imputed=imputed
    )
    with problems.collect():
        data = read_dataset(config.dataset, reader, needs)
    if problems.found and formula and sound:
        with problems.collect(), located(FORMULA):
            _try_readable_terms(formula, reader, config)
    problems.refuse_any()
    assert formula is not None
    cohort = data.cohort
    if unknown := [name for name, column in cohort.predictors.items() if is_missing(column).all()]:
        raise ClinvalError(f"{quoted(unknown)} has no value for any analysed patient.")
    with located(FORMULA):
        design = learn_design(formula, cohort.predictors, timed, keep_unused=config.model.is_given)
    predictors = describe_predictors(cohort.predictors, formula.columns_as_factors(), data.codes, config.model.is_given)
    if config.model.is_given:
        from clinval.analysis.published import published_model

        return Study(config, data, predictors, design, given=published_model(config, design, predictors))
    if config.dataset.cluster and cohort.clusters is None:
        raise ClinvalError("`dataset.cluster` has one value only, so there is nothing to resample.")
    if config.outcome.type == "competing_risks" and not (cohort.y == 2).any():
        raise ClinvalError("No analysed patient had a competing event. Use `outcome.type: survival`.")
    matrix, penalty = design.matrix(cohort.predictors, len(cohort)), config.model.penalty
    # A penalty can fit more coefficients than there are patients, and some columns are then determined of necessity.
    if not (penalty and penalty.type != "firth" and len(design.names) >= len(cohort)):
        with located(FORMULA):
            refuse_determined(design, matrix, centred=design.has_intercept or timed)
    if config.model.selection:
        from clinval.development.selection import Backward

        Backward.of(config.model.selection, design)
    return Study(config, data, predictors, design, matrix)


def _try_readable_terms(formula: Formula, reader: ColumnReader, config: Config) -> None:
    """Find the problems of the terms whose columns are sound, although other columns are not."""
    columns: dict[str, Column] = {}
    for name, levels in levels_of(config, formula.columns).items():
        with Problems().collect():
            columns[name] = reader.column(name, levels)
    readable = [(node,) for node in formula.variables if set(node.columns()) <= set(columns)]
    complete = np.flatnonzero(~np.any([is_missing(column) for column in columns.values()], axis=0))
    if readable and len(complete) > 1:
        learn_design(replace(formula, terms=tuple(readable), offsets=()), take(columns, complete), timed=False)


def _without_formula(config: Config, table: Table, given: "Model | None") -> Study:
    if given is None:
        predictors = (Predictor(name=config.model.predictions or ""),)
        return Study(config, read_for_model(table, config.dataset, config, predictors, frozenset()), predictors)
    outcome = config.outcome
    if given.kind.outcome_type != outcome.type:
        raise ClinvalError(f"`model.file` is for a {given.kind.outcome_type} outcome, but this one is {outcome.type}.")
    if given.horizon != outcome.horizon:
        raise ClinvalError(
            f"`model.file` predicts risk at time {given.horizon:g}, but `outcome.horizon` is {outcome.horizon:g}."
        )
    data = read_for_model(
        table, with_codes(config.dataset, given.missing_values), config, given.predictors, given.imputable
    )
    coding = data.cohort.coding
    if given.event in (coding.no_event, *coding.competing) and given.event and not given.event.isdigit():
        raise ClinvalError(
            f"`model.file` predicts `{given.event}`, but the event here is `{coding.event}`. Set `outcome.event`."
        )
    return Study(config, data, given.predictors, given.design, given=given)


def _with_external(study: Study, tables: list[Table]) -> Study:
    config, problems, external = study.config, Problems(), []
    imputes = config.missing.method != "complete_case" or bool(study.given and study.given.imputer)
    imputed = study.design.formula.imputable if study.design and imputes else frozenset()
    codes = config.dataset.missing_values or (study.given.missing_values if study.given else ())
    for file, table in zip(config.external, tables, strict=True):
        with problems.collect(), located(f"external data `{file.name}`"):
            external.append(read_for_model(table, with_codes(file, codes), config, study.predictors, imputed))
            _check_scorable(study, external[-1])
    with problems.collect():
        if config.model.is_given:
            _check_scorable(study, study.data)
    problems.refuse_any()
    return replace(study, external=tuple(external))


def _check_scorable(study: Study, data: DataSet) -> None:
    cohort, name = data.cohort, study.config.model.predictions
    if study.design:
        study.design.variables(cohort.predictors)
    elif name and study.config.outcome.type != "continuous":
        risks = np.asarray(cohort.predictors[name])
        if len(outside := np.flatnonzero((risks < 0) | (risks > 1))):
            raise ClinvalError(
                f"`model.predictions`: `{name}` must hold risks from 0 to 1, but {counted(len(outside), 'value')} lie "
                f"outside, the first in row {cohort.row_numbers[outside[0]]} ({risks[outside[0]]:g}). "
                "If they are percentages, divide them by 100."
            )
