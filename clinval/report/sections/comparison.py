"""The main model beside the others, in the analysed patients and in each external data set."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from clinval.report.blocks import Block, Heading, Panel, Paragraph, Row, Table, batches, grouped
from clinval.report.context import Context
from clinval.report.figures import comparison as panels
from clinval.report.names import level_name
from clinval.report.numbers import ABSENT
from clinval.report.sections.learner import learner
from clinval.report.sections.performance import COLUMNS_WITH_LIMITS, Shown
from clinval.report.sections.shared import lettered
from clinval.storage.findings import Compared, ExternalOfModel, Paired, Stability

MAIN, MOST_IN_A_FIGURE = "Main model", 5
type Others = Mapping[str, Compared] | Mapping[str, ExternalOfModel]


def comparison(r: Context) -> Iterator[Block]:
    findings = r.findings
    if not findings.comparison:
        return
    yield Paragraph(r.text("comparison.introduction"))
    main = Shown.of(findings.performance or findings.external[findings.sample.name])
    shown = {name: Shown.of(own.performance) for name, own in findings.comparison.items()}
    stabilities = [findings.stability, *(own.stability for own in findings.comparison.values())]
    yield from _in_one_data_set(r, None, main, shown, findings.comparison, stabilities)
    for name, found in findings.external.items():
        if found.comparison:
            yield Heading(f"Comparison in {name}")
            shown = {model: Shown.of(own) for model, own in found.comparison.items()}
            yield from _in_one_data_set(r, name, Shown.of(found), shown, found.comparison, [None] * len(stabilities))
    for name, other in findings.comparison.items():
        if other.model and other.model.learner:
            yield Heading(name)
            yield from learner(r, name, other.model.learner)


def _in_one_data_set(
    r: Context,
    name: str | None,
    main: Shown,
    shown: dict[str, Shown],
    others: Others,
    stabilities: list[Stability | None],
) -> Iterator[Block]:
    prefix, every = (
        "external-" if name else "",
        list(zip([MAIN, *shown], [main, *shown.values()], stabilities, strict=True)),
    )
    keys = [key for key in r.target.key_measures if any(key in own.measures for _, own, _ in every)][:4]
    rows, has_stability = [], any(stabilities)
    for title, own, stability in every:
        cells = [r.style.stacked(own.measures[k], r.decimals(k)) if k in own.measures else ABSENT for k in keys]
        cells += [r.style.stacked(stability.mape_overlap, r.mape_decimals) if stability else ABSENT] * has_stability
        rows.append(Row([title, *cells]))
    header = [f"{r.measure_name(key, short=True, with_scope=False)}\n(95% CI)" for key in keys]
    header += [f"{r.in_units('MAPE')}\n(95% range)"] * has_stability
    caption, note = r.text("comparison.table", name=name), r.text("comparison.table_note", name=name, keys=keys)
    yield Table(f"{prefix}comparison", caption, ["Model", *header], rows, note)
    for batch in batches(list(others), COLUMNS_WITH_LIMITS):
        yield _differences(r, name, {model: others[model] for model in batch})
    for models in batches(every[1:], MOST_IN_A_FIGURE):
        drawn = [panels.Drawn(t, own.curves, own.calibration, own.benefit, s) for t, own, s in (every[0], *models)]
        parts: dict[str, Panel] = {
            key: partial(getattr(panels, key), r, own) for key, own in panels.drawable(drawn).items() if own
        }
        yield lettered(r, f"{prefix}comparison", "comparison.figure", parts, name=name)


def _differences(r: Context, name: str | None, others: Mapping[str, Any]) -> Table:
    f = r.style

    def measures(each: list[Paired], keys: list[str]) -> list[Row]:
        found = [own.difference or {} for own in each]
        return [
            Row([r.measure_name(key), *(r.difference(key, own[key]) if key in own else ABSENT for own in found)])
            for key in keys
            if any(key in own for own in found)
        ]

    def benefits(each: list[Paired]) -> list[Row]:
        found = [
            {at.threshold: at.measures["net_benefit"] for at in own.difference_at_thresholds or ()} for own in each
        ]
        return [
            Row([f"Net benefit at {f.risk(t)}", *(f.difference(own[t], 4) if t in own else ABSENT for own in found)])
            for t in sorted({t for own in found for t in own})
        ]

    models, first = list(others.values()), next(iter(others.values()))
    keys = sorted(
        {key: 0 for own in models for key in own.difference},
        key=lambda key: (bool(r.target.scope(key)), key != r.target.headlines[0]),
    )
    if first.targets:
        rows = []
        for target in first.targets:
            each = [own.targets[target] for own in models]
            own_keys = [key for key in keys if key in r.target.by_target]
            rows += grouped(r.target.title(target), measures(each, own_keys) + benefits(each))
        rows += grouped(r.target.common_title, measures(models, [k for k in keys if k not in r.target.by_target]))
    else:
        rows = measures(models, keys) + benefits(models)
    tests = [getattr(own, "likelihood_ratio", None) for own in models]
    tests = [test if test and not test.reason else None for test in tests]
    if any(tests):
        rows += grouped(
            "Test of the nested models",
            [
                Row(
                    [
                        "χ² (degrees of freedom)",
                        *(f"{f.fixed(t.statistic, 1)} ({t.df})" if t else ABSENT for t in tests),
                    ]
                ),
                Row([f"{f.p_name} value", *(f.p(t.p) if t else ABSENT for t in tests)]),
            ],
        )
    rows += _in_subgroups(r, models, next((key for key in (*r.target.headlines, *keys) if key in keys), ""))
    header = ["Difference (95% CI)", *(f"Main model minus\n{model}" for model in others)]
    caption, note = r.text("comparison.differences", name=name), r.text("comparison.differences_note", others=others)
    return Table(f"{'external-' if name else ''}differences", caption, header, rows, note)


def _in_subgroups(r: Context, models: list[Any], key: str) -> list[Row]:
    rows = []
    for column, groups in (models[0].subgroups or {}).items():
        for level in groups:
            found = [(own.subgroups[column][level].difference or {}).get(key) for own in models]
            cells = [r.difference(key, own) if own else ABSENT for own in found]
            rows.append(Row([f"{r.label(column)}: {level_name(level)}", *cells]))
    return grouped(f"{r.measure_name(key)} in subgroups", rows) if key else []
