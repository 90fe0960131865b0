"""A Gaussian blur for images so small that OpenCV's set-up would take longer than the work."""

import math

import numpy as np

from indexer.runtime.kernel import kernel, routine
from indexer.runtime.lanes import WIDTH, load, spread, store

REACH = 2.2  # standard deviations, beyond which a Gaussian is cut off


@kernel
def blurred(image: np.ndarray, across: float, down: float, channels: int) -> np.ndarray:
    """A float32 (H, W * channels) image, at least WIDTH wide, blurred as if 0 lay all round it."""
    height, width = image.shape
    sideways, upright = _gaussian(across), _gaussian(down)
    side, reach = len(sideways) // 2 * channels, len(upright) // 2
    row, out = np.zeros(width + 2 * side, np.float32), np.empty_like(image)
    for y in range(height):
        first, end = max(y - reach, 0), min(y + reach + 1, height)
        taps = upright[first - y + reach : end - y + reach]
        _convolve(image, first * width, width, taps, row, side, width)
        _convolve(row, 0, channels, sideways, out, y * width, width)
    return out


@kernel
def _gaussian(deviation: float) -> np.ndarray:
    reach = math.ceil(REACH * deviation)
    taps, total = np.empty(2 * reach + 1, np.float32), 0.0
    for i in range(len(taps)):
        taps[i] = math.exp(-0.5 * ((i - reach) / deviation) ** 2)
        total += taps[i]
    for i in range(len(taps)):
        taps[i] /= total
    return taps


@routine
def _convolve(
    source: np.ndarray, at: int, stride: int, taps: np.ndarray, out: np.ndarray, to: int, count: int
) -> None:
    """Write `count` weighted sums of values that lie `stride` apart. Places are flat."""
    for start in range(0, count, WIDTH):
        i, total = min(start, count - WIDTH), spread(0.0)  # the last lanes overlap those before
        for k in range(len(taps)):
            total = total + spread(taps[k]) * load(source, at + i + k * stride)
        store(out, to + i, total)
