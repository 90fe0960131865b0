"""The regions of a table's rows: their numbers, the unit of those, and their pages."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache

from indexer.errors import LabelFileError
from indexer.reading.formats import may_have_pages
from indexer.region import WHOLE, Box, Region
from indexer.sources import sizes
from indexer.sources.label_columns import SAMPLE_ROWS, Columns, Row, cell
from indexer.sources.label_headings import JSON_CELL, plain_heading
from indexer.sources.label_paths import ImageFinder

_NUMBER = re.compile(r"[+-]?\d{1,9}(?:[.,]\d+)?(?:[eE][+-]?0?\d)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DIGIT_GROUPING = re.compile(r"(?<=\d)(?:[\s'](?=\d{3})|,(?=\d{3}\.)|\.(?=\d{3},))")
_OUTLINE_HEADING = re.compile(
    r"box|polygon|points|segmentation|coord|geometry|rect|roi$|region|xywh"
)
_FOUR_NUMBERS = re.compile(r"[A-Z =\[(]*(-?[\d.]+[\s,;()\[\]]+){3,}-?[\d.]+[\])]*")
_ACROSS_AND_DOWN = (("x", "y"), ("left", "top"), ("col", "row"), ("width", "height"), ("w", "h"))
_NO_PLACE = re.compile(r"dpi|res|id$")
_WHOLE_SIDE = {"per cent": 100, "fraction": 1}
_ROUNDING = 1.005  # shares that were rounded may add up to a little more than the whole
_MOST_OF_FRACTIONS = 2  # a centre plus a width, each of them a fraction
_SLACK = 1e-6  # of a pixel: converting units must not push an edge into the next pixel


class RegionReader:
    """Reads the region of each row of one table. An image's size is read only where it matters."""

    def __init__(self, rows: Sequence[Row], columns: Columns, finder: ImageFinder) -> None:
        self._columns, self._finder = columns, finder
        self._sizes = cache(lambda path: sizes.page_sizes(finder.file(path)))
        self._marks = _decimal_marks(_bare(cell(row, c)) for c in columns.box for row in rows)
        self._unit = (columns.unit or self._unit_of(rows)) if columns.box else "pixel"

    def region(self, row: Row, path: str) -> Region:
        """Raises ValueError if the row cannot be used."""
        if not self._columns.box and self._columns.page is None:
            return WHOLE
        page = None
        # For a file of one picture, a page number is that of the book and only describes it.
        text = cell(row, self._columns.page)
        if text and may_have_pages(path) and len(pages := self._sizes(path)) != 1:
            page = int(self._number(text))
            if page < 1 or (pages and page > len(pages)):
                raise ValueError(f"{path!r} has no page {text}; pages count from 1")
        if not any(cell(row, column) for column in self._columns.box):
            return Region(page)
        return Region(page, self._box(row, path, page))

    def _box(self, row: Row, path: str, page: int | None) -> Box:
        """The whole pixels that cover a row's box."""
        x, y, right, bottom = self._edges(row)
        shown = ", ".join(cell(row, column) for column in self._columns.box)
        if min(x, y) < -_SLACK:
            raise ValueError(f"the box {shown} starts outside the image")
        if right <= x or bottom <= y:
            raise ValueError(f"the box {shown} is empty")
        across, down = self._scale(row, path, page, (right - x, bottom - y))
        x, y, right, bottom = x * across, y * down, right * across, bottom * down
        if right - x < 1 or bottom - y < 1:
            raise ValueError(f"the box {shown} is less than a pixel; give pixels, not fractions")
        left, top = max(math.floor(x + _SLACK), 0), max(math.floor(y + _SLACK), 0)
        return left, top, math.ceil(right - _SLACK) - left, math.ceil(bottom - _SLACK) - top

    def _edges(self, row: Row) -> tuple[float, float, float, float]:
        x, y, a, b = (self._number(cell(row, column)) for column in self._columns.box)
        if self._columns.form == "corners":
            return x, y, a, b
        if self._columns.form == "centre":
            return x - a / 2, y - b / 2, x + a / 2, y + b / 2
        return x, y, x + a, y + b

    def _scale(self, row: Row, path: str, page: int | None, extent: sizes.Size) -> sizes.Size:
        """What takes the row's x and y to the image's pixels."""
        texts = [cell(row, column) for column in self._columns.image_size]
        width, height = map(self._number, texts) if texts and all(texts) else (0, 0)
        # Beside corners, a width and a height may be those of the box.
        stated = min(width, height) > 0 and math.dist((width, height), extent) > 2
        whole = _WHOLE_SIDE.get(self._unit)
        if not (stated or whole):
            return 1, 1
        if not (pages := self._sizes(path)):
            if whole:
                raise ValueError(f"the size of {path!r} is needed, and it cannot be read")
            return 1, 1
        real = pages[(page or 1) - 1]
        try:
            factors = sizes.scale_between((width, height), real) if stated else (1, 1)
        except ValueError as error:
            raise ValueError(f"the box does not fit {path!r}: {error}") from None
        return (real[0] / whole, real[1] / whole) if whole else factors

    def _unit_of(self, rows: Sequence[Row]) -> str:
        """The unit that the numbers show where the headings state none."""
        columns = self._columns
        if any(cell(row, column).endswith("%") for column in columns.box for row in rows):
            return "per cent"
        reach, whole_numbers, found = 0.0, True, set()
        for row in rows:
            try:
                numbers = [self._number(cell(row, column)) for column in columns.box]
            except ValueError:
                continue
            if paths := self._finder.find(cell(row, columns.path)):  # a row of totals shows nothing
                if max(numbers) > 100 * _ROUNDING:
                    return "pixel"
                reach = max(reach, *self._edges(row))
                whole_numbers &= all(number.is_integer() for number in numbers)
                found.update(paths)
        if not found:
            return "pixel"
        if whole_numbers and not columns.label_studio:
            return "pixel"
        if columns.label_studio and not whole_numbers and reach > _ROUNDING:
            return "per cent"
        if reach <= _ROUNDING and columns.form != "size":
            return "fraction"
        # Boxes that fill much of a small image are in pixels. In a large one, they would all
        # have to lie in its first corner.
        pages = (size for path in found for size in self._sizes(path))
        if reach > _MOST_OF_FRACTIONS and all(reach <= max(size) <= 100 for size in pages):
            return "pixel"
        raise LabelFileError(
            f"its boxes reach no further than {reach:g}, and could be per cent or fractions "
            "of the image; give the unit in a heading: 'x (px)', 'x (%)' or 'x (fraction)'"
        )

    def _number(self, value: str) -> float:
        if not value:
            raise ValueError("the box needs all four of its numbers")
        value = _DIGIT_GROUPING.sub("", _bare(value))
        if _THOUSANDS_OR_DECIMALS.fullmatch(value) and self._marks != {value[-4]}:
            raise ValueError(
                f"{value!r} in the box could be thousands or decimals; write whole pixels in digits"
            )
        if not _NUMBER.fullmatch(value):
            raise ValueError(f"{value!r} in the box is not a number of pixels")
        return float(value.replace(",", "."))


