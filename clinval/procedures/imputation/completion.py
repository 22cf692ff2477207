"""The predictors that each final model is given, with their gaps filled."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from clinval.arrays import Columns, is_missing
from clinval.config.schema import Config
from clinval.data.cohort import Cohort
from clinval.formula.design import Design, Matrix
from clinval.formula.powers import Power, powers_in, with_negative_values
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures.final_model import FinalModel
from clinval.procedures.imputation.completed import completed_copies
from clinval.procedures.imputation.encoding import describe_predictors


class Completion:
    def __init__(self, cohort: Cohort, designs: Sequence[Design], config: Config) -> None:
        self.cohort = cohort
        self.designs = designs
        self.config = config

    def _has_gaps(self, model: FinalModel) -> bool:
        return any(is_missing(self.cohort.predictors[predictor.name]).any() for predictor in model.needed)

    def as_used(self, model: FinalModel) -> Columns:
        """Filled without the outcome. A model that has an imputer is left to use it."""
        return self._filled if self._has_gaps(model) and not model.imputer else self.cohort.predictors

    def if_complete(self, model: FinalModel) -> Iterator[Matrix]:
        """In each multiple imputation, if there are any."""
        for columns in self._imputed if self.config.missing.imputations and self._has_gaps(model) else ():
            yield model.matrix(columns, len(self.cohort))

    @cached_property
    def _filled(self) -> Columns:
        return self._copies(None)[0]

    @cached_property
    def _imputed(self) -> list[Columns]:
        return self._copies(self.config.missing.imputations)

    def _copies(self, times: int | None) -> list[Columns]:
        designs = self.designs
        as_factors = {name for design in designs for name in design.formula.columns_as_factors()}
        signed = with_negative_values(self.cohort.predictors) if self.config.missing.imputations else ()
        powers: dict[str, Power] = {}
        for design in designs:
            powers |= powers_in(design.formula, design.memory, signed)
        predictors = describe_predictors(
            self.cohort.predictors, as_factors, {}, {} if self.config.missing.scale else powers
        )
        return completed_copies(predictors, self.cohort, times, RandomStreams(self.config.bootstrap.seed))
