"""Wildcards and `~` in paths, which the shells of Windows leave for the program to expand.

Click's own way is to expand every argument there, patterns and labels included.
"""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click


class _HomePath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        checked: Any = super().convert(value, param, ctx)
        return _with_home(Path(checked))


PATH = _HomePath(path_type=Path)
"""The type of a path, in which `~` is the home folder."""


def expand_wildcards(paths: Iterable[Path]) -> list[Path]:
    """Only for a list of inputs, so that no wildcard chooses a file to be written."""
    return [match for path in paths for match in _matches(path)]


def _with_home(path: Path) -> Path:
    return path if os.path.lexists(path) else Path(os.path.expanduser(path))  # noqa: PTH111


def _matches(path: Path) -> list[Path]:
    """As in Windows' own commands, `*` and `?` are wildcards, and a bracket is itself."""
    if os.path.lexists(path):
        return [path]
    found = glob.glob(str(path).replace("[", "[[]"), recursive=True)  # noqa: PTH207
    return [Path(name) for name in sorted(found)] or [path]
