"""How large a shape is, whichever way it is turned."""

import numpy as np

from indexer.runtime.kernel import kernel

DIRECTIONS = 16  # the widest of this many widths is within half a per cent of the diameter
_ANGLES = np.pi * np.arange(DIRECTIONS) / DIRECTIONS
_COSINES, _SINES = np.cos(_ANGLES), np.sin(_ANGLES)


@kernel
def diameter(ink: np.ndarray) -> float:
    """The greatest distance, in pixels, between two points of the ink."""
    lowest, highest = np.empty(DIRECTIONS), np.empty(DIRECTIONS)
    for way in range(DIRECTIONS):
        lowest[way], highest[way] = np.inf, -np.inf
    for y in range(ink.shape[0]):
        left, right = 0, ink.shape[1] - 1
        while left <= right and ink[y, left] < 128:
            left += 1
        while left <= right and ink[y, right] < 128:
            right -= 1
        for way in range(DIRECTIONS if left <= right else 0):
            down = y * _SINES[way]
            first, last = left * _COSINES[way] + down, right * _COSINES[way] + down
            lowest[way] = min(lowest[way], min(first, last))
            highest[way] = max(highest[way], max(first, last))
    widest = 0.0
    for way in range(DIRECTIONS):
        widest = max(widest, highest[way] - lowest[way])
    return widest + 1  # the outermost pixels reach half a pixel beyond their centres
