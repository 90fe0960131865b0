"""How inner loops are compiled: on first use, cached on disk, free of the GIL."""

import gc
import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from indexer.runtime.cache import cached, remove_stale

# Sums may be reordered and fused so that they vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"nsz", "arcp", "contract", "reassoc"}
_OPTIONS: Any = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}


class _KernelCompiler(Compiler):
    """Numba's own compiler, which it calls only for a kernel that is not in the cache."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        _announce_once()
        remove_stale(function)
        collecting = gc.isenabled()
        gc.disable()  # its walks over the compiler's objects take seconds
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


@cache
def _announce_once() -> None:
    logging.getLogger("shapemover").info(
        "Compiling for this processor. This takes some seconds, once for each kind of job."
    )


def _jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    return numba.njit(nogil=True, pipeline_class=_KernelCompiler, **_OPTIONS, **options)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` with numba. It checks no bounds: its callers check their input.

    Pass it whatever comes from a data file as an argument: the cache is keyed on source files.
    """
    return cached(function, _jit)


def routine(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of kernels that makes no array, and returns none.

    With no entry from Python and no counting of references, it compiles sooner and runs quicker.
    """
    return register_jitable(_nrt=False, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step between kernels, compiled as part of its caller.

    Each level of calls optimises all that lies below it again, so leaving one out saves seconds.
    """
    return _jit(function, inline="always")