def refuse_unread_regions(rows: Sequence[Row], columns: Columns) -> None:
    """Refuse a table that keeps regions in a form that would pass for a label or for `meta`."""
    advice = "give the columns x, y, width and height, or export COCO in its place"
    for row in rows:
        if JSON_CELL.match(cell(row, columns.label)):
            raise LabelFileError(
                f"line {row.line}: the label is a cell of JSON, as in the CSV of Label Studio or "
                "VIA; export JSON or COCO in its place"
            )
    if columns.box:
        return
    sample, numeric = rows[:SAMPLE_ROWS], {}
    for heading, column in columns.meta:
        values = [value for row in sample if (value := cell(row, column))]
        outline = _OUTLINE_HEADING.search(plain_heading(heading))
        for value in values:
            if (outline and _FOUR_NUMBERS.fullmatch(value)) or (
                JSON_CELL.match(value) and (outline or re.search(r"""["'](x|points)["']""", value))
            ):
                raise LabelFileError(f"the column {heading!r} holds regions; {advice}")
        plain = plain_heading(heading)
        if (
            values
            and not _NO_PLACE.search(plain)
            and all(map(_NUMBER.fullmatch, map(_bare, values)))
        ):
            numeric[plain] = heading, column
    # Boxes show by pairs of headings or, in any language, by differing between rows of one image.
    paired = {
        name
        for across in numeric
        for old, new in _ACROSS_AND_DOWN
        if old in across and (down := new.join(across.rsplit(old, 1))) in numeric
        for name in (across, down)
    }
    first: dict[str, Row] = {}
    twins = [(first.setdefault(cell(row, columns.path), row), row) for row in sample]
    varied = [c for _, c in numeric.values() if any(cell(a, c) != cell(b, c) for a, b in twins)]
    if len(paired) >= 4 or (len(varied) >= 2 and len(numeric) >= 4):
        listed = ", ".join(repr(heading) for heading, _ in numeric.values())
        raise LabelFileError(f"the columns {listed} seem to hold boxes; {advice}")


def _bare(value: str) -> str:
    return value.removesuffix("%").rstrip()


def _decimal_marks(values: Iterable[str]) -> set[str]:
    """Those of "." and "," that some number uses where they cannot separate thousands."""
    return {
        mark
        for value in values
        if not value.isdigit() and _NUMBER.fullmatch(value)
        for mark in ".,"
        if mark in value and not _THOUSANDS_OR_DECIMALS.fullmatch(value)
    }
