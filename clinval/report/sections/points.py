"""A points score: its card, the risk of each total, and its equation."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from clinval.report.blocks import Block, Paragraph, Row, Table, batches, grouped
from clinval.report.context import Context
from clinval.report.names import level_name
from clinval.report.sections.equation import equation_of_total
from clinval.storage.findings import CardEntry, Points

MOST_COLUMNS = 8
MOST_COLUMNS_IN_BRIEF = 6
FEWEST_ROWS = 5


def score(r: Context, points: Points) -> Iterator[Block]:
    yield Paragraph(r.text("points.introduction"))
    yield card(r, points)
    yield _risks(r, points, MOST_COLUMNS)
    yield Paragraph(r.text("points.equation"))
    yield equation_of_total(r, points)


def _scored(r: Context, points: Points) -> dict[str, dict[str, CardEntry]]:
    """The predictors that can earn a point, and their levels, by the names that readers see."""
    scored = {}
    for variable, entries in points.card.items():
        names = ["No", "Yes"] if list(entries) == ["0", "1"] else map(level_name, entries)
        if any(entry.points for entry in entries.values()):
            scored[r.names.variable(variable)] = dict(zip(names, entries.values(), strict=True))
    return scored


def card_in_brief(r: Context, points: Points) -> Table:
    rows = []
    for variable, entries in _scored(r, points).items():
        earning = [(level, entry.points) for level, entry in entries.items() if entry.points]
        rows += [Row([variable * (k == 0), level, r.style.count(earned)]) for k, (level, earned) in enumerate(earning)]
    header = ["Predictor", "Value", "Points"]
    return Table("answer", "Score card", header, rows, text_columns=2)


def risks_in_brief(r: Context, points: Points) -> Table:
    """At the headline, which is the last of several horizons."""
    headline = {key: risks for key, risks in points.risks.items() if key == r.headline.target} or points.risks
    table = _risks(r, points.replace(risks=headline), MOST_COLUMNS_IN_BRIEF)
    caption = f"{r.target.axis('Predicted')} for each total"
    return replace(table, key="answer", caption=caption, note=r.text("points.brief_note"))


def card(r: Context, points: Points) -> Table:
    f = r.style
    rows = []
    unit = points.per_point.refits
    size = 2 if unit is None else 3 if unit.lower == unit.upper else 4

    def row(level: str, entry: CardEntry) -> Row:
        cells = [level, f.count(entry.points)]
        if entry.bootstrap and entry.share:
            limits = f.between(*(f.percent(end, 0) for end in (entry.share.lower, entry.share.upper)))
            cells += [f.estimate(entry.bootstrap, 0), f"{f.percent(entry.points / points.totals[-1], 0)} ({limits})"]
        return Row(cells[:size])

    for variable, entries in _scored(r, points).items():
        rows += grouped(variable, [row(level, entry) for level, entry in entries.items()])
    header = ["Predictor", "Points", "Points in refits,\nmedian (95% range)", "Share of highest total\n(95% range)"]
    return Table("score-card", r.text("points.card"), header[:size], rows, r.text("points.card_note", size=size))


def _risks(r: Context, points: Points, most_columns: int) -> Table:
    """In blocks side by side."""
    f = r.style
    is_one = len(points.risks) == 1
    header = ["Total", *("Risk" if is_one else r.target.title(name) for name in points.risks)]
    lines = [
        [f.count(total), *map(f.predicted_risk, risks)]
        for total, *risks in zip(points.totals, *points.risks.values(), strict=True)
    ]
    blocks = batches(lines, max(FEWEST_ROWS, -(-len(lines) // max(most_columns // len(header), 1))))
    side_by_side = zip_longest(*blocks, fillvalue=[""] * len(header))
    rows = [Row([cell for line in each for cell in line]) for each in side_by_side]
    return Table("risk-by-total", r.text("points.risks"), header * len(blocks), rows, text_columns=0)
