"""Labels, groups and regions of images: from their folders, or from a label file."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from indexer.errors import LabelFileError, check_count
from indexer.region import WHOLE, Box, Region
from indexer.sources.entry import Entry, LabelTable, meta_of, meta_text, tidy_text
from indexer.sources.label_columns import Columns, Row, cell, read_table
from indexer.sources.label_paths import ImageFinder

_NUMBER = re.compile(r"[+-]?\d{1,9}(?:[.,]\d+)?(?:[eE][+-]?0?\d)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DIGIT_GROUPING = re.compile(r"(?<=\d)(?:[\s'](?=\d{3})|,(?=\d{3}\.)|\.(?=\d{3},))")
_EXAMPLES = 3  # how many of the images that fit an ambiguous name are shown

_Problem = tuple[int, str]  # a line's number, and what is wrong there


def folder_label(path: str, level: int | None) -> str | None:
    """The label that a relative path's folders give, or None if it is not that deep.

    level: 1 for the top folder, 2 for the next; None for the folder that holds the file.
    """
    folders = path.split("/")[:-1]
    depth = len(folders) if level is None else check_count("the label level", level)
    if not 0 < depth <= len(folders):
        return None
    return as_label(folders[depth - 1])


def as_label(name: str) -> str:
    """A name in normal form, with escapes for bytes that are not UTF-8 and for lone surrogates."""
    if name.isascii():
        return name
    try:
        raw = name.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raw = name.encode(errors="backslashreplace")
    return unicodedata.normalize("NFC", raw.decode("utf-8", "backslashreplace"))


def label_text(file: Path) -> str:
    """The content of a label file."""
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise LabelFileError(
            f"the label file {file} is not UTF-8 text; save it as 'CSV UTF-8'"
        ) from None
    except OSError as error:
        raise LabelFileError(f"cannot read the label file {file}: {error.strerror}") from None


def read_labels(
    file: Path, finder: ImageFinder, *, column: str | None = None, text: str | None = None
) -> LabelTable:
    """Read a table about the images that `finder` knows. Each problem starts with "line N: ".

    column: the heading of the labels, where the usual headings would pick another column or none.
    text: the file's content, if it has been read already.
    """
    text = label_text(file) if text is None else text
    try:
        columns, rows = read_table(text, finder, column)
    except LabelFileError as error:
        raise LabelFileError(f"cannot use the label file {file}: {error}") from None

    problems: list[_Problem] = []
    if root := finder.adopt_former_root(cell(row, columns.path) for row in rows):
        guess = f"{root!r} does not exist, and is taken to mean {finder.source}"
        problems.append((rows[0].line, guess))
    entries = _merge(_read_rows(rows, columns, finder, problems), problems)
    messages = [f"line {line}: {problem}" for line, problem in sorted(problems)]
    if not entries:
        cause = messages[0] if messages else "it has only a header"
        raise LabelFileError(f"no row of the label file {file} can be used; {cause}")
    return LabelTable(entries, messages)


class _RowError(Exception):
    """One row cannot be used."""


def _read_rows(
    rows: Sequence[Row], columns: Columns, finder: ImageFinder, problems: list[_Problem]
) -> Iterator[tuple[int, Entry]]:
    """The line and entry of each row that can be used. The others go to `problems`."""
    marks = _decimal_marks(cell(row, column) for column in columns.box for row in rows)
    for row in rows:
        try:
            path = _image(cell(row, columns.path), finder)
            if len(row.cells) > columns.count:
                raise _RowError(
                    f"{len(row.cells)} cells where {columns.count} are expected; "
                    "put quotation marks around a cell that holds the delimiter"
                )
            box = _box(row, columns, marks) if columns.box else None
        except _RowError as error:
            problems.append((row.line, str(error)))
        else:
            region = WHOLE if box is None else Region(box=box)
            label, group = _text(row, columns.label), _text(row, columns.group)
            meta = {key: value for key, column in columns.meta if (value := _text(row, column))}
            yield row.line, Entry(path, region, label, group, meta_text(meta))


def _text(row: Row, column: int | None) -> str | None:
    return tidy_text(cell(row, column))


def _image(name: str, finder: ImageFinder) -> str:
    if not name:
        raise _RowError("no image is named")
    found = finder.find(name)
    if not found:
        raise _RowError(f"no image matches {name!r}")
    if len(found) > 1:
        examples = ", ".join(map(repr, found[:_EXAMPLES])) + ", ..." * (len(found) > _EXAMPLES)
        raise _RowError(f"{name!r} is ambiguous: it fits {examples}; give the full path")
    return found[0]


def _box(row: Row, columns: Columns, marks: set[str]) -> Box | None:
    """The whole pixels that cover a row's region, or None if its four cells are empty."""
    values = [cell(row, column) for column in columns.box]
    if not any(values):
        return None
    x, y, right, bottom = (_pixels(value, marks) for value in values)
    if not columns.corners:
        right, bottom = x + right, y + bottom
    shown = ", ".join(values)
    if x < 0 or y < 0:
        raise _RowError(f"the box {shown} starts outside the image")
    if right <= x or bottom <= y:
        raise _RowError(f"the box {shown} is empty")
    if right - x < 1 or bottom - y < 1:
        raise _RowError(f"the box {shown} is less than a pixel; give pixels, not fractions")
    left, top = math.floor(x), math.floor(y)
    return left, top, math.ceil(right) - left, math.ceil(bottom) - top


