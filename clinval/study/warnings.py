"""What the fit and the bootstrap showed that changes how the results must be read."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from clinval.config.schema import Config
from clinval.errors import ClinvalError, quoted
from clinval.formula.design import Design
from clinval.numerics.incidence import count_scaled
from clinval.procedures.procedure import Developed, Procedure
from clinval.resampling.loop import Replicate
from clinval.storage.findings import Bootstrap, Centres, Findings
from clinval.study.data_checks import some

FEW_RESAMPLES, UNSTABLE_GROUP, LARGE_MONTE_CARLO_ERROR = 200, 2.0, 0.2


def refuse_unsound(final: Developed, design: Design, config: Config) -> None:
    for cause, estimation in enumerate(final.estimations):
        fit, penalty = estimation.fit, config.model.penalty
        if fit.diverged.any():
            remedy = "{type: firth} or {type: ridge}" if config.outcome.type == "binary" else "{type: ridge}"
            target, other = (
                ("the competing event", " A Fine-Gray model needs no fit for it.") if cause else ("the outcome", "")
            )
            raise ClinvalError(
                f"Separation: {quoted(design.terms_of(fit.diverged))} predicts {target} perfectly for some patients, "
                "so "
                "a coefficient is infinite. Merge rare levels, remove the term, or set `model.penalty: "
                f"{remedy}`.{other}"
            )
        if fit.aliased.any() and not (penalty and penalty.type != "firth"):
            raise ClinvalError(
                f"`model.formula`: the effect of {quoted(np.array(design.names)[fit.aliased])} cannot be estimated. "
                "Other columns or the strata determine it, or it does not vary among those at risk. Remove it."
            )


def count_troubles(final: Developed, replicates: list[Replicate], design: Design, config: Config) -> Bootstrap:
    separated, deficient = [], []
    for replicate in replicates:
        fits = [estimation.fit for estimation in replicate.model.estimations]
        separated.append(
            {term for fit in fits if fit.diverged.any() for term in design.terms_of(fit.diverged) or ["(Intercept)"]}
        )
        lacking = {term for fit in fits if fit.aliased.any() for term in design.terms_of(fit.aliased)}
        deficient.append(lacking | {node.text for node in design.formula.strata if replicate.lacks_stratum})

    def by_term(troubles: list[set[str]]) -> dict[str, int | None]:
        return dict(Counter(term for terms in troubles for term in sorted(terms)).most_common())

    return Bootstrap(
        seed=config.bootstrap.seed,
        requested=config.bootstrap.replicates,
        used=len(replicates),
        failed=config.bootstrap.replicates - len(replicates),
        separated=sum(map(bool, separated)),
        separated_terms=by_term(separated),
        deficient=sum(map(bool, deficient)),
        deficient_terms=by_term(deficient),
        failed_inner=sum(e.failed_inner for m in (final, *(r.model for r in replicates)) for e in m.estimations)
        or None,
    )


def cautions(findings: Findings, procedure: Procedure, final: Developed, config: Config) -> list[str]:
    return [*_of_resamples(findings), *_of_model(findings, procedure, final, config), *_of_groups(findings)]


def reversals(findings: Findings, config: Config) -> Iterator[str]:
    """Predictions that rank patients backwards, beyond chance, point to a mistake rather than to a poor model."""
    for name, found in findings.external.items():
        key, chance = ("c", 0.5) if "c" in found.performance else ("calibration_slope", 0)
        ranking = found.performance[key]
        if ranking.estimate is None or (ranking.estimate if ranking.upper is None else ranking.upper) >= chance:
            continue
        cause = "the outcome is coded the other way round there"
        if config.model.predictions and key == "c":
            cause = (
                f"`{config.model.predictions}` holds the chance of staying free of the event, not its risk, or {cause}"
            )
        elif config.model.coefficients:
            cause = (
                f"the coefficients have the opposite sign, as those of an accelerated failure time model do, or {cause}"
            )
        yield f"In {name}, the predictions rank patients backwards. Most likely {cause}."


def _of_resamples(findings: Findings) -> Iterator[str]:
    loop, performance = findings.bootstrap, findings.performance
    assert loop and performance
    if loop.failed:
        yield (
            f"{loop.failed} of {loop.requested} resamples could not be fitted, for want of events or of observed "
            f"values. The results rest on the other {loop.used}, and may understate instability."
        )
    if loop.failed_inner:
        yield f"{loop.failed_inner:,} inner fits, for tuning or shrinkage, had no events and were left out."
    if loop.separated_terms:
        yield (
            f"{loop.separated or 'Some'} of {loop.used} resamples showed separation, in "
            f"{quoted(loop.separated_terms, 5)}. They were kept, since dropping them would flatter the model. Their "
            "extreme coefficients lower the corrected calibration slope."
        )
    if loop.deficient_terms:
        yield (
            f"{loop.deficient or 'Some'} of {loop.used} resamples lacked a level or value of "
            f"{quoted(loop.deficient_terms, 5)}. They were kept, with the coefficient that could not be estimated "
            "set to zero."
        )
    partial = {
        key: e.used for key, e in performance.corrected.items() if e.estimate is not None and (e.used or 0) < loop.used
    }
    if partial:
        yield (
            "Not every measure was defined in every resample, as when a refit predicts one value for all: "
            f"{quoted(partial)} used as few as {min(filter(None, partial.values()))} of {loop.used}."
        )
    for key, name in (("calibration_slope", "calibration slope"), ("oe_ratio", "O/E ratio")):
        if key in performance.corrected and (error := performance.corrected[key].mc_se or 0) > LARGE_MONTE_CARLO_ERROR:
            yield (
                f"The corrected {name} is unreliable: a few extreme refits dominate it, and its Monte Carlo error is "
                f"{error:.2g}."
            )
    if loop.requested < FEW_RESAMPLES:
        yield (
            f"With only {loop.requested} resamples, the intervals are rough. At least {FEW_RESAMPLES} are usual for "
            "a publication."
        )


def _of_model(findings: Findings, procedure: Procedure, final: Developed, config: Config) -> Iterator[str]:
    outcome, size = procedure.outcome, findings.sample_size
    if size and size.required and size.required > len(outcome):
        needed = "number of" if config.report.min_cell else f"{size.required:,}"
        yield (
            f"The sample is smaller than the {needed} patients that Riley’s criteria ask for, so expect "
            "overfitting and instability."
        )
    if not final.equations[0].coefficients[procedure.scaling.slopes].any():
        yield "The final model kept no predictor, so none of the candidates affects its predictions."
    if config.dataset.cluster and (
        config.model.selection or config.model.shrinkage == "heuristic" or config.missing.imputations
    ):
        yield (
            "Selection, heuristic shrinkage and imputation treat the rows of a cluster as independent. The bootstrap "
            "measures the result, but does not mend it."
        )
    if outcome.causes > 1:
        matrix, (event, other) = procedure.patients.completed(final.imputer), final.equations
        relative = [np.exp(equation.predictor(matrix)) for equation in final.equations]
        scaled = sum(
            count_scaled(
                relative[0][matrix.strata == k], relative[1][matrix.strata == k], event.hazard[k], other.hazard[k]
            )
            for k in range(procedure.strata)
        )
        if scaled:
            yield (
                f"For {some(scaled, 'patient', config.report.min_cell)}, the two hazards added up to more than 1 at "
                "an event time, and were scaled to 1."
            )


def _of_groups(findings: Findings) -> Iterator[str]:
    overall = findings.stability and findings.stability.mape_overlap.estimate
    unstable = [
        f"{name} = {level}"
        for name, groups in (findings.subgroups or {}).items()
        for level, group in groups.items()
        if overall and group.mape_overlap and (group.mape_overlap.estimate or 0) > UNSTABLE_GROUP * overall
    ]
    if findings.centres:
        yield from _of_centres(findings.centres)
    if unstable:
        yield f"Predictions are more than twice as unstable in {quoted(unstable)} as overall."


def _of_centres(centres: Centres) -> Iterator[str]:
    for key, pooled in centres.pooled.items():
        if key in ("c", "rmse") and pooled.used != len(centres.each):
            left_out = [name for name, group in centres.each.items() if not group.performance[key].se]
            yield (
                f"The centres {quoted(left_out)} have no {key.upper()} with a standard error, and are not in its "
                "pooled value."
            )
