"""A model without coefficients: its settings, and what its predictions depend on."""

from collections.abc import Iterator
from functools import partial

from clinval.report.blocks import Block, Figure, Panel, Row, Table
from clinval.report.context import Context
from clinval.report.figures.diagnostics import dependence, forest
from clinval.storage.findings import LearnerSummary

MOST_RANKED = 30


def learner(r: Context, name: str | None, found: LearnerSummary) -> Iterator[Block]:
    """`name` is that of a compared model."""
    f, rows = r.style, []
    for key, value in found.settings.items():
        chosen = ", ".join(f"{own} ({f.percent(share, 0)})" for own, share in found.tuned.get(key, {}).items() if share)
        title = r.text("learners.setting", key=key).capitalize()
        if isinstance(value, bool):
            text = "Yes" if value else "No"
        else:
            text = value if isinstance(value, str) else f.short(value)
        rows.append(Row([title, text, chosen or "Not tuned"][: 2 + bool(found.tuned)]))
    header = ["Setting", "Value", "Chosen in the bootstrap refits"][: 2 + bool(found.tuned)]
    yield Table("learner-settings", r.text("learners.settings", name=name), header, rows, text_columns=len(header))
    ranked, axis = (
        dict(list(found.importance.items())[:MOST_RANKED]),
        f"Fall in {r.measure_in_prose(found.importance_measure)}",
    )
    refits = max(own.used or 0 for own in ranked.values())
    caption = r.text("learners.importance", name=name, found=found, refits=refits)
    yield Figure(
        "importance", caption, [partial(forest, axis, list(ranked.values()), None, 0)], list(map(r.label, ranked))
    )
    every = [value for own in found.partial_dependence.values() for value in own.predictions]
    panels: list[Panel] = [
        partial(dependence, r, column, own, (min(every), max(every)))
        for column, own in found.partial_dependence.items()
    ]
    yield Figure("partial-dependence", r.text("learners.dependence", name=name), panels, height=44)
