"""The lines of a page's writing, and where each pixel of ink lies along and across its line."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from indexer.runtime.kernel import kernel
from indexer.segmentation.text.rules import turning
from indexer.segmentation.text.writing import SIZE, STRONG, Writing

_ALONG, _ACROSS = SIZE // 2, 3  # working pixels to a cell of the map in which lines are traced
_BLUR = 2.0 * SIZE / _ALONG, 0.42 * SIZE / _ACROSS
_CLOSEST = round(1.1 * SIZE / _ACROSS)  # no two lines are nearer than this
_SHADOW, _FAINTER = round(2.6 * SIZE / _ACROSS), 0.35  # a faint ridge near a line is its ascenders
_LEAST_DENSITY = 3.0
_JUMP, _BREAK = 0.8 * SIZE / _ACROSS, 2 * SIZE // _ALONG  # what a line may bridge, across and along
_VALLEY = 0.62  # between lines, ink thins to less than this share; in a picture it does not
_TALLEST = 9 * SIZE  # connected ink that spans more, and is compact, is a picture or a border
_COLUMN = 3  # the fewest lines that make a column
_REACH = 3 * SIZE


@dataclass(frozen=True, eq=False)
class Lines:
    """Each pixel of ink, in arrays of one length, and the lines.

    x, y: its place in the writing. level: its darkness. part: the connected ink that it is in.
    line: the nearest line, or -1. Lines are numbered in reading order.
    along, across: its place along the lines, and its distance below the middle of its own.
    pitch: the usual distance between lines.
    """

    x: np.ndarray
    y: np.ndarray
    level: np.ndarray
    part: np.ndarray
    line: np.ndarray
    along: np.ndarray
    across: np.ndarray
    pitch: float


def find_lines(writing: Writing) -> Lines:
    """Lines are the ridges of the ink when it is smeared along them, so they may bend or break."""
    x, y, level, part = _text_pixels(writing)
    matrix, (width, height) = turning(writing.darkness.shape, writing.angle)
    along, down = (np.float32(a) * x + np.float32(b) * y + np.float32(c) for a, b, c in matrix)
    shape = height // _ACROSS + 1, width // _ALONG + 1
    row, column = (down / _ACROSS).astype(np.intp), (along / _ALONG).astype(np.intp)
    cell = row * shape[1] + column
    sums = np.bincount(cell, np.minimum(level, 120), math.prod(shape)) / (_ALONG * _ACROSS)
    density = sums.astype(np.float32).reshape(shape)
    inked = _greatest(density, _CLOSEST) > 0
    density = cv2.GaussianBlur(
        density, (0, 0), _BLUR[0], sigmaY=_BLUR[1],
        borderType=cv2.BORDER_CONSTANT,
    )  # fmt: skip
    pitch = _pitch(density)
    rows, columns, tracks = _ridges(density, inked, pitch)
    line_at, middle_at = _nearest_ridges(rows, columns, tracks, *shape)
    across = down - (middle_at.take(cell) + 0.5) * _ACROSS
    return Lines(x, y, level, part, line_at.take(cell), along, across, pitch * _ACROSS)


def _text_pixels(writing: Writing) -> tuple[np.ndarray, ...]:
    """The x, y, level and part of the ink, less stains, pictures and the edges of the page."""
    ink = (writing.darkness > writing.faint).view(np.uint8)
    count, labels = cv2.connectedComponents(ink)
    x, y = (np.ascontiguousarray(v) for v in _places(ink).T)
    places = y.astype(np.intp) * ink.shape[1] + x
    level, part = writing.darkness.take(places), labels.take(places)
    # Faint ink can join a whole paragraph, so size is judged by the strong ink alone.
    bodies, labels = cv2.connectedComponents((writing.darkness > STRONG).view(np.uint8), labels)
    body = labels.take(places)
    huge = _lengths(x if writing.vertical else y, body, bodies) > _TALLEST
    # A strip cut round one line has its writing at the edge.
    rim = SIZE // 2 if min(ink.shape) > _TALLEST else 0
    keep = _is_text(x, y, part, count, body, huge, rim, *ink.shape)
    return x[keep], y[keep], level[keep], part[keep]


def _places(ink: np.ndarray) -> np.ndarray:
    """The (n, 2) int32 x and y of the pixels that are not 0."""
    return cv2.findNonZero(ink).reshape(-1, 2) if ink.any() else np.zeros((0, 2), np.int32)


@kernel
def _lengths(places: np.ndarray, body: np.ndarray, count: int) -> np.ndarray:
    """How far apart the places of each body lie. Body 0 is faint ink, which has no length."""
    low, high = np.full(count, 2**31), np.zeros(count, np.int64)
    for i in range(len(places)):
        j = body[i]
        if j:
            low[j], high[j] = min(low[j], places[i]), max(high[j], places[i] + 1)
    return high - low


@kernel
def _is_text(
    x: np.ndarray,
    y: np.ndarray,
    part: np.ndarray,
    count: int,
    body: np.ndarray,
    huge: np.ndarray,
    rim: int,
    height: int,
    width: int,
) -> np.ndarray:
    """Whether each pixel's part has strong ink, lies off the rim, and is not of a huge body."""
    sums = np.zeros((4, count), np.int64)
    area, strong, inland, picture = sums[0], sums[1], sums[2], sums[3]
    for i in range(len(x)):
        area[part[i]] += 1
        strong[part[i]] += body[i] > 0
        inland[part[i]] += rim <= x[i] < width - rim and rim <= y[i] < height - rim
        picture[part[i]] += huge[body[i]]
    keep = np.empty(len(x), np.bool_)
    for i in range(len(x)):
        j = part[i]
        text = strong[j] > 2 and 3 * inland[j] > area[j] and 3 * picture[j] <= strong[j]
        keep[i] = text and not huge[body[i]]
    return keep


