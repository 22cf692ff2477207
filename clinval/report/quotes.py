"""Every figure that a manuscript might quote, with its text as the report prints it."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from clinval.errors import ClinvalError, located, suggestion
from clinval.measures.registry import MEASURES
from clinval.report import digits
from clinval.report.context import Context
from clinval.report.numbers import ABSENT
from clinval.report.paths import child, steps_of
from clinval.report.walk import Part, parts_of
from clinval.storage import findings as stored
from clinval.storage.record import Record

# Settings, and the workings of the calculator and the plots.
NOT_FIGURES = {"format_version", "claims", "inputs", "terms", "digits", "threshold", "offset", "limit_mc_se"}
SHARES = {"frequency", "forms", "tuned", "instability", "predicted"}
OF_STABILITY = {"mape_overlap", "mape_all", "mape_out_of_bag", "patient_instability", "interval_width"}


@dataclass(frozen=True)
class Quote:
    part: Part
    estimate: float | None
    lower: float | None
    upper: float | None
    text: str

    @property
    def path(self) -> str:
        return self.part.path

    def pieces(self) -> dict[str, str]:
        """The text of the `estimate` and, where there are limits, of the `interval` and its two ends."""
        estimate, _, bracketed = self.text.partition(" (")
        if not bracketed:
            return {"estimate": estimate}
        interval = bracketed.removesuffix(")")
        dash = next(dash for dash in (" to ", "–", "-") if dash in interval)
        lower, _, upper = interval.partition(dash)
        return {"estimate": estimate, "interval": interval, "lower": lower, "upper": upper}


def built_in_context(record: Record) -> Context:
    """Without the authors' own templates, which a reader of the folder may not have."""
    report = copy.replace(record.config.report, templates=None)
    return Context(replace(record, config=copy.replace(record.config, report=report)), Path())


def quotes_of(r: Context) -> Iterator[Quote]:
    """A figure that is hidden or not defined has none."""
    for part in parts_of(r.findings):
        if NOT_FIGURES.isdisjoint(part.fields) and (quote := _quote(r, part)) and quote.text != ABSENT:
            yield quote


def text_at(r: Context, path: str) -> str:
    """A path may end in `estimate`, `interval`, `lower` or `upper`, for that piece alone."""
    *steps, last = steps_of(path)
    quotes = {quote.part.steps: quote for quote in quotes_of(r)}
    with located(f"`{path}`"):
        node = r.findings.content()
        for position, step in enumerate(steps):
            steps[position], node = child(node, step)
        if (whole := quotes.get(tuple(steps))) and last in (pieces := whole.pieces()):
            return pieces[last]
        last, value = child(node, last)
        if quote := quotes.get((*steps, last)):
            return quote.text
        if isinstance(value, dict) and value and "estimate" not in value:
            raise ClinvalError(f"it holds several figures. {suggestion('', value)}")
        holder = value if isinstance(value, dict) else node
        reason = holder.get("reason") if isinstance(holder, dict) else None
        raise ClinvalError(f"it has no figure to quote: {reason or 'it is hidden, not defined, or not a result'}.")


def _quote(r: Context, part: Part) -> Quote | None:
    f = r.style
    value = part.value
    match value:
        case stored.Estimate():
            return Quote(part, value.estimate, value.lower, value.upper, _estimate_text(r, part, value))
        case stored.Coefficient():
            text = f.estimate(value, digits.coefficient_decimals(value, _has_ratios(r, part)))
            return Quote(part, value.estimate, value.lower, value.upper, text)
        case stored.ClassificationInstability():
            share = stored.Estimate(estimate=value.instability, lower=value.lower, upper=value.upper)
            return Quote(part, value.instability, value.lower, value.upper, _percentages(r, share))
        case (lower, median, upper) if part.fields[-1] == "quartiles":
            return Quote(part, median, lower, upper, digits.quartiles_text(r, value, _quartiles_in_row(r, part)))
        case int() | float() if not isinstance(value, bool) and _stands_alone(part):
            return Quote(part, value, None, None, _number_text(r, part, value))
    return None


def _stands_alone(part: Part) -> bool:
    """The number is not already in its owner's text, and does not merely say how that was made."""
    owner = part.owners[-1]
    if isinstance(owner, stored.Estimate):
        return part.fields[-1] not in stored.Estimate.model_fields
    if isinstance(owner, stored.Coefficient | stored.ClassificationInstability):
        return part.fields[-1] in ("se", "p")
    return True


