"""A model without coefficients: its settings, and what its predictions depend on."""

from collections.abc import Iterator
from functools import partial

from clinval.report.blocks import Block, Figure, Panel
from clinval.report.context import Context
from clinval.report.figures.diagnostics import dependence, forest
from clinval.report.sections.learner_settings import settings_table
from clinval.report.sections.shap import shap_figures
from clinval.storage.findings import LearnerSummary

MOST_RANKED = 30
MOST_DRAWN = 6  # a third row of panels would take over half a page


def learner(r: Context, name: str | None, summary: LearnerSummary) -> Iterator[Block]:
    """`name` is that of a compared model."""
    yield settings_table(r, name, summary)
    ranked = dict(list(summary.importance.items())[:MOST_RANKED])
    axis = f"Fall in {r.measure_in_prose(summary.importance_measure)}"
    refits = max(fall.used or 0 for fall in ranked.values())
    caption = r.text("learners.importance", name=name, summary=summary, refits=refits)
    yield Figure(
        "importance", caption, [partial(forest, axis, list(ranked.values()), None, 0)], list(map(r.label, ranked))
    )
    curves = dict(list(summary.partial_dependence.items())[:MOST_DRAWN])
    every = [value for curve in curves.values() for value in curve.predictions]
    panels: list[Panel] = [
        partial(dependence, r, column, curve, (min(every), max(every))) for column, curve in curves.items()
    ]
    caption = r.text("learners.dependence", name=name, is_cut=len(curves) < len(summary.importance))
    yield Figure("partial-dependence", caption, panels, height=44)
    yield from shap_figures(r, name, summary)
