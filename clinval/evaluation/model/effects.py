"""Each predictor's effect as a clinician reads it: one value against another, adjusted and unadjusted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from clinval.arrays import (
    EMPTY,
    Column,
    Columns,
    Factor,
    Flags,
    Floats,
    Ints,
    as_factor,
    is_missing,
    members,
    number_text,
    take,
)
from clinval.config.schema import VariableSettings
from clinval.errors import ClinvalError
from clinval.evaluation.model.summary import shown_columns, typical_patient
from clinval.formula.bases import Basis
from clinval.formula.design import bends
from clinval.formula.evaluation import Evaluator
from clinval.formula.fractional import DEGREES_OF_FREEDOM, POWERS
from clinval.formula.syntax import Node
from clinval.measures.over_resamples import CENTRAL_95, over_resamples
from clinval.procedures.final_model import FinalModel
from clinval.procedures.fitted import Fitted, Rule
from clinval.procedures.inference import Inference
from clinval.procedures.procedure import Procedure
from clinval.procedures.training import Training
from clinval.storage.findings import Effect, Estimate

FEW_VALUES = 10
FULL_MODEL_POWERS = (1.0, 0.0, -1.0, 2.0)  # a term takes as many as it has degrees of freedom
type Contrast = tuple[dict[str, Any], Floats]
"""How it is described, and the change in each of the design's columns."""


@dataclass(frozen=True)
class Profiles:
    """The design's values for the worked example's patient, with one column changed."""

    model: FinalModel
    columns: Columns
    patient: dict[str, Column]

    @classmethod
    def of(cls, model: FinalModel, columns: Columns) -> Profiles:
        predictors = model.predictor_columns(columns, every=True)
        return cls(model, predictors, typical_patient(model, predictors))

    def at(self, name: str, values: Column) -> Floats:
        design = self.model.design if len(self.patient) == len(self.model.predictors) else self.model.design_in_use
        return design.matrix(take(self.patient, np.zeros(len(values), np.int64)) | {name: values}, len(values)).x

    def main_effects(self, name: str) -> Flags:
        """The design's columns that involve this one, outside interactions."""
        involves = [len(c.term) == 1 and name in c.term[0].columns() for c in self.model.design.columns]
        return np.logical_and(involves, shown_columns(self.model))

    def joint_variables(self) -> Flags:
        """The design's columns with a variable that is made of several columns, such as a ratio."""
        return np.array([any(_is_joint(node) for node in column.term) for column in self.model.design.columns], bool)

    def by_stratum(self, name: str) -> Iterator[tuple[str | None, Profiles]]:
        """The same patient in each stratum, if this column's effect differs between them."""
        design = self.model.design
        terms = (term for term in design.terms if any(name in node.columns() for node in term))
        if not any(node.calls("strata") for term in terms for node in term):
            yield None, self
            return
        stratifying = {column: self.columns[column] for column in design.formula.columns_inside("strata")}
        strata = Evaluator(stratifying, design.memory, learning=False).variable(design.formula.strata[0])
        assert isinstance(strata, Factor)
        for stratum, rows in members(strata.with_levels(design.strata)).items():
            if len(rows):
                yield stratum, replace(self, patient=self.patient | take(stratifying, rows[:1]))

    def of_joint_variable(self, node: Node, positions: Ints) -> Iterator[Contrast]:
        """A variable of several columns has one effect. `positions` are those of its own design columns."""
        design = self.model.design
        in_design = np.eye(len(design.columns))[:, positions]
        if levels := design.levels.get(node.text):
            for level, change in zip(levels[1:], in_design.T[1 - len(levels) :], strict=True):
                yield {"variable": node.text, "value": level, "reference": levels[0]}, change
            return
        evaluator = Evaluator(self.columns, design.memory, learning=False)
        variable = evaluator.variable(node)
        measured = node.children[0] if isinstance(variable, Basis) else node
        values = np.asarray(evaluator.variable(measured), float)
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        ends = np.quantile(values[order], [0.25, 0.75] if np.ptp(np.nanquantile(values, [0.25, 0.75])) else [0, 1])
        if isinstance(variable, Basis):
            change = [np.diff(np.interp(ends, values[order], row[order]))[0] for row in variable.values]
            yield {"variable": measured.text, "value": ends[1], "reference": ends[0]}, in_design @ change
        else:
            yield {"variable": node.text, "per": _round_unit(ends)}, in_design[:, 0] * _round_unit(ends)

    def is_curved(self, name: str) -> bool:
        """Whether its effect in the final model is anything but a line or steps."""
        column = self.columns[name]
        if isinstance(column, Factor) or self.categories(name):
            return False
        low = np.nanmin(column)
        high = np.nanmax(column)
        if not ((low < column) & (column < high)).any():
            return False
        return bends(self.at(name, np.linspace(low, high, 9))[shown_columns(self.model)])

    def categories(self, name: str) -> tuple[str, Factor] | None:
        """The variable that makes it categorical, with its values."""
        design = self.model.design
        column = self.columns[name]
        variables = [node for node in design.formula.variables if name in node.columns() and not node.calls("strata")]
        if len(variables) > 1 and all(
            node.text in design.levels for node in variables
        ):  # steps, as in I(grade > 1) + I(grade > 2)
            steps = as_factor(column).without_unused()
            return (name, steps) if isinstance(column, Factor) or len(steps.levels) <= FEW_VALUES else None
        if len(variables) != 1 or variables[0].text not in design.levels or variables[0].columns() != [name]:
            return (name, column.without_unused()) if isinstance(column, Factor) else None
        values = Evaluator(self.columns, design.memory, learning=False).variable(variables[0])
        assert isinstance(values, Factor)
        return name if variables[0].kind == "name" else variables[0].text, values.with_levels(
            design.levels[variables[0].text]
        )

    def contrasts(self, name: str, per: float | None) -> Iterator[Contrast]:
        column = self.columns[name]
        if categorical := self.categories(name):
            codes, rows = np.unique(categorical[1].codes, return_index=True)
            first, *levels = (categorical[1].levels[code] for code in codes[codes >= 0])
            profile = self.at(name, column[rows[codes >= 0]])
            for level, values in zip(levels, profile.T[1:], strict=True):
                yield {"variable": categorical[0], "value": level, "reference": first}, values - profile[:, 0]
            return
        known = np.asarray(column)[~is_missing(column)]
        spans: list[Floats] = list(np.quantile(known, [[0.25, 0.75], [0.05, 0.95], [0, 1]]))
        if not len(ends := next((span for span in spans if span[0] < span[1]), EMPTY)):
            return
        described: dict[str, Any] = {"value": ends[1], "reference": ends[0]}
        if np.isin(known, extremes := np.quantile(known, [0, 1])).all():
            ends = extremes
            described = {"value": number_text(extremes[1]), "reference": number_text(extremes[0])}
        elif not self.is_curved(name):
            described = {"per": per or _round_unit(ends)}
        change = np.diff(self.at(name, ends))[:, 0]
        yield {"variable": name, **described}, change * described.get("per", np.ptp(ends)) / np.ptp(ends)


