"""In every run: withholds or rounds each stored figure from which one patient's values could be worked out.

The model is public, so a prediction to full precision is as good as the patient's row, and a sum over a few patients
is not much less.
"""

from collections.abc import Callable
from functools import partial
from math import floor, log10
from typing import Any, cast

from clinval.limits import FEWEST_PATIENTS
from clinval.storage.displays import Curves
from clinval.storage.findings import (
    Diagnostics,
    Estimate,
    ExternalAtTarget,
    Findings,
    Group,
    Measures,
    Performance,
    Sample,
    Stability,
    Subgroups,
    Summary,
)
from clinval.storage.stored import Stored, with_each

TOO_FEW = f"too small: it would describe fewer than {FEWEST_PATIENTS} patients"
# Below this, the patients behind an exact sum can be found by trying every combination of plausible rows.
SEARCHABLE = 20


AS_THEY_ARE = ("threshold", "edges", "limits", "times", "at_risk_times")


def rounded[T](value: T, rounding: Callable[[float], float]) -> T:
    """Any stored structure, with each number that is not a count, or a place on an axis, rounded."""
    result: Any = value
    if isinstance(value, Stored):
        fields = (name for name in type(value).model_fields if name not in AS_THEY_ARE)
        result = value.replace(**{name: rounded(getattr(value, name), rounding) for name in fields})
    elif isinstance(value, dict):
        result = {key: rounded(item, rounding) for key, item in value.items()}
    elif isinstance(value, tuple):
        result = tuple(rounded(item, rounding) for item in value)
    elif isinstance(value, float):
        result = rounding(value)
    return result  # type: ignore[no-any-return]


def with_subgroups(findings: Findings, change: Callable[[Subgroups, Sample], Subgroups]) -> Findings:
    """Those of every model, in every data set."""

    def changed(own: Any, sample: Sample) -> Any:
        own = own.replace(subgroups=own.subgroups and change(own.subgroups, sample))
        others = getattr(own, "comparison", None)
        return (
            own.replace(comparison={name: changed(other, sample) for name, other in others.items()}) if others else own
        )

    external = {name: changed(own, own.sample) for name, own in findings.external.items()}
    return cast(Findings, changed(findings.replace(external=external), findings.sample))


def without_single_patients(findings: Findings) -> Findings:
    findings = with_subgroups(findings, _subgroups)
    changes: dict[type[Stored], Callable[[Any], Any]] = {
        Sample: _sample,
        Group: _group,
        Curves: _curves,
        Performance: _performance,
        Stability: _stability,
        Diagnostics: lambda own: own.replace(normal_quantiles=_as_drawn(own.normal_quantiles, (-5, 5))),
    }
    if findings.model or findings.comparison:  # an error says nothing of a patient whose prediction stays unknown
        changes[ExternalAtTarget] = lambda e: e.replace(performance=_without_exact_median(e.performance, e.performance))
    return with_each(findings, changes)


def _performance(performance: Performance) -> Performance:
    apparent, is_given = performance.apparent, performance.corrected == performance.apparent
    return performance.replace(
        apparent=_without_exact_median(apparent, apparent),
        optimism=_without_exact_median(performance.optimism, apparent),
        corrected=_without_exact_median(apparent, apparent) if is_given else performance.corrected,
        corrected_calibration=_as_drawn(performance.corrected_calibration, performance.curves.limits),
    )


def _stability(stability: Stability) -> Stability:
    limits = stability.prediction_density.x_limits
    return stability.replace(
        prediction_band=_as_drawn(stability.prediction_band, limits),
        instability_band=_as_drawn(stability.instability_band, limits).replace(
            middle=_as_drawn(stability.instability_band.middle, stability.instability_density.y_limits)
        ),
        classification=tuple(
            found.replace(by_prediction=_as_drawn(found.by_prediction, limits)) for found in stability.classification
        ),
    )


def _as_drawn[T](series: T, limits: tuple[float, float]) -> T:
    """To a thousandth of the axis or finer, which no eye can tell from exact."""
    return rounded(series, partial(round, ndigits=3 - floor(log10(limits[1] - limits[0]))))


def _curves(curves: Curves) -> Curves:
    """The knots of the smooth curve are percentiles of the predictions."""
    groups = curves.calibration_groups
    return curves.replace(
        calibration=_as_drawn(curves.calibration, curves.limits),
        calibration_groups=groups.replace(x=_as_drawn(groups.x, curves.limits)),
    )


def _without_exact_median(measures: Measures, apparent: Measures) -> Measures:
    """The median percentage error is one patient's, and its limits in resamples are those of two others."""
    if "mdape" not in measures or not (median := apparent["mdape"].estimate):
        return measures
    return measures | {"mdape": rounded(measures["mdape"], partial(round, ndigits=5 - floor(log10(median))))}


def _sample(sample: Sample) -> Sample:
    sizes = {"all": sample.n} | {name: size or 0 for name, size in sample.groups.items()}
    return sample.replace(
        characteristics={name: _characteristic(found, sizes) for name, found in sample.characteristics.items()}
    )


def _characteristic(by_group: dict[str, Summary], sizes: dict[str, int]) -> dict[str, Summary]:
    known = {group: sizes[group] - (summary.missing or 0) for group, summary in by_group.items()}
    withheld = {group for group, count in known.items() if 0 < count < FEWEST_PATIENTS}
    others = sorted(
        (group for group in known if known[group] and group not in {"all", *withheld}), key=known.__getitem__
    )
    if by_group["all"].counts and 0 < sum(known[group] for group in withheld - {"all"}) < FEWEST_PATIENTS:
        withheld |= set(others[:1])  # counts add up over the groups
    return {
        group: Summary(
            missing=None if 0 < sizes[group] < FEWEST_PATIENTS else summary.missing,
            is_withheld=True,
            counts=summary.counts and dict.fromkeys(summary.counts),
        )
        if group in withheld
        else summary
        for group, summary in by_group.items()
    }


def _group(group: Group) -> Group:
    if group.n is None or group.n >= FEWEST_PATIENTS:
        return group
    measures = dict.fromkeys(group.performance, Estimate.undefined(TOO_FEW))
    return group.replace(
        performance=measures, apparent=group.apparent and measures, mape_overlap=None, mape_all=None, difference=None
    )


def _subgroups(subgroups: Subgroups, sample: Sample) -> Subgroups:
    """Sums over the groups add up to that over everyone, so one small group needs all of them rounded."""

    def roughly(group: Group) -> Group:
        of_final_model = "apparent" if group.apparent else "performance"
        return group.replace(
            **{key: rounded(getattr(group, key), _three_digits) for key in (of_final_model, "difference")}
        )

    safe = dict(subgroups)
    for column, groups in subgroups.items():
        sizes = [group.n for group in groups.values() if group.n]
        if min([*sizes, sample.n - sum(sizes) or sample.n]) < SEARCHABLE:
            safe[column] = {level: roughly(group) for level, group in groups.items()}
    return safe


def _three_digits(value: float) -> float:
    return float(f"{value:.3g}")
