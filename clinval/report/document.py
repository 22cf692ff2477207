"""Puts the sections in order, and numbers them with their tables and figures."""

from collections.abc import Callable, Iterator

from clinval.report.blocks import Block, Document, Figure, Paragraph, Row, Section, Table
from clinval.report.context import Context
from clinval.report.sections import checks, diagnostics, groups, model, participants, performance, stability, summary
from clinval.report.tripod import ITEMS, Item

SECTIONS: dict[str, tuple[str, Callable[[Context], Iterator[Block]]]] = {
    "methods": ("Text for the manuscript", summary.methods),
    "participants": ("Participants", participants.participants),
    "model": ("The model", model.model),
    "stability": ("Stability of predictions", stability.stability),
    "performance": ("Performance", performance.performance),
    "diagnostics": ("Model diagnostics", diagnostics.diagnostics),
    "external": ("External validation", performance.external),
    "subgroups": ("Subgroups", groups.subgroups),
    "centres": ("Internal–external cross-validation", groups.centres),
    "checks": ("Protocol and manuscript checks", checks.checks),
    "reproducibility": ("Reproducibility", checks.reproducibility),
    "tripod": ("TRIPOD+AI map", lambda r: iter([Paragraph(r.text("checks.tripod"))])),
}


def build_document(r: Context) -> Document:
    settings = r.config.report
    title = r.config.title or r.text("summary.title")
    document = Document(title, r.text("summary.subtitle"), settings.authors, title, list(summary.summary(r)))
    for key in dict.fromkeys(SECTIONS if settings.sections is None else settings.sections):
        heading, build = SECTIONS[key]
        if blocks := list(build(r)):
            document.sections.append(Section(key, heading, blocks))
    if blocks := list(checks.references(r)):
        document.sections.append(Section("references", "References", blocks))
    tripod = Table(
        "tripod", r.text("checks.tripod_table"), ["Item", "Topic", "Where it is addressed"], [], text_columns=3
    )
    for number, section in enumerate(document.sections, start=1):
        section.number = number
        section.blocks += [tripod] if section.key == "tripod" else []
    for kind in (Table, Figure):
        own = (block for block in document.blocks if isinstance(block, Table | Figure) and isinstance(block, kind))
        for number, block in enumerate(own, start=1):
            block.label = f"{kind.__name__} {settings.prefix}{number}"
    tripod.rows = [Row([number, item.topic, _answer(r, document, number, item)]) for number, item in ITEMS.items()]
    return document


def _answer(r: Context, document: Document, number: str, item: Item) -> str:
    places = {block.key: block.label for block in reversed(document.blocks) if isinstance(block, Table)}
    places |= {section.key: f"Section {section.number}" for section in document.sections}
    arises = {"": True, "both": not r.is_given and bool(r.findings.external)}.get(item.needs, item.needs in places)
    found = ", ".join(dict.fromkeys(places[key] for key in item.places if key in places and arises))
    if own := r.config.report.tripod.get(number):
        return f"{found}. {own}" if found else own
    if not found:
        return "Author to complete"
    return f"{found}. Author to complete: {item.left}" if item.left else found
