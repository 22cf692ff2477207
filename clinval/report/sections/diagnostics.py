"""Checks on the model's form."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

from clinval.report.blocks import Block, Figure, Panel, Paragraph, Row, Table
from clinval.report.context import Context
from clinval.report.figures import diagnostics as panels
from clinval.report.sections.stability import lettered
from clinval.report.vocabulary import CAUSES
from clinval.storage.findings import Test

EFFECTS_IN_A_FIGURE = 6
NAMES = {
    "term_tests": "Joint tests of the terms",
    "partial_effects": "Partial effects",
    "proportional_hazards": "Tests of proportional hazards",
    "residuals": "Residual plots",
}


def diagnostics(r: Context) -> Iterator[Block]:
    if (found := r.findings.diagnostics) is None or r.findings.model is None:
        return
    if found.not_computed:
        yield Paragraph(
            " ".join(f"{NAMES[key]} are not given: {reason}." for key, reason in found.not_computed.items())
        )
    if found.term_tests:
        yield _tests(r, "term_tests", "Term", found.term_tests, r.term_name)
    effects: list[Panel] = [
        partial(panels.partial_effect, r, column, band) for column, band in found.partial_effects.items()
    ]
    for start in range(0, len(effects), EFFECTS_IN_A_FIGURE):
        yield Figure(
            "partial-effects", r.text("diagnostics.partial_effects"), effects[start : start + EFFECTS_IN_A_FIGURE]
        )
    if found.proportional_hazards:
        symbols = {c.term: " × ".join(c.symbols) for c in r.findings.model.coefficients}
        yield _tests(r, "proportional_hazards", "Term of the equation", found.proportional_hazards, symbols.__getitem__)
    if found.residuals and found.normal_quantiles:
        parts: dict[str, Panel] = {
            "residuals": partial(panels.residuals, r, found.residuals),
            "normal_quantiles": partial(panels.normal_quantiles, found.normal_quantiles),
        }
        yield lettered(r, "residuals", "diagnostics.residual_figure", parts)


def _tests(r: Context, key: str, heading: str, tests: Sequence[Test], name: Callable[[str], str]) -> Table:
    f, rows = r.style, []
    for cause, own in groupby(tests, key=lambda test: test.cause):
        rows += [Row([CAUSES[cause], "", "", ""], "group")] if cause else []
        rows += [
            Row([name(t.term), f.fixed(t.statistic, 2), str(t.df), f.p(t.p)], "indented" if cause else "plain")
            for t in own
        ]
    return Table(
        key.replace("_", "-"),
        r.text(f"diagnostics.{key}"),
        [heading, "χ²", "df", f.p_name],
        rows,
        r.text(f"diagnostics.{key}_note"),
    )
