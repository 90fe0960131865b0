"""Find the table in a label file: its delimiter, its header and what each column holds."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from indexer.errors import LabelFileError
from indexer.sources.entry import tidy_text
from indexer.sources.exported_table import HEADER, is_exported, without_guards
from indexer.sources.label_headings import (
    BOX_PREFIX,
    HEADINGS,
    KNOWN,
    NEVER_STEMS,
    PAGE_HEADINGS,
    PATH_HEADINGS,
    UNITS,
    plain_heading,
)
from indexer.sources.label_paths import INVISIBLE, ImageFinder, has_image_suffix

DELIMITERS = ("\t", ";", ",", "|", " ")  # of two that fit equally, the earlier is taken
SAMPLE_ROWS = 200
_COMMENT_MARKS = ("#", "```")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Columns:
    """Where a table keeps each field.

    box: the columns of x, y, width and height in the `form` "size", or in "centre" where x and y
        are the box's middle; of x, y, right and bottom in "corners".
    unit: that of the box, if a heading states it.
    image_size: the columns of the whole image's width and height.
    label_studio: whether those have the names that Label Studio gives them beside per cent.
    meta: the heading and place of each other column.
    count: how many columns there are. A row with more holds a delimiter that was not quoted.
    """

    path: int
    label: int | None
    count: int
    group: int | None = None
    box: tuple[int, ...] = ()
    form: str = "size"
    meta: tuple[tuple[str, int], ...] = ()
    unit: str | None = None
    image_size: tuple[int, ...] = ()
    label_studio: bool = False
    page: int | None = None


def read_table(
    text: str, finder: ImageFinder, label_heading: str | None = None
) -> tuple[Columns, list[Row]]:
    """The columns of the table in `text`, and its rows without titles, headers and comments."""
    exported = is_exported(text)
    text = without_guards(text) if exported else text
    delimiter, path = _find_path_column(text, finder)
    rows = list(_rows(text, delimiter))
    if '"' in text:
        _check_quotes(rows, delimiter, finder)
    start = _find_header(rows, path, finder, label_heading)
    if start is None and label_heading is not None:
        raise LabelFileError(f"it has no header with the column {label_heading!r}")
    if start is None:
        rows = _without_titles(rows, path, finder)
        columns = _columns_by_content(rows, path)
    else:
        header = rows[start]
        as_written = exported and not label_heading and tuple(header.cells[: len(HEADER)]) == HEADER
        columns = (
            _exported(header) if as_written else _columns_by_heading(header, path, label_heading)
        )
        rows = [row for row in rows[start + 1 :] if row.cells != header.cells]
    rows = [row for row in rows if not _is_comment(row, path, finder)]
    said = (columns.label, columns.group, *(column for _, column in columns.meta))
    if not columns.box and not any(cell(row, column) for row in rows for column in said):
        raise LabelFileError("its column of labels is empty")
    return columns, rows


def cell(row: Row, column: int | None) -> str:
    """The text in a column of `row`; empty if there is none."""
    return row.cells[column] if column is not None and column < len(row.cells) else ""


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not empty, their cells trimmed, without empty cells at the end."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    padding = INVISIBLE + "\0\t\u00a0\u202f\u3000"  # not line breaks: they betray an open quote
    line = 1
    try:
        for raw in reader:
            cells = [value.strip(padding) for value in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise LabelFileError(f"line {line}: {error}; is a quotation mark left open?") from None


def _find_path_column(text: str, finder: ImageFinder) -> tuple[str, int]:
    """The delimiter and the column under which the most images are named."""

    def exact(name: str) -> list[str]:
        return [name] if name in finder.paths else []

    delimiters = [delimiter for delimiter in DELIMITERS if delimiter in text] or [","]
    # Quick looks first. The last reads it all: a file may cover far more than this source.
    for find, limit in (
        (exact, SAMPLE_ROWS),
        (finder.resembles, SAMPLE_ROWS),
        (finder.resembles, None),
    ):
        readings = {d: s for d in delimiters if (s := _score_columns(text, d, limit, find))}
        if not readings:
            continue
        delimiter = max(
            readings, key=lambda d: max((s.suffixed, s.images) for s in readings[d].values())
        )
        scores = readings[delimiter]
        column = max(scores, key=scores.__getitem__)
        best = scores.pop(column)
        if not (best.headed or best.suffixed):
            if limit is not None:
                continue  # labels such as "7" can pass for the stems of files
            if rivals := [c for c, score in scores.items() if 2 * score.images > best.images]:
                first, second = sorted((column + 1, rivals[0] + 1))
                raise LabelFileError(
                    f"columns {first} and {second} could both name the images; "
                    "add a header such as 'path,label'"
                )
        return delimiter, column
    if not text.strip():
        raise LabelFileError("it is empty")
    lines = [line.strip() for line in text.split("\n", 3)[:3] if line.strip()]
    example = next(iter(finder.paths), "folder/image.png")
    raise LabelFileError(
        f"no row names an image of the source. Its paths look like {example!r}, "
        f"and the file starts with {' / '.join(lines)[:80]!r}"
    )


class _Score(NamedTuple):
    """The evidence that a column names the images, strongest first."""

    suffixed: bool  # it holds whole file names, not stems
    headed: bool  # it is under a heading such as "path"
    images: int


def _score_columns(
    text: str, delimiter: str, limit: int | None, find: Callable[[str], list[str]]
) -> dict[int, _Score]:
    images: dict[int, set[str]] = defaultdict(set)
    suffixed = set()
    headings: dict[int, str] = {}
    # Line by line, so that a stray quotation mark hides nothing.
    for line in islice(filter(str.strip, io.StringIO(text)), limit):
        for row in _rows(line, delimiter):
            if not images:
                headings |= {
                    c: h for c, h in enumerate(map(plain_heading, row.cells)) if h in KNOWN
                }
            files = [column for column, value in enumerate(row.cells) if has_image_suffix(value)]
            # Only a row without a file name is searched for stems.
            for column in files or range(len(row.cells)):
                if (files or headings.get(column) not in NEVER_STEMS) and (
                    found := find(row.cells[column])
                ):
                    images[column].add(found[0])
                    suffixed.update(files)
    return {
        column: _Score(column in suffixed, headings.get(column) in PATH_HEADINGS, len(found))
        for column, found in images.items()
    }


def _find_header(
    rows: Sequence[Row], path: int, finder: ImageFinder, label_heading: str | None
) -> int | None:
    """The row with the most known headings, of those before the first image."""
    best, most = None, 0
    headings = KNOWN | ({plain_heading(label_heading)} if label_heading else set())
    for position, row in enumerate(rows):
        name = cell(row, path)
        known = sum(plain_heading(value) in headings for value in row.cells)
        if has_image_suffix(name) or (known < 2 and name and finder.resembles(name)):
            break
        # Among stems, "missing-stem,letter" is a row and "id,label" a header.
        if name and len(row.cells) > 1 and known and known >= most:
            best, most = position, known
        if position > SAMPLE_ROWS:
            break
    return best


def _without_titles(rows: list[Row], path: int, finder: ImageFinder) -> list[Row]:
    """Drop what comes before the first file name, such as headings in another language."""
    names = (cell(row, path) for row in rows)
    for position, name in enumerate(names):
        if has_image_suffix(name):
            return rows[position:]
        if name and finder.resembles(name):  # among stems, a row of two cells may be meant
            return [row for row in rows[:position] if len(row.cells) > 1] + rows[position:]
    return rows


def _is_comment(row: Row, path: int, finder: ImageFinder) -> bool:
    remark = row.cells[0].startswith(_COMMENT_MARKS)
    name = cell(row, path)
    # A row about a missing image is no comment if "#" is its label.
    return remark and not ((path and has_image_suffix(name)) or finder.resembles(name))


def _columns_by_content(rows: Sequence[Row], path: int) -> Columns:
    filled = Counter(c for row in rows for c, value in enumerate(row.cells) if value and c != path)
    if not filled:
        raise LabelFileError("it names images but has no column of labels")
    (label, most), *others = filled.most_common()
    if others and 2 * others[0][1] > most:
        row = max(rows, key=lambda row: len(row.cells))
        raise LabelFileError(
            f"line {row.line} has {len(row.cells)} columns and no header says which is the label; "
            "add one that names them path, label and, if there, group, x, y, width, height"
        )
    return Columns(path, label, count=max(path, label) + 1)


def _columns_by_heading(header: Row, path: int, label_heading: str | None) -> Columns:
    free = {c: plain_heading(value) for c, value in enumerate(header.cells) if value and c != path}
    at: dict[str, int | None] = {}

    def take(field: str) -> int | None:
        for words in HEADINGS[field]:
            found = [column for column, heading in free.items() if heading in words.split()]
            if len(found) > 1 and field.endswith(("width", "height")):
                if at["x"] is None and at["centre x"] is None:
                    return None  # without a box, sizes only describe the image
                found = [c for c in found if BOX_PREFIX.match(header.cells[c].lower())] or found
            if len(found) > 1:
                raise LabelFileError(
                    f"line {header.line}: the columns {_listed(header, found)} could each be "
                    f"the {field}; name just one of them {field!r}"
                    + ", or choose with --label-column"
                    * (field == "label")
                )
            if found:
                del free[found[0]]
                return found[0]
        return None

    if label_heading is not None:
        at["label"] = named = _named(header, list(free), label_heading)
        del free[named]
    for field in HEADINGS:
        if field != "path" and field not in at:
            at[field] = take(field)
    # Beside corners, or with no x and y, a width and a height are those of the whole image.
    form, fields = "size", ("x", "y", "width", "height")
    if at["right"] is not None and at["bottom"] is not None:
        form, fields = "corners", ("x", "y", "right", "bottom")
    elif at["x"] is None and None not in (at["centre x"], at["width"]):
        form, fields = "centre", ("centre x", "centre y", "width", "height")
    box = tuple(column for field in fields if (column := at[field]) is not None)
    if form == "size" and at["x"] is None and at["y"] is None:
        box = ()
    elif missing := [field for field in fields if at[field] is None]:
        raise LabelFileError(
            f"line {header.line}: a region needs the columns x, y, width and height, "
            f"and {', '.join(missing)} cannot be found"
        )
    sides = at["image width"], at["image height"]
    if form == "corners" and None in sides:
        sides = at["width"], at["height"]
    image_size = () if None in sides else tuple(side for side in sides if side is not None)
    page = next((column for column, heading in free.items() if heading in PAGE_HEADINGS), None)
    label = at["label"]
    unknown = [column for column, heading in free.items() if heading not in KNOWN | {"id"}]
    if box or len(unknown) > 1:
        unknown = [column for column in unknown if column != page]
    if label is None and len(unknown) == 1:
        label = unknown[0]
    elif label is None and (unknown or (not box and at["group"] is None)):
        raise LabelFileError(
            f"line {header.line}: cannot tell which of the columns "
            f"{_listed(header, range(len(header.cells)))} is the label; name it 'label', "
            "or choose it with --label-column"
        )
    meta: dict[str, int] = {}
    for column, text in enumerate(header.cells):
        if column not in (path, label, at["group"], *box) and (key := tidy_text(text)):
            meta[f"{key} ({column + 1})" if key in meta else key] = column
    return Columns(
        path,
        label,
        len(header.cells),
        at["group"],
        box,
        form,
        tuple(meta.items()),
        _stated_unit(header, box),
        image_size,
        any(plain_heading(header.cells[column]) == "originalwidth" for column in image_size),
        None if page == label else page,
    )


def _exported(header: Row) -> Columns:
    """An export's meta may have any heading, so its columns go by their places."""
    at = HEADER.index
    meta = [(key, column) for column, key in enumerate(header.cells) if column >= len(HEADER)]
    return Columns(
        at("path"),
        at("label"),
        len(header.cells),
        at("group"),
        tuple(map(at, ("x", "y", "width", "height"))),
        meta=(("page", at("page")), *meta),
        unit="pixel",
        page=at("page"),
    )


