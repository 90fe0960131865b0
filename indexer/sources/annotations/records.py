"""CSV exports whose cells hold JSON, as the records that the same tools write in JSON."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from indexer.errors import LabelFileError
from indexer.sources.annotations.files import HEAD_BYTES, parse_json
from indexer.sources.label_headings import JSON_CELL


def headings(text: str) -> list[str]:
    """The cells of the first line."""
    return [cell.strip(' "#') for cell in _first_line(text).split(_delimiter(text))]


def records(text: str) -> Iterator[dict[str, Any]]:
    """Each row by its headings, with its cells of JSON parsed."""
    reader = csv.reader(io.StringIO(text.lstrip()), delimiter=_delimiter(text), strict=True)
    names = headings(text)
    try:
        next(reader)
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells == names:
                continue
            if len(cells) < len(names) or any(cells[len(names) :]):
                raise ValueError(f"{len(cells)} cells where {len(names)} are expected")
            values = (parse_json(cell) if JSON_CELL.match(cell) else cell for cell in cells)
            yield dict(zip(names, values, strict=False))
    except (csv.Error, ValueError) as error:
        raise LabelFileError(f"line {reader.line_num}: {error}; export JSON in its place") from None


def _first_line(text: str) -> str:
    return text[:HEAD_BYTES].lstrip().partition("\n")[0]


def _delimiter(text: str) -> str:
    return max(",;\t", key=_first_line(text).count)
