"""Turns a file's bytes into text."""

import charset_normalizer

from clinval.errors import ClinvalError

ENCODINGS = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "utf_16_le": "UTF-16",
    "utf_16_be": "UTF-16",
    "cp1252": "Windows-1252",
}


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    match = charset_normalizer.from_bytes(content, cp_isolation=[encoding or "utf_8", *([] if encoding else ENCODINGS)],
                                          threshold=1.0, preemptive_behaviour=False).best()  # fmt: skip
    if match is None:
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise ClinvalError(f"it is not {expected} text. Save it as UTF-8, or give a data file's `encoding`.")
    return str(match), encoding or ENCODINGS.get(match.encoding, match.encoding)
