"""What the fits and the resamples showed that changes how the results must be read."""

from collections.abc import Iterator, Sequence

from clinval.config.schema import Config, ModelSettings
from clinval.errors import Advice, listing, quoted
from clinval.measures.registry import MEASURES
from clinval.procedures.developed import Developed
from clinval.storage.evaluations import Evaluation, ModelDescription
from clinval.storage.findings import Centres, Findings, Measures, Performance, RefitCounts
from clinval.storage.layout import data_sets_in, models_in

UNREPRESENTED = 0.1
FEW_RESAMPLES = 200
OF_OVERFITTING = {"shrinkage", "r2_gap"}
UNSTABLE_GROUP = 2.0
LARGE_MONTE_CARLO_ERROR = 0.2


def warnings_from(findings: Findings, config: Config, models: Sequence[Developed], of_data: list[str]) -> list[str]:
    warnings = [*_reversals(findings, models), *of_data]
    for developed, description, headline in zip(
        models, models_in(findings), data_sets_in(findings)[0].headlines, strict=True
    ):
        prefix = "" if developed is models[0] else f"In “{developed.name}”: "
        warnings += [type(text)(prefix + text) for text in _of_model(developed, description, headline, config)]
    return [*warnings, *_of_study(findings, config), *_of_censoring(findings), *_of_groups(findings)]


def with_warnings(findings: Findings, warnings: Sequence[str]) -> Findings:
    """All but mere advice are limitations too."""
    limitations = tuple(text for text in warnings if not isinstance(text, Advice))
    return findings.replace(warnings=tuple(map(str, warnings)), limitations=limitations)


def _reversals(findings: Findings, models: Sequence[Developed]) -> Iterator[str]:
    """Predictions that rank patients backwards, beyond chance, point to a mistake rather than to a poor model."""
    for data in data_sets_in(findings):
        for developed, headline in zip(models, data.headlines, strict=True):
            if headline.stability:
                continue
            subject = f"In {data.sample.name}, the predictions"
            if developed is not models[0]:
                subject = "The predictions" if data.sample.name == findings.sample.name else subject
                subject += f" of “{developed.name}”"
            yield from _backwards(subject, headline.performance.apparent, developed.settings)


def _backwards(subject: str, measures: Measures, settings: ModelSettings) -> Iterator[str]:
    key, chance = ("c", 0.5) if "c" in measures else ("calibration_slope", 0)
    ranking = measures[key]
    if ranking.estimate is None or (ranking.estimate if ranking.upper is None else ranking.upper) >= chance:
        return
    cause = "the outcome is coded the other way round there"
    if settings.score:
        cause = f"a higher `{settings.score}` means less risk, or {cause}"
    elif settings.predictions and key == "c":
        column = settings.prediction_columns[-1]
        cause = f"`{column}` holds the chance of staying free of the event, not its risk, or {cause}"
    elif settings.coefficients:
        cause = f"the coefficients have the opposite sign, as those of an accelerated failure time model do, or {cause}"
    yield f"{subject} rank patients backwards. Most likely {cause}."


def _of_model(
    developed: Developed, description: ModelDescription, headline: Evaluation, config: Config
) -> Iterator[str]:
    if loop := description.bootstrap:
        yield from _of_resamples(loop)
        yield from _of_measures(headline.performance, config.validation.repeats or loop.used)
    yield from developed.procedure.doubts(developed.final, config.report.hides_counts)


def _of_resamples(loop: RefitCounts) -> Iterator[str]:
    if loop.failed:
        yield (
            f"{loop.failed} of {loop.requested} resamples could not be fitted, for want of events or of observed "
            f"values. The results rest on the other {loop.used}, and may understate instability."
        )
    if loop.failed_inner:
        yield Advice(f"{loop.failed_inner:,} inner fits, for tuning or shrinkage, had no events and were left out.")
    if loop.separated_terms:
        yield (
            f"{loop.separated or 'Some'} of {loop.used} resamples showed separation, in "
            f"{quoted(loop.separated_terms, 5)}. They were kept, since dropping them would overstate performance. "
            "Their extreme coefficients lower the corrected calibration slope."
        )
    if loop.deficient_terms:
        yield (
            f"{loop.deficient or 'Some'} of {loop.used} resamples lacked a level or value of "
            f"{quoted(loop.deficient_terms, 5)}. They were kept, without the coefficient that could not be "
            "estimated."
        )


