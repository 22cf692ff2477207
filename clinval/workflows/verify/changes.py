"""What today's clinval computes, rounds or words otherwise than the release that wrote an older folder."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from clinval.config.schema import Config
from clinval.measures.registry import DISCRIMINATION, DISTANCES, MEASURES
from clinval.storage.evaluations import ModelDescription
from clinval.storage.findings import Findings, ModelSummary
from clinval.storage.layout import models_in
from clinval.storage.record import Record

ABSENT = "absent"
type ResultPath = tuple[str, ...]
"""A path in results.json, key by key."""


class Change(NamedTuple):
    name: str
    patterns: tuple[str, ...]
    """A star is any one key, two stars any number of keys, and a bar parts alternatives. A pattern covers all that is
    below it."""
    only_withholds: bool = False
    """It explains a value that is now gone, and no other."""
    within: float | None = None
    """It only rounds, by no more than this."""
    only_above: float | None = None
    """Of lower limits, it explains only those that are now above this."""
    only_from_zero: bool = False
    """Of lower limits, it explains only those that were zero and are now below it."""

    def explains(self, steps: ResultPath, old: Any, new: Any) -> bool:
        if self.within and not (isinstance(old, float) and isinstance(new, float) and abs(old - new) <= self.within):
            return False
        if self.only_above and steps[-1] == "lower" and not (isinstance(new, float) and new > self.only_above):
            return False
        if self.only_from_zero and steps[-1] == "lower" and not (old == 0 and isinstance(new, float) and new < 0):
            return False
        if self.only_withholds and new not in (None, ABSENT):
            return False
        return any(_covers(pattern.split("."), steps) for pattern in self.patterns)


def _covers(parts: list[str], steps: ResultPath) -> bool:
    if not parts:
        return True
    if parts[0] == "**":
        return any(_covers(parts[1:], steps[start:]) for start in range(len(steps)))
    return bool(steps) and (parts[0] == "*" or steps[0] in parts[0].split("|")) and _covers(parts[1:], steps[1:])


LIMITS = "lower|upper|se|method|used|limit_mc_se"
OF_FIXED_PREDICTIONS = (
    "performance.apparent", "external.*.performance", "external.*.thresholds.*.measures", "subgroups.*.*.apparent",
    "external.*.subgroups.*.*.performance", "centres.each.*.performance",
)  # fmt: skip
SINCE_VERSION_1 = {
    "the limits of apparent and external values": (
        *(f"{place}.*.{LIMITS}" for place in OF_FIXED_PREDICTIONS),
        f"performance.curves.net_benefit.{LIMITS}",
        f"external.*.curves.net_benefit.{LIMITS}",
        "external.*.resamples",
    ),
    "the pooling of calibration over centres": ("centres.pooled.oe_ratio|calibration_intercept",),
    "the O/E ratio of small groups": ("subgroups.*.*.performance.oe_ratio", "centres.each.*.performance.oe_ratio"),
    "the third criterion of the sample size": ("sample_size.required",),
    "the test of proportional hazards": ("diagnostics.proportional_hazards", "diagnostics.not_computed"),
    "the points of figures": (
        "performance.curves.calibration",
        "performance.curves.calibration_groups",
        "performance.corrected_calibration",
        "external.*.curves.calibration",
        "external.*.curves.calibration_groups",
        "stability.calibration",
        "stability.prediction_band",
        "stability.instability_band",
        "stability.classification.*.by_prediction",
        "diagnostics.normal_quantiles",
        "diagnostics.partial_effects",
    ),
    "the last digits of the MdAPE": (
        "performance.apparent.mdape",
        "performance.optimism.mdape",
        "external.*.performance.mdape",
    ),
    "the last digits of figures in small subgroups": ("subgroups.*.*.apparent", "external.*.subgroups.*.*.performance"),
    "how splines are written out": ("model.definitions",),
    "how the baseline hazard is stored": (
        "model.baselines",
        "model.example.linear_predictors",
        "model.digits",
        "model_json.equations.*.hazard",
        "model_json.equations.*.centre",
    ),
}
MAY_BE_WITHHELD = ("sample", "external.*.sample", "subgroups", "centres.each", "performance.curves.distribution")
CORRECTED_SCALED_BRIER = ("performance.optimism|corrected.brier_scaled", "subgroups.*.*.performance.brier_scaled")
OF_BASELINES = (
    "**.baselines",
    "**.example.prediction|targets",
    "**.model.digits",
    "**.points.risks",
    "**.hazard",
    "**.curves.*.rises|corrections",
)
OF_CALIBRATION_CURVES = (f"**.{'|'.join(DISTANCES)}", "**.calibration|corrected_calibration")
OF_SHARES = "calibration_groups|risk_groups|by_total|oe_ratio|sensitivity|specificity|ppv|npv|lr_positive|lr_negative"
OF_MEANS = "performance|subgroups|centres|difference"
OF_ASSUMPTIONS = "proportional_hazards|proportional_odds|effects_over_time|not_computed"
CORRECTED = (
    "corrected|corrected_calibration|corrected_net_benefit|thresholds|subgroups|difference|difference_at_thresholds"
)
RANKINGS = [key for key, measure in MEASURES.items() if measure.family == DISCRIMINATION]
OF_TWO_BY_TWO_TABLES = ("performance|targets|subgroups|comparison.**.thresholds.*.counts|per_thousand",)
AT_CUT_POINTS = (
    "**.curves.calibration_groups|distribution|roc|net_benefit|treat_all",
    "**.corrected_net_benefit|thresholds|difference_at_thresholds|risk_groups|by_total",
    "**.stability.net_benefit",
)


def changes_since(stored: Record, again: Record) -> list[Change]:
    """Those that bear on this folder."""
    version = stored.findings.format_version
    return [*(_since_version_1() if version < 2 else ()), *(_since_version_2(stored, again) if version < 3 else ())]


def _since_version_1() -> list[Change]:
    return [
        Change("figures of fewer than 5 patients", MAY_BE_WITHHELD, only_withholds=True),
        Change(
            "the ICI and its relatives, for predictions with few values",
            (f"**.{'|'.join(DISTANCES)}",),
            only_withholds=True,
        ),
        Change("the scaled Brier score of resamples without controls", CORRECTED_SCALED_BRIER),
        *(Change(name, patterns) for name, patterns in SINCE_VERSION_1.items()),
    ]


def _since_version_2(stored: Record, again: Record) -> list[Change]:
    changes = [
        Change("the wording of warnings", ("warnings", "limitations")),
        Change(
            "ratios that divide by nearly nothing",
            ("**.lr_positive|lr_negative|likelihood_ratio|oe_ratio",),
            only_withholds=True,
        ),
        Change("the last digits of a recalibration at close horizons", ("external.**.recalibration",), within=5e-4),
        Change("the last digit of a group's mean risk", ("**.risk_groups|by_total.groups.*.predicted",), within=1.5e-4),
        Change(
            "a slope's lower limit, which was cut at 0",
            ("**.calibration_slope.lower|limit_mc_se",),
            only_from_zero=True,
        ),
    ]
    changes += _since_designs(stored)
    if stored.config.has_learner:
        changes.append(
            Change("the cross-validated calibration slope", (f"**.{CORRECTED}|optimism.**.calibration_slope",))
        )
        changes.append(Change("counts at thresholds beside a learner", OF_TWO_BY_TWO_TABLES))
    if stored.config.model.learner:
        changes.append(Change("a learner's risk groups", ("risk_groups",)))
    if again.hides_steps:
        changes.append(Change("a baseline with few events between two horizons", OF_BASELINES))
    risk_groups = [again.findings.risk_groups, *(data.risk_groups for data in again.findings.external.values())]
    if any(groups and groups.withheld for groups in risk_groups):
        changes.append(Change("risk groups of fewer than 5 patients", ("**.risk_groups",)))
    if set(stored.findings.subgroups or ()) - set(again.findings.subgroups or ()):
        changes.append(
            Change(
                "a subgroup column that differs from earlier ones by a few patients",
                ("**.subgroups.*", "**.sample.characteristics.*"),
                only_withholds=True,
            )
        )
    if any("strata(" in model.formula for model in stored.model_files().values()):
        changes.append(
            Change("the calibration curve beside a stratum with no event by the horizon", OF_CALIBRATION_CURVES)
        )
    if stored.config.report.min_cell:
        changes.append(Change("what `min_cell` hides", (*AT_CUT_POINTS, "**.imputer", "**.x_limits|y_limits")))
    return changes


def _since_designs(stored: Record) -> Iterator[Change]:
    config = stored.config
    findings = stored.findings
    if config.outcome.type == "continuous":
        yield Change("intervals where errors have heavy tails", (f"**.{OF_MEANS}.**.{LIMITS}",))
    if _is_case_control(config):
        yield Change("intervals in a case-control sample", (f"**.{LIMITS}|reason",))
    if (
        any(file.cluster or file.weights for file in config.external)
        or config.dataset.cluster
        or config.dataset.weights
    ):
        yield Change("intervals of shares under weights or clusters", (f"**.{OF_SHARES}.**.{LIMITS}",))
        yield Change("the slope's interval under clusters", (f"**.calibration_slope.{LIMITS}",))
        yield Change("tests of assumptions under weights or clusters", (f"diagnostics.{OF_ASSUMPTIONS}",))
    if config.dataset.cluster:
        yield Change("joint tests under clusters", ("diagnostics.term_tests|non_linearity.*.statistic|p",))
    if findings.model and (findings.model.kind in ("fine_gray", "weibull", "spline") or config.missing.imputations):
        yield Change("tests of the model's assumptions", (f"diagnostics.{OF_ASSUMPTIONS}",))
    is_shrunk = any(model.penalty or model.shrinkage for model in config.models.values())
    if is_shrunk or config.validation.method in ("cross_validation", "632plus"):
        yield Change("limits that were close to their estimate", (f"**.{CORRECTED}.**.lower|upper|limit_mc_se",))
    yield Change("the lower limit of a C near 1", (f"**.{'|'.join(RANKINGS)}.lower|limit_mc_se",), only_above=0.7)
    if any(not (model.selection and model.selection.kept) for model in _selecting(findings)):
        yield Change("the C of a model without predictors", (f"**.{'|'.join(RANKINGS)}",))
    if findings.model and _has_joint_effects(findings.model):
        yield Change("the effects of strata, and of terms of several columns", ("model.effects",))
    for external in findings.external.values():
        if external.imputations:
            yield Change("a given model's performance with missing predictors", ("external.*", "comparison"))


def _is_case_control(config: Config) -> bool:
    return bool(config.outcome.prevalence or any(file.prevalence for file in config.external))


def _selecting(findings: Findings) -> list[ModelDescription]:
    return [model for model in models_in(findings) if model.selection or (model.summary and not model.summary.terms)]


def _has_joint_effects(model: ModelSummary) -> bool:
    variables = (variable for term in model.terms.values() for variable in term)
    return any(len(variable.columns) > 1 or variable.text.startswith("strata(") for variable in variables)
