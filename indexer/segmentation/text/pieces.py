"""A page's ink cut into pieces at every gap in its lines' middle bands."""

from dataclasses import dataclass

import cv2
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
        labels[lines.y, lines.x], ink[lines.y, lines.x] = seeds, True
        area = np.bincount(lines.part)
        # A pale mark away from the line is a stain, or shows through from the other side.
        telling = (lines.level > PALE) | (np.abs(lines.across) < SIZE)
        loose = np.zeros(len(area), bool)
        loose[lines.part[telling]] = True
        loose[lines.part[seeds > 0]] = False
        x, y = (np.bincount(lines.part, v)[loose] // area[loose] for v in (lines.x, lines.y))
        adopted = np.zeros(len(area), np.int32)
        adopted[loose] = _nearest_seeds(
            labels, x.astype(np.intp), y.astype(np.intp), writing.vertical
        )
        labels[lines.y, lines.x] = seeds + adopted[lines.part]
        grow(labels, ink)
        count = int(seeds.max(initial=0))
        piece = labels[lines.y, lines.x]
        mass = np.bincount(piece, lines.level, count + 1)[1:]
        return cls(labels, _bounds(lines.x, lines.y, piece, count)[1:], mass)

    def span(self, first: int, end: int) -> tuple[tuple[slice, slice], np.ndarray]:
        """The window round the pieces from `first` up to `end`, and their mask in it."""
        left, top = self.bounds[first:end, :2].min(0)
        right, bottom = self.bounds[first:end, 2:].max(0)
        window = np.s_[top:bottom, left:right]
        labels = self.labels[window]
        return window, (labels > first) & (labels <= end)


def slant_of(writing: Writing) -> float:
    """How far upright strokes lean along the line for each pixel that they rise."""
    step = 1 + writing.darkness.size // 2_000_000
    height = len(writing.darkness)
    sample = writing.darkness[height // 2 - height // (2 * step) :][: height // step + 1]
    gx, gy = (g.ravel().astype(np.float32) for g in cv2.spatialGradient(sample))
    cos, sin = np.float32(np.cos(writing.angle)), np.float32(np.sin(writing.angle))
    along, across = gx * cos + gy * sin, gy * cos - gx * sin
    return float(np.clip(along @ across / (along @ along + 1), -1, 1))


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
