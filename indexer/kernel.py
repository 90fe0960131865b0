"""How inner loops are compiled: on first use, cached on disk, free of the GIL.

A cached kernel is not recompiled when a kernel that it calls from another file changes. After
such an edit, delete the `__pycache__` folders.
"""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from indexer.errors import ShapemoverError

# Sums may be reordered and fused so that they vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"nsz", "arcp", "contract", "reassoc"}


class _Notice(event.Listener):
    """Logs once that one of our kernels was not in the cache, since the wait is then seconds."""

    told = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.told and module.startswith(("indexer.", "retrieval.")):
            self.told = True
            logging.getLogger("shapemover").info(
                "Compiling for this processor. This takes some seconds, and only the first time."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` with numba. It checks no bounds: its callers check their input."""
    try:
        return numba.njit(
            cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH, no_cfunc_wrapper=True
        )(function)
    except RuntimeError as error:  # numba has tried beside the source, and the user's cache folder
        raise ShapemoverError(
            "there is nowhere to keep compiled code: set NUMBA_CACHE_DIR to a writable folder"
        ) from error
