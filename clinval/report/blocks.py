"""What a report is made of, in no particular format. All text is plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Panel = Callable[["Axes"], None]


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
    """Names in backticks are set as code."""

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


@dataclass
class Contents:
    kind: ClassVar[str] = "contents"


Block = Heading | Paragraph | Passage | Cautions | Lines | Table | KeyFigures | Figure | Contents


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
