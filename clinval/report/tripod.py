"""The items of TRIPOD+AI (2024) in short, each with the parts of a report that can address it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from clinval.config.schema import Config
from clinval.errors import ClinvalError, quoted
from clinval.report.blocks import Document, Row, Table
from clinval.report.context import Context


class Item(NamedTuple):
    topic: str
    places: tuple[str, ...] = ()
    """Keys of sections, tables and figures."""
    left: str = ""
    """What only the authors can add, where the report answers in part."""
    needs: Callable[[Context], object] = lambda r: True
    """What must hold for the report to address it."""


class Answer(NamedTuple):
    number: str
    topic: str
    place: str
    left: str


ITEMS = {
    "1": Item("Title names the study type, population and outcome"),
    "2": Item("Abstract"),
    "3a": Item("Clinical context and existing models"),
    "3b": Item("Target population, purpose and intended users"),
    "3c": Item("Known health inequalities"),
    "4": Item("Objectives"),
    "5a": Item("Data sources, and why they suit"),
    "5b": Item("Dates of accrual and follow-up"),
    "6a": Item("Setting and centres"),
    "6b": Item(
        "Eligibility",
        ("methods", "participants"),
        "any criteria applied before the data file",
        lambda r: r.config.dataset.eligible,
    ),
    "6c": Item("Treatments received"),
    "7": Item("Data preparation and quality checks", ("flow",), "steps taken before this analysis"),
    "8a": Item("Outcome and time horizon", ("participants",), "how and when it was assessed"),
    "8b": Item("Who assessed the outcome"),
    "8c": Item("Blinding of outcome assessment"),
    "9a": Item("Choice of candidate predictors", ("coefficients",), "why these were chosen"),
    "9b": Item("Definition of the predictors", ("characteristics",), "how and when they were measured"),
    "9c": Item("Who assessed the predictors"),
    "10": Item("Study size", ("flow", "sample-size"), "how it was arrived at"),
    "11": Item("Missing data", ("methods", "flow", "missing"), "the reasons for omitting any data"),
    "12a": Item("How the data were used", ("methods",)),
    "12b": Item("Handling of predictors", ("coefficients", "model")),
    "12c": Item(
        "Model type, building steps and internal validation",
        ("methods",),
        "why this type of model",
        lambda r: r.findings.bootstrap,
    ),
    "12d": Item(
        "Handling of heterogeneity between clusters", ("methods", "centres"), needs=lambda r: r.findings.centres
    ),
    "12e": Item("Measures and plots of performance", ("methods",), "why these were chosen"),
    "12f": Item("Methods of model updating", ("methods", "updating"), "why it was done", lambda r: r.findings.updating),
    "12g": Item(
        "How predictions were calculated for evaluation",
        ("methods", "external"),
        needs=lambda r: r.findings.external and r.findings.model,
    ),
    "13": Item("Class imbalance"),
    "14": Item(
        "Approaches to fairness",
        ("methods", "fairness", "subgroups"),
        "why these groups",
        lambda r: r.config.subgroups and r.config.thresholds,
    ),
    "15": Item(
        "Model output and thresholds", ("model", "thresholds", "external-thresholds"), "why any threshold was chosen"
    ),
    "16": Item("Differences between development and evaluation settings"),
    "17": Item("Ethical approval and consent"),
    "18a": Item("Funding"),
    "18b": Item("Conflicts of interest"),
    "18c": Item("Protocol"),
    "18d": Item("Registration"),
    "18e": Item("Data sharing"),
    "18f": Item("Code sharing", ("reproducibility",), "where the files are available"),
    "19": Item("Patient and public involvement"),
    "20a": Item("Flow of participants", ("flow",), "the flow before the data file"),
    "20b": Item(
        "Characteristics of participants", ("characteristics",), "key dates, treatments and other demographics"
    ),
    "20c": Item(
        "Evaluation data beside development data",
        ("characteristics", "case-mix"),
        needs=lambda r: r.external and r.findings.bootstrap,
    ),
    "21": Item("Participants and events in each analysis", ("flow", "sensitivity")),
    "22": Item("The full model", ("model",), "where its files are available", lambda r: r.learner.has_equation),
    "23a": Item(
        "Performance, with intervals",
        ("performance", "external", "subgroups"),
        needs=lambda r: r.config.subgroups,
    ),
    "23b": Item("Heterogeneity of performance between clusters", ("centres",)),
    "24": Item("Results of model updating", ("updating", "model"), needs=lambda r: r.findings.updating),
    "25": Item("Interpretation"),
    "26": Item("Limitations"),
    "27a": Item("Poor or missing input in practice"),
    "27b": Item("What users must do and know"),
    "27c": Item("Next steps"),
}


def check_answers(config: Config) -> None:
    if unknown := [number for number in config.report.tripod if number not in ITEMS]:
        raise ClinvalError(
            f"`report.tripod`: there is no item {quoted(unknown)}. The items are {quoted(ITEMS, len(ITEMS))}."
        )


def addressed(r: Context, document: Document) -> Iterator[Answer]:
    """Every item. One that the report does not address has no place."""
    places = {block.key: block.label for block in reversed(document.blocks) if isinstance(block, Table)}
    places |= {section.key: f"Section {section.number}" for section in document.sections}
    for number, item in ITEMS.items():
        if number == "23a" and not item.needs(r):
            item = Item(item.topic, item.places, "performance in key subgroups")
        located = dict.fromkeys(places[key] for key in item.places if key in places and item.needs(r))
        yield Answer(
            number, item.topic, ", ".join(place.replace(" ", "\N{NO-BREAK SPACE}") for place in located), item.left
        )


def checklist(r: Context, document: Document) -> Document:
    """The whole list, for the authors to complete."""
    rows = []
    for answer in addressed(r, document):
        to_add = f"To add: {answer.left}." if answer.place and answer.left else ""
        rows.append(Row([answer.number, answer.topic, answer.place, r.config.report.tripod.get(answer.number, to_add)]))
    header = ["Item", "Topic", "In the appendix", "In the manuscript (page, or answer)"]
    table = Table("tripod", r.text("checks.checklist"), header, rows, text_columns=4)
    return Document(document.title, "TRIPOD+AI checklist", document.authors, document.footer, [table])
