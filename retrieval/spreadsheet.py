"""CSV in which names and labels stay text."""

import csv
import re
from collections.abc import Iterable
from typing import Any, TextIO

from indexer.sources.exported_table import FORMULA

_FORMULA = re.compile(FORMULA)


def write_csv(file: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    """Quote all text, and put an apostrophe before any that a spreadsheet would run."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(
        [_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def _inert(text: str) -> str:
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return f"'{text}" if _FORMULA.match(text) else text