def _greatest(density: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(density, np.ones((2 * reach + 1, 1), np.uint8))


def _pitch(density: np.ndarray) -> float:
    """The usual number of rows between the clearest ridges."""
    clear = (density >= _greatest(density, _CLOSEST)) & (density > _LEAST_DENSITY)
    columns, rows = np.nonzero((clear & (density > 0.6 * _greatest(density, 2 * _SHADOW))).T)
    steps = np.diff(rows)[np.diff(columns) == 0]
    return float(np.percentile(steps, 40)) if len(steps) else 3.0 * SIZE / _ACROSS


def _ridges(
    density: np.ndarray, inked: np.ndarray, pitch: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, column and line of each point on the ridge of a line, where it is `inked`."""
    apart = min(max(round(0.55 * pitch), _CLOSEST), _SHADOW)
    least = np.maximum(_FAINTER * _greatest(density, _SHADOW), _LEAST_DENSITY)
    columns, rows = np.nonzero(
        ((density >= _greatest(density, apart)) & (density > least) & inked).T
    )
    if not len(rows):
        return rows, columns, rows
    tracks = _link(rows, columns)
    steps = np.arange(1, 2 * _CLOSEST, 2)[:, None]
    padded = np.pad(density, ((2 * _CLOSEST, 2 * _CLOSEST), (0, 0)))
    above, below = (padded[rows + 2 * _CLOSEST + s, columns].min(0) for s in (-steps, steps))
    ridge = np.bincount(tracks, density[rows, columns])
    clear = np.bincount(tracks, above + below) < 2 * _VALLEY * ridge
    rank = np.argsort(_reading_order(rows, columns, tracks))
    return rows[clear[tracks]], columns[clear[tracks]], rank[tracks[clear[tracks]]]


def _reading_order(rows: np.ndarray, columns: np.ndarray, tracks: np.ndarray) -> list[int]:
    """Lines from the top down, a column at a time: cut at gutters, or else between rows."""
    count = np.bincount(tracks)
    row = np.bincount(tracks, rows) / count
    left, right = np.full(len(count), columns.max()), np.zeros(len(count), columns.dtype)
    np.minimum.at(left, tracks, columns)
    np.maximum.at(right, tracks, columns)
    order: list[int] = []
    blocks = [np.arange(len(count))]
    while blocks:
        block = blocks.pop()
        block = block[np.argsort(left[block])]
        gutters = np.flatnonzero(left[block][1:] > np.maximum.accumulate(right[block])[:-1])
        gutters = gutters[(gutters >= _COLUMN - 1) & (gutters < len(block) - _COLUMN)]
        if len(block) == 1:
            order.append(block[0])
        elif len(gutters):
            blocks += np.split(block, gutters + 1)[::-1]
        else:  # the longest line is what may span the columns, as a heading does
            level = row[block] - row[block[np.argmax((right - left)[block])]]
            beside = np.abs(level) < _CLOSEST
            parts = [
                block[~beside & (level < 0)],
                *block[beside, None],
                block[~beside & (level > 0)],
            ]
            blocks += [part for part in parts[::-1] if len(part)]
    return order


@kernel
def _link(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Number ridge points, given column by column, so that each continues the nearest line."""
    tracks, ends = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    count = recent = 0
    for i in range(len(rows)):
        while columns[recent] < columns[i] - _BREAK:
            recent += 1
        best, least = count, _JUMP
        for j in range(recent, i):
            if ends[tracks[j]] == j and columns[j] < columns[i] and abs(rows[j] - rows[i]) < least:
                best, least = tracks[j], abs(rows[j] - rows[i])
        tracks[i], ends[best] = best, i
        count = max(count, best + 1)
    return tracks


@kernel
def _nearest_ridges(
    rows: np.ndarray, columns: np.ndarray, tracks: np.ndarray, height: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the line (or -1) and the row of the nearest ridge in or beside its column."""
    line, middle = np.full((height, width), -1, np.int32), np.zeros((height, width), np.int32)
    nearest = np.full((height, width), _REACH // _ACROSS, np.int32)
    for i in range(len(rows)):
        for y in range(
            max(rows[i] - _REACH // _ACROSS, 0), min(rows[i] + _REACH // _ACROSS, height)
        ):
            for x in range(max(columns[i] - 2, 0), min(columns[i] + 3, width)):
                distance = abs(y - rows[i]) + 2 * abs(x - columns[i])
                if distance < nearest[y, x]:
                    nearest[y, x], line[y, x], middle[y, x] = distance, tracks[i], rows[i]
    return line, middle
