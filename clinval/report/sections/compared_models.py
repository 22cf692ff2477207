"""Each compared model in full: how it is made up, how it does at each horizon, and how it sorts patients otherwise."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from clinval.report.blocks import Block, Heading, Row, Table, grouped
from clinval.report.context import Context
from clinval.report.sections.equation import equation_lines, equation_of_total
from clinval.report.sections.model import coefficient_table
from clinval.report.sections.points import card
from clinval.report.sections.risk_groups import group_names
from clinval.storage.evaluations import DataSetResults
from clinval.storage.findings import Reclassification, RiskGroup

OUTCOME_GROUPS = {"event": "With the event", "no_event": "Without the event"}


def equations(r: Context) -> Iterator[Block]:
    for name in r.rivals:
        other = r.of_compared(name)
        summary = other.findings.model
        if not (summary and other.learner.has_equation):
            continue
        yield Heading(name)
        if points := other.findings.points:
            table = card(other, points)
            yield replace(table, caption=f"{name}: the score card.")
            yield equation_of_total(other, points)
            continue
        for _, coefficients in groupby(summary.coefficients, key=lambda c: (c.cause, c.level)):
            table = coefficient_table(other, summary, list(coefficients))
            yield replace(table, key="compared-coefficients", caption=f"{name}: c{table.caption[1:]}")
        yield equation_lines(other, summary)


def at_each_target(r: Context, name: str | None, data: DataSetResults) -> Iterator[Table]:
    """`name` is that of an external data set."""
    by_target = list(zip(*(data.of_model(model.model) for model in data.headlines), strict=True))
    keys = [key for key in r.target.key_measures if key in r.target.by_target and key in r.main_measures]
    if len(by_target) == 1 or not keys:
        return
    rows = []
    for models in by_target:
        of_target = []
        for title, model in zip([r.main_name, *r.config.compare], models, strict=True):
            measures = model.performance.corrected
            of_target.append(Row([title, *(r.measure_among(key, measures) for key in keys[:3])]))
        rows += grouped(r.target.title(models[0].target), of_target)
    header = ["Model", *(f"{r.measure_name(key, short=True, with_scope=False)} (95% CI)" for key in keys[:3])]
    caption = r.text("comparison.at_each_target", name=name)
    yield Table("external-targets" if name else "targets", caption, header, rows, r.target.abbreviations())


def reclassification(r: Context, name: str | None, rival: str, moves: Reclassification) -> Table:
    cuts = moves.thresholds
    groups = [RiskGroup(lower=low, upper=high, n=0) for low, high in zip([None, *cuts], [*cuts, None], strict=True)]
    categories = group_names(r, groups, "risk")
    rows = []
    for key, title in OUTCOME_GROUPS.items():
        table = zip(categories, getattr(moves, key), strict=True)
        rows += grouped(title, [Row([category, *map(r.style.count, cells)]) for category, cells in table])
    header = [f"Risk by “{rival}” (rows)\nand by “{r.main_name}” (columns)", *categories]
    caption = r.text("comparison.reclassification", name=name, rival=rival, is_per_thousand=moves.is_per_thousand)
    note = r.text("comparison.reclassification_note", name=name, is_per_thousand=moves.is_per_thousand)
    return Table("reclassification", caption, header, rows, note)
