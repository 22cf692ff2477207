"""The predictors that each final model is given, with their gaps filled."""

from collections.abc import Sequence
from functools import cached_property

from clinval.arrays import Columns, is_missing
from clinval.config.schema import Config
from clinval.data.cohort import Cohort
from clinval.formula.design import Matrix
from clinval.formula.powers import powers_in
from clinval.numerics.random_streams import RandomStreams
from clinval.procedures.encoding import describe_predictors
from clinval.procedures.steps.imputation import completed_copies
from clinval.study.development import Developed


class Completion:
    def __init__(self, cohort: Cohort, models: Sequence[Developed], config: Config) -> None:
        self.cohort, self.models, self.config = cohort, models, config
        # Imputing with the outcome would favour a given model over a fitted one, whose predictions never see it.
        self.times = config.missing.imputations if all(own.procedure is None for own in models) else None

    def columns(self, own: Developed) -> list[Columns]:
        """One set for each imputation. A model that has an imputer is left to use it."""
        has_gaps = any(is_missing(self.cohort.predictors[p.name]).any() for p in own.model.needed)
        return self._imputed if has_gaps and (self.times or not own.model.imputer) else [self.cohort.predictors]

    def matrices(self, own: Developed) -> list[Matrix]:
        return [own.model.matrix(columns, len(self.cohort)) for columns in self.columns(own)]

    @cached_property
    def _imputed(self) -> list[Columns]:
        designs = [own.model.design for own in self.models]
        as_factors = {name for design in designs for name in design.formula.columns_as_factors()}
        powers = {name: power for own in designs for name, power in powers_in(own.formula, own.memory).items()}
        predictors = describe_predictors(
            self.cohort.predictors, as_factors, {}, {} if self.config.missing.scale else powers
        )
        return completed_copies(predictors, self.cohort, self.times, RandomStreams(self.config.bootstrap.seed))
