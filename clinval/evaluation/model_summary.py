"""Describes a model for the report: its coefficients, its equation and a worked example."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from clinval.arrays import Column, Columns, Factor, Floats, as_factor, is_missing
from clinval.errors import ClinvalError
from clinval.evaluation.summaries import over_resamples
from clinval.formula.design import Design
from clinval.formula.syntax import Node
from clinval.formula.terms import label
from clinval.procedures.final_model import Model
from clinval.procedures.inference import Inference
from clinval.procedures.procedure import Developed
from clinval.storage import findings
from clinval.storage.findings import Cause

COMMONEST = 5
NO_INTERVAL = "a standard error that ignored the selection, penalty or shrinkage would mislead"
KEEP_THEIR_LABEL = ("factor", "as.factor", "relevel", "rcs", "ns", "poly", "cut", "strata")


def cause_name(model: Model, cause: int) -> Cause | None:
    names: tuple[Cause, Cause] = ("event", "competing")
    return names[cause] if model.kind.causes > 1 else None


def summarise_model(
    model: Model,
    columns: Columns,
    largest: Floats,
    inferences: Sequence[Inference] = (),
    refits: Sequence[Developed] = (),
) -> findings.Model:
    """`largest` is each design column's greatest size, over the outcome's scale. A given model has no refits."""
    design, coefficients, baselines = model.design, [], []
    for cause, equation in enumerate(model.equations):
        draws = np.array([refit.equations[cause].coefficients for refit in refits])
        coefficients += _coefficients(model, cause, inferences[cause] if inferences else None, draws)
        if model.kind.is_timed:
            survival = dict(zip(design.strata or ["all"], np.exp(-equation.hazard.sum(axis=1)).tolist(), strict=True))
            baselines.append(
                findings.Baseline(centre=equation.centre, survival=survival, cause=cause_name(model, cause))
            )
    reach = max(float(np.abs(equation.coefficients) @ largest) + abs(equation.centre) for equation in model.equations)
    return findings.Model(
        kind=model.kind.model,
        formula=design.formula.source,
        coefficients=coefficients,
        terms={label(term): [_variable(node, design) for node in term] for term in design.terms},
        definitions=design.definitions,
        offsets=[node.children[0].text for node in design.formula.offsets],
        digits=int(np.clip(np.ceil(np.log10(5e5 * max(reach, 1))), 6, 12)),
        parameters=len(design.names) - design.has_intercept,
        baselines=baselines,
        example=_example(model, columns),
        imputes=model.imputer is not None,
        inference=inferences[0].method if inferences else None,
        checked_against=inferences[0].library if inferences else None,
    )


def _coefficients(model: Model, cause: int, inference: Inference | None, draws: Floats) -> list[findings.Coefficient]:
    estimates = model.equations[cause].coefficients
    error = lower = upper = p = np.full(len(estimates), np.nan)
    reason: str | None = "the model was given, not fitted" if inference is None else NO_INTERVAL
    if inference and inference.covariance is not None:
        from scipy.special import stdtr, stdtrit

        error, reason = np.sqrt(np.diag(inference.covariance)), None
        lower, upper = estimates + np.array([[-1], [1]]) * stdtrit(inference.df, 0.975) * error
        with np.errstate(divide="ignore", invalid="ignore"):  # a perfect linear fit has no error
            p = 2 * stdtr(inference.df, -np.abs(estimates / error))
        if inference.limits is not None:
            (lower, upper), p, reason = inference.limits.T, p * np.nan, "a penalised coefficient gets no Wald test"
    ratios = np.exp(np.minimum([estimates, lower, upper], 700))
    return [
        findings.Coefficient(
            term=column.name,
            estimate=estimates[j],
            se=error[j],
            lower=lower[j],
            upper=upper[j],
            p=p[j],
            symbols=[part.symbol for part in column.parts],
            of_term=label(column.term) or None,
            cause=cause_name(model, cause),
            ratio=findings.Estimate(**dict(zip(("estimate", "lower", "upper"), ratios[:, j], strict=True)))
            if model.kind.is_risk and column.term
            else None,
            bootstrap=over_resamples(draws[:, j], median=True) if len(draws) else None,
            reason=reason,
        )
        for j, column in enumerate(model.design.columns)
    ]


def _variable(node: Node, design: Design) -> findings.Variable:
    inner = node
    while inner.calls(*KEEP_THEIR_LABEL) and len(node.columns()) == 1:
        inner = inner.children[0]
    return findings.Variable(
        text=node.text,
        columns=node.columns(),
        is_plain=inner.kind == "name",
        levels=design.levels.get(node.text),
        knots=design.knots.get(node.text),
    )


def typical_patient(model: Model, columns: Columns) -> dict[str, Column]:
    """A made-up patient: rounded medians, and the commonest categories after the reference, in a real stratum."""
    predictors = [predictor for predictor in model.predictors if predictor.name in columns]
    rows = np.ones(max(map(len, columns.values()), default=0), bool)
    strata, patient = model.design.formula.columns_inside("strata"), dict[str, Column]()
    for predictor in sorted(predictors, key=lambda predictor: predictor.name not in strata):
        column = columns[predictor.name]
        known = np.flatnonzero(~is_missing(column) & (rows if predictor.name in strata else True))
        if isinstance(column, Factor) or predictor.name in strata or len(np.unique(column[known])) <= 10:
            codes = as_factor(column).codes
            counts = np.bincount(codes[known]).astype(float)
            counts[0] = min(counts[0], 0.5)  # the reference would leave its term out of the worked example
            commonest = codes == counts.argmax()
            patient[predictor.name] = column[np.flatnonzero(commonest)[:1]]
            rows &= commonest | (predictor.name not in strata)
        else:
            low, median, high = np.quantile(column[known], [0.1, 0.5, 0.9])
            patient[predictor.name] = np.round(
                [median], -int(np.floor(np.log10((high - low or np.ptp(column[known])) / 3)))
            )
    return {predictor.name: patient[predictor.name] for predictor in predictors}


def _example(model: Model, columns: Columns) -> findings.Example | None:
    patient = typical_patient(model, columns)
    try:
        matrix = (model.design if len(patient) == len(model.predictors) else model.design_in_use).matrix(patient, 1)
    except ClinvalError:  # rounding took a value to where a term is not defined
        return None
    return findings.Example(
        values={name: v.levels[v.codes[0]] if isinstance(v, Factor) else float(v[0]) for name, v in patient.items()},
        design=matrix.x[:, 0],
        offset=matrix.offset[0],
        linear_predictors=[equation.predictor(matrix)[0] for equation in model.equations],
        prediction=model.kind.predict(model.equations, matrix).value[0],
        stratum=model.design.strata[matrix.strata[0]] if model.design.strata else None,
    )


def tunings(
    model: Model, field: str, final: Developed, refits: Sequence[Developed]
) -> tuple[findings.Tuning, ...] | None:
    """The final value of lambda (`strength`) or of `shrinkage`, and its spread over the refits."""
    if getattr(final.estimations[0], field) is None:
        return None
    return tuple(
        findings.Tuning(
            final=getattr(estimation, field),
            refits=over_resamples(
                np.array([getattr(refit.estimations[cause], field) for refit in refits]), median=True
            ),
            cause=cause_name(model, cause),
        )
        for cause, estimation in enumerate(final.estimations)
    )


def summarise_selection(design: Design, final: Developed, refits: Sequence[Developed]) -> findings.Selection | None:
    """For the equation of the event of interest."""
    if final.estimations[0].kept is None:
        return None
    terms = np.array([label(term) for term in design.terms])
    kept, own = (
        np.array([refit.estimations[0].kept for refit in refits]),
        tuple(terms[final.estimations[0].kept].tolist()),
    )
    models = Counter(tuple(terms[row].tolist()) for row in kept)
    return findings.Selection(
        kept=own,
        frequency=dict(zip(terms.tolist(), kept.mean(axis=0).tolist(), strict=True)),
        commonest=[
            findings.CommonModel(terms=t, share=count / len(refits)) for t, count in models.most_common(COMMONEST)
        ],
        distinct_models=len(models),
        final_share=models[own] / len(refits),
    )
