"""Checks on the final model's form: joint tests, partial effects, proportional hazards and residuals."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from clinval.arrays import Z_95, Columns, take
from clinval.errors import ClinvalError, shortened
from clinval.evaluation.model_summary import NO_INTERVAL, parameters_of, typical_patient
from clinval.evaluation.summaries import CENTRAL_95, percentiles
from clinval.formula.design import DesignColumn
from clinval.formula.terms import label
from clinval.procedures.final_model import FinalModel
from clinval.procedures.fitted import Fitted
from clinval.procedures.inference import Inference
from clinval.procedures.procedure import Training
from clinval.resampling.loop import Candidate
from clinval.resampling.scoring import CURVE_POINTS
from clinval.storage.displays import Band
from clinval.storage.findings import Diagnostics, Test


def diagnose(
    model: FinalModel, candidate: Candidate, training: Training, inference: Inference, refits: Sequence[Fitted]
) -> Diagnostics:
    found = Diagnostics(term_tests=(), proportional_hazards=(), partial_effects={}, not_computed={})
    procedure, predicted, failures = candidate.procedure, candidate.predicted, dict[str, str]()
    with _attempt("term_tests", failures):
        found = found.replace(term_tests=tuple(_term_tests(model, inference)))
    with _attempt("partial_effects", failures):
        found = found.replace(partial_effects=_partial_effects(model, procedure.patients.columns, inference, refits))
    with _attempt("assumptions", failures):
        found = procedure.with_assumptions_checked(found, candidate.final, training)
    with _attempt("residuals", failures):
        target, grid = predicted.targets[predicted.headline], predicted.views[0].scorers[predicted.headline].grid
        found = target.with_residuals(found, predicted.predictions[predicted.headline].value, grid)
    return found.replace(not_computed=failures | found.not_computed)


@contextmanager
def _attempt(name: str, failures: dict[str, str]) -> Iterator[None]:
    """A diagnostic that cannot be computed must not cost the user the report."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ClinvalError, np.linalg.LinAlgError) as error:
        failures[name] = shortened(str(error), 200).rstrip(".")


def _term_tests(model: FinalModel, inference: Inference) -> Iterator[Test]:
    """Wald tests that all of a term's coefficients are zero: F where the degrees of freedom are finite."""
    from scipy.special import chdtrc, fdtrc

    if inference.covariance is None or inference.limits is not None:
        raise ClinvalError(NO_INTERVAL.replace("a standard error", "tests"))
    positions: dict[tuple[Any, str], list[int]] = {}
    for j, (naming, column) in enumerate(parameters_of(model)):
        if isinstance(column, DesignColumn) and column.term:
            positions.setdefault((naming.cause, label(column.term)), []).append(j)
    for (cause, term), own in positions.items():
        errors = np.sqrt(np.diag(inference.covariance)[own])
        correlations = inference.covariance[np.ix_(own, own)] / errors / errors[:, None]
        z, left = model.rule.parameters[own] / errors, float(inference.df[own].min())
        statistic = float(z @ np.linalg.solve(correlations, z)) if left >= len(own) else np.nan
        p = chdtrc(len(own), statistic) if np.isinf(left) else fdtrc(len(own), left, statistic / len(own))
        yield Test(term=term, statistic=statistic, df=len(own), p=p, cause=cause)


def _partial_effects(
    model: FinalModel, columns: Columns, inference: Inference, refits: Sequence[Fitted]
) -> dict[str, Band]:
    """For each numeric column with a curved effect: the change in the linear predictor from the made-up patient's."""
    patient, design, effects = typical_patient(model, columns), model.design, {}
    estimates, reference = model.rule.equations[0].coefficients, design.matrix(patient, 1).x
    slopes = len(model.rule.equations[0].ancillary) + np.arange(len(estimates))
    for name, column in columns.items():
        own = [
            j
            for j, c in enumerate(design.columns)
            if len(c.parts) == 1 and c.parts[0].level is None and c.term[0].columns() == [name]
        ]
        if len(own) < 2 or not isinstance(column, np.ndarray) or not estimates[own].any():
            continue
        low, high = np.nanquantile(column, CENTRAL_95)
        x = np.linspace(low, high, CURVE_POINTS)
        contrasts = design.matrix(take(patient, np.zeros(len(x), int)) | {name: x}, len(x)).x - reference
        middle = estimates @ contrasts
        if inference.covariance is None:
            lower, upper = percentiles(
                np.array([refit.rule.equations[0].coefficients for refit in refits]) @ contrasts, CENTRAL_95
            )
        else:
            margin = Z_95 * np.sqrt(
                np.abs(np.einsum("ji,jk,ki->i", contrasts, inference.covariance[np.ix_(slopes, slopes)], contrasts))
            )
            lower, upper = middle - margin, middle + margin
        effects[name] = Band(x=x, middle=middle, lower=lower, upper=upper)
    return effects
