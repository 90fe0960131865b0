"""Ink blurred and sampled on a grid of square cells, one axis at a time."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.runtime.threads import spans

MARGIN = 3  # standard deviations of blur round the ink, within which contours close
TAIL = 5.5  # standard deviations, beyond which a Gaussian holds less than float32 can tell
BAND = 16  # cells that are made by one product, from just the pixels within their reach
FEW_WEIGHTS = 96 * 64  # up to this many, a single product is quicker


class Axis(NamedTuple):
    """The cells' coordinates, and for each band of cells: its place, its pixels, their weights."""

    centres: np.ndarray
    bands: list[tuple[slice, slice, np.ndarray]]

    def resampled(self, values: np.ndarray) -> np.ndarray:
        """From float32 (pixels, k) to (cells, k)."""
        if len(self.bands) == 1:
            return self.bands[0][2].dot(values)
        result = np.empty((len(self.centres), values.shape[1]), np.float32)
        for cells, pixels, weights in self.bands:
            np.matmul(weights, values[pixels], out=result[cells])
        return result


def on_grid(ink: np.ndarray, side: int, blur: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ink's coverage on a grid with an empty border, and the x and y of its columns and rows.

    `side` cells span the ink's long side, and `blur` is a standard deviation in cells.
    """
    height, width = ink.shape
    longest = max(height, width)
    down, across = _axis(height, longest, side, blur), _axis(width, longest, side, blur)
    field = down.resampled(across.resampled(ink.astype(np.float32).T).T)
    return field, across.centres, down.centres


@lru_cache(maxsize=4096)
def _axis(pixels: int, longest: int, side: int, blur: float) -> Axis:
    cell = longest / side
    count, sigma = math.ceil(pixels / cell + 2 * MARGIN * blur) + 2, blur * cell
    centres = (np.arange(count) - (count - 1) / 2) * cell + (pixels - 1) / 2
    bands = []
    for cells in spans(count, BAND if count * pixels > FEW_WEIGHTS else count):
        first = min(max(math.floor(centres[cells][0] - TAIL * sigma), 0), pixels - 1)
        end = min(max(math.ceil(centres[cells][-1] + TAIL * sigma) + 1, 1), pixels)
        weights = _blurred_pixels(centres[cells] - first, end - first, sigma)
        bands.append((cells, slice(first, end), weights))
    bands[0][2][0] = bands[-1][2][-1] = 0  # an empty border closes every contour
    return Axis(centres, bands)


@kernel
def _blurred_pixels(centres: np.ndarray, pixels: int, sigma: float) -> np.ndarray:
    """How much of a Gaussian at each centre falls on each pixel."""
    weights = np.empty((len(centres), pixels), np.float32)
    for cell in range(len(centres)):
        before = math.erf((-0.5 - centres[cell]) / (sigma * math.sqrt(2)))
        for pixel in range(pixels):
            after = math.erf((pixel + 0.5 - centres[cell]) / (sigma * math.sqrt(2)))
            weights[cell, pixel], before = (after - before) / 2, after
    return weights
