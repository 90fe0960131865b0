"""How inner loops are compiled: on first use, cached on disk, free of the GIL.

A cached kernel is not recompiled when a kernel that it calls from another file changes. After
such an edit, delete the `__pycache__` folders.
"""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered and fused so that they vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"nsz", "arcp", "contract", "reassoc"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` with numba. It checks no bounds: its callers check their input."""
    return numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH, no_cfunc_wrapper=True
    )(function)
