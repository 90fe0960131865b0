"""Stored Shapes as the search kernels read them: int8 (d / 2, padded n, 2) for each.

Coordinates go in pairs, so that one instruction multiplies two axes of sixteen points. Padding
repeats the last point, which changes no nearest distance.
"""

import numpy as np

WEIGHT_UNITS = 2**15  # stored weights are whole numbers that sum to this
LANES = 16  # `lanes.WIDTH`, which cannot be imported without numba


def packed_shape(points: int, dimensions: int) -> tuple[int, int, int]:
    """The array shape of one packed Shape."""
    return -(-dimensions // 2), -(-points // LANES) * LANES, 2


def pack(codes: np.ndarray) -> np.ndarray:
    """int8 (N, n, d) to (N, d / 2, padded n, 2)."""
    count, points, dimensions = codes.shape
    pairs, width, _ = packed_shape(points, dimensions)
    full = np.zeros((count, width, 2 * pairs), np.int8)
    full[:, :points, :dimensions] = codes
    full[:, points:] = full[:, points - 1 : points]
    turned = np.ascontiguousarray(full.view(np.int16).transpose(0, 2, 1))  # a pair moves as one
    return turned.view(np.int8).reshape(count, pairs, width, 2)


def unpack(packed: np.ndarray, points: int, dimensions: int) -> np.ndarray:
    """The inverse of `pack`."""
    count, pairs, width, _ = packed.shape
    turned = np.ascontiguousarray(packed.view(np.int16)[..., 0].transpose(0, 2, 1))
    return turned.view(np.int8).reshape(count, width, 2 * pairs)[:, :points, :dimensions]
