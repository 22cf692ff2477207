"""Risk groups, and the totals and cut-offs of a score, in each data set."""

from collections.abc import Iterator, Sequence
from functools import partial

from clinval.report.blocks import Block, Figure, Panel, Paragraph, Row, Table, batches
from clinval.report.context import Context
from clinval.report.figures.risk_groups import curves, height_for
from clinval.report.numbers import ABSENT
from clinval.report.sections.shared import as_percent
from clinval.storage.findings import ByTotal, Estimate, External, Findings, RiskGroup, RiskGroups


def risk_groups(r: Context) -> Iterator[Block]:
    every: dict[str | None, Findings | External] = {None: r.findings, **r.findings.external}  # type: ignore[dict-item]
    drawn: dict[str, RiskGroups] = {}
    if r.config.risk_groups and r.headline.performance.out_of_fold and not r.findings.risk_groups:
        yield Paragraph(r.text("out_of_fold.no_risk_groups"))
    for name, data in every.items():
        if stratified := data.risk_groups:
            caption = r.text("risk_groups.table", name=name)
            note = r.text("risk_groups.note", name=name, groups=stratified.groups, summary=stratified)
            yield _groups(
                r, "risk-groups", caption, note, stratified.groups, group_names(r, stratified.groups, stratified.scale)
            )
            drawn |= {data.sample.name: stratified} if stratified.times else {}
    for batch in batches(list(drawn), 2):
        panels: list[Panel] = [
            partial(curves, r, drawn[n], group_names(r, drawn[n].groups, drawn[n].scale)) for n in batch
        ]
        caption = r.text("risk_groups.figure", names=batch)
        yield Figure("risk-groups", caption, panels, height=max(height_for(drawn[name]) for name in batch))
    for name, data in every.items():
        if data.by_total:
            yield from _by_total(r, name, data.by_total)


def group_names(r: Context, groups: Sequence[RiskGroup], scale: str) -> list[str]:
    number = r.style.risk if scale == "risk" else r.style.short

    def name(lower: float | None, upper: float | None) -> str:
        if upper is None:
            return "All" if lower is None else f"≥{number(lower)}"
        if scale != "points":
            return f"<{number(upper)}" if lower is None else f"{number(lower)} to <{number(upper)}"
        if lower is None:
            return "0" if upper == 1 and r.findings.points else f"≤{number(upper - 1)}"
        return number(lower) if upper - lower == 1 else f"{number(lower)} to {number(upper - 1)}"

    return [name(group.lower, group.upper) for group in groups]


def _percent(r: Context, share: Estimate | None) -> str:
    if share is None or share.estimate is None:
        return ABSENT
    return r.style.estimate(as_percent(share), 1)


def _groups(r: Context, key: str, caption: str, note: str, groups: Sequence[RiskGroup], names: Sequence[str]) -> Table:
    f = r.style
    size = sum(group.n for group in groups)
    columns = {
        f"{r.patients.capitalize()} (%)": [f.share(g.n, size) for g in groups],
        "Share of the\npopulation": [f.percent(g.population_share) for g in groups],
        "Events": [ABSENT if g.events is None else f.count(g.events) for g in groups],
        "Mean predicted\nrisk, %": [f.fixed(g.predicted and 100 * g.predicted, 1) for g in groups],
        "Observed risk, %\n(95% CI)": [_percent(r, g.observed) for g in groups],
        "Likelihood ratio\n(95% CI)": [f.likelihood_ratio(g.likelihood_ratio) for g in groups],
        "Regrouped": [f.percent(g.instability) for g in groups],
    }
    columns = {heading: cells for heading, cells in columns.items() if set(cells) != {ABSENT}}
    rows = [Row(cells) for cells in zip(names, *columns.values(), strict=True)]
    is_by_risk = key == "risk-groups" and "%" in names[0]
    return Table(key, caption, ["Predicted risk" if is_by_risk else "Score", *columns], rows, note)


def _by_total(r: Context, name: str | None, by_total: ByTotal) -> Iterator[Table]:
    f = r.style
    groups = [group.replace(likelihood_ratio=None) for group in by_total.groups]
    note = r.text("risk_groups.note", name=name, groups=groups, summary=None)
    yield _groups(r, "totals", r.text("risk_groups.totals", name=name), note, groups, group_names(r, groups, "points"))
    rows = [
        Row(
            [
                f"≥{f.short(cut_off.threshold)}",
                *(_percent(r, cut_off.measures[key]) for key in ("sensitivity", "specificity")),
                *(f.likelihood_ratio(cut_off.measures[key]) for key in ("lr_positive", "lr_negative")),
            ]
        )
        for cut_off in by_total.cut_offs
    ]
    header = [f"{title}\n(95% CI)" for title in ("Sensitivity, %", "Specificity, %", "Positive LR", "Negative LR")]
    caption = r.text("risk_groups.cut_offs", name=name)
    note = r.text("risk_groups.cut_offs_note", name=name)
    yield Table("cut-offs", caption, ["Cut-off", *header], rows, note)
