"""Who was analysed: the data flow, Table 1, what is missing, and the sample size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from clinval.report.blocks import Block, Figure, Paragraph, Row, Table, batches, grouped
from clinval.report.context import Context
from clinval.report.digits import quartiles_text
from clinval.report.figures import flow
from clinval.report.names import level_name
from clinval.report.numbers import ABSENT, HIDDEN
from clinval.report.sections.missing_values import missing_values
from clinval.storage.findings import LeftOut, Sample, SampleSize, Summary

EXCLUSIONS = {"outcome": "outcome", "time": "follow-up", "predictor": "predictor", "weight": "or zero sampling weight"}
CRITERIA = {
    "shrinkage": "Expected shrinkage factor of at least {ninety}",
    "r2_gap": "Optimism in R² of at most {five}",
    "mean_risk": "Overall risk estimated within ±{five}",
    "residual_sd": "Residual standard deviation estimated within 10%",
    "mean": "Mean outcome estimated within 10%",
}
OF_A_SAMPLE = {
    "With an imputed predictor": "imputed",
    "Clusters": "clusters",
    "Effective sample size under the sampling weights": "effective_n",
}
MOST_COLUMNS = 5
type TableColumn = tuple[str, Sample, str]
"""A column of a table of characteristics: its heading, the sample, and the group within it."""


def participants(r: Context) -> Iterator[Block]:
    sample = r.findings.sample
    every = [data.sample for data in (r.analysed, *r.external)]
    yield Paragraph(r.text("participants.coding"))
    screened = [other for other in every if other.screening]
    if screened:
        yield Paragraph(" ".join(r.text("participants.screening", sample=other) for other in screened))
    for other in screened:
        boxes = list(_boxes(r, other))
        caption = r.text("participants.diagram", name=other.name)
        yield Figure("flow-diagram", caption, [partial(flow.draw, boxes)], height=flow.height_for(boxes), is_wide=True)
    yield _flow(r, every)
    beside = [(other.name, other, "all") for other in every[1:]]
    cohorts = [(f"{sample.name}: all" if beside else "All", sample, "all")]
    cohorts += [(r.target.group_name(group), sample, group) for group in sample.groups]
    if len(cohorts) + len(beside) <= MOST_COLUMNS:
        yield _characteristics(
            r, "characteristics", r.text("participants.characteristics", beside=beside), cohorts + beside
        )
    else:
        yield _characteristics(r, "characteristics", r.text("participants.characteristics", beside=()), cohorts)
        for batch in batches(beside, MOST_COLUMNS - 1):
            yield _characteristics(
                r, "case-mix", r.text("participants.case_mix"), [(sample.name, sample, "all"), *batch]
            )
    yield from missing_values(r, every)
    if sample.left_out:
        yield _left_out(r, sample, sample.left_out)
    if (size := r.findings.sample_size) and size.required:
        yield _sample_size(r, size)


def _boxes(r: Context, sample: Sample) -> Iterator[flow.Box]:
    f = r.style
    screening = sample.screening
    assert screening

    def line(count: int | None, text: str) -> list[str]:
        return [] if count == 0 else [f"{text} (n = {f.count(count)})" if count else f"{text} (number hidden)"]

    yield flow.Box(line(screening.rows, "Records in the file"))
    if lines := line(screening.other_kind, "Not of the chosen kind of record"):
        yield flow.Box(lines, leaves=True)
    for criterion in screening.criteria:
        unmet = line(criterion.unmet, f"Did not meet “{criterion.label}”") or [f"All met “{criterion.label}”"]
        yield flow.Box([*unmet, *line(criterion.unknown, "Not known to meet it")], leaves=True)
    for data in r.external if sample is r.findings.sample else ():
        if data.sample.split:
            analysed = f"Of these, {f.count(data.sample.n)} were analysed"
            yield flow.Box([*line(data.sample.rows_read, f"Held out as “{data.sample.name}”"), analysed], leaves=True)
    if lines := line(screening.unassigned, "Not known whether to be held out"):
        yield flow.Box(lines, leaves=True)
    if sample.excluded:
        yield flow.Box(line(sample.rows_read, "Remaining records"))
        reasons = (line(count, f"Missing {EXCLUSIONS[reason]}") for reason, count in sample.excluded.items())
        yield flow.Box([text for lines in reasons for text in lines], leaves=True)
    yield flow.Box(line(sample.n, f"{r.patients.capitalize()} analysed"))


def _left_out(r: Context, sample: Sample, left_out: LeftOut) -> Table:
    described = {name: sample.characteristics[name] for name in left_out.characteristics}
    others = {name: {"all": summary} for name, summary in left_out.characteristics.items()}
    columns = [
        ("Analysed", sample.replace(characteristics=described), "all"),
        ("Left out", sample.replace(n=left_out.n, characteristics=others), "all"),
    ]
    table = _characteristics(r, "left-out", r.text("participants.left_out"), columns)
    rows = [row for row in table.rows if row.cells[0] != "Missing"]
    if left_out.events is not None:
        events = [
            r.style.share(sample.groups["event"], sample.n),
            r.style.share(left_out.events, left_out.with_outcome),
        ]
        rows.insert(0, Row([r.target.group_in_flow("event"), *events]))
    withheld = any(HIDDEN in row.cells for row in rows)
    return replace(table, rows=rows, note=r.text("participants.left_out_note", withheld=withheld))


def _flow(r: Context, every: Sequence[Sample]) -> Table:
    f = r.style
    rows = [
        Row(
            [
                "Eligible records" if any(s.screening for s in every) else "Records in the data",
                *(f.count(s.rows_read) for s in every),
            ]
        )
    ]
    for reason, name in EXCLUSIONS.items():
        if any(reason in s.excluded for s in every):
            rows.append(
                Row([f"Excluded: missing {name}", *(f.count(s.excluded.get(reason, 0)) for s in every)], "indented")
            )
    rows.append(Row([f"{r.patients.capitalize()} analysed", *(f.count(s.n) for s in every)], "total"))
    for group in (group for group in ("event", "competing", "no_event") if group in every[0].groups):
        rows.append(Row([r.target.group_in_flow(group), *(f.share(s.groups[group], s.n) for s in every)], "indented"))
    if r.is_timed:
        if any(s.events != s.groups["event"] for s in every):
            rows.append(Row(["Events over all follow-up", *(f.count(s.events) for s in every)]))
        medians = (f.significant(s.median_follow_up) if s.median_follow_up else "Not reached" for s in every)
        rows.append(Row([f"Median follow-up{', ' + r.time_unit if r.time_unit else ''}", *medians]))
    for name, field in OF_A_SAMPLE.items():
        if any(getattr(s, field) for s in every):
            absent = "0" if field == "imputed" and not r.config.report.hides_counts else ABSENT
            rows.append(Row([name, *(f.count(getattr(s, field)) if getattr(s, field) else absent for s in every)]))
    return Table(
        "flow", r.text("participants.flow"), ["", *(s.name for s in every)], rows, r.text("participants.flow_note")
    )


def _characteristics(r: Context, key: str, caption: str, cohorts: Sequence[TableColumn]) -> Table:
    f = r.style
    rows = []
    sizes = [sample.groups.get(group, sample.n) for _, sample, group in cohorts]

    def quartiles(summary: Summary | None, row: Sequence[float]) -> str:
        if summary is None or summary.quartiles is None:
            return HIDDEN if summary and (summary.is_withheld or r.config.report.hides_counts) else ABSENT
        return quartiles_text(r, summary.quartiles, row)

    def shares(summaries: Sequence[Summary | None], level: str) -> list[str]:
        return [
            f.share(s.counts.get(level, 0), known(s, size)) if s and s.counts else ABSENT
            for s, size in zip(summaries, sizes, strict=True)
        ]

    def known(summary: Summary, size: int | None) -> int | None:
        """Where counts are hidden, a percentage of these would give one back."""
        return size if size is None or r.config.report.hides_counts else (size - (summary.missing or 0)) or size

    for name in cohorts[0][1].characteristics:
        in_columns = [sample.characteristics.get(name, {}).get(group) for _, sample, group in cohorts]
        levels = list(dict.fromkeys(level for summary in in_columns if summary for level in summary.counts or ()))
        if not levels:
            shown = [value for summary in in_columns if summary for value in summary.quartiles or ()]
            rows.append(Row([r.names.variable(name), *(quartiles(summary, shown) for summary in in_columns)]))
        elif [level.casefold() for level in levels] in (["0", "1"], ["false", "true"], ["no", "yes"]):
            coded = " (coded 1)" if levels[1] == "1" and r.label(name) == name else ""
            rows.append(Row([r.names.variable(name) + coded, *shares(in_columns, levels[1])]))
        else:
            is_cut = name not in r.record.provenance.data.columns or name.startswith("cut(")
            title = r.names.variable(name) + " (categories)" * is_cut
            rows += grouped(title, [Row([level_name(level), *shares(in_columns, level)]) for level in levels])
        if name in r.record.provenance.data.columns and any(summary and summary.missing != 0 for summary in in_columns):
            gaps = (f.share(s.missing, size) if s else ABSENT for s, size in zip(in_columns, sizes, strict=True))
            rows.append(Row(["Missing", *gaps], "indented"))
    withheld = any(
        by_group[group].is_withheld for _, sample, group in cohorts for by_group in sample.characteristics.values()
    )
    header = [f"{heading}\n(n = {f.count(size)})" for (heading, _, _), size in zip(cohorts, sizes, strict=True)]
    return Table(
        key, caption, ["Characteristic", *header], rows, r.text("participants.characteristics_note", withheld=withheld)
    )


def _sample_size(r: Context, size: SampleSize) -> Table:
    f = r.style
    sample = r.findings.sample
    numbers = {"ninety": f.short(0.9), "five": f.short(0.05)}
    rows = [Row([CRITERIA[key].format(**numbers), f.count(n)]) for key, n in size.criteria.items()]
    rows.append(Row(["Minimum required to meet these criteria", f.count(size.required)], "total"))
    rows.append(Row([f"{r.patients.capitalize()} analysed", f.count(sample.n)]))
    rows += [Row(["Independent clusters", f.count(sample.clusters)])] if sample.clusters else []
    caption = r.text("participants.sample_size")
    note = r.text("participants.sample_size_note")
    return Table("sample-size", caption, ["Criterion", "Sample size"], rows, note)
