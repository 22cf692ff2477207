"""Performance within subgroups, and in centres that were left out."""

from collections.abc import Iterator, Sequence
from functools import partial

from clinval.report.blocks import Block, Figure, Panel, Paragraph, Row, Table
from clinval.report.context import Context
from clinval.report.figures.diagnostics import forest
from clinval.report.numbers import ABSENT
from clinval.report.vocabulary import MEASURES
from clinval.storage.findings import Estimate, Group, Measures, Subgroups

SHORT_NAMES = {"rmse": "RMSE", "calibration_intercept": "Calibration intercept"}


def _name(r: Context, key: str) -> str:
    return r.in_units(SHORT_NAMES[key]) if key in SHORT_NAMES else r.measure_name(key)


def _cell(r: Context, key: str, value: Estimate) -> str:
    if value.estimate is None:
        return "too small" if (value.reason or "").startswith("too small") else ABSENT
    return r.style.estimate(value, max(r.decimals(key) - 1, 0))


def _size(r: Context, group: Group) -> str:
    return r.style.count(group.n) + (f" ({r.style.count(group.events)})" if r.is_risk and group.n else "")


def _header(r: Context, first: str, keys: Sequence[str]) -> list[str]:
    return [first, "Patients\n(events)" if r.is_risk else "Patients", *(f"{_name(r, key)}\n(95% CI)" for key in keys)]


def _reasons(groups: Sequence[Group], keys: Sequence[str]) -> list[str]:
    found = (group.performance[key] for group in groups for key in keys)
    return list(dict.fromkeys(value.reason or "" for value in found if value.estimate is None))


def subgroups(r: Context) -> Iterator[Block]:
    findings = r.findings
    if findings.subgroups and findings.performance and findings.stability:
        yield Paragraph(r.text("groups.subgroups_introduction"))
        yield from _subgroup_performance(r, None, findings.subgroups, findings.performance.corrected)
        overall = findings.stability.mape_overlap
        rows = [Row(["All patients", r.style.estimate(overall, r.mape_decimals), r.style.fixed(1, 2)], "total")]
        for column, groups in findings.subgroups.items():
            rows.append(Row([r.titled(column), "", ""], "group"))
            for level, group in groups.items():
                own = group.mape_overlap or Estimate.undefined("")
                relative = own.estimate / overall.estimate if own.estimate and overall.estimate else None
                rows.append(
                    Row([level, r.style.estimate(own, r.mape_decimals), r.style.fixed(relative, 2)], "indented")
                )
        yield Table(
            "subgroup-stability",
            r.text("groups.subgroup_stability"),
            ["Subgroup", r.in_units("MAPE") + " (95% range)", "Relative to all"],
            rows,
        )
    for name, found in findings.external.items():
        if found.subgroups:
            yield from _subgroup_performance(r, name, found.subgroups, found.performance)


def _subgroup_performance(r: Context, name: str | None, found: Subgroups, overall: Measures) -> Iterator[Block]:
    keys, rows, labels, every = r.headlines, [], [], list[Group]()
    for column, groups in found.items():
        rows.append(Row([r.titled(column), *[""] * (1 + len(keys))], "group"))
        rows += [
            Row([level, _size(r, g), *(_cell(r, key, g.performance[key]) for key in keys)], "indented")
            for level, g in groups.items()
        ]
        labels += [f"{r.label(column)}: {level}" for level in groups]
        every += groups.values()
    yield Table(
        "subgroups",
        r.text("groups.subgroups", name=name),
        _header(r, "Subgroup", keys),
        rows,
        r.text("groups.note", reasons=_reasons(every, keys)),
    )
    panels: list[Panel] = [
        partial(forest, _name(r, key), [overall[key], *(g.performance[key] for g in every)], overall[key].estimate)
        for key in keys
    ]
    if name is None and (stability := r.findings.stability):
        mapes = [stability.mape_overlap, *(group.mape_overlap for group in every)]
        panels.append(partial(forest, r.in_units("MAPE"), mapes, stability.mape_overlap.estimate))
    yield Figure("subgroups", r.text("groups.subgroup_forest", name=name), panels, ["All patients", *labels])


def centres(r: Context) -> Iterator[Block]:
    if (found := r.findings.centres) is None:
        return
    keys, groups = list(found.pooled)[:2] + list(found.pooled)[-1:], list(found.each.values())
    keys = list(dict.fromkeys(keys))
    yield Paragraph(r.text("groups.centres_introduction"))
    rows = [
        Row([name, _size(r, g), *(_cell(r, key, g.performance[key]) for key in keys)]) for name, g in found.each.items()
    ]
    rows.append(Row(["Pooled", "", *(_cell(r, key, found.pooled[key]) for key in keys)], "total"))
    expected = {
        key: found.pooled[key].replace(
            lower=found.pooled[key].prediction_lower, upper=found.pooled[key].prediction_upper
        )
        for key in keys
    }
    rows.append(
        Row(
            [
                "95% prediction interval",
                "",
                *(r.style.limits(expected[key], max(r.decimals(key) - 1, 0)) for key in keys),
            ],
            "indented",
        )
    )
    rows.append(Row(["Between-centre SD (τ)", "", *(r.style.fixed(found.pooled[key].tau) for key in keys)], "indented"))
    note = r.text("groups.centres_note") + " " + r.text("groups.note", reasons=_reasons(groups, keys))
    yield Table(
        "centres", r.text("groups.centres"), _header(r, r.label(r.config.dataset.centre or ""), keys), rows, note
    )
    panels: list[Panel] = [
        partial(forest, _name(r, key), [*(g.performance[key] for g in groups), found.pooled[key]], MEASURES[key].ideal)
        for key in keys
    ]
    yield Figure("centres", r.text("groups.centre_forest"), panels, [*found.each, "Pooled"])
