"""CSV exports whose cells hold JSON, as the records that the same tools write in JSON."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from indexer.errors import LabelFileError
from indexer.sources.annotations.files import HEAD_BYTES, parse_json
from indexer.sources.label_headings import JSON_CELL
from indexer.sources.label_paths import has_image_suffix

_TITLE_LINES = 20
_USUAL = {"filename", "region_id", "region_attributes", "image", "ocr", "id", "annotator", "label"}


def headings(text: str) -> list[str]:
    """The cells of the header, spelled as the tools spell them."""
    return _header(text)[2]


def records(text: str) -> Iterator[dict[str, Any]]:
    """Each row that names an image, by its headings, with its cells of JSON parsed."""
    position, delimiter, names = _header(text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if (
                reader.line_num <= position
                or _names(cells) == names
                or not any(map(has_image, cells))
            ):
                continue
            if len(cells) < len(names) or any(cells[len(names) :]):
                raise ValueError(f"{len(cells)} cells where {len(names)} are expected")
            values = (parse_json(cell) if JSON_CELL.match(cell) else cell for cell in cells)
            yield dict(zip(names, values, strict=False))
    except (csv.Error, ValueError) as error:
        raise LabelFileError(f"line {reader.line_num}: {error}; export JSON in its place") from None


def has_image(address: str) -> bool:
    """Whether a path or an address, with any query, names an image."""
    return any(map(has_image_suffix, address.split("?")))


def _names(cells: list[str]) -> list[str]:
    return ["_".join(cell.strip(' "#').lower().split()) for cell in cells]


def _header(text: str) -> tuple[int, str, list[str]]:
    """The number, delimiter and cells of the early line with the most usual headings."""
    lines = text[:HEAD_BYTES].split("\n")[:_TITLE_LINES]
    readings = (
        (position, delimiter, _names(line.split(delimiter)))
        for position, line in enumerate(lines, start=1)
        for delimiter in ",;\t"
    )
    return max(readings, key=lambda reading: len(_USUAL.intersection(reading[2])))
