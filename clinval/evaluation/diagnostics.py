"""Checks on the final model's form: joint tests, partial effects, proportional hazards and residuals."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from clinval.arrays import Z_95, Columns, Floats, take
from clinval.errors import ClinvalError, shortened
from clinval.evaluation.model_summary import NO_INTERVAL, cause_name, typical_patient
from clinval.evaluation.summaries import CENTRAL_95, percentiles
from clinval.formula.terms import label
from clinval.measures.binning import patient_density, round_limits
from clinval.procedures.final_model import Model
from clinval.procedures.inference import Inference
from clinval.procedures.procedure import Developed
from clinval.resampling.scoring import CURVE_POINTS, Grid
from clinval.storage.displays import Band
from clinval.storage.findings import Diagnostics, Test


def diagnose(
    model: Model,
    columns: Columns,
    inferences: Sequence[Inference],
    refits: Sequence[Developed],
    y: Floats,
    fitted: Floats,
    grid: Grid,
) -> Diagnostics:
    found = Diagnostics(term_tests=(), proportional_hazards=(), partial_effects={}, not_computed={})
    failures: dict[str, str] = {}
    with _attempt("term_tests", failures):
        tests = [test for cause, inference in enumerate(inferences) for test in _term_tests(model, cause, inference)]
        found = found.replace(term_tests=tuple(tests))
    with _attempt("partial_effects", failures):
        found = found.replace(partial_effects=_partial_effects(model, columns, inferences[0], refits))
    if model.kind.is_timed:
        with _attempt("proportional_hazards", failures):
            tests = [
                test for cause, inference in enumerate(inferences) for test in _proportional(model, cause, inference)
            ]
            found = found.replace(proportional_hazards=tuple(tests))
    if not model.kind.is_risk:
        with _attempt("residuals", failures):
            found = _with_residuals(found, y - fitted, fitted, grid)
    return found.replace(not_computed=failures)


@contextmanager
def _attempt(name: str, failures: dict[str, str]) -> Iterator[None]:
    """A diagnostic that cannot be computed must not cost the user the report."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ClinvalError, np.linalg.LinAlgError) as error:
        failures[name] = shortened(str(error), 200).rstrip(".")


def _term_tests(model: Model, cause: int, inference: Inference) -> Iterator[Test]:
    """Wald tests that all of a term's coefficients are zero: F where the degrees of freedom are finite."""
    from scipy.special import chdtrc, fdtrc

    if inference.covariance is None or inference.limits is not None:
        raise ClinvalError(NO_INTERVAL.replace("a standard error", "tests"))
    estimates = model.equations[cause].coefficients
    for term, own in model.design.terms.items():
        errors = np.sqrt(np.diag(inference.covariance)[own])
        correlations, z = inference.covariance[np.ix_(own, own)] / errors / errors[:, None], estimates[own] / errors
        left = float(np.broadcast_to(inference.df, estimates.shape)[own].min())
        statistic = float(z @ np.linalg.solve(correlations, z)) if left >= len(own) else np.nan
        p = chdtrc(len(own), statistic) if np.isinf(left) else fdtrc(len(own), left, statistic / len(own))
        yield Test(term=label(term), statistic=statistic, df=len(own), p=p, cause=cause_name(model, cause))


def _partial_effects(
    model: Model, columns: Columns, inference: Inference, refits: Sequence[Developed]
) -> dict[str, Band]:
    """For each numeric column with a curved effect: the change in the linear predictor from the made-up patient's."""
    patient, design, effects = typical_patient(model, columns), model.design, {}
    estimates, reference = model.equations[0].coefficients, design.matrix(patient, 1).x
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
                np.array([refit.equations[0].coefficients for refit in refits]) @ contrasts, CENTRAL_95
            )
        else:
            margin = Z_95 * np.sqrt(np.abs(np.einsum("ji,jk,ki->i", contrasts, inference.covariance, contrasts)))
            lower, upper = middle - margin, middle + margin
        effects[name] = Band(x=x, middle=middle, lower=lower, upper=upper)
    return effects


def _proportional(model: Model, cause: int, inference: Inference) -> Iterator[Test]:
    from scipy.special import chdtrc

    if inference.trends is None:
        raise ClinvalError("the test is for an unpenalised Cox model")
    for name, statistic in zip(model.design.names, inference.trends.tolist(), strict=True):
        if np.isfinite(statistic):
            yield Test(term=name, statistic=statistic, df=1, p=chdtrc(1, statistic), cause=cause_name(model, cause))


def _with_residuals(found: Diagnostics, residuals: Floats, fitted: Floats, grid: Grid) -> Diagnostics:
    from scipy.special import ndtr

    reach = float(np.quantile(np.abs(residuals), 0.999))
    # The outermost quantile still has five patients beyond it, or `min_cell`.
    z = np.linspace(-3.5, 3.5, 57)
    z = z[ndtr(-np.abs(z)) * len(residuals) >= max(5, grid.least)]
    return found.replace(
        residuals=patient_density(fitted, residuals, grid.limits, round_limits(-reach, reach), grid.least),
        normal_quantiles=Band(x=z, middle=np.quantile(residuals / residuals.std(), ndtr(z)), lower=(), upper=()),
    )
