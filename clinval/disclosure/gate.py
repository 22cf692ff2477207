"""The one gate between an analysis and all that is written of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clinval.config.schema import Config
from clinval.data.cohort import Cohort
from clinval.disclosure.few_patients import without_single_patients
from clinval.disclosure.fields import withheld
from clinval.disclosure.imputers import imputer_as_shown
from clinval.disclosure.rare_levels import hide_rare_levels
from clinval.disclosure.repeats import refuse_few_repeats, without_spread_of_repeats
from clinval.disclosure.small_counts import HIDDEN, hide_small_counts, without_any_small_count
from clinval.disclosure.subgroups import too_close_subgroups
from clinval.disclosure.totals import refuse_small_totals
from clinval.disclosure.variants import Analysed, released_variants
from clinval.errors import Advice
from clinval.limits import FEWEST_PATIENTS
from clinval.numerics.pieces import coarsened
from clinval.procedures.developed import Developed
from clinval.procedures.final_model import FinalModel
from clinval.procedures.fitted import Fitted
from clinval.storage.findings import BriefVariant, Findings, Variant
from clinval.storage.model_file import ModelFile
from clinval.storage.record import Source
from clinval.storage.release_rules import Counted, Never
from clinval.storage.stored import Stored

STORED_RISK_GAP = 5e-4


@dataclass(frozen=True)
class Gate:
    min_cell: int | None
    is_cross_validated: bool = False

    @classmethod
    def of(cls, config: Config) -> Gate:
        return cls(config.report.min_cell, bool(config.validation.repeats))

    @property
    def fewest_patients(self) -> int:
        """Behind any step of a stored baseline."""
        return max(self.min_cell or 0, FEWEST_PATIENTS)

    def refuse_revealing_development(self, name: str, cohort: Cohort, config: Config) -> None:
        if self.min_cell:
            refuse_few_repeats(config, len(cohort.sampling.sizes))
        self.refuse_small_totals(name, cohort, config)

    def refuse_small_totals(self, name: str, cohort: Cohort, config: Config) -> None:
        if self.min_cell:
            refuse_small_totals(name, cohort, config.outcome, self.min_cell)

    def too_close_subgroups(self, cohort: Cohort) -> tuple[str, ...]:
        return too_close_subgroups(cohort, self.fewest_patients, by_outcome=bool(self.min_cell))

    def variants(self, main: Analysed, variants: Mapping[str, Analysed]) -> dict[str, Variant | BriefVariant]:
        return released_variants(main, variants, self.fewest_patients, bool(self.min_cell))

    def fitted(self, final: Fitted) -> Fitted:
        if not self.min_cell:
            return final
        source = final.source and self.fitted(final.source)
        return replace(final, rule=final.rule.with_round_centres(), source=source)

    def findings(self, findings: Findings) -> Findings:
        if self.min_cell:
            findings = hide_small_counts(hide_rare_levels(findings, self.min_cell), self.min_cell)
        if self.min_cell and self.is_cross_validated:
            findings = without_spread_of_repeats(findings)
        return self._passed(without_single_patients(findings))

    def source(self, source: Source) -> Source:
        """The number of rows, less those analysed, could be a small count."""
        return self._passed(withheld(source, [Counted], HIDDEN) if self.min_cell else source)

    def final_model(self, developed: Developed, cohort: Cohort, shown: Findings) -> FinalModel:
        """Its rule was made fit to share when it was fitted, since that takes the patients' risk sets."""
        model = replace(developed.model, rule=developed.shared_rule)
        if not (self.min_cell and model.imputer and developed.procedure.learns):
            return model
        weights = cohort.response.as_fitted.weighted(np.ones(len(cohort)))
        columns = model.predictor_columns(cohort.predictors)
        imputer = imputer_as_shown(model.imputer, model.predictors, columns, weights, shown.sample, self.min_cell)
        return replace(model, imputer=imputer)

    def model_file(self, model: FinalModel, given: ModelFile | None) -> ModelFile | None:
        """A given file is passed on as it came, unless an earlier release stored too much in it."""
        stored = model.stored() if given is None or given.holds_steps else given
        if stored and stored.holds_close_horizons:
            stored = _with_coarser_hazards(stored)
        return stored and self._passed(withheld(stored, [Never], ""))

    def _passed[S: Stored](self, stored: S) -> S:
        return without_any_small_count(stored, self.min_cell) if self.min_cell else stored


def _with_coarser_hazards(stored: ModelFile) -> ModelFile:
    def coarser(hazard: Sequence[Sequence[float]]) -> tuple[tuple[float, ...], ...]:
        return tuple(map(tuple, coarsened(np.array(hazard, float)).tolist()))

    return stored.replace(
        format_version=ModelFile.current_version,
        equations=tuple(equation.replace(hazard=coarser(equation.hazard)) for equation in stored.equations),
        hazard=stored.hazard and coarser(stored.hazard),
    )


def _gap(developed: Developed, stored: FinalModel, cohort: Cohort) -> float:
    """The most by which the stored model moves the prediction of an analysed patient."""
    if stored.imputer is developed.model.imputer:
        return developed.gap
    exact, shared = (model.predict(model.matrix(cohort.predictors, len(cohort))) for model in (developed.model, stored))
    gaps = [np.abs(first.value - second.value).max() for first, second in zip(exact, shared, strict=True)]
    return float(max(gaps)) / cohort.response.unit


def warning_of_gap(models: Sequence[Developed], stored: Sequence[FinalModel], cohort: Cohort) -> list[str]:
    gap = max(_gap(developed, model, cohort) for developed, model in zip(models, stored, strict=True))
    if gap <= STORED_RISK_GAP:
        return []
    return [Advice(f"So that no patient can be rebuilt from it, model.json gives risks only to within {gap:.1g}.")]
