"""Loads the templates, a user's before the built-in ones, and runs them all in Jinja's sandbox."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError, select_autoescape
from jinja2.sandbox import ImmutableSandboxedEnvironment

from clinval.errors import ClinvalError, suggestion

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the templates inside the package. A checkout has them beside it.
BUILT_IN = next(folder for folder in (_PACKAGE / "templates", _PACKAGE.parent / "templates") if folder.is_dir())


def environment(overrides: Path | None) -> ImmutableSandboxedEnvironment:
    """Refuses a user's template that replaces nothing or does not compile."""
    jinja = ImmutableSandboxedEnvironment(
        loader=FileSystemLoader([*([overrides] if overrides else []), BUILT_IN]),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
    )
    if overrides:
        if not overrides.is_dir():
            raise ClinvalError(f"`report.templates`: there is no folder {overrides}.")
        known = FileSystemLoader(BUILT_IN).list_templates()
        for name in FileSystemLoader(overrides).list_templates():
            if name not in known and not Path(name).name.startswith("."):
                raise ClinvalError(f"`report.templates`: `{name}` replaces no template. {suggestion(name, known)}")
            if not (overrides / name).resolve().is_relative_to(overrides.resolve()):
                raise ClinvalError(f"`report.templates`: `{name}` is a link to a file outside the folder.")
            with explained(name):
                if name in known:
                    jinja.get_template(name)
    return jinja


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except (TemplateError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        raise ClinvalError(f"The template `{name}`{line} cannot be used: {error}.") from error
