"""The final model's standard errors, from statsmodels and lifelines. Their fit also checks clinval's own solver."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats
from clinval.errors import ClinvalError
from clinval.numerics.cox import Cox
from clinval.numerics.firth import profile_interval
from clinval.numerics.likelihood import Fit
from clinval.numerics.logistic import Logistic
from clinval.outcomes.competing import FineGray
from clinval.procedures.problem import Problem
from clinval.procedures.procedure import Completions, Estimation, Procedure
from clinval.procedures.proportionality import hazard_trends

AGREEMENT = 1e-5  # in standardised coefficients


class LibraryFit(NamedTuple):
    coefficients: Floats
    covariance: Floats
    library: str | None
    dispersion: float = 1.0


@dataclass(frozen=True)
class Inference:
    """In the data's units."""

    library: str | None
    method: str | None = None
    """None where naive intervals would mislead."""
    covariance: Floats | None = None
    df: Floats | float = np.inf
    limits: Floats | None = None
    """Where the intervals are not Wald's."""
    trends: Floats | None = None
    """For each coefficient of a Cox model, the test statistic against proportional hazards."""


def infer(procedure: Procedure, data: Completions, cause: int, estimation: Estimation, clustered: bool) -> Inference:
    settings, transform = procedure.model, procedure.scaling.transform
    firth = bool(settings.penalty and settings.penalty.type == "firth")
    if settings.penalty and not firth:
        return Inference(None)
    estimates, covariances = [], []
    for problem in data.problems(cause):
        fit = estimation.fit if len(data) == 1 else procedure.fit(problem, estimation.start, data.streams).fit
        found = LibraryFit(fit.coefficients, _inverse(fit), None) if firth else _confirmed(problem, fit)
        trends = hazard_trends(problem, fit)
        if settings.selection or settings.shrinkage:
            return Inference(found.library, trends=trends)
        robust = clustered or isinstance(problem.outcome, FineGray)
        estimates.append(transform @ fit.coefficients)
        covariances.append(
            transform @ (_sandwich(problem, found, clustered) if robust else found.covariance) @ transform.T
        )
    df = np.inf if procedure.outcome.is_risk else len(procedure.outcome) - len(transform)
    df = float(procedure.units.max()) if clustered else df
    method = "cluster-robust" if clustered else "robust" if robust else "Wald"
    if len(data) > 1:
        return Inference(
            found.library, f"{method}, Rubin", *_rubin(np.array(estimates), np.array(covariances), df), None, trends
        )
    if firth and not clustered:
        assert isinstance(problem.likelihood, Logistic)
        limits = [profile_interval(problem.likelihood, problem.x, problem.offset, fit, row) for row in transform]
        return Inference(None, "profile", covariances[0], df, np.array(limits))
    return Inference(found.library, method, covariances[0], df, None, trends)


def _inverse(fit: Fit) -> Floats:
    return np.asarray(np.linalg.pinv(fit.information, hermitian=True), np.float64)


def _confirmed(problem: Problem, fit: Fit) -> LibraryFit:
    """The library's fit of the columns in the model. It starts from ours, and leaves it unless that is the maximum."""
    columns = np.diag(fit.information) > 0
    start = fit.coefficients[columns]
    if isinstance(problem.outcome, FineGray) or not columns.any():  # no library offers Fine and Gray's model
        return LibraryFit(fit.coefficients, _inverse(fit), None)
    x = (problem.x if columns.all() else problem.x[columns]).T
    with warnings.catch_warnings(action="ignore"):  # agreement is checked below, whatever they warn of
        found = (_cox if isinstance(problem.likelihood, Cox) else _glm)(problem, x, start)
    if not (gap := np.abs(found.coefficients - start).max() / problem.outcome.unit) < AGREEMENT:
        raise ClinvalError(
            f"clinval's solver and {found.library} disagree on the final model, by {gap:.1g} in a standardised "
            "coefficient, so no result is given. The predictors may be nearly collinear: simplify the formula."
        )
    return found


def _glm(problem: Problem, x: Floats, start: Floats) -> LibraryFit:
    y = problem.outcome.y[problem.likelihood.rows]
    if problem.outcome.is_risk:
        from statsmodels.discrete.discrete_model import Logit

        fit = Logit(y, x, offset=problem.offset, check_rank=False, hasconst=False).fit(start, disp=False)
        return LibraryFit(fit.params, fit.cov_params(), "statsmodels")
    from statsmodels.regression.linear_model import OLS

    fit = OLS(y - problem.offset, x, hasconst=False).fit(method="qr")
    return LibraryFit(fit.params, fit.cov_params(), "statsmodels", fit.scale)


def _cox(problem: Problem, x: Floats, start: Floats) -> LibraryFit:
    outcome, rows = problem.outcome, problem.likelihood.rows
    time, event, strata = outcome.time[rows], outcome.y[rows] == problem.cause + 1, outcome.strata[rows]
    if not outcome.efron or problem.offset.any():  # lifelines has neither Breslow's ties nor offsets
        from statsmodels.duration.hazard_regression import PHReg

        # Moved off zero, since PHReg drops a patient whose event is at time zero.
        model = PHReg(
            time + 1, x, event, strata=strata, offset=problem.offset, ties="efron" if outcome.efron else "breslow"
        )
        fit = model.fit(start_params=start, method="newton", disp=False)
        return LibraryFit(fit.params, fit.cov_params(), "statsmodels")
    import pandas as pd
    from lifelines import CoxPHFitter

    frame = pd.DataFrame(x, columns=[f"x{j}" for j in range(len(start))]).assign(time=time, event=event)
    by = {"strata": ["stratum"]} if strata.any() else {}
    frame = frame.assign(stratum=strata) if by else frame
    # lifelines standardises the columns again, and takes its start on that scale.
    tight = {"step_size": 1.0, "precision": 1e-8, "r_precision": 0.0}
    fitter = CoxPHFitter().fit(
        frame, "time", "event", initial_point=start * x.std(axis=0, ddof=1), fit_options=tight, **by
    )
    return LibraryFit(fitter.params_.to_numpy(), fitter.variance_matrix_.to_numpy(), "lifelines")


def _sandwich(problem: Problem, found: LibraryFit, clustered: bool) -> Floats:
    likelihood, predictor = problem.likelihood, problem.predictor(found.coefficients)
    scores = likelihood.scores(problem.x, predictor)
    if isinstance(problem.outcome, FineGray):
        assert isinstance(likelihood, Cox)
        scores += problem.outcome.censoring_scores(likelihood, problem.x, predictor)
    totals = np.array([np.bincount(problem.units[likelihood.rows], row) for row in scores])
    influence = found.covariance / found.dispersion @ totals
    return np.asarray(influence @ influence.T * (totals.shape[1] / (totals.shape[1] - 1) if clustered else 1))


def _rubin(estimates: Floats, covariances: Floats, complete_df: float) -> tuple[Floats, Floats]:
    """The total covariance, and Barnard and Rubin's degrees of freedom."""
    count = len(estimates)
    between = (1 + 1 / count) * np.atleast_2d(np.cov(estimates, rowvar=False))
    total = covariances.mean(axis=0) + between
    lost = np.maximum(np.diag(between) / np.diag(total), 1e-4)
    observed = np.inf if np.isinf(complete_df) else (complete_df + 1) / (complete_df + 3) * complete_df * (1 - lost)
    return total, 1 / (lost**2 / (count - 1) + 1 / observed)