def _has_ratios(r: Context, part: Part) -> bool:
    model = part.owner(stored.ModelSummary)
    return bool(model and r.fragment("learners", model.kind).ratio)


def _quartiles_in_row(r: Context, part: Part) -> list[float]:
    variable = part.steps[-3]
    samples = [data.sample for data in (r.analysed, *r.external)]
    summaries = list(samples[0].characteristics.get(variable, {}).values())
    summaries += [sample.characteristics[variable]["all"] for sample in samples if variable in sample.characteristics]
    return [*part.value, *(value for summary in summaries for value in summary.quartiles or ())]


def measure_of(part: Part) -> str | None:
    """Its key among the measures of performance, if it is one."""
    is_measure = isinstance(part.value, stored.Estimate) and part.fields[-1] != "importance"
    return part.steps[-1] if is_measure and part.steps[-1] in MEASURES else None


def _estimate_text(r: Context, part: Part, value: stored.Estimate) -> str:
    f = r.style
    field = part.fields[-1]
    if key := measure_of(part):
        return _measure_text(r, part, key, value)
    if field == "likelihood_ratio":
        return f.likelihood_ratio(value)
    if value.estimate is None:
        return ABSENT
    if field in OF_STABILITY:
        return f.estimate(value, r.mape_decimals)
    if field in ("observed", "share"):
        return _percentages(r, value)
    if coefficient := part.owner(stored.Coefficient):
        decimals = digits.coefficient_decimals(coefficient, _has_ratios(r, part))
        return f.ratio(value) if field == "ratio" else f.estimate(value, decimals)
    if part.owner(stored.Tuning):
        return f"{f.significant(value.estimate)} ({f.between(f.significant(value.lower), f.significant(value.upper))})"
    if part.owner(stored.CardEntry):
        return f.estimate(value, 0)
    return digits.effect_text(r, value, is_ratio=bool(part.owner(stored.Effect)) and _has_ratios(r, part))


def _percentages(r: Context, share: stored.Estimate) -> str:
    f = r.style
    if share.lower is None or share.upper is None:
        return f.percent(share.estimate)
    return f"{f.percent(share.estimate)} ({f.between(f.percent(share.lower), f.percent(share.upper))})"


def _measure_text(r: Context, part: Part, key: str, value: stored.Estimate) -> str:
    if "difference_at_thresholds" in part.fields:
        return r.benefit_difference(value)
    if part.owner(stored.Group) and part.owner(stored.AtThreshold):
        return r.style.estimate(value) if key == "net_benefit" else _percentages(r, value)
    if "difference" in part.fields:
        return r.difference(key, value)
    if "cut_offs" in part.fields and key in ("sensitivity", "specificity"):
        return _percentages(r, value)
    if part.owner(stored.AtThreshold) or not (part.owner(stored.Group) or isinstance(value, stored.Pooled)):
        return r.measure(key, value)
    return r.style.estimate(value, digits.group_decimals(r, key))


def _number_text(r: Context, part: Part, value: float) -> str:
    f = r.style
    field = part.fields[-1]
    owner = part.owners[-1]
    if isinstance(value, int) or field == "overlap_count":
        return f.count(value)
    if field == "p":
        return f.p(value)
    if part.fields[-2:-1] == ("movement",):
        return r.mape(value)
    if field in SHARES or field.endswith("share"):
        return f.percent(value)
    if field == "statistic":
        return f.fixed(value, 1 if "likelihood_ratio" in part.fields else 2)
    if isinstance(owner, stored.Coefficient):
        return f.fixed(value, digits.coefficient_decimals(owner, _has_ratios(r, part)))
    if isinstance(owner, stored.Pooled):
        return f.fixed(value, 3 if field == "tau" else digits.group_decimals(r, part.steps[-2]))
    if isinstance(owner, stored.Example) and field in ("prediction", "targets"):
        return f.fixed(value, 4) if r.is_risk else f.short(value, 5)
    if isinstance(owner, stored.Baseline) and (model := part.owner(stored.ModelSummary)):
        return f.short(value, model.digits)  # it is part of the equation
    if isinstance(owner, stored.Effect):
        return f.short(value, 3)
    if isinstance(owner, stored.RiskGroup) or field == "values":
        return f.short(value)
    return f.significant(value, 4 if field == "recalibration" else 3)
