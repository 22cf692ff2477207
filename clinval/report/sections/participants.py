"""Who was analysed: the data flow, Table 1, what is missing, and the sample size."""

from collections.abc import Iterator, Sequence

from clinval.report.blocks import Block, Paragraph, Row, Table
from clinval.report.context import Context
from clinval.report.numbers import ABSENT, HIDDEN, decimals_for
from clinval.storage.findings import Sample, SampleSize, Summary

EXCLUSIONS = {"outcome": "Outcome missing", "time": "Follow-up missing", "predictor": "A predictor missing"}
CRITERIA = {
    "shrinkage": "Expected shrinkage factor of at least {ninety}",
    "r2_gap": "Optimism in R² of at most {five}",
    "mean_risk": "Overall risk within ±{five}",
    "residual_sd": "Residual standard deviation within 10%",
    "mean": "Mean outcome within 10%",
}
Cohort = tuple[str, Sample, str]
"""A column of a table of characteristics: its heading, the sample, and the group within it."""


def samples(r: Context) -> list[Sample]:
    return [*([] if r.is_given else [r.findings.sample]), *(found.sample for found in r.findings.external.values())]


def participants(r: Context) -> Iterator[Block]:
    sample, every = r.findings.sample, samples(r)
    yield Paragraph(r.text("participants.coding"))
    yield _flow(r, every)
    cohorts = [(r.group_name(group), sample, group) for group in ("all", *sample.groups)]
    if len(every) > 1:
        cohorts = [(f"{sample.name}: all", sample, "all"), *cohorts[1:]]
    beside = [(other.name, other, "all") for other in every[1:]]
    fits = len(cohorts) + len(beside) <= 5
    yield characteristics(
        r,
        "characteristics",
        r.text("participants.characteristics", beside=fits and bool(beside)),
        cohorts + beside * fits,
    )
    if not fits:
        for start in range(0, len(beside), 4):
            pairs = [(sample.name, sample, "all"), *beside[start : start + 4]]
            yield characteristics(r, "case-mix", r.text("participants.case_mix"), pairs)
    if any(count != 0 for other in every for count in other.missing.values()):
        yield _missing(r, every)
    if size := r.findings.sample_size:
        yield from _sample_size(r, size)


def _flow(r: Context, every: Sequence[Sample]) -> Table:
    f = r.style
    rows = [Row(["Rows read", *(f.count(s.rows_read) for s in every)])]
    for reason, name in EXCLUSIONS.items():
        if any(reason in s.excluded for s in every):
            rows.append(
                Row([f"Left out: {name.lower()}", *(f.count(s.excluded.get(reason, 0)) for s in every)], "indented")
            )
    rows.append(Row(["Analysed", *(f.count(s.n) for s in every)], "total"))
    for group in (group for group in ("event", "competing", "no_event") if group in every[0].groups):
        by = f" {'at' if group == 'no_event' else 'by'} {r.horizon}" if r.is_timed else ""
        name = (
            f"Event-free at {r.horizon}, or censored earlier"
            if group == "no_event" and by
            else r.group_name(group) + by
        )
        rows.append(Row([name, *(f.share(s.groups[group], s.n) for s in every)], "indented"))
    if r.is_timed:
        if any(s.events != s.groups["event"] for s in every):
            rows.append(Row(["Events over all follow-up", *(f.count(s.events) for s in every)]))
        medians = (f.significant(s.median_follow_up) if s.median_follow_up else "not reached" for s in every)
        rows.append(Row([f"Median follow-up{', ' + r.time_unit if r.time_unit else ''}", *medians]))
    for name, field in (("With an imputed predictor", "imputed"), ("Clusters", "clusters")):
        if any(getattr(s, field) for s in every):
            rows.append(Row([name, *(f.count(getattr(s, field)) if getattr(s, field) else ABSENT for s in every)]))
    return Table(
        "flow", r.text("participants.flow"), ["", *(s.name for s in every)], rows, r.text("participants.flow_note")
    )


def characteristics(r: Context, key: str, caption: str, cohorts: Sequence[Cohort]) -> Table:
    f, rows = r.style, []
    sizes = [sample.groups.get(group, sample.n) for _, sample, group in cohorts]

    def quartiles(summary: Summary | None, decimals: int) -> str:
        if summary is None or summary.quartiles is None:
            return HIDDEN if summary and (summary.is_withheld or r.config.report.min_cell) else ABSENT
        lower, median, upper = (f.fixed(value, decimals) for value in summary.quartiles)
        return f"{median} ({f.between(lower, upper)})"

    def share(summary: Summary | None, level: str, size: int | None) -> str:
        return f.share(summary.counts.get(level, 0), size) if summary and summary.counts else ABSENT

    for name in cohorts[0][1].characteristics:
        found = [sample.characteristics.get(name, {}).get(group) for _, sample, group in cohorts]
        levels = list(dict.fromkeys(level for summary in found if summary for level in summary.counts or ()))
        if not levels:
            shown = [value for summary in found if summary for value in summary.quartiles or ()]
            whole = all(abs(value - round(value)) < 1e-9 for value in shown)
            decimals = 0 if whole else decimals_for(max(shown) - min(shown) or max(shown), 2)
            rows.append(Row([r.titled(name), *(quartiles(summary, decimals) for summary in found)]))
        elif levels in (["0", "1"], ["FALSE", "TRUE"]):
            rows.append(Row([f"{r.label(name)} = {levels[1]}", *map(share, found, [levels[1]] * len(found), sizes)]))
        else:
            rows.append(Row([r.titled(name), *[""] * len(found)], "group"))
            rows += [Row([level, *map(share, found, [level] * len(found), sizes)], "indented") for level in levels]
        if any(summary and summary.missing != 0 for summary in found):
            gaps = (
                f.share(summary.missing, size) if summary else ABSENT
                for summary, size in zip(found, sizes, strict=True)
            )
            rows.append(Row(["Missing", *gaps], "indented"))
    withheld = any(
        found[group].is_withheld for _, sample, group in cohorts for found in sample.characteristics.values()
    )
    header = [
        "Characteristic",
        *(f"{heading}\n(n = {f.count(size)})" for (heading, _, _), size in zip(cohorts, sizes, strict=True)),
    ]
    return Table(key, caption, header, rows, r.text("participants.characteristics_note", withheld=withheld))


def _missing(r: Context, every: Sequence[Sample]) -> Table:
    names = dict.fromkeys(name for sample in every for name, count in sample.missing.items() if count != 0)
    rows = [
        Row([r.label(name), *(r.style.share(s.missing.get(name, 0), s.rows_read) for s in every)]) for name in names
    ]
    return Table("missing", r.text("participants.missing"), ["Variable", *(sample.name for sample in every)], rows)


def _sample_size(r: Context, size: SampleSize) -> Iterator[Block]:
    if size.required is None:
        yield Paragraph(r.text("participants.no_sample_size"))
        return
    numbers = {"ninety": r.style.short(0.9), "five": r.style.short(0.05)}
    rows = [Row([CRITERIA[key].format(**numbers), r.style.count(n)], "indented") for key, n in size.criteria.items()]
    rows += [
        Row(["Needed to meet all criteria", r.style.count(size.required)], "total"),
        Row(["Analysed", r.style.count(r.findings.sample.n)]),
    ]
    yield Table(
        "sample-size",
        r.text("participants.sample_size"),
        ["Criterion", "Patients"],
        rows,
        r.text("participants.sample_size_note"),
    )