def _is_joint(node: Node) -> bool:
    return len(node.columns()) > 1 and not node.calls("strata")


def _round_unit(ends: Floats) -> float:
    return float(10.0 ** np.floor(np.log10(ends[1] - ends[0]) + 1e-9))


def slopes_of(rule: Rule, equation: int, columns: int) -> slice:
    """Where an equation's coefficients are among the parameters of a model with so many columns."""
    end = sum(len(earlier.ancillary) + columns for earlier in rule.equations[: equation + 1])
    return slice(end - columns, end)


def _combination(weights: Floats, parameters: Floats, inference: Inference, slopes: slice) -> Floats:
    """With its limits, where there are any."""
    from scipy.special import stdtrit

    estimate = weights @ parameters[slopes]
    used = np.flatnonzero(weights)
    if inference.covariance is None:
        return np.array([estimate, np.nan, np.nan])
    if inference.limits is not None and len(used) == 1:
        return np.array([estimate, *np.sort(weights[used] * inference.limits[slopes][used[0]])])
    error = np.sqrt(np.abs(weights @ inference.covariance[slopes, slopes] @ weights))
    return np.asarray(
        estimate + np.array([0, -1, 1]) * stdtrit(inference.df[slopes][used].min(), CENTRAL_95[1]) * error
    )


