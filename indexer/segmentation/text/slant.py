"""How far the upright strokes of some writing lean."""

import math

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.segmentation.text.writing import Writing


def slant_of(writing: Writing) -> float:
    """How far upright strokes lean along the line for each pixel that they rise."""
    step = 1 + writing.darkness.size // 2_000_000
    height = len(writing.darkness)
    sample = writing.darkness[height // 2 - height // (2 * step) :][: height // step + 1]
    xx, xy, yy = gradient_products(sample, sample.shape[1])
    cos, sin = math.cos(writing.angle), math.sin(writing.angle)
    along = cos * cos * xx + 2 * cos * sin * xy + sin * sin * yy
    both = cos * sin * (yy - xx) + (cos * cos - sin * sin) * xy
    return min(max(both / (along + 1), -1.0), 1.0)


@kernel
def gradient_products(ink: np.ndarray, end: int) -> tuple[int, int, int]:
    """The sums of gx * gx, gx * gy and gy * gy before column `end`, for Sobel's gradient."""
    xx = xy = yy = np.int64(0)
    for y in range(len(ink) - 2):
        above, row, below = ink[y], ink[y + 1], ink[y + 2]
        for x in range(end - 2):
            falling = np.int64(below[x + 2]) - np.int64(above[x])
            rising = np.int64(above[x + 2]) - np.int64(below[x])
            gx = falling + rising + 2 * (np.int64(row[x + 2]) - np.int64(row[x]))
            gy = falling - rising + 2 * (np.int64(below[x + 1]) - np.int64(above[x + 1]))
            xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
    return int(xx), int(xy), int(yy)
