"""The one way in which a function is compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

# Numba checks only a function's own file for changes. With this in its name, a cached function also goes
# stale when a shared kernel that it calls has changed.
_SHARED = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def _compile[F: Callable[..., Any]](function: F, **options: object) -> F:
    function.__qualname__ += "_" + _SHARED.hexdigest()[:8]
    settings = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    try:
        return cast(F, numba.njit(nogil=True, **settings)(function))
    except RuntimeError as error:
        if "no locator available" not in str(error):
            raise
        # Neither the installation nor the home folder can be written, so each run compiles anew.
        return cast(F, numba.njit(nogil=True, **settings | {"cache": False})(function))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compiled on first use, cached on disk, and free of the GIL. Sums may be reordered, so that they vectorise."""
    return _compile(function, cache=True)


def exact_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose arithmetic stays in the order written, so that equal rows give equal results."""
    return _compile(function, cache=True, fastmath=False)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Pasted into each kernel that calls it, so it may take another kernel as an argument."""
    return _compile(function, inline="always")


def awaits_cache(compiled: Any) -> bool:
    """Whether a kernel can be kept on disk, and is not there yet."""
    folder = compiled.stats.cache_path
    return bool(folder) and not any(Path(folder).glob(f"*.{compiled.__qualname__}-*.nbi"))


def uncompiled[F: Callable[..., Any]](function: F) -> F:
    """An inlined function as plain Python, for arguments that are no kernels."""
    return cast(F, cast(Any, function).py_func)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel, `prefetch(array, index)` starts to load an element that will soon be written."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        element = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        address = builder.bitcast(element, ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch.p0", fnty=ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        )
        builder.call(hint, [address, word(1), word(3), word(1)])  # for writing, in every cache, of data

    return numba.void(array, index), generate
