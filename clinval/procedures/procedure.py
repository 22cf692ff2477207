"""The whole model-building procedure, as one function of the patients' counts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clinval.arrays import Column, Flags, Floats, Ints, take
from clinval.config import schema
from clinval.measures.ranking import Prediction
from clinval.numerics.firth import fit_firth
from clinval.numerics.likelihood import Fit
from clinval.numerics.logistic import Logistic
from clinval.numerics.random_streams import RandomStreams
from clinval.outcomes.outcome import NOTHING, Equation, Outcome
from clinval.procedures.encoding import encode_without_rare_classes
from clinval.procedures.patients import Patients
from clinval.procedures.problem import Problem, Scaling
from clinval.procedures.steps.backward import Backward
from clinval.procedures.steps.multiple_imputation import impute
from clinval.procedures.steps.penalty import penalise
from clinval.procedures.steps.regression_imputation import Imputer, learn_imputer
from clinval.procedures.steps.shrinkage import bootstrap_factor, heuristic_factor

IMPUTING, FOLDING, SHRINKING = range(3)  # each has its own random stream


class Estimation(NamedTuple):
    """How one equation came about."""

    fit: Fit
    """Standardised, and before any shrinkage."""
    start: Floats
    """A good start for the same procedure on similar patients."""
    kept: Flags | None = None
    strength: float | None = None
    shrinkage: float | None = None
    failed_inner: int = 0
    """Folds or inner resamples that could not be used."""


class Developed(NamedTuple):
    equations: tuple[Equation, ...]
    imputer: Imputer | None
    estimations: tuple[Estimation, ...]

    def lightened(self) -> "Developed":
        """Without the information matrices, which would fill memory over thousands of refits."""
        return self._replace(
            estimations=tuple(e._replace(fit=e.fit._replace(information=NOTHING)) for e in self.estimations)
        )


class Completions:
    """The data sets on which coefficients are estimated: one, or one for each multiple imputation."""

    def __init__(self, procedure: "Procedure", counts: Floats, imputer: Imputer | None, streams: RandomStreams) -> None:
        self.scaling, self.outcome, self.patients = procedure.scaling, procedure.outcome, procedure.patients
        self.counts, self.units, self.streams = counts, procedure.units, streams
        self.fillings: list[dict[str, Column]] = []
        if (times := procedure.missing.imputations) and len(self.patients.incomplete):
            # Each copy of a patient is imputed by itself, as it would be in a resampled data frame.
            rows = np.repeat(np.arange(len(counts)), counts.astype(np.int64))
            self.outcome, self.patients = self.outcome.take(rows), self.patients[rows]
            self.counts, self.units, self.gaps = np.ones(len(rows)), self.units[rows], self.patients.incomplete
            context = list(self.outcome.imputation_rows())
            copies = impute(self.patients.predictors, self.patients.columns, context, times, streams.random(IMPUTING))
            self.fillings = [take(columns, self.gaps) for columns in copies]
        else:
            self.matrix = self.patients.completed(imputer)
        self.sole: dict[int, Problem] = {}

    def __len__(self) -> int:
        return len(self.fillings) or 1

    def problems(self, cause: int) -> Iterator[Problem]:
        """Imputed designs are built again when asked for, so that only one is in memory."""
        for filling in self.fillings:
            matrix = self.patients.completed_by(self.gaps, filling)
            yield Problem(self.outcome, matrix, self.scaling, self.counts, self.units, cause)
        if not self.fillings:
            if cause not in self.sole:
                self.sole[cause] = Problem(self.outcome, self.matrix, self.scaling, self.counts, self.units, cause)
            yield self.sole[cause]


class Procedure:
    def __init__(
        self, patients: Patients, outcome: Outcome, clusters: Ints | None, model: schema.Model, missing: schema.Missing
    ) -> None:
        design = patients.design
        self.patients, self.outcome, self.model, self.missing = patients, outcome, model, missing
        self.units = np.arange(len(outcome)) if clusters is None else clusters
        self.scaling = Scaling.of(patients.matrix, design.has_intercept, outcome.is_timed)
        self.backward = Backward.of(model.selection, design) if model.selection else None
        imputes = missing.method != "complete_case"
        self.encoded = encode_without_rare_classes(patients.predictors, patients.columns) if imputes else None
        self.positions, self.strata = tuple(design.terms.values()), len(design.strata) or 1

    def develop(self, counts: Floats, streams: RandomStreams, like: Developed | None = None) -> Developed:
        """Build the model on the counted patients. `like` only speeds the solvers up. May raise Unfittable."""
        imputer = None if self.encoded is None else learn_imputer(self.patients.predictors, self.encoded, counts)
        data, equations, estimations = Completions(self, counts, imputer, streams), [], []
        for cause in range(self.outcome.causes):
            start = like.estimations[cause].start if like else np.zeros(len(self.scaling.scale))
            each = zip(data.problems(cause), streams.shared_out(len(data)), strict=True)
            estimation = _pooled([self._estimate(problem, start, own) for problem, own in each])
            equations.append(self._equation(data, cause, estimation))
            estimations.append(estimation)
        return Developed(self.outcome.prepared(tuple(equations)), imputer, tuple(estimations))

    def predict(self, model: Developed, patients: Patients | None = None) -> Prediction:
        """Gaps are filled without the outcome, however the coefficients were estimated."""
        return self.outcome.predict(model.equations, (patients or self.patients).completed(model.imputer))

    def lacks_stratum(self, counts: Floats) -> bool:
        return self.strata > 1 and not np.bincount(self.outcome.strata, counts).all()

    def _estimate(self, problem: Problem, start: Floats, streams: RandomStreams) -> Estimation:
        estimation = self.fit(problem, start, streams)
        if self.model.shrinkage == "heuristic":
            return estimation._replace(shrinkage=heuristic_factor(problem, estimation.fit))
        if self.model.shrinkage == "bootstrap":
            resamples = streams.resamples(problem.counts, problem.units, SHRINKING)
            factor, failed = bootstrap_factor(
                problem, estimation.fit, lambda inner: self.fit(inner, estimation.start, streams).fit, resamples
            )
            return estimation._replace(shrinkage=factor, failed_inner=failed)
        return estimation

    def fit(self, problem: Problem, start: Floats, streams: RandomStreams) -> Estimation:
        """Penalise or select, without shrinkage."""
        penalty = self.model.penalty
        if penalty and penalty.type == "firth":
            assert isinstance(problem.likelihood, Logistic)
            fit = fit_firth(problem.likelihood, problem.x, problem.offset, start)
            return Estimation(fit, fit.coefficients)
        if penalty:
            fit, strength, failed = penalise(problem, penalty, streams.random(FOLDING))
            kept = np.array([fit.coefficients[own].any() for own in self.positions], bool)
            return Estimation(fit, start, None if penalty.type == "ridge" else kept, strength, failed_inner=failed)
        whole = problem.fit(start)
        start = 0 * start if whole.diverged.any() else whole.coefficients
        if self.backward:
            fit, kept = self.backward.select(problem, whole)
            return Estimation(fit, start, kept)
        return Estimation(whole, start)

    def _equation(self, data: Completions, cause: int, estimation: Estimation) -> Equation:
        coefficients = estimation.fit.coefficients
        if estimation.shrinkage is not None:
            coefficients = coefficients * np.where(self.scaling.slopes, estimation.shrinkage, 1)
        if estimation.shrinkage is not None or (self.model.penalty and self.model.penalty.correct_intercept):
            coefficients = np.mean(
                [problem.with_new_intercept(coefficients) for problem in data.problems(cause)], axis=0
            )
        if not self.outcome.is_timed:
            return Equation(*self.scaling.to_raw(coefficients))
        hazards = (
            p.outcome.baseline(p.likelihood, p.predictor(coefficients), self.strata) for p in data.problems(cause)
        )
        return Equation(*self.scaling.to_raw(coefficients), np.asarray(sum(hazards)) / len(data))


def _pooled(estimations: list[Estimation]) -> Estimation:
    """Rubin's rule for the estimate: the mean over the imputed data sets."""
    first = estimations[0]
    if len(estimations) == 1:
        return first
    coefficients, information, aliased, diverged = map(np.array, zip(*(each.fit for each in estimations), strict=True))
    return first._replace(
        failed_inner=sum(each.failed_inner for each in estimations),
        fit=Fit(coefficients.mean(axis=0), information.mean(axis=0), aliased.max(axis=0), diverged.max(axis=0)),
        strength=None if first.strength is None else float(np.mean([each.strength or 0 for each in estimations])),
        shrinkage=None if first.shrinkage is None else float(np.mean([each.shrinkage or 0 for each in estimations])),
    )
