"""The validation appendix of a clinical prediction model, from one config."""

from typing import TYPE_CHECKING

from clinval.errors import ClinvalError
from clinval.version import __version__

if TYPE_CHECKING:
    from clinval.api import Results, predict, run, verify

__all__ = ["ClinvalError", "Results", "__version__", "predict", "run", "verify"]


def __getattr__(name: str) -> object:
    # The API is loaded on first use, so that `clinval --help` imports nothing heavy.
    if name not in __all__:
        raise AttributeError(f"module 'clinval' has no attribute {name!r}")
    from clinval import api

    return getattr(api, name)
