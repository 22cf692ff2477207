"""Sets every stored value beside the one that came out again."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clinval.measures.registry import DISTANCES
from clinval.storage.record import Record

# Far wider than the rounding of another processor or BLAS, and far narrower than any printed digit.
RELATIVE, ABSOLUTE = 1e-6, 1e-8
ABSENT = "absent"
type Steps = tuple[str, ...]

# What today's clinval computes, rounds or words otherwise than the release that wrote format version 1. A star is any
# one key, a bar parts alternatives, and a pattern covers all that is below it.
LIMITS = "lower|upper|se|method|used|limit_mc_se"
OF_FIXED_PREDICTIONS = (
    "performance.apparent", "external.*.performance", "external.*.thresholds.*.measures", "subgroups.*.*.apparent",
    "external.*.subgroups.*.*.performance", "centres.each.*.performance",
)  # fmt: skip
CHANGED_SINCE_VERSION_1 = {
    "the wording of warnings": ("warnings", "limitations"),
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
WITHHELD_NOW = "figures of fewer than 5 patients"
MAY_BE_WITHHELD = ("sample", "external.*.sample", "subgroups", "centres.each", "performance.curves.distribution")


class Difference(NamedTuple):
    path: str
    stored: Any
    found: Any


@dataclass
class Comparison:
    numbers: int = 0
    differences: list[Difference] = field(default_factory=list)
    not_comparable: list[str] = field(default_factory=list)


def compare(stored: Record, again: Record) -> Comparison:
    found, is_older = Comparison(), stored.findings.format_version < again.findings.format_version
    for steps, old, new in _pairs(_content(stored), _content(again), ()):
        if is_older and (old is ABSENT or (steps[-1] == "reason" and steps[0] != "protocol" and isinstance(old, str))):
            continue  # a later release may add a value, or word a reason anew
        is_equal = _equal(steps, old, new)
        if not is_equal and is_older and (change := _change(steps, new)):
            found.not_comparable += [change] if change not in found.not_comparable else []
            continue
        found.numbers += isinstance(old, int | float)
        if not is_equal:
            found.differences.append(Difference(".".join(steps).replace("model_json", "model.json"), old, new))
    found.differences.sort(key=lambda difference: not difference.path.endswith("estimate"))
    return found


def _content(record: Record) -> dict[str, Any]:
    content, model = record.findings.content(), record.model.content() if record.model else {}
    del content["format_version"]
    model.pop("format_version", None)
    if record.findings.stability and record.config.report.templates:
        del content["stability"]["statement"]  # the authors' own wording
    return content | {"model_json": model, "compared": {name: own.content() for name, own in record.compared.items()}}


def _pairs(old: Any, new: Any, steps: Steps) -> Iterator[tuple[Steps, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in dict.fromkeys([*old, *new]):
            yield from _pairs(old.get(key, ABSENT), new.get(key, ABSENT), (*steps, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _pairs(*pair, (*steps, str(index)))
    else:
        old, new = (f"{len(side)} values" if isinstance(side, list | dict) else side for side in (old, new))
        yield steps, old, new


def _equal(steps: Steps, old: Any, new: Any) -> bool:
    if isinstance(old, int | float) and isinstance(new, int | float):
        if "uncertainty" in steps[:2]:  # another processor can round its last digit the other way
            return math.isclose(old, new, rel_tol=2e-4, abs_tol=ABSOLUTE)
        return math.isclose(old, new, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
    if isinstance(old, str) and isinstance(new, str):
        if steps == ("stability", "statement"):  # `render` may since have changed its style and its units
            return _figures(old) == _figures(new)
        if steps[-2:-1] == ("shades",) and steps[-1].isdigit():  # rounding can move a point to the next cell
            return len(old) == len(new) and sum(a != b for a, b in zip(old, new, strict=True)) <= 2
    return bool(old == new)


def _figures(text: str) -> list[str]:
    return re.findall(r"\d[\d.]*", re.sub(r"(?<=\d)[,\N{NARROW NO-BREAK SPACE}](?=\d)", "", text.replace("·", ".")))


def _change(steps: Steps, new: Any) -> str | None:
    def covers(pattern: str) -> bool:
        parts = pattern.split(".")
        return len(steps) >= len(parts) and all(
            part == "*" or step in part.split("|") for part, step in zip(parts, steps, strict=False)
        )

    if new in (None, ABSENT) and any(map(covers, MAY_BE_WITHHELD)):
        return WITHHELD_NOW
    if new in (None, ABSENT) and set(steps) & set(DISTANCES):
        return "the ICI and its relatives, for predictions with few values"
    if "brier_scaled" in steps and steps[0] in ("performance", "subgroups") and "apparent" not in steps:
        return "the scaled Brier score of resamples without controls"
    return next((name for name, patterns in CHANGED_SINCE_VERSION_1.items() if any(map(covers, patterns))), None)