def _decimal_marks(values: Iterable[str]) -> set[str]:
    """Those of "." and "," that some number uses where they cannot separate thousands."""
    return {
        mark
        for value in values
        if not value.isdigit() and _NUMBER.fullmatch(value)
        for mark in ".,"
        if mark in value and not _THOUSANDS_OR_DECIMALS.fullmatch(value)
    }


def _pixels(value: str, marks: set[str]) -> float:
    if not value:
        raise _RowError("the box needs all four of its numbers")
    value = _DIGIT_GROUPING.sub("", value)
    if _THOUSANDS_OR_DECIMALS.fullmatch(value) and marks != {value[-4]}:
        raise _RowError(
            f"{value!r} in the box could be thousands or decimals; write whole pixels in digits"
        )
    if not _NUMBER.fullmatch(value):
        raise _RowError(f"{value!r} in the box is not a number of pixels")
    return float(value.replace(",", "."))


def _merge(rows: Iterator[tuple[int, Entry]], problems: list[_Problem]) -> list[Entry]:
    """One entry for each image or region. A label or group on which its rows disagree is left
    empty, and each other column takes the first value given."""
    first: dict[tuple[str, Region], tuple[int, Entry]] = {}
    repeats: dict[tuple[str, Region], list[tuple[int, Entry]]] = {}
    for row in rows:
        key = row[1][:2]
        if first.setdefault(key, row) is not row:
            repeats.setdefault(key, [first[key]]).append(row)
    for key, same in repeats.items():
        label, group = (_agreed(same, field, problems) for field in ("label", "group"))
        meta = {k: v for _, entry in reversed(same) for k, v in meta_of(entry.meta).items()}
        first[key] = same[0][0], Entry(*key, label, group, meta_text(meta))
    return [entry for _, entry in first.values()]


def _agreed(rows: Sequence[tuple[int, Entry]], field: str, problems: list[_Problem]) -> str | None:
    given = [(line, value) for line, entry in rows if (value := getattr(entry, field))]
    if not given:
        return None
    (first_line, first), path = given[0], rows[0][1].path
    conflicts = [
        (
            line,
            f"the {field} {value!r} of {path!r} conflicts with {first!r} on line {first_line}; "
            f"it is left without a {field}",
        )
        for line, value in given
        if value != first
    ]
    problems += conflicts
    return None if conflicts else first
