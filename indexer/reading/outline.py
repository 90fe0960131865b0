"""Outlines, drawn as filled shapes so that they share an index with images."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from indexer.errors import ImageError, InvalidInputError, NoShapeError
from indexer.reading.coordinates import read_points
from indexer.reading.picture import Picture
from indexer.reading.polygons import coverage, tangle
from indexer.reading.reader import Header, Reader

OUTLINE_SIDE = 512  # pixels along the shape, so that a tooth of 1% of its length has five
_MARGIN = 32  # pixels; wide enough that a rectangle is not taken for a frame
_MOST_TANGLE = 1  # a star that is drawn in one stroke has as many crossings as points
_PIXEL_BYTES = 12
_SIDE = OUTLINE_SIDE + 2 * _MARGIN

OUTLINE_HEADER = Header(_SIDE, _SIDE, _PIXEL_BYTES * _SIDE**2)  # the most that any outline takes
Y_UPWARDS = np.array([1, -1])  # turns a file's coordinates into an image's


@dataclass(frozen=True, eq=False, init=False)
class Outline:
    """A closed outline, which can stand wherever an image can.

    xy: (n, 2) points in order round the shape, x right and y down; or a contour from OpenCV. The
        starting point, direction, spacing and units do not matter.
    """

    xy: np.ndarray

    def __init__(self, xy: ArrayLike) -> None:
        try:
            points = np.asarray(xy).astype(float, casting="same_kind")
        except (TypeError, ValueError):
            raise InvalidInputError("an outline is an (n, 2) array of real numbers") from None
        if points.shape[1:] not in ((2,), (1, 2)) or len(points) < 3:
            raise InvalidInputError(
                f"an outline is an (n, 2) array of 3 or more points, not of shape {points.shape}"
            )
        if not np.isfinite(points).all():
            raise InvalidInputError("the outline holds NaN or infinite values")
        points = points.reshape(-1, 2)
        points.flags.writeable = False
        object.__setattr__(self, "xy", points)


class TableReader(Reader):
    """A text file of x,y coordinates."""

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(file, max_pixels)
        self._points = read_points(file.read())

    def header(self, page: int) -> Header:
        return OUTLINE_HEADER

    def read(self, page: int, whole: bool) -> Picture:
        return draw_outline([self._points * Y_UPWARDS])


def draw_outline(rings: Sequence[np.ndarray]) -> Picture:
    """Fill rings, with y down, in black on white. A ring within another is a hole."""
    points = np.concatenate(rings)
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    if not extent.all():
        raise NoShapeError("the outline encloses no area")
    unit = float(extent.max()) / OUTLINE_SIDE
    width, height = (ceil(round(length / unit, 6)) + 2 * _MARGIN for length in extent)
    filled = None
    for ring in rings:
        ring = (ring - low) / unit + _MARGIN
        if tangle(ring) > _MOST_TANGLE:
            raise ImageError("the points are not in order round an outline")
        inside = coverage(ring, width, height)
        filled = inside if filled is None else np.abs(filled - inside)
    if filled is None or filled.max() < 0.5:
        raise NoShapeError("the outline encloses no area")
    filled *= -255
    filled += 255.5
    return Picture(filled.astype(np.uint8), width, height, kind="outline", unit=unit)
