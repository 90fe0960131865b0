"""Text files of x,y coordinates, and how they are told from other tables. This needs no Pillow."""

import os
import re
from math import isfinite
from pathlib import Path
from typing import NamedTuple

import numpy as np

from indexer.errors import ImageError
from indexer.reading.causes import damaged
from indexer.reading.formats import SIGNATURE_BYTES, as_utf8, check_bytes
from indexer.reading.polygons import SHAKY_HAND, is_open, step_lengths, tangle

_MOST_TITLE_LINES = 8
_FEWEST_POINTS = 10  # a few pairs of measurements may form a polygon by chance
_FEWEST_IF_NAMED_OTHERWISE = 20
_LEAST_AREA = 0.002  # of the points' bounding box
_STRAY = 3  # times the longest of the other steps

_QUOTED = re.compile(r'"([^"]*)"')
# A comma with no space beside it is a decimal comma, unless the line has no other separator.
_SEPARATOR = re.compile(r"\s*[;|]\s*|,\s+|\s+,?\s*")
_AXIS = re.compile(r"(?<![a-z])[xy](?![a-z])|\b[xy](?=coord|pos)")


class _Table(NamedTuple):
    """The leading rows of two or three numbers, what is above them, and the line that ends them."""

    title: str
    rows: list[list[float]]
    bad_line: int | None

    @property
    def axes(self) -> str:
        """The axes that the title names, in order, such as "xy"."""
        return "".join(_AXIS.findall(self.title.lower()))

    @property
    def is_named(self) -> bool:
        return self.axes in ("xy", "yx")


def text_of(content: bytes) -> str:
    """A file in UTF-8, UTF-16 or the Western code page of Windows, with "\\n" between its lines."""
    content = as_utf8(content).replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip(b"\x1a")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def numbers_in(line: str) -> list[float]:
    """The numbers of a line, whatever separates them; none if it holds anything else."""
    if '"' in line:
        line = _QUOTED.sub(lambda field: field[1].replace(",", "."), line)
    fields = _SEPARATOR.split(line.strip().rstrip(",;|"))
    if len(fields) == 1:
        fields = fields[0].split(",")
    try:
        numbers = [float(field.replace(",", ".")) for field in fields]
    except ValueError:
        return []
    return numbers if isfinite(sum(numbers)) else []


def read_points(content: bytes) -> np.ndarray:
    """The (n, 2) points of an x,y file, as it gives them. Raises if they are no outline."""
    table = _parse(content)
    if table.bad_line and table.rows:
        raise damaged(f"line {table.bad_line} is not a point")
    return _outline_in(table)


def holds_outline(path: str | os.PathLike[str]) -> bool:
    """Whether a text file is an outline, and not notes, labels, measurements or another table.

    Most files are judged by their first kilobyte. Only a table of pairs of numbers is read to its
    end, since nothing else tells an outline from a graph. One that is damaged or too large counts
    if its columns are x and y or have no names, so that its fault is reported.
    """
    try:
        if not Path(path).is_file():  # opening a named pipe would wait for ever
            return False
        with Path(path).open("rb") as file:
            start = file.read(SIGNATURE_BYTES)
            table = _parse(start)
            if len(table.rows) < 3:
                return False
            _without_row_numbers(table)
            try:
                check_bytes(os.fstat(file.fileno()).st_size, "x,y table")
            except ImageError:
                return table.is_named
            if rest := file.read():
                table = _parse(start + rest)
        if table.bad_line:
            return table.is_named or (not table.title and len(table.rows) >= _FEWEST_POINTS)
        return len(_outline_in(table)) >= _fewest_points(table, Path(path).suffix.lower())
    except (OSError, ImageError):
        return False


def _fewest_points(table: _Table, suffix: str) -> int:
    if suffix == ".xy" or (table.is_named and len(table.rows[0]) == 2):
        return 3
    return _FEWEST_POINTS if table.is_named or not table.title else _FEWEST_IF_NAMED_OTHERWISE


def _parse(content: bytes) -> _Table:
    title, titles = "", 0
    rows: list[list[float]] = []
    for number, line in enumerate(text_of(content).split("\n"), 1):
        if not line.strip(" \t,;"):
            continue
        row = numbers_in(line)
        if len(row) == len(rows[0]) if rows else len(row) in (2, 3):
            rows.append(row)
        elif line.lstrip().startswith("#"):
            title = title if rows else line
        elif rows or titles == _MOST_TITLE_LINES:
            if len(rows) == 1 and rows[0] == [0, 1] and len(row) == 3:  # pandas' names of columns
                rows = [row]
                continue
            return _Table(title, rows, number)
        else:
            title, titles = line, titles + 1
    return _Table(title, rows, None)


def _without_row_numbers(table: _Table) -> np.ndarray:
    points = np.array(table.rows)
    if len(points) < 3 or (points.shape[1] == 3 and (np.diff(points[:, 0]) != 1).any()):
        raise _no_outline("it needs three or more rows of x and y, with at most a row number")
    return points[:, -2:]


def _outline_in(table: _Table) -> np.ndarray:
    points = _without_row_numbers(table)
    if not table.title and table.rows[0] == [0, 1]:  # a point, or pandas' names of the columns
        steps = step_lengths(points)
        points = points[1:] if steps[0] > _STRAY * steps[1:].max() else points
    extent = np.ptp(points, axis=0)
    # The columns of another table have units of their own, so each is scaled to a range of 1.
    scaled = (points - points.min(axis=0)) / np.where(extent, extent, 1)
    steps = np.diff(scaled, axis=0)
    is_sorted = ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).any()
    if is_open(scaled) or (is_sorted and len(points) >= _FEWEST_POINTS):
        raise _no_outline("its points form an open curve")
    if tangle(scaled) > SHAKY_HAND:
        raise _no_outline("its points are landmarks or measurements, in no order round a shape")
    x, y = scaled.T
    if abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 < _LEAST_AREA:
        raise _no_outline("its points enclose no area")
    return points[:, ::-1] if table.axes == "yx" else points


def _no_outline(reason: str) -> ImageError:
    return ImageError(f"the table holds no outline: {reason}")