def _stated_unit(header: Row, box: Sequence[int]) -> str | None:
    texts = [header.cells[column].casefold() for column in box]
    units = [unit for unit, mark in UNITS.items() if any(map(mark.search, texts))]
    if len(units) > 1 or units == ["length"]:
        raise LabelFileError(
            f"line {header.line}: the columns {_listed(header, box)} must all be in pixels, "
            "in per cent or in fractions"
        )
    return units[0] if units else None


def _named(header: Row, columns: list[int], name: str) -> int:
    """The one of `columns` whose heading is `name`, or else is but for case and punctuation."""
    for spell in (tidy_text, plain_heading):
        if len(found := [c for c in columns if spell(header.cells[c]) == spell(name)]) == 1:
            return found[0]
    raise LabelFileError(
        f"line {header.line}: --label-column must name one of {_listed(header, columns)}, "
        f"not {name!r}"
    )


def _listed(header: Row, columns: Sequence[int]) -> str:
    return ", ".join(repr(header.cells[column]) for column in columns)


def _check_quotes(rows: Sequence[Row], delimiter: str, finder: ImageFinder) -> None:
    """Refuse a stray quotation mark, which swallows the rows after it. A cell may span lines."""
    for row in rows:
        for value in row.cells:
            if "\n" not in value:
                continue
            swallowed = [piece.strip() for piece in re.split(f"[\n{delimiter}]", value)]
            if value.isspace() or (
                delimiter in value
                and any(has_image_suffix(name) or finder.resembles(name) for name in swallowed)
            ):
                raise LabelFileError(
                    f"line {row.line}: a quotation mark is left open; close it, or write a "
                    'quotation mark that is a label as """"'
                )
