"""TPS files, as tpsDig writes them: one page for each record.

A record is a series of `KEY=value` lines. `LM=n` opens it and is followed by n landmarks. Under
`OUTLINES=` or `CURVES=`, each `POINTS=n` is followed by n points, with y upwards.
"""

import re
from dataclasses import replace
from typing import IO

import numpy as np

from indexer.errors import ImageError
from indexer.reading.causes import damaged
from indexer.reading.coordinates import numbers_in, text_of
from indexer.reading.outline import OUTLINE_HEADER, Y_UPWARDS, draw_outline
from indexer.reading.picture import Picture
from indexer.reading.polygons import join_curves
from indexer.reading.reader import Header, Reader

MAX_CURVES = 200  # of one record
_META = ("ID", "IMAGE", "COMMENT", "SCALE")

# Each begins with the end of the line before, which is several times as quick to find as "^".
_LANDMARKS = re.compile(r"\n[ \t]*LM3?[ \t]*=", re.IGNORECASE)
_SECTION = re.compile(r"\n[ \t]*(?:OUTLINES|CURVES)[ \t]*=[ \t]*0*[1-9]", re.IGNORECASE)
_FIELD = re.compile(r"\n[ \t]*([A-Za-z]\w*)[ \t]*=(.*)")


class TpsReader(Reader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(file, max_pixels)
        self._text = text = "\n" + text_of(file.read())
        if not _SECTION.search(text):
            raise _only_landmarks("file")
        opening = _LANDMARKS if _LANDMARKS.search(text) else _SECTION
        self._starts = [*(match.start() for match in opening.finditer(text)), len(text)]
        self.pages = len(self._starts) - 1

    def header(self, page: int) -> Header:
        return OUTLINE_HEADER

    def read(self, page: int, whole: bool) -> Picture:
        rings, fields = _parse(self._text[self._starts[page] : self._starts[page + 1]])
        picture = draw_outline([ring * Y_UPWARDS for ring in rings])
        pixel_mm = _scale(fields.get("SCALE", "")) * (picture.unit or 0)
        meta = {key: fields[key] for key in _META if fields.get(key)}
        return replace(picture, resolution=1 / pixel_mm if pixel_mm else None, meta=meta)


def _parse(record: str) -> tuple[list[np.ndarray], dict[str, str]]:
    """A record's rings, and the value of each of its keys."""
    fields: dict[str, str] = {}
    traced: dict[str, list[np.ndarray]] = {"OUTLINES": [], "CURVES": []}
    section = "CURVES"
    parts = _FIELD.split(record)[1:]
    for key, value, below in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        key = key.upper()
        fields[key] = value.strip()
        if key in traced:
            section = key
        elif key == "POINTS":
            if "LM3" in fields:
                raise ImageError("the record has three dimensions, and an outline has two")
            traced[section].append(_points(_count(key, value), below))
            if len(traced[section]) > MAX_CURVES:
                raise ImageError(f"too many curves in one record (the limit is {MAX_CURVES})")
        elif key.startswith(("RADII", "CHAIN")):
            raise ImageError(f"outlines given as {key} are not read: save them as x,y points")
    for key, found in traced.items():
        if key in fields and _count(key, fields[key]) != len(found):
            raise damaged(f"{key}={fields[key]} is followed by {len(found)}")
    if outlines := [points for points in traced["OUTLINES"] if len(points)]:
        return outlines, fields
    if not (curves := [points for points in traced["CURVES"] if len(points)]):
        raise _only_landmarks("record")
    if not (rings := join_curves(curves)):
        raise ImageError("the record's curves are open, and do not join into an outline")
    return rings, fields


def _count(key: str, value: str) -> int:
    if not value.strip().isdecimal():
        raise damaged(f"{key}= is not followed by a whole number")
    return int(value)


def _points(count: int, text: str) -> np.ndarray:
    rows = [numbers_in(line) for line in text.split("\n") if line.strip()]
    if not all(rows):
        raise damaged(f"line {rows.index([]) + 1} after POINTS={count} is not a point")
    numbers = [number for row in rows for number in row]  # a line may hold several points
    if len(numbers) != 2 * count:
        raise damaged(f"POINTS={count} is followed by {len(numbers) / 2:g}")
    return np.reshape(numbers, (count, 2))


def _scale(value: str) -> float:
    """Millimetres for each unit of the coordinates, or 0. The format does not name its unit."""
    numbers = numbers_in(value.replace(",", "."))
    return max(numbers[0], 0) if len(numbers) == 1 else 0


def _only_landmarks(holder: str) -> ImageError:
    return ImageError(f"the {holder} holds only landmarks, and no outline (OUTLINES= or CURVES=)")
