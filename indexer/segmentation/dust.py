"""Telling a drawing's parts from the dust around them and the pinholes within them."""

from typing import NamedTuple

import numpy as np

from indexer.runtime.kernel import kernel

# A row of the table of runs. Columns from AREA on describe a whole part, at its first run.
Y, START, END, PART, AREA, EDGES, LEFT, RIGHT, BOTTOM, _COLUMNS = range(10)

_MAIN_AREA = 0.2  # a main part has this share of the largest area,
_MAIN_LENGTH = 0.5  # or this share of the greatest length
_WIDEST_PEN = 0.1  # of the drawing's length: a solid shape has no pen to speak of
_SPECK = 0.2  # of the pen's width squared
_PINHOLE = 0.06
_FINEST = 0.012  # of the drawing's shorter side
_DOT = 0.05  # a part this share of the drawing's length may lie a whole length from it
_REACH, _REACH_OWN = 0.3, 5  # any other: so many of the drawing's lengths, plus of its own
_DUSTY, _LIKE_DUST = 3, 2.2  # given so many strays, parts up to so many times their area go too,
_BESIDE = 0.3  # unless they are as wide as the pen and within this share of the drawing's length
_COARSE = 40  # in a drawing of fewer pixels across, a single pixel may be a dot


class Parts(NamedTuple):
    """Ink without dust, cropped, and where it lay.

    parts, area, longest: the number of connected parts, their pixels and the longest side of
        any, dust included.
    holes, runs: the number of holes and the table of runs, dust included.
    """

    ink: np.ndarray
    left: int
    top: int
    parts: int
    area: int
    longest: int
    holes: int
    runs: np.ndarray


def without_dust(ink: np.ndarray) -> Parts | None:
    """The drawing in `ink`, with a fringe of one pixel about it; None if nothing is above 127."""
    height, width = ink.shape
    runs = _room_for_runs(ink)
    count, parts, holes = _label(ink, 0, runs)
    if not count:
        return None
    area, longest, pen = _mark_dust(runs, count)
    clean = np.zeros((height, width), np.uint8)
    left, top, right, bottom = _copy_parts(ink, runs, count, clean)
    if right - left < width or bottom - top < height:
        clean = clean[top:bottom, left:right].copy()
    if holes and (pinhole := _PINHOLE * pen * pen) >= 1:
        _fill_pinholes(clean, pinhole)
    return Parts(clean, left, top, parts, area, longest, holes, runs[:count])


