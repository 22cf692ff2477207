"""In every run: withholds or rounds each stored figure from which one patient's values could be worked out.

The model is public, so a prediction to full precision is as good as the patient's row, and a sum over a few patients
is not much less.
"""

from collections.abc import Callable
from functools import partial
from math import floor, log10
from typing import Any, TypeVar

from clinval.limits import FEWEST_PATIENTS
from clinval.storage.displays import Curves
from clinval.storage.findings import Estimate, Findings, Group, Measures, Sample, Subgroups, Summary
from clinval.storage.stored import Stored

T = TypeVar("T")
TOO_FEW = f"too small: it would describe fewer than {FEWEST_PATIENTS} patients"
# Below this, the patients behind an exact sum can be found by trying every combination of plausible rows.
SEARCHABLE = 20


def rounded(value: T, rounding: Callable[[float], float]) -> T:
    """Any stored structure, with each number that is not a count, or a place on an axis, rounded."""
    result: Any = value
    if isinstance(value, Stored):
        fields = (name for name in type(value).model_fields if name not in ("threshold", "edges", "limits"))
        result = value.replace(**{name: rounded(getattr(value, name), rounding) for name in fields})
    elif isinstance(value, dict):
        result = {key: rounded(item, rounding) for key, item in value.items()}
    elif isinstance(value, tuple):
        result = tuple(rounded(item, rounding) for item in value)
    elif isinstance(value, float):
        result = rounding(value)
    return result  # type: ignore[no-any-return]


def without_single_patients(findings: Findings) -> Findings:
    has_model = findings.model is not None
    external = {
        name: found.replace(
            sample=_sample(found.sample),
            curves=_curves(found.curves),
            performance=_without_exact_median(found.performance, found.performance) if has_model else found.performance,
            subgroups=_subgroups(found.subgroups, found.sample.n, "performance"),
        )
        for name, found in findings.external.items()
    }
    findings = findings.replace(sample=_sample(findings.sample), external=external)
    performance, stability, diagnostics = findings.performance, findings.stability, findings.diagnostics
    if not (performance and stability and diagnostics):
        return findings
    limits = performance.curves.limits
    return findings.replace(
        performance=performance.replace(
            apparent=_without_exact_median(performance.apparent, performance.apparent),
            optimism=_without_exact_median(performance.optimism, performance.apparent),
            curves=_curves(performance.curves),
            corrected_calibration=_as_drawn(performance.corrected_calibration, limits),
        ),
        stability=stability.replace(
            prediction_band=_as_drawn(stability.prediction_band, limits),
            instability_band=_as_drawn(stability.instability_band, limits),
            classification=tuple(
                found.replace(by_prediction=_as_drawn(found.by_prediction, limits))
                for found in stability.classification
            ),
        ),
        diagnostics=diagnostics.replace(normal_quantiles=_as_drawn(diagnostics.normal_quantiles, (-5, 5))),
        subgroups=findings.subgroups and _subgroups(findings.subgroups, findings.sample.n, "apparent"),
        centres=findings.centres
        and findings.centres.replace(each={name: _group(group) for name, group in findings.centres.each.items()}),
    )


def _as_drawn(series: T, limits: tuple[float, float]) -> T:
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
    return group.replace(performance=measures, apparent=group.apparent and measures, mape_overlap=None, mape_all=None)


def _subgroups(subgroups: Subgroups, size: int, of_final_model: str) -> Subgroups:
    """Sums over the groups add up to that over everyone, so one small group needs all of them rounded."""
    safe = {}
    for column, groups in subgroups.items():
        sizes = [group.n for group in groups.values() if group.n]
        safe[column] = {level: _group(group) for level, group in groups.items()}
        if min([*sizes, size - sum(sizes) or size]) < SEARCHABLE:
            safe[column] = {
                level: group.replace(**{of_final_model: rounded(getattr(group, of_final_model), _three_digits)})
                for level, group in safe[column].items()
            }
    return safe


def _three_digits(value: float) -> float:
    return float(f"{value:.3g}")
