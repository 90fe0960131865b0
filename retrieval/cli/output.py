"""Results, on stdout."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from retrieval.cli.terminal import printable
from retrieval.spreadsheet import write_csv


def print_json(value: Any) -> None:
    """Print JSON in ASCII, which survives any pipe and any file name."""
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None, allow_nan=False))


def print_csv(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    print(",".join(header))
    write_csv(sys.stdout, rows)


def print_table(header: Sequence[str] | None, rows: Sequence[Sequence[Any]]) -> None:
    """Print aligned columns, never cut or wrapped. Numbers stand to the right."""
    from rich.cells import cell_len

    lines = [[_cell(value) for value in row] for row in ([header] if header else []) + list(rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    numeric = [
        bool(header) and any(isinstance(row[at], int | float) for row in rows)
        for at in range(len(widths))
    ]
    for number, line in enumerate(lines):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = (g + c if right else c + g for c, g, right in zip(line, gaps, numeric, strict=True))
        text = "  ".join(cells).rstrip()
        (_print_bold if header and not number and sys.stdout.isatty() else print)(text)


def _print_bold(text: str) -> None:
    """Rich knows the older consoles of Windows, which would show an escape code as text."""
    from rich.console import Console

    Console().out(text, style="bold", highlight=False)


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))
