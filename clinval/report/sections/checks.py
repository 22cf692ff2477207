"""What lets a reader check the work: the protocol, the manuscript's figures, and how to reproduce the run."""

import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files

from clinval.errors import counted
from clinval.report.blocks import Block, Lines, Paragraph, Row, Table
from clinval.report.context import Context
from clinval.report.sections.interval_rules import interval_rules
from clinval.report.settings_in_words import setting_name, value_in_words
from clinval.report.vocabulary import SKIPPED
from clinval.storage.findings import Claim, Deviation

VERDICTS = {"agrees": "Agrees", "compatible": "Compatible", "differs": "Differs", "unknown": "No such figure"}


def claimed_figure(r: Context, claim: Claim) -> str:
    """Its path, and what it covers where that is not plain."""
    scopes = (r.target.scope(step) for step in re.split(r"[.\[\]\"']+", claim.path))
    return f"{claim.path} ({scope})" if (scope := next(filter(None, scopes), "")) else claim.path


def _setting(key: str) -> str:
    name = setting_name(key).removeprefix("the ")
    return name[0].upper() + name[1:]


def _deviation(deviation: Deviation) -> Row:
    values = (value_in_words(deviation.key, value) for value in (deviation.planned, deviation.done))
    return Row([_setting(deviation.key), *values, deviation.reason or "No reason given"])


def checks(r: Context) -> Iterator[Block]:
    if protocol := r.findings.protocol:
        yield Paragraph(r.text("checks.protocol"))
        if protocol.deviations:
            rows = list(map(_deviation, protocol.deviations))
            yield Table(
                "deviations",
                r.text("checks.deviations"),
                ["Setting", "Planned", "Done", "Authors’ reason"],
                rows,
                text_columns=4,
            )
    if claims := r.findings.claims:
        rows = [
            Row(
                [
                    claimed_figure(r, c),
                    c.claimed,
                    r.style.short(c.found, 5) if c.found is not None else "–",
                    r.style.significant(c.mc_se, 2),
                    VERDICTS[c.verdict],
                ]
            )
            for c in claims
        ]
        yield Table(
            "claims",
            r.text("checks.claims"),
            ["Figure", "Printed", "Found", "Monte Carlo SE", "Verdict"],
            rows,
            r.text("checks.claims_note"),
        )


def reproducibility(r: Context) -> Iterator[Block]:
    provenance = r.record.provenance
    loop = r.findings.bootstrap
    yield Paragraph(r.text("checks.reproducibility"))
    yield from interval_rules(r)
    models = zip(["", *(f", {name}" for name in r.config.compare)], r.models, strict=True)
    outcome = r.config.outcome
    rows = [
        Row(
            [
                "Outcome columns" if outcome.time else "Outcome column",
                ", ".join(filter(None, [outcome.time, outcome.column])),
            ]
        )
    ]
    rows += [Row([f"R formula{name}", f"~ {model.summary.formula}"]) for name, model in models if model.summary]
    rows += [Row(["Random seed", str(r.config.bootstrap.seed)])]
    if loop:
        counts = (
            f"{r.style.count(count)} {word}"
            for count, word in ((loop.requested, "drawn"), (loop.used, "used"), (loop.failed, "failed"))
        )
        rows.append(Row(["Resamples", ", ".join(counts)]))
    for name, source in ({r.findings.sample.name: provenance.data} | provenance.external).items():
        skipped = [f"{counted(n, 'row') if n else 'some rows'} {SKIPPED[why]}" for why, n in source.skipped.items()]
        reading = ", ".join([*source.reading, *skipped])
        rows.append(Row([f"Data: {name}", f"{source.file + ', read' if source.file else 'Read'} as {reading}"]))
        rows.append(Row(["SHA-256 of the columns used", source.sha256], "indented"))
    rows.append(Row(["SHA-256 of the settings", provenance.config_sha256]))
    rows.append(Row(["Software", ", ".join(f"{name} {version}" for name, version in provenance.versions.items())]))
    rows.append(Row(["Date of the analysis", provenance.date[:10]]))
    yield Table("provenance", r.text("checks.provenance"), ["Item", "Value"], rows, text_columns=2)


def references(r: Context) -> Iterator[Block]:
    sources = tomllib.loads(files("clinval.report").joinpath("references.toml").read_text(encoding="utf-8"))
    lines = []
    for number, key in enumerate(r.cited, start=1):
        doi = sources[key].get("doi")
        lines.append(f"[{number}] {sources[key]['text']}" + (f" doi:{doi}" if doi else ""))
    if lines:
        yield Lines("references", lines)
