"""A page's ink cut into pieces at every gap in its lines' middle bands."""

from dataclasses import dataclass

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.segmentation.text.growth import grow
from indexer.segmentation.text.lines import Lines
from indexer.segmentation.text.writing import PALE, SIZE, Writing

_REACH = round(2.4 * SIZE)  # how far a dot or an accent may lie from its letter's middle band
_SIDEWAYS, _UPWARDS = 1.5, 1.4  # accents lie above their letters, more than beside or below them


@dataclass(frozen=True, eq=False)
class Pieces:
    """Pieces in reading order.

    labels: (H, W) int32, each piece's number from 1 at all of its ink, and 0 elsewhere.
    bounds: (N, 4) left, top, right, bottom. mass: the sum of its darkness.
    """

    labels: np.ndarray
    bounds: np.ndarray
    mass: np.ndarray

    @classmethod
    def grown(cls, writing: Writing, lines: Lines, seeds: np.ndarray) -> "Pieces":
        """`seeds` numbers some pixels of `lines` from 1. Ink goes to the seed that it joins, and
        dots and accents to the nearest."""
        labels = np.zeros(writing.darkness.shape, np.int32)
        ink = np.zeros(labels.shape, bool)
        places = lines.y.astype(np.intp) * writing.darkness.shape[1] + lines.x
        labels.ravel()[places], ink.ravel()[places] = seeds, True
        count = int(lines.part.max(initial=0)) + 1
        loose, x, y = _loose_parts(
            lines.x, lines.y, lines.level, lines.part, lines.across, seeds, count
        )
        adopted = np.zeros(len(loose), np.int32)
        adopted[loose] = _nearest_seeds(labels, x[loose], y[loose], writing.vertical)
        labels.ravel()[places] = seeds + adopted.take(lines.part)
        grow(labels, ink)
        count = int(seeds.max(initial=0))
        piece = labels.take(places)
        mass = np.bincount(piece, lines.level, count + 1)[1:]
        return cls(labels, _bounds(lines.x, lines.y, piece, count)[1:], mass)

    def span(self, darkness: np.ndarray, first: int, end: int) -> tuple[int, int, np.ndarray, int]:
        """The left, top, `darkness` and darkest level of the pieces from `first` up to `end`."""
        return _span(darkness, self.labels, self.bounds, first, end)


@kernel
def _span(
    darkness: np.ndarray, labels: np.ndarray, bounds: np.ndarray, first: int, end: int
) -> tuple[int, int, np.ndarray, int]:
    left, top, right, bottom = bounds[first, 0], bounds[first, 1], 0, 0
    for i in range(first, end):
        left, top = min(left, bounds[i, 0]), min(top, bounds[i, 1])
        right, bottom = max(right, bounds[i, 2]), max(bottom, bounds[i, 3])
    ink, darkest = np.empty((bottom - top, right - left), np.uint8), 0
    for y in range(len(ink)):
        pieces, levels, row = labels[top + y, left:], darkness[top + y, left:], ink[y]
        for x in range(len(row)):
            level = levels[x] * ((pieces[x] > first) & (pieces[x] <= end))
            row[x], darkest = level, max(darkest, int(level))
    return left, top, ink, darkest


@kernel
def _loose_parts(
    x: np.ndarray,
    y: np.ndarray,
    level: np.ndarray,
    part: np.ndarray,
    across: np.ndarray,
    seeds: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which parts are writing that holds no seed, and the x and y of each part's middle."""
    loose, seeded = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    sums = np.zeros((3, count), np.int64)
    for i in range(len(part)):
        # A pale mark away from the line is a stain, or shows through from the other side.
        loose[part[i]] |= (level[i] > PALE) | (abs(across[i]) < SIZE)
        seeded[part[i]] |= seeds[i] > 0
        sums[0, part[i]] += x[i]
        sums[1, part[i]] += y[i]
        sums[2, part[i]] += 1
    for j in range(count):
        loose[j] &= not seeded[j]
        for axis in range(2):
            sums[axis, j] //= max(sums[2, j], 1)
    return loose, sums[0], sums[1]


@kernel
def _nearest_seeds(labels: np.ndarray, x: np.ndarray, y: np.ndarray, vertical: bool) -> np.ndarray:
    height, width = labels.shape
    found, least = np.zeros(len(x), np.int32), np.full(len(x), float(_REACH**2))
    for i in range(len(x)):
        for v in range(max(y[i] - _REACH, 0), min(y[i] + _REACH, height)):
            for u in range(max(x[i] - _REACH, 0), min(x[i] + _REACH, width)):
                if labels[v, u]:
                    along, down = (v - y[i], u - x[i]) if vertical else (u - x[i], v - y[i])
                    rise = down * (_UPWARDS if down < 0 else 1.0)
                    distance = (_SIDEWAYS * along) ** 2 + rise**2
                    if distance < least[i]:
                        found[i], least[i] = labels[v, u], distance
    return found


@kernel
def _bounds(x: np.ndarray, y: np.ndarray, piece: np.ndarray, count: int) -> np.ndarray:
    bounds = np.zeros((count + 1, 4), np.int64)
    bounds[:, :2] = 2**31
    for i in range(len(x)):
        box = bounds[piece[i]]
        box[0], box[1] = min(box[0], x[i]), min(box[1], y[i])
        box[2], box[3] = max(box[2], x[i] + 1), max(box[3], y[i] + 1)
    return bounds
