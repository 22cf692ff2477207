"""What a report is made of, in no particular format. All text is plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ITALIC_P = "\uf8f0"
"""Stands for a P that each format sets in italics, if it can."""
type Panel = Callable[[Axes], None]


@dataclass
class Heading:
    kind: ClassVar[str] = "heading"
    text: str


@dataclass
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str


@dataclass
class Passage:
    """Text to paste into a manuscript."""

    kind: ClassVar[str] = "passage"
    title: str
    paragraphs: Sequence[str]


@dataclass
class Cautions:
    kind: ClassVar[str] = "cautions"
    title: str
    items: Sequence[str]


@dataclass
class Lines:
    kind: ClassVar[str] = "lines"
    style: Literal["equation", "references"]
    lines: Sequence[str]


@dataclass
class Row:
    cells: Sequence[str]
    style: Literal["plain", "group", "indented", "total"] = "plain"


@dataclass
class Table:
    kind: ClassVar[str] = "table"
    key: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    text_columns: int = 1
    """The first columns hold words, and the rest numbers."""
    label: str = ""


def grouped(title: str, rows: Sequence[Row]) -> list[Row]:
    """Rows under a heading."""
    indented = [Row(row.cells, "indented") for row in rows]
    return [Row([title, *[""] * (len(rows[0].cells) - 1)], "group"), *indented] if rows else []


def batches[T](items: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few as hold `most` each, and about equal."""
    size = -(-len(items) // -(-len(items) // most)) if items else 1
    return [items[first : first + size] for first in range(0, len(items), size)]


@dataclass
class KeyFigures:
    """Small tables side by side. Stability and performance never share one."""

    kind: ClassVar[str] = "key_figures"
    tables: Sequence[Table]


@dataclass
class Figure:
    kind: ClassVar[str] = "figure"
    key: str
    caption: str
    panels: Sequence[Panel]
    row_labels: Sequence[str] = ()
    """Makes it a forest plot, whose panels share these rows."""
    label: str = ""
    height: int | None = None
    """Of a row of panels, in millimetres, where it is not the usual one."""
    is_numbered: bool = True
    is_wide: bool = False
    """Even with one panel."""


@dataclass
class Contents:
    kind: ClassVar[str] = "contents"


type Block = Heading | Paragraph | Passage | Cautions | Lines | Table | KeyFigures | Figure | Contents


@dataclass
class Section:
    key: str
    title: str
    blocks: list[Block]
    number: int = 0


@dataclass
class Document:
    title: str
    subtitle: str
    authors: Sequence[str]
    footer: str
    summary: list[Block]
    sections: list[Section] = field(default_factory=list)

    @property
    def blocks(self) -> list[Block]:
        return [*self.summary, *(block for section in self.sections for block in section.blocks)]
