"""The base of every stored structure, and its strict JSON form."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from clinval.errors import ClinvalError, located, shortened


def _defined(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _plain(values: Any) -> Any:
    return values.tolist() if hasattr(values, "tolist") else values


Number = Annotated[float | None, BeforeValidator(_defined)]
"""Null where the value is not defined."""
Series = Annotated[tuple[Number, ...], BeforeValidator(_plain)]
Values = Annotated[tuple[float, ...], BeforeValidator(_plain)]
Rows = Annotated[tuple[tuple[float, ...], ...], BeforeValidator(_plain)]
type Count = int | None
"""Null where `report.min_cell` hides it."""


class Stored(BaseModel):
    """A field with a default of None is left out of the file when it does not apply."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def content(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in type(self).model_fields}


def with_each[T](value: T, changes: Mapping[type[Stored], Callable[[Any], Any]]) -> T:
    """A stored structure with every part of these kinds changed, wherever it lies."""
    found: Any = value
    if isinstance(value, dict):
        found = {key: with_each(part, changes) for key, part in value.items()}
    elif isinstance(value, tuple) and value and isinstance(value[0], Stored):
        found = tuple(with_each(part, changes) for part in value)
    elif isinstance(value, Stored):
        holders = (item for item in vars(value).items() if not isinstance(item[1], float | str | None))
        found = value.replace(**{name: with_each(part, changes) for name, part in holders})
        for kind in type(value).__mro__:
            found = changes[kind](found) if kind in changes else found
    return cast(T, found)


class StoredFile(Stored):
    current_version: ClassVar[int] = 2
    description: ClassVar[str]

    format_version: int

    def to_json(self) -> str:
        return _layout(self.content(), 0) + "\n"

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Version 1's content in today's layout. `format_version` stays, to say what wrote it."""
        return content

    @classmethod
    def read(cls, path: Path) -> Self:
        with located(str(path)):
            try:
                return cls.from_content(json.loads(path.read_bytes()))
            except OSError as error:
                raise ClinvalError(f"it cannot be read: {error.strerror}.") from None
            except (ValueError, RecursionError) as error:
                raise ClinvalError(f"it is damaged, or is not JSON: {shortened(str(error))}.") from None

    @classmethod
    def from_content(cls, content: Any) -> Self:
        version = str(content.get("format_version", "")) if isinstance(content, dict) else ""
        if not version.isdigit() or int(version) < 1:
            raise ClinvalError(f"it is damaged, or is not {cls.description}: it has no valid `format_version`.")
        if int(version) > cls.current_version:
            raise ClinvalError(
                f"a newer clinval wrote it, in format version {version}. This one reads up to version "
                f"{cls.current_version}. Upgrade clinval."
            )
        try:
            return cls.model_validate(cls.upgraded(content) if int(version) < cls.current_version else content)
        except (KeyError, TypeError, AttributeError, IndexError) as error:
            raise ClinvalError(f"it is damaged, or is not {cls.description}: {error!r}.") from None
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise ClinvalError(f"it is damaged, or is not {cls.description}. At `{place}`: {first['msg']}.") from None


def _layout(value: Any, depth: int) -> str:
    """Indented JSON in which a list of numbers takes one line."""
    if isinstance(value, dict) and value:
        items, brackets = [f"{_layout(key, 0)}: {_layout(item, depth + 1)}" for key, item in value.items()], "{}"
    elif isinstance(value, list) and any(isinstance(item, dict | list | str) for item in value):
        items, brackets = [_layout(item, depth + 1) for item in value], "[]"
    else:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = ",\n".join(" " * (depth + 1) + item for item in items)
    return f"{brackets[0]}\n{inner}\n{' ' * depth}{brackets[1]}"
