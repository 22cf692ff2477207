"""Decides what each column is: numbers, categories, identifiers or dates."""

import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clinval import limits
from clinval.arrays import LOGICAL_LEVELS, Column, Factor, Floats, as_factor, as_number, find_level, number_text
from clinval.config.schema import DataFile
from clinval.data.numbers import NO_NUMBER, NumberReader, looks_numeric, without
from clinval.data.table import RawColumn, Table, clean_name, flags
from clinval.errors import ClinvalError, located, quoted

NO_CATEGORY = ("", "NA", "#N/A", "NaN", "nan", ".")
ANSWERS = {"yes": True, "y": True, "true": True, "t": True, "no": False, "n": False, "false": False, "f": False}
# Text among numbers is a mistake if the numbers are this varied, or the text this rare. Otherwise it is a
# category, like grade "1-2" beside grade "3".
MANY_NUMBERS, RARE_TEXT = 6, 0.05
MANY_MEASUREMENTS, MOSTLY_LABELLED = 20, 0.9


@dataclass
class ColumnReader:
    table: Table
    options: DataFile
    codes: dict[str, dict[str, str]] = field(default_factory=dict)
    """The code behind each label: of the file's value labels, or of those that a model was built on."""

    def __post_init__(self) -> None:
        self.notes: list[str] = []
        self.number_reader = NumberReader(self.table, self.options.decimal)

    def column(self, name: str, levels: tuple[str, ...] | None = None) -> Column:
        """Numbers or categories, as the values suggest. With `levels`, categories in that order."""
        raw = self.table.column(name)
        with located(f"column `{name}`"):
            if levels is not None:
                return self._in_order(name, self._categories(name, raw), levels)
            values = None if raw.levels else self._numbers(raw, required=False)
            if values is not None and (share := _labelled_share(values, raw)) < 1:
                if share > MOSTLY_LABELLED:
                    self.notes.append(
                        f"`{name}` is taken as a number, since a few of its values have no label. If it is "
                        "categorical, correct those."
                    )
                return values
            return self._checked(self._categories(name, raw))

    def categories(self, name: str) -> Factor:
        raw = self.table.column(name)
        with located(f"column `{name}`"):
            return self._categories(name, raw)

    def numbers(self, name: str) -> Floats:
        raw = self.table.column(name)
        with located(f"column `{name}`"):
            return self._required_numbers(raw)

    def identifiers(self, name: str) -> Any:
        """Arrow text, the same for 12 and 12.0."""
        text = without(self.table.column(name).cells.cast(pa.string()), NO_CATEGORY)
        return pc.replace_substring_regex(text, r"^(\d+)\.0+$", r"\1") if _any(pc.ends_with(text, ".0")) else text

    def text(self, name: str) -> Any:
        return without(self.table.column(name).cells.cast(pa.string()), (*NO_NUMBER, *self.options.missing_values))

    def _required_numbers(self, raw: RawColumn) -> Floats:
        values = self._numbers(raw, required=True)
        assert values is not None
        return values

    def _from_text(self, raw: RawColumn, required: bool) -> Floats | None:
        if (values := self.number_reader.read_plain(raw.cells)) is not None:
            return values
        cells = without(raw.cells, (*NO_NUMBER, *self.options.missing_values))
        if (values := self.number_reader.read_plain(cells)) is not None:
            return values
        return self.number_reader.read(cells) if self._is_numeric(cells, required) else None

    def _numbers(self, raw: RawColumn, required: bool) -> Floats | None:
        """None for a column of categories."""
        values = self._from_text(raw, required) if raw.is_text else np.array(raw.cells.to_numpy(zero_copy_only=False))
        if values is None:
            return None
        if len(infinite := np.flatnonzero(np.isinf(values))):
            raise ClinvalError(f"it is infinite in {self.table.rows_text(infinite)}. Correct the value or empty it.")
        codes = [code for text in self.options.missing_values if (code := as_number(text)) is not None]
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def _is_numeric(self, cells: Any, required: bool) -> bool:
        distinct = cells.unique().drop_null()
        numeric = looks_numeric(distinct)
        if numeric.all():
            return True
        odd = np.flatnonzero(flags(pc.is_in(cells, distinct.filter(~numeric))))
        rare = len(odd) <= max(1, RARE_TEXT * (len(cells) - cells.null_count))
        with_units = pc.sum(pc.match_substring_regex(distinct, r"^[<>]?\s*\d+([.,]\d+)?\s*[\pL%/ ]+$")).as_py()
        if required or numeric.sum() >= MANY_NUMBERS or (rare and numeric.any()) or with_units > MANY_MEASUREMENTS:
            as_levels = "" if required else ", or give the column's `levels` under `variables` if they are categories"
            raise ClinvalError(
                f"it should hold numbers, but has text in {self.table.rows_text(odd, cells)}. "
                f"Correct these, list a code that means missing in `missing_values`{as_levels}."
            )
        return False

    def _categories(self, name: str, raw: RawColumn) -> Factor:
        factor = self._text_categories(raw) if raw.is_text else as_factor(self._required_numbers(raw))
        labels = {
            code if isinstance(code, str) else number_text(code): label for code, label in raw.value_labels.items()
        }
        if labels and set(factor.levels) <= set(labels):
            names = [clean_name(labels[code]) or code for code in factor.levels]
            names = [f"{n} ({code})" if names.count(n) > 1 else n for n, code in zip(names, factor.levels, strict=True)]
            self.codes[name] = dict(zip(names, factor.levels, strict=True))
            factor = Factor(factor.codes, tuple(names))
        return factor.with_levels(tuple(level for level in factor.levels if not self._means_missing(level)))

    def _means_missing(self, level: str) -> bool:
        return any(find_level(code, (level,)) for code in self.options.missing_values)

    def _text_categories(self, raw: RawColumn) -> Factor:
        cells = without(raw.cells, ("",) if raw.levels else NO_CATEGORY)
        distinct = cells.unique().drop_null()
        codes = np.asarray(pc.fill_null(pc.index_in(cells, distinct), -1).to_numpy(), dtype=np.int64)
        found = [clean_name(text) for text in distinct.to_pylist()]
        if raw.levels:
            return Factor(codes, tuple(found)).with_levels(tuple(dict.fromkeys(map(clean_name, raw.levels))))
        if set(map(str.casefold, found)) <= {"true", "false"}:
            return Factor(codes, tuple(map(str.upper, found))).with_levels(LOGICAL_LEVELS)
        if set(map(str.casefold, found)) <= set(ANSWERS):
            spelling = {text.casefold(): text for text in reversed(found)}
            found = [spelling[text.casefold()] for text in found]
        values = [as_number(text) for text in found if text not in NO_NUMBER]
        if None not in values:
            found = ["" if (value := as_number(text)) is None else number_text(value) for text in found]
            return Factor(codes, tuple(found)).with_levels(tuple(sorted(set(found) - {""}, key=float)))
        return Factor(codes, tuple(found)).with_levels(tuple(sorted(set(found), key=_alphabetical)))

    def _checked(self, factor: Factor) -> Factor:
        if len(factor.levels) > limits.LEVELS:
            raise ClinvalError(
                f"it holds {len(factor.levels):,} different texts, and a categorical column may have "
                f"{limits.LEVELS}. Is it an identifier, a date or free text?"
            )
        plain = [unicodedata.normalize("NFKC", level).casefold().rstrip(".") for level in factor.levels]
        if alike := [level for level, own in zip(factor.levels, plain, strict=True) if plain.count(own) > 1]:
            raise ClinvalError(
                f"the levels {quoted(alike)} differ only in letter case, width or a full stop. Correct the file, or "
                "give the column's `levels` under `variables`: each spelling to keep them apart or, for letter case, "
                "one to merge them."
            )
        return factor

    def _in_order(self, name: str, factor: Factor, levels: tuple[str, ...]) -> Factor:
        factor, codes = factor.without_unused(), self.codes.get(name, {})
        if len(factor.levels) > 2 * limits.LEVELS:
            self._checked(factor)
        # A level may be listed by its label or by its code, and in another letter case.
        listed = [find_level(own, levels) or find_level(codes.get(own, own), levels) or own for own in factor.levels]
        label_of = {code: label for label, code in codes.items()}
        as_listed = Factor(factor.codes, tuple(own if own in levels else label_of.get(own, own) for own in listed))
        if unlisted := as_listed.unseen(levels):
            found = ", ".join(f"{quoted([level])} ({count:,}×)" for level, count in list(unlisted.items())[:8])
            raise ClinvalError(f"it holds {found}, which is not among the known levels {quoted(levels)}.")
        return as_listed.with_levels(tuple(dict.fromkeys(levels)))


def _any(array: Any) -> bool:
    return bool(pc.any(array).as_py())


def _labelled_share(values: Floats, raw: RawColumn) -> float:
    codes = [code for code in raw.value_labels if not isinstance(code, str)]
    return float(np.isin(values, codes).sum() / max(1, np.isfinite(values).sum())) if codes else 0.0


def _alphabetical(text: str) -> tuple[str, str]:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not "\u0300" <= c <= "\u036f")
    return plain, text.swapcase()
