"""How inner loops are compiled: on first use, cached on disk, free of the GIL.

A cached kernel is not recompiled when a kernel that it calls from another file changes. After
such an edit, delete the `__pycache__` folders.
"""

import gc
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from indexer.errors import ShapemoverError

# Sums may be reordered and fused so that they vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"nsz", "arcp", "contract", "reassoc"}
_OPTIONS: Any = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}


class _Notice(event.Listener):
    """Logs once that one of our kernels was not in the cache, since the wait is then seconds."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and _is_ours(started):
            self.told = True
            logging.getLogger("shapemover").info(
                "Compiling for this processor. This takes some seconds, once for each kind of job."
            )

    def on_end(self, ended: Any) -> None:
        pass


class _Uncollected(event.Listener):
    """Pauses the garbage collector, whose walks over the compiler's objects take seconds."""

    def __init__(self) -> None:
        self.was_on: list[bool] = []  # compilations nest, under one lock

    def on_start(self, started: Any) -> None:
        self.was_on.append(gc.isenabled())
        if _is_ours(started):
            gc.disable()

    def on_end(self, ended: Any) -> None:
        if self.was_on and self.was_on.pop():
            gc.enable()


def _is_ours(compilation: Any) -> bool:
    module = compilation.data["dispatcher"].py_func.__module__ or ""
    return module.startswith(("indexer.", "retrieval."))


event.register("numba:compile", _Notice())
event.register("numba:compile", _Uncollected())


class _QuickCache(FunctionCache):
    """Numba's cache, less its loading of the whole compiler, which a cached kernel does not need.

    That takes a third of a second, in every process. The compiler loads itself if it is called.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` with numba. It checks no bounds: its callers check their input."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled._cache = _QuickCache(function)  # where `cache=True` puts its own
    except RuntimeError as error:  # numba has tried beside the source, and the user's cache folder
        raise ShapemoverError(
            "there is nowhere to keep compiled code: set NUMBA_CACHE_DIR to a writable folder"
        ) from error
    return compiled


def routine(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of kernels that makes no array, and returns none.

    With no entry from Python and no counting of references, it compiles sooner and runs quicker.
    """
    return register_jitable(_nrt=False, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step between kernels, compiled as part of its caller.

    Each level of calls optimises all that lies below it again, so leaving one out saves seconds.
    """
    return numba.njit(inline="always", nogil=True, **_OPTIONS)(function)
