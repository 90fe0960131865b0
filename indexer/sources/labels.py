"""Labels, groups and regions of images, from a label file. It is imported only if there is one."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from indexer.errors import LabelFileError
from indexer.sources.annotations.files import annotation_files, read_text, syntax_of
from indexer.sources.entry import Entry, LabelTable, Problem, merge_entries, meta_text, tidy_text
from indexer.sources.label_boxes import RegionReader, refuse_unread_regions
from indexer.sources.label_columns import Columns, Row, cell, read_table
from indexer.sources.label_paths import ImageFinder, only_image


def label_text(place: Path) -> str:
    """What `versions` compares: a file's content, or that of a folder's files of lines.

    A file of lines can be cut short and still be valid. JSON and XML cannot, and give "".
    """
    if not place.is_dir():
        return read_text(place) if syntax_of(place) == "text" else ""
    files = (file for file in annotation_files(place) if file.suffix.lower() == ".box")
    return json.dumps({file.relative_to(place).as_posix(): read_text(file) for file in files})


def versions(place: Path, text: str, before: str) -> Iterator[tuple[Path, str, str]]:
    """Each file of lines with its content now and earlier, from two results of `label_text`."""
    if place.is_dir():
        earlier = json.loads(before) if before.startswith('{"') else {}
        for name, content in json.loads(text).items():
            yield place / name, content, earlier.get(name, "")
    elif text or syntax_of(place) == "text":
        yield place, text, before


def read_labels(
    file: Path, finder: ImageFinder, *, column: str | None = None, text: str | None = None
) -> LabelTable:
    """Read a table, an annotation file or a folder of those, about the images `finder` knows.

    Each problem starts with its place, which in a table is "line N: ".

    column: the heading of the labels, where the usual headings would pick another column or none.
    text: the file's `label_text`, if it has been read already.
    """
    from indexer.sources.annotations.reader import read_annotations

    try:
        text = "" if file.is_dir() else label_text(file) if text is None else text
        annotated = read_annotations(file, finder, column, text or None)
        return annotated or _read_table(file, text, finder, column)
    except MemoryError:
        raise LabelFileError(f"there is not enough memory to read {file}; split it") from None


def _read_table(file: Path, text: str, finder: ImageFinder, column: str | None) -> LabelTable:
    problems: list[Problem] = []
    try:
        columns, rows = read_table(text, finder, column)
        refuse_unread_regions(rows, columns)
        if root := finder.adopt_former_root(cell(row, columns.path) for row in rows):
            problems.append((rows[0].line, finder.former_root_notice(root)))
        entries = merge_entries(
            _read_rows(rows, columns, finder, problems), problems, "line {}".format
        )
    except LabelFileError as error:
        raise LabelFileError(f"cannot use the label file {file}: {error}") from None
    messages = [f"line {line}: {problem}" for line, problem in sorted(problems)]
    if not entries:
        cause = messages[0] if messages else "it has only a header"
        raise LabelFileError(f"no row of the label file {file} can be used; {cause}")
    return LabelTable(entries, messages)


def _read_rows(
    rows: Sequence[Row], columns: Columns, finder: ImageFinder, problems: list[Problem]
) -> Iterator[tuple[int, Entry]]:
    """The line and entry of each row that can be used. The others go to `problems`."""
    regions = RegionReader(rows, columns, finder)
    for row in rows:
        try:
            name = cell(row, columns.path)
            path = only_image(name, finder.find(name))
            if len(row.cells) > columns.count:
                raise ValueError(
                    f"{len(row.cells)} cells where {columns.count} are expected; "
                    "put quotation marks around a cell that holds the delimiter"
                )
            region = regions.region(row, path)
        except ValueError as error:
            problems.append((row.line, str(error)))
        else:
            label, group = _text(row, columns.label), _text(row, columns.group)
            meta = {key: value for key, column in columns.meta if (value := _text(row, column))}
            yield row.line, Entry(path, region, label, group, meta_text(meta))


def _text(row: Row, column: int | None) -> str | None:
    return tidy_text(cell(row, column))