def _room_for_runs(ink: np.ndarray) -> np.ndarray:
    return np.empty((len(ink) * ((ink.shape[1] + 1) // 2), _COLUMNS), np.int32)


def _fill_pinholes(ink: np.ndarray, largest: float) -> None:
    height, width = ink.shape
    runs = _room_for_runs(ink)
    runs = runs[: _label(ink, 255, runs)[0]]
    small = runs[runs[runs[:, PART], AREA] <= largest]
    for y, start, end, part in small[:, :AREA].tolist():
        top, *_, left, right, bottom = runs[part].tolist()
        if top > 0 and left > 0 and right < width and bottom < height:
            ink[y, start:end] = 255


@kernel
def _label(ink: np.ndarray, flip: int, runs: np.ndarray) -> tuple[int, int, int]:
    """Join the runs of `ink ^ flip` above 127 into 8-connected parts, by union-find.

    Returns the numbers of runs, parts and holes.
    """
    height, width = ink.shape
    count = above = links = 0
    for y in range(height):
        first, inked = count, 0
        for x in range(width):
            inked |= ink[y, x] ^ flip
        end = 0 if inked > 127 else width
        while end < width:
            start = end
            while start < width and ink[y, np.uint64(start)] ^ flip <= 127:
                start += 1
            end = start
            while end < width and ink[y, np.uint64(end)] ^ flip > 127:
                end += 1
            if start == end:
                break
            while above < first and runs[above, END] < start:
                above += 1
            part, other, edges = count, above, 2 * (end - start + 1)
            runs[count, PART] = count
            while other < first and runs[other, START] <= end:
                stop = runs[other, END] if runs[other, END] < end else end
                edges -= 2 * (stop - (runs[other, START] if runs[other, START] > start else start))
                root = other
                while runs[root, PART] != root:
                    runs[root, PART] = runs[runs[root, PART], PART]
                    root = runs[root, PART]
                if root < part:
                    root, part = part, root
                runs[root, PART] = part
                other, links = other + 1, links + 1
            runs[count, Y], runs[count, BOTTOM] = y, y + 1
            runs[count, START] = runs[count, LEFT] = start
            runs[count, END] = runs[count, RIGHT] = end
            runs[count, AREA], runs[count, EDGES] = end - start, edges
            count += 1
        above = first
    parts = 0
    for run in range(count):  # a parent comes before its children, so it already names the root
        part = runs[run, PART] = runs[runs[run, PART], PART]
        if part == run:
            parts += 1
            continue
        runs[part, AREA] += runs[run, AREA]
        runs[part, EDGES] += runs[run, EDGES]
        runs[part, BOTTOM] = runs[run, BOTTOM]
        runs[part, LEFT] = min(runs[part, LEFT], runs[run, LEFT])
        runs[part, RIGHT] = max(runs[part, RIGHT], runs[run, RIGHT])
    return count, parts, links - count + parts


@kernel
def _mark_dust(runs: np.ndarray, count: int) -> tuple[int, int, float]:
    """Set the area of each part that is dust to 0.

    Returns the area of all parts, the greatest length of any, and the width of the pen.
    """
    total = largest = longest = 0
    for run in range(count):
        if runs[run, PART] == run:
            wide, tall = runs[run, RIGHT] - runs[run, LEFT], runs[run, BOTTOM] - runs[run, Y]
            # Until a part is judged, its root holds minus its length in place of its own number.
            runs[run, PART] = -max(wide, tall)
            total += runs[run, AREA]
            largest = max(largest, runs[run, AREA])
            longest = max(longest, -runs[run, PART])
    left = top = 1 << 30
    right = bottom = area = edges = 0
    for run in range(count):
        length = -runs[run, PART]
        if length > 0 and (
            runs[run, AREA] >= _MAIN_AREA * largest or length >= _MAIN_LENGTH * longest
        ):
            left, top = min(left, runs[run, LEFT]), min(top, runs[run, Y])
            right = max(right, runs[run, RIGHT])
            bottom = max(bottom, runs[run, BOTTOM])
            area, edges = area + runs[run, AREA], edges + runs[run, EDGES]
            runs[run, PART] = run
    size, breadth = max(right - left, bottom - top), min(right - left, bottom - top)
    pen = 2 * area / edges
    pen = pen if pen < _WIDEST_PEN * size else _WIDEST_PEN * size
    strays = stray_area = 0
    for run in range(count):
        length = -runs[run, PART]
        if length <= 0:
            continue
        gap_x = max(left - runs[run, RIGHT], runs[run, LEFT] - right)
        gap = max(gap_x, max(top - runs[run, BOTTOM], runs[run, Y] - bottom))
        stray = gap > (1.0 if length >= _DOT * size else _REACH) * size + _REACH_OWN * length
        strays, stray_area = strays + stray, stray_area + stray * runs[run, AREA]
        lone_pixel = length == 1 and size >= _COARSE
        speck = lone_pixel or runs[run, AREA] < _SPECK * pen * pen or length < _FINEST * breadth
        if speck or stray:
            runs[run, AREA] = 0
        elif gap < _BESIDE * size and runs[run, AREA] >= pen * pen:
            runs[run, PART] = run
    # What lies far off shows how large this page's dust is.
    dust = _LIKE_DUST * stray_area / strays if strays >= _DUSTY else 0.0
    for run in range(count):
        if runs[run, PART] < 0:
            runs[run, PART] = run
            runs[run, AREA] *= runs[run, AREA] > dust
    return total, longest, pen


@kernel
def _copy_parts(
    ink: np.ndarray, runs: np.ndarray, count: int, clean: np.ndarray
) -> tuple[int, int, int, int]:
    """Copy each part that has an area, with its fringe. Returns the bounds of what is not 0."""
    height, width = ink.shape
    left, top, right, bottom = width, height, 0, 0
    for run in range(count):
        if not runs[runs[run, PART], AREA]:
            continue
        start, end = max(runs[run, START] - 1, 0), min(runs[run, END] + 1, width)
        for y in range(max(runs[run, Y] - 1, 0), min(runs[run, Y] + 2, height)):
            row, inked = np.uint64(y), 0
            for x in range(np.uint64(start), np.uint64(end)):
                clean[row, x] = ink[row, x]
                inked |= ink[row, x]
            if inked:
                top, bottom = min(top, y), max(bottom, y + 1)
                left = min(left, start if ink[y, start] else start + 1)
                right = max(right, end if ink[y, end - 1] else end - 1)
    return left, top, right, bottom
