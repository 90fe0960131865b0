"""CSV in which names and labels stay text."""

import csv
from collections.abc import Iterable
from typing import Any, TextIO

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_csv(file: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    """Quote all text, and put an apostrophe before any that a spreadsheet would run."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(
        [_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def _inert(text: str) -> str:
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text