@dataclass(frozen=True)
class Effects:
    profiles: Profiles
    inference: Inference
    refits: Sequence[Fitted]
    fitted_by: tuple[Procedure, Training]

    @cached_property
    def _full_columns(self) -> Flags:
        """A fractional polynomial has fixed powers here, so that nothing in this model was chosen with the data."""
        design = self.profiles.model.design
        columns = np.ones(len(design.columns), bool)
        for positions in design.fractional.values():
            powers = FULL_MODEL_POWERS[: DEGREES_OF_FREEDOM[len(positions)]]
            columns[positions] = False
            columns[positions[[POWERS.index(power) for power in powers]]] = True
        return columns

    @cached_property
    def _full_model(self) -> tuple[Floats, Inference] | None:
        procedure, training = self.fitted_by
        if not (procedure.learns and procedure.may_drop_predictors):
            return None
        return procedure.plain_fit(self._full_columns, training)

    def _in_full_model(self, change: Floats, equation: int) -> Estimate | None:
        if self._full_model is None:
            return None
        slopes = slopes_of(self.profiles.model.rule, equation, int(self._full_columns.sum()))
        return self._shown(_combination(change[self._full_columns], *self._full_model, slopes))

    def table(self, variables: Mapping[str, VariableSettings]) -> tuple[Effect, ...] | None:
        model = self.profiles.model
        effects: list[Effect] = []
        draws = np.array([refit.rule.parameters for refit in self.refits])
        if not model.rule.equations:
            return None
        joint = self.profiles.joint_variables()
        design = model.design
        for name in self.profiles.columns:
            # The baseline holds a stratum's own effect.
            if name not in design.formula.columns_inside("strata"):
                contrasts = self._of_column(name, variables[name].per if name in variables else None, joint)
                is_by_stratum = any(described["stratum"] for described, _ in contrasts)
                alone = self.profiles.main_effects(name) & ~joint & (not is_by_stratum)
                effects += self._rows(alone, contrasts, draws)
        for (term, positions), interactions in zip(design.terms.items(), design.inside, strict=True):
            if len(term) == 1 and _is_joint(term[0]) and not (interactions.any() or term in design.fractional):
                contrasts = list(self.profiles.of_joint_variable(term[0], positions))
                effects += self._rows(np.isin(np.arange(len(joint)), positions), contrasts, draws)
        order = {(naming.cause, naming.level): k for k, naming in enumerate(model.namings)}
        return tuple(sorted(effects, key=lambda effect: order[effect.cause, effect.level])) or None

    def _of_column(self, name: str, per: float | None, joint: Flags) -> list[Contrast]:
        """With any variable of several columns held fixed."""
        try:
            return [
                (described | {"stratum": stratum}, change * ~joint)
                for stratum, profiles in self.profiles.by_stratum(name)
                for described, change in profiles.contrasts(name, per)
                if change[~joint].any()
            ]
        except ClinvalError:  # a term is not defined for the worked example's patient at these values
            return []

    def _rows(self, alone: Flags, contrasts: Sequence[Contrast], draws: Floats) -> Iterator[Effect]:
        """`alone` are the columns of the unadjusted model."""
        model = self.profiles.model
        has_main_effect = alone.any()
        alone[: model.design.has_intercept] = True
        plain = self.fitted_by[0].plain_fit(alone, self.fitted_by[1]) if has_main_effect else None
        for k, naming in enumerate(model.namings):
            slopes = slopes_of(model.rule, k, len(alone))
            slopes_alone = slopes_of(model.rule, k, int(alone.sum()))
            for described, change in contrasts:
                unadjusted = (
                    _combination(change[alone], *plain, slopes_alone) if plain and change[alone].any() else None
                )
                yield Effect(
                    **described,
                    adjusted=self._shown(_combination(change, model.rule.parameters, self.inference, slopes)),
                    unadjusted=None if unadjusted is None else self._shown(unadjusted),
                    in_full_model=self._in_full_model(change, k),
                    bootstrap=self._over_refits(draws[:, slopes] @ change) if len(draws) else None,
                    cause=naming.cause,
                    level=naming.level,
                )

    def _on_its_scale(self, values: Floats) -> Floats:
        learner = self.profiles.model.learner
        return np.exp(np.minimum(values, 300)) if learner and learner.has_ratios else values

    def _over_refits(self, values: Floats) -> Estimate:
        return over_resamples(self._on_its_scale(values), median=True)

    def _shown(self, values: Floats) -> Estimate:
        estimate, lower, upper = self._on_its_scale(values)
        return Estimate(estimate=estimate, lower=lower, upper=upper)
