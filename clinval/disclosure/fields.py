"""Acts on the fields of stored structures, by the rule that each one declares."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, cast

from clinval.storage.findings import Estimate
from clinval.storage.release_rules import Axis
from clinval.storage.stored import Stored

type Changes = Mapping[type[Stored], Callable[[Any], Any]]
"""What becomes of each kind of structure."""


def with_fields[S: Stored](stored: S, rules: Collection[object], change: Callable[[Any], Any]) -> S:
    """Change those of its own fields that have one of these rules."""
    names = [name for name, rule in stored.rules.items() if rule in rules]
    return stored.replace(**{name: change(getattr(stored, name)) for name in names})


def with_each[T](value: T, changes: Changes) -> T:
    """Change every structure of these kinds, wherever it lies. Inner ones come first."""
    changed: Any = value
    if isinstance(value, dict):
        changed = {key: with_each(part, changes) for key, part in value.items()}
    elif isinstance(value, tuple) and any(isinstance(part, Stored) for part in value[:1]):
        changed = tuple(with_each(part, changes) for part in value)
    elif isinstance(value, Stored):
        parts = {name: part for name, part in value.fields().items() if not isinstance(part, float | str | None)}
        changed = value.replace(**with_each(parts, changes))
        for kind in type(value).__mro__:
            if kind in changes:
                changed = changes[kind](changed)
    return cast(T, changed)


def withheld[S: Stored](stored: S, rules: Collection[object], reason: str) -> S:
    """Without the fields that have these rules. A table of measures keeps its rows, each with the reason."""

    def blank(value: Any) -> Any:
        if not isinstance(value, dict):
            return None
        are_measures = all(isinstance(item, Estimate) for item in value.values())
        return dict.fromkeys(value, Estimate.undefined(reason) if are_measures else None)

    return with_fields(stored, rules, blank)


def rounded[T](value: T, rounding: Callable[[float], float]) -> T:
    """Round each number that is not a count, or a place on an axis."""
    changed: Any = value
    if isinstance(value, Stored):
        rules = set(value.rules.values()) - {Axis}
        changed = with_fields(value, rules, lambda part: rounded(part, rounding))
    elif isinstance(value, dict):
        changed = {key: rounded(item, rounding) for key, item in value.items()}
    elif isinstance(value, tuple):
        changed = tuple(rounded(item, rounding) for item in value)
    elif isinstance(value, float):
        changed = rounding(value)
    return cast(T, changed)


def to_digits[T](value: T, digits: int) -> T:
    return rounded(value, lambda number: float(f"{number:.{digits}g}"))


def counts_in(value: Any) -> Iterator[int]:
    if isinstance(value, Stored | dict):
        value = tuple((value.fields() if isinstance(value, Stored) else value).values())
    if isinstance(value, tuple):
        for item in value:
            yield from counts_in(item)
    elif isinstance(value, int):
        yield value
