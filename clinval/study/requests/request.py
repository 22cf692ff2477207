"""What a model asks of the data, before any is read."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from clinval.arrays import Column, Columns, Factor, is_missing, take
from clinval.config.schema import Config, ModelSettings
from clinval.config.yaml_io import config_line
from clinval.data.checks.identifiers import ROW_NAMES, looks_like_identifier
from clinval.data.columns import ColumnReader
from clinval.data.table import DataTable
from clinval.errors import ClinvalError, Problems, located
from clinval.formula.design import Design, learn_design
from clinval.formula.powers import powers_in, with_negative_values
from clinval.formula.row_expressions import columns_in
from clinval.formula.syntax import NAME, name_text
from clinval.formula.terms import Formula
from clinval.procedures.imputation.encoding import describe_predictors
from clinval.procedures.learners.learner import Learner
from clinval.storage.model_file import Predictor
from clinval.study.checks.formula import check_formula, outcome_columns
from clinval.study.datasets import DataSet
from clinval.study.screening import row_expressions
from clinval.study.specification import Specification

FORMULA = "`model.formula`"


@dataclass(frozen=True)
class Request(ABC):
    key: str
    """In the config."""
    settings: ModelSettings
    learner: type[Learner]

    @property
    def formulas(self) -> list[Formula]:
        """Those whose columns are read as their values suggest."""
        return []

    @property
    def known(self) -> tuple[Predictor, ...]:
        """The predictors whose kind is settled already."""
        return ()

    @property
    def missing_values(self) -> tuple[str, ...] | None:
        """The codes for missing that it brings from the data on which it was built."""
        return None

    @property
    def columns(self) -> list[str]:
        in_formulas = [name for formula in self.formulas for name in formula.columns]
        return list(dict.fromkeys([*(predictor.name for predictor in self.known), *in_formulas]))

    def imputable(self, config: Config) -> frozenset[str]:
        """The columns in which a patient may have a gap."""
        imputes = config.missing.method != "complete_case"
        return frozenset(name for formula in self.formulas if imputes for name in formula.imputable)

    def check(self, config: Config, table: DataTable) -> None:
        for formula in self.formulas:
            with located(FORMULA):
                check_formula(formula, self.settings, self.learner, config)
                # A misspelt name in `. - name` would leave the column in the model.
                for name in {name for node in formula.mentioned for name in node.columns()} - set(formula.columns):
                    if not table.matches(name):
                        table.column(name)

    def try_readable_terms(self, reader: ColumnReader, imputed: frozenset[str]) -> None:
        """Find the problems of the terms whose columns are sound, although other columns are not."""
        for formula in self.formulas:
            columns: dict[str, Column] = {}
            for name in formula.columns:
                with Problems().collect():
                    columns[name] = reader.column(name)
            readable = [(node,) for node in formula.variables if set(node.columns()) <= set(columns)]
            gaps = [is_missing(column) & (name not in imputed) for name, column in columns.items()]
            complete = np.flatnonzero(~np.any(gaps, axis=0))
            if readable and len(complete) > 1:
                with located(FORMULA):
                    learn_design(replace(formula, terms=tuple(readable), offsets=()), take(columns, complete), False)

    @abstractmethod
    def specified(self, config: Config, data: DataSet, reader: ColumnReader) -> Specification: ...


def predictors_as_read(
    design: Design, columns: Columns, config: Config, data: DataSet, reader: ColumnReader, kinds_only: bool = False
) -> tuple[Predictor, ...]:
    """With `kinds_only`, nothing is learned from their values."""
    formula = design.formula
    imputes_powers = config.missing.method != "complete_case" and config.missing.scale is None
    signed = with_negative_values(columns) if config.missing.imputations else ()
    powers = powers_in(formula, design.memory, signed) if imputes_powers else {}
    return tuple(
        predictor.replace(
            missing_values=reader.known(predictor.name).missing_values,
            blank_means=reader.known(predictor.name).blank_means,
            unit=data.source.units.get(predictor.name),
        )
        for predictor in describe_predictors(columns, formula.columns_as_factors(), data.codes, powers, kinds_only)
    )


def refuse_identifiers_in_dot(columns: Columns, config: Config) -> None:
    named = {name.casefold() for name in named_columns(config)}
    for name, column in columns.items():
        if name.casefold() in named or isinstance(column, Factor):
            continue
        if looks_like_identifier(name, column[~np.isnan(column)]):
            raise ClinvalError(
                f"the dot takes in `{name}`, which looks like an identifier. Set `{config_line(dataset={'id': name})}` "
                f"or, if it is a predictor, name it: `~ . + {name_text(name)}`."
            )


def named_columns(config: Config) -> list[str]:
    added = [model.update.add for model in config.models.values() if model.update]
    formulas = " ".join(filter(None, [*(model.formula for model in config.models.values()), *added]))
    words = [name.strip("`") for name in re.findall(rf"`[^`]+`|{NAME}", formulas)]
    supplied = [name for model in config.models.values() for name in model.supplied_columns]
    others = [*config.variables, *config.missing.auxiliary]
    others += [name for text in row_expressions(config) for name in columns_in(text)]
    return [*outcome_columns(config.outcome), *words, *supplied, *others]


def dot_columns(config: Config, table: DataTable) -> list[str]:
    """What a dot stands for, under the config's spelling where it has one."""
    dataset = config.dataset
    spelling = {name.casefold(): name for name in named_columns(config)}
    supplied = [name for model in config.models.values() for name in model.supplied_columns]
    roles = [*outcome_columns(config.outcome), dataset.id, dataset.cluster, dataset.centre, *supplied]
    roles += [*config.missing.auxiliary, dataset.weights, dataset.strata, dataset.counts]
    excluded = {name.casefold() for name in roles if name} | set(ROW_NAMES)
    return [spelling.get(name.casefold(), name) for name in table.names if name.casefold() not in excluded]