def _of_measures(performance: Performance, most: int) -> Iterator[str]:
    corrected = performance.corrected
    if partial := {key: e.used or 0 for key, e in corrected.items() if e.estimate is not None and (e.used or 0) < most}:
        yield Advice(
            "Not every measure was defined in every resample, as when a refit predicts one value for all: "
            f"{quoted(partial)} used as few as {min(partial.values())} of {most}."
        )
    for key, name in (("calibration_slope", "calibration slope"), ("oe_ratio", "O/E ratio")):
        if key in corrected and (error := corrected[key].mc_se or 0) > LARGE_MONTE_CARLO_ERROR:
            yield (
                f"The corrected {name} is unreliable: a few extreme refits dominate it, and its Monte Carlo error is "
                f"{error:.2g}."
            )


def _of_study(findings: Findings, config: Config) -> Iterator[str]:
    size = findings.sample_size
    folds = findings.cross_validation
    if findings.bootstrap and findings.bootstrap.requested < FEW_RESAMPLES:
        yield (
            f"With only {findings.bootstrap.requested} resamples, the intervals are rough. At least {FEW_RESAMPLES} "
            "are usual for a publication."
        )
    if folds and folds.failed:
        yield f"{folds.failed} of {folds.refits} folds were left out, since the others could not support a model."
    if size and size.required and size.required > (findings.sample.clusters or findings.sample.n):
        needed = "number of" if config.report.hides_counts else f"{size.required:,}"
        patients = f"{needed} {'independent ' * bool(findings.sample.clusters)}patients"
        unmet = {key for key, n in size.criteria.items() if n > (findings.sample.clusters or findings.sample.n)}
        if unmet and not unmet & OF_OVERFITTING:
            estimated = "overall risk" if "mean_risk" in unmet else "outcome’s mean and spread"
            yield (
                f"The sample meets Riley’s criteria for overfitting, but is smaller than the {patients} that they "
                f"require to estimate the {estimated} precisely."
            )
        else:
            yield (
                f"The sample is smaller than the {patients} required by Riley’s criteria, so overfitting and "
                "instability are to be expected."
            )
    if any(model.origin == "apparent" for model in config.models.values()):
        yield (
            "Predictions from a model that was fitted to these patients perform better here than they would in others."
        )


def _of_censoring(findings: Findings) -> Iterator[str]:
    for sample in (data.sample for data in data_sets_in(findings)):
        if sample.censoring and abs((sample.censoring.represented or 1) - 1) > UNREPRESENTED:
            yield (
                f"In {sample.name}, the censoring weights add up to {sample.censoring.represented:.0%} of the "
                "patients. At some risks hardly anyone was followed to the horizon, so the observed risk there is not "
                "known. An earlier horizon would be sounder."
            )


def _of_groups(findings: Findings) -> Iterator[str]:
    overall = findings.stability and findings.stability.mape_overlap.estimate
    unstable = [
        f"`{name}` = {level}"
        for name, groups in (findings.subgroups or {}).items()
        for level, group in groups.items()
        if overall and group.mape_overlap and (group.mape_overlap.estimate or 0) > UNSTABLE_GROUP * overall
    ]
    if findings.centres:
        yield from _of_centres(findings.centres)
    if unstable:
        yield f"Predictions are more than twice as unstable as overall where {listing(unstable[:8])}."


def _of_centres(centres: Centres) -> Iterator[str]:
    key, pooled = min(centres.pooled.items(), key=lambda item: item[1].used or 0)
    if pooled.used != len(centres.each):
        yield (
            f"The pooled {MEASURES[key].name} rests on {pooled.used} of {len(centres.each)} centres. The others were "
            "too small to estimate it."
        )
