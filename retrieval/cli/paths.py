"""Wildcards and `~` in paths, which the shells of Windows leave for the program to expand.

Typer's own way is to expand every argument there, patterns and labels included.
"""

import glob
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any


def expanding_paths(command: Callable[..., Any]) -> Callable[..., Any]:
    """`command`, with each of its arguments that is a `Path`, or a list of them, expanded."""

    @wraps(command)
    def run(**arguments: Any) -> Any:
        return command(**{name: _expanded(value) for name, value in arguments.items()})

    return run


def _expanded(value: Any) -> Any:
    """Wildcards count only in a list of inputs, so that none chooses a file to be written."""
    if isinstance(value, Path):
        return _with_home(value)
    if isinstance(value, list) and all(isinstance(one, Path) for one in value):
        return [match for path in value for match in _matches(_with_home(path))]
    return value


def _with_home(path: Path) -> Path:
    return path if os.path.lexists(path) else Path(os.path.expanduser(path))  # noqa: PTH111


def _matches(path: Path) -> list[Path]:
    """As in Windows' own commands, `*` and `?` are wildcards, and a bracket is itself."""
    if os.path.lexists(path):
        return [path]
    found = glob.glob(str(path).replace("[", "[[]"), recursive=True)  # noqa: PTH207
    return [Path(name) for name in sorted(found)] or [path]
