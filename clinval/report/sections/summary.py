"""Page one, and the text to paste."""

from collections.abc import Iterator

from clinval.report.blocks import Block, Cautions, Contents, KeyFigures, Paragraph, Passage, Row, Table
from clinval.report.context import Context
from clinval.storage.findings import Measures


def summary(r: Context) -> Iterator[Block]:
    yield Paragraph(r.text("summary.overview"))
    yield KeyFigures(list(key_figures(r)))
    if r.findings.stability:
        yield Passage("Reporting statement", r.paragraphs("statement"))
    if cautions := [*r.paragraphs("summary.checks"), *r.findings.warnings]:
        yield Cautions("Read with care", cautions)
    yield Contents()


def key_figures(r: Context) -> Iterator[Table]:
    findings, f = r.findings, r.style

    def performance(caption: str, measures: Measures) -> Table:
        keys = [*r.headlines, "brier" if r.is_risk else "mdape"]
        names = {"mdape": "MdAPE, %", "rmse": r.measure_name("rmse").replace("Root mean squared error", "RMSE")}
        rows = [Row([names.get(key) or r.measure_name(key), r.measure(key, measures[key])]) for key in keys]
        return Table("", caption, ["", "Estimate (95% CI)"], rows)

    if stability := findings.stability:
        named = {
            "MAPE, overlapping patients": stability.mape_overlap,
            "MAPE, all patients": stability.mape_all,
            "MAPE, out of bag": stability.mape_out_of_bag,
        }
        rows = [Row([name, f.estimate(value, r.mape_decimals)]) for name, value in named.items()]
        rows[0].style = "total"
        for found in stability.classification[:1]:
            limits = f.between(f.fixed(100 * (found.lower or 0), 1), f.fixed(100 * (found.upper or 0), 1))
            rows.append(
                Row(
                    [
                        f"Reclassified at {f.risk(found.threshold)}, %",
                        f"{f.fixed(100 * found.instability, 1)} ({limits})",
                    ]
                )
            )
        yield Table("", r.in_units("Stability of predictions"), ["", "Mean (95% range)"], rows)
    if findings.performance:
        yield performance("Performance, corrected for optimism", findings.performance.corrected)
    for name, found_there in list(findings.external.items())[:2]:
        yield performance(f"External validation: {name}", found_there.performance)


def methods(r: Context) -> Iterator[Block]:
    yield Passage("Methods", r.paragraphs("methods"))
    yield Passage("Results", r.paragraphs("results"))
