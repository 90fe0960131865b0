"""Numba's cache of compiled kernels, kept fresh and tidy."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from indexer.errors import ShapemoverError
from indexer.runtime.dependencies import FINGERPRINT_DIGITS, fingerprint
from indexer.runtime.loading import load_without_compiler

# Numba's names are `module.qualified_name-line.py311.nbi`, and `.1.nbc` and so on for the code.
_FILE_NAME = re.compile(
    rf"(?P<module>\w+)\.[\w.]+?(_(?P<fingerprint>[0-9a-f]{{{FINGERPRINT_DIGITS}}}))?-\d+\..*\.nb[ic]"
)
_folders: dict[Callable[..., Any], str] = {}  # where numba chose to keep each kernel


def cached(function: Callable[..., Any], jit: Callable[..., Any]) -> Callable[..., Any]:
    """`jit(function, cache=True)`, compiled again when any source file that it depends on changes.

    Numba looks only at the function's own file. But it names its cache files after the function,
    so a fingerprint in that name keys them on the other files too, with no private interface.
    """
    with suppress(OSError):  # a bundled application has no source files, and numba stamps it whole
        function.__qualname__ += f"_{fingerprint(function.__code__.co_filename)}"
    try:
        compiled = jit(function, cache=True)
    except RuntimeError as error:  # numba has tried beside the source, and the user's cache folder
        raise ShapemoverError(
            "there is nowhere to keep compiled code: set NUMBA_CACHE_DIR to a writable folder"
        ) from error
    with suppress(AttributeError):
        _folders[function] = compiled.stats.cache_path
    with suppress(AttributeError):
        load_without_compiler(compiled._cache)
    return compiled


def remove_stale(function: Callable[..., Any]) -> None:
    """Delete what was compiled from other versions of this kernel's module, or from deleted ones.

    A process that is reading such a file loses nothing: to numba, a missing file is a cache miss.
    """
    if function not in _folders:
        return
    source = Path(function.__code__.co_filename)
    for file in Path(_folders[function]).glob("*.nb[ic]*"):
        if not (name := _FILE_NAME.match(file.name)):
            continue
        if name["module"] == source.stem:
            stale = not function.__qualname__.endswith(f"_{name['fingerprint']}")
        else:
            stale = bool(name["fingerprint"]) and not source.with_stem(name["module"]).exists()
        if stale:
            with suppress(OSError):  # another process has deleted it or, on Windows, has it open
                file.unlink()
