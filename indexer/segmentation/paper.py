"""Faults of the paper itself: uneven light and grain."""

from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from indexer.reading.picture import grey_array
from indexer.runtime.kernel import kernel
from indexer.segmentation.scale import pool

_GRID = 48  # the light is measured in this many cells along the longer side
_EDGE = 0.25  # a cell holds an edge if its range is this share of that of the strong edges
_UNEVEN = 0.1  # light is evened out if it varies by this share of that range
_VEIL = 24  # levels added before taking ratios, or noise near black would look like edges
_SLACK = 6  # levels by which even the cleanest background may vary
_UNSEEN, _QUEUED, _OUTLINE, _INK, _PAPER = range(5)


def evenly_lit(plane: np.ndarray) -> np.ndarray:
    """`plane` as it would be under even light; itself if the light is even.

    The background is followed from the rim for as long as it changes smoothly, and interpolated
    beneath whatever lies behind an edge. No window is involved, so a shape may be of any size.
    """
    cell = max(max(plane.shape) // _GRID, 3)
    low, mean, high = pool(plane, cell)
    paper, strong = _background(low, mean, high)
    if not paper.any() or np.ptp(mean[paper]) <= max(_UNEVEN * strong, 2):
        return plane
    light = np.where(paper, mean, interpolated(mean, paper)).astype(np.float32)

    height, width = plane.shape
    # One more cell all round continues the slope to the very edge.
    padded = Image.fromarray(np.pad(light, 1, "reflect", reflect_type="odd").clip(1, None))
    covered = (1, 1, 1 + width / cell, 1 + height / cell)
    field = np.asarray(padded.resize((width, height), Image.Resampling.BILINEAR, covered))
    usual = float(np.median(light))
    if (mean - light).sum() < 0 and usual > 64:  # on paper, shade dims the contrast too
        even = np.divide(plane, field)
        even *= usual
    else:
        even = np.subtract(plane, field)
        even += usual
    return np.rint(even, out=even).clip(0, 255, out=even).astype(np.uint8)


def smoothed(plane: np.ndarray) -> np.ndarray:
    """The mean of each pixel's 3 x 3 neighbourhood."""
    return grey_array(Image.fromarray(plane).filter(ImageFilter.BoxBlur(1)))


def interpolated(levels: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A quadratic surface through the known levels, plus what it misses, spread by nearness."""
    y, x = np.indices(levels.shape) * (2 / max(levels.shape)) - 1
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
    seen = terms[known]
    stiffness = np.diag([0, 0.01, 0.01, 1, 1, 1])  # few known cells must not bend it far
    trend = terms @ np.linalg.solve(seen.T @ seen + stiffness, seen.T @ levels[known])
    down, across = (_nearness(size) for size in levels.shape)
    missed = np.where(known, levels - trend, 0)
    return trend + (down @ missed @ across) / (down @ known @ across)


def _nearness(size: int) -> np.ndarray:
    """Inverse-distance weights: the nearest cells prevail, yet any distance is bridged."""
    places = np.arange(size)
    return (1.0 + (places[:, None] - places) ** 2) ** -1.5


def _background(low: np.ndarray, middle: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, float]:
    """Which cells are background, and the range of a cell that holds a strong edge."""
    # Shade multiplies, so on a scale of ratios an edge is as strong in the shade as in the light.
    ratios = np.log(np.arange(256) + _VEIL) * (float(middle.mean()) + _VEIL)
    mean, ranges = ratios[middle], ratios[high] - ratios[low]
    ordered = np.sort(ranges, axis=None)
    usual_range = float(ordered[ordered.size // 4])
    calm = 1.8 * usual_range + _SLACK
    edges = ordered[ordered > calm]
    strong = float(edges[edges.size * 9 // 10]) if edges.size else 0
    smooth = (ranges <= max(calm, _EDGE * strong)) | (high - low <= calm)
    rim = smooth.copy()
    rim[1:-1, 1:-1] = False
    seeds = np.flatnonzero(rim)
    if not seeds.size:
        return rim, strong
    seed = int(seeds[np.argsort(mean.ravel()[seeds], kind="stable")[seeds.size // 2]])
    # Grain widens a cell's range but hardly moves its mean, so steps have their own tolerance.
    steps = np.abs(np.concatenate([mean[1:] - mean[:-1], np.diff(mean)], axis=None))
    usual_step = float(np.partition(steps, steps.size // 2)[steps.size // 2])
    tolerance = max(3 * usual_step + _SLACK, _EDGE * (strong - usual_range))
    state, queue = np.zeros(mean.shape, np.uint8), np.empty(2 * mean.size + 1, np.int64)
    _follow_background(mean, smooth, seed, tolerance, state, queue, np.empty_like(mean))
    return state == _PAPER, strong


@kernel
def _follow_background(
    mean: np.ndarray,
    smooth: np.ndarray,
    seed: int,
    tolerance: float,
    state: np.ndarray,
    queue: np.ndarray,
    light: np.ndarray,
) -> None:
    """Set each cell's `state` to paper, ink or edge, outwards from `seed`, which is paper.

    The level of the paper is carried across edges in `light`. A smooth region is judged where it
    is first met, by whether it agrees with that level, and then flooded before anything else.
    """
    height, width = mean.shape
    front = mean.size
    back, queue[front] = front + 1, seed
    while front < back:
        y, x = queue[front] // width, queue[front] % width
        front += 1
        level, total, known = mean[y, x], 0.0, 0
        kind: Any = _OUTLINE
        for near in range(9):
            v, u = y + near // 3 - 1, x + near % 3 - 1
            if 0 <= v < height and 0 <= u < width and state[v, u] > _QUEUED:
                total, known = total + light[v, u], known + 1
                if state[v, u] > kind and abs(mean[v, u] - level) <= tolerance:
                    kind = np.int64(state[v, u])
        expected = total / known if known else level
        if not smooth[y, x]:
            kind = _OUTLINE
        elif kind == _OUTLINE:
            kind = _PAPER if abs(level - expected) <= tolerance else _INK
        state[y, x], light[y, x] = kind, level if kind == _PAPER else expected
        for near in range(9):
            v, u = y + near // 3 - 1, x + near % 3 - 1
            if 0 <= v < height and 0 <= u < width and state[v, u] == _UNSEEN:
                state[v, u] = _QUEUED
                if kind != _OUTLINE and smooth[v, u] and abs(mean[v, u] - level) <= tolerance:
                    front -= 1
                    queue[front] = v * width + u
                else:
                    queue[back] = v * width + u
                    back += 1
