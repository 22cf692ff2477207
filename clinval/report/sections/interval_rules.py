"""The formulas of the intervals that are clinval's own, so that a reader can repeat them without its manual."""

from collections.abc import Iterator
from fractions import Fraction

from clinval.measures.registry import DISTANCES, LOG, LOGIT, MEASURES, PLAIN, ROOT, Measure
from clinval.report.blocks import Row, Table
from clinval.report.context import Context
from clinval.report.numbers import ABSENT

SCALES = {PLAIN: "Plain", LOG: "Log", LOGIT: "Logit", ROOT: "Square root"}


def interval_rules(r: Context) -> Iterator[Table]:
    if not r.findings.performance or r.config.bootstrap.interval or r.is_older:
        return
    keys = [key for key in r.main_measures if key not in DISTANCES]
    if r.is_risk:
        keys.append("net_benefit")
    keys.append("observed_risk" if r.is_risk else "observed_mean")
    alike: dict[tuple[str, ...], list[str]] = {}
    for key in keys:
        name = "calibration curve" if key == keys[-1] else r.measure_in_prose(key)
        alike.setdefault(_rule(r, key, MEASURES[key]), []).append(name)
    rows = [Row([r.text("intervals.measures", names=names), *rule]) for rule, names in alike.items()]
    header = ["Measure", "Scale", "Margin", *([] if r.config.has_learner else ["Residual optimism"])]
    note = r.text("intervals.held_out_note" if r.config.has_learner else "intervals.note")
    yield Table("interval-rules", r.text("intervals.table"), header, rows, note, text_columns=3)


def _rule(r: Context, key: str, measure: Measure) -> tuple[str, ...]:
    spread = "s" if key == "oe_ratio" else "max(s, SE)"
    if r.config.has_learner:
        factor = f"{r.style.short(measure.shared_patients)} × " * (measure.shared_patients != 1)
        return SCALES[measure.scale], f"{factor}t × {spread}"
    margin = f"{r.style.short(1.96)} × (s + SE)/2" if measure.is_relative else f"t × {spread}"
    share = Fraction(measure.residual_optimism).limit_denominator(12)
    return SCALES[measure.scale], margin, str(share) if share else ABSENT
