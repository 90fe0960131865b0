"""Masks as outlines: run lengths, and the union of polygons that overlap."""

from collections.abc import Sequence

import cv2
import numpy as np

from indexer.reading.formats import MAX_PIXELS
from indexer.region import Box, Polygon
from indexer.sources.annotations.geometry import Ring

_LONGEST_COUNT = 35  # bits


def run_outlines(counts: str | Sequence[int], width: int, height: int) -> list[Ring]:
    """The outlines of a COCO mask: runs of background and object in turn, down each column."""
    runs = _decompressed(counts) if isinstance(counts, str) else counts
    if sum(runs) != width * height or min(runs) < 0:
        raise ValueError(f"its run lengths do not fill a mask of {width}x{height}")
    ends = np.cumsum(runs, dtype=np.int64)
    if not sum(runs[1::2]):
        return []
    # Only the columns that the object reaches are drawn.
    first, last = int(ends[0]) // height, -(-int(ends[1::2][-1]) // height)
    _check_area(last - first, height)
    lengths: np.ndarray = np.diff(ends.clip(first * height, last * height), prepend=first * height)
    columns = np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), lengths).reshape(-1, height)
    # A corner of the grid belongs to the outline if any of the four pixels round it is set.
    corners = cv2.dilate(np.pad(columns.T, (0, 1)), np.ones((2, 2), np.uint8), anchor=(1, 1))
    return _traced(corners, first, 0)


def union(parts: Sequence[Polygon], box: Box) -> list[Ring]:
    """Outlines that do not overlap, round all that the polygons within `box` cover."""
    x, y, width, height = box
    _check_area(width, height)
    corners = np.zeros((height + 1, width + 1), np.uint8)
    for part in parts:
        cv2.fillPoly(corners, [np.array(part, np.int32)], (1,), offset=(-x, -y))
    return _traced(corners, x, y)


def _check_area(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"its mask has more than {MAX_PIXELS:,} pixels")


def _traced(corners: np.ndarray, left: int, top: int) -> list[Ring]:
    contours, _ = cv2.findContours(
        np.ascontiguousarray(corners), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return [[(x + left, y + top) for x, y in contour[:, 0].tolist()] for contour in contours]


def _decompressed(text: str) -> list[int]:
    """Each character gives five bits of a signed number, and a sixth that says more follow.

    From the fourth on, a number is the difference from the run two before.
    """
    runs: list[int] = []
    value = bits = 0
    for character in text:
        code = ord(character) - ord("0")
        if not 0 <= code < 64 or bits > _LONGEST_COUNT:
            raise ValueError("its run lengths are damaged")
        value, bits = value | (code & 31) << bits, bits + 5
        if not code & 32:
            if code & 16:
                value -= 1 << bits
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = bits = 0
    return runs
