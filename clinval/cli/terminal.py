"""Results go to standard output; progress, warnings and errors to standard error."""

import re
import sys
from collections.abc import Iterable, Sequence

# A report's signs, as any terminal or redirected file can hold them.
PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NARROW NO-BREAK SPACE}": " ", "\uf8f0": "P"})


def _safe(text: str) -> str:
    """Text from a data file must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text.translate(PLAIN))


def say(text: str = "") -> None:
    print(_safe(text))


def tell(kind: str, texts: Iterable[str]) -> None:
    sys.stdout.flush()
    for text in texts:
        print(_safe(f"{kind}: {text}"), file=sys.stderr)


def say_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
