"""What surrounds each point of a contour, as a few numbers from a small fitted network.

The network looks twice through a 3 x 3 grid of soft windows about each point: closely, at the
directions of the contour, then widely, at what the first look found at the other points. It reads
nothing but positions and tangents, whatever their number, order, place and scale.

Its weights are tied so that a mirror image keeps the even-numbered outputs and negates the others.
`indexer.fitting.handwriting` fits them.
"""

import math
from typing import NamedTuple

import numpy as np

from indexer.runtime.kernel import inlined, kernel
from indexer.runtime.lanes import WIDTH, load, spread, store
from indexer.shapes.recipe import Arrays
from indexer.shapes.strokes import standardised

OUTPUTS = 20
GRID = 3
WINDOWS = GRID * GRID
CLOSE, WIDE = 0.3, 0.8  # in radii: how far apart the windows of each look lie
COMPASS = 8  # directions told apart; a stroke's two edges run in opposite ones
GAIN = 8.0  # with the next, this brings what a window holds near mean 0 and variance 1
TYPICAL_ROOT = 0.4

# Takes a point to twice the cosine between its tangent and each direction of the compass.
_HEADINGS = np.zeros((4, WIDTH), np.float32)
_HEADINGS[2:, :COMPASS] = [
    2 * f(2 * np.pi * np.arange(COMPASS) / COMPASS) for f in (np.cos, np.sin)
]


class Weights(NamedTuple):
    """Float32 (inputs, outputs) matrices. `close` and `wide` end with a row of biases."""

    close: np.ndarray
    message: np.ndarray
    wide: np.ndarray
    output: np.ndarray


def network_weights(arrays: Arrays) -> Weights:
    """Fitted weights as the network takes them, each matrix padded to whole lanes."""
    matrices = [arrays[name].astype(np.float32) for name in Weights._fields]
    return Weights(*(np.pad(one, ((0, 0), (0, -one.shape[1] % WIDTH))) for one in matrices))


def context(points: np.ndarray, weights: Weights) -> np.ndarray:
    """(n, OUTPUTS) for points whose first four columns are position and tangent."""
    return _network(np.array(points[:, :4], np.float64, order="C"), *weights)[:, :OUTPUTS]


@kernel
def _network(
    points: np.ndarray, close: np.ndarray, message: np.ndarray, wide: np.ndarray, output: np.ndarray
) -> np.ndarray:
    strokes = standardised(points).astype(np.float32)
    seen = _rectified(matrix_product(close_look(strokes), close), 0.0)
    heard = matrix_product(windows(strokes, WIDE), matrix_product(seen, message))
    return matrix_product(_rectified(matrix_product(_joined(heard, seen), wide), 0.0), output)


@inlined
def close_look(strokes: np.ndarray) -> np.ndarray:
    """For each point: the root of each direction's mass in each window, the point itself, and 1."""
    headings = _rectified(matrix_product(strokes, _HEADINGS.copy()), 1.0)
    return _joined(_roots(matrix_product(windows(strokes, CLOSE), headings)), strokes)


@inlined
def _roots(masses: np.ndarray) -> np.ndarray:
    roots = np.empty((len(masses), COMPASS), np.float32)
    for i in range(len(masses)):
        for way in range(COMPASS):
            roots[i, way] = np.sqrt(masses[i, way]) - np.float32(TYPICAL_ROOT)
    return roots


@kernel
def _rectified(values: np.ndarray, floor: float) -> np.ndarray:
    for i in range(len(values)):
        for j in range(values.shape[1]):
            values[i, j] = max(values[i, j] - np.float32(floor), np.float32(0))
    return values


@kernel
def _joined(seen: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Each point's WINDOWS rows of `seen`, its row of `own`, and 1 for the biases, side by side."""
    width, flat = WINDOWS * seen.shape[1], seen.reshape(-1)
    joined = np.empty((len(own), width + own.shape[1] + 1), np.float32)
    for i in range(len(own)):
        row, windowed, rest = joined[i], flat[i * width :], joined[i, width:]
        for j in range(width):
            row[j] = windowed[j]
        for j in range(own.shape[1]):
            rest[j] = own[i, j]
        row[-1] = 1
    return joined


@kernel
def windows(strokes: np.ndarray, spacing: float) -> np.ndarray:
    """(n * WINDOWS, n): the weight of every point in each window of each point, row by row."""
    n, whole = len(strokes), len(strokes) // WIDTH * WIDTH
    places, bells = np.empty((2, n), np.float32), np.empty((2, GRID, n), np.float32)
    for j in range(n):
        places[0, j], places[1, j] = strokes[j, 0] / spacing, strokes[j, 1] / spacing
    weights = np.empty((n * WINDOWS, n), np.float32)
    height = np.float32(math.sqrt(GAIN / (n * spacing)))
    for i in range(n):
        for axis in range(2):
            for cell in range(GRID):
                centre = places[axis, i] + np.float32(cell - GRID // 2)
                for j in range(n):  # a polynomial bell, since exp does not vectorise
                    off = places[axis, j] - centre
                    arch = max(np.float32(1) - np.float32(0.5) * off * off, np.float32(0))
                    bells[axis, cell, j] = height * arch * arch
        for row in range(GRID):
            for cell in range(GRID):
                at, across, down = (i * WINDOWS + row * GRID + cell) * n, cell * n, (GRID + row) * n
                for j in range(0, whole, WIDTH):
                    store(weights, at + j, load(bells, across + j) * load(bells, down + j))
                for j in range(whole, n):
                    weights[at // n, j] = bells[0, cell, j] * bells[1, row, j]
    return weights


@kernel
def matrix_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b` for a narrow b of whole lanes. Unlike BLAS, it starts no threads."""
    inner, width = b.shape
    result, last = np.empty((len(a), width), np.float32), len(a) - 1
    # Six rows share each load of b, and fill AVX2's registers. The last may be done again.
    for i0 in range(0, len(a), 6):
        i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
        i4, i5 = min(i0 + 4, last), min(i0 + 5, last)
        a0, a1, a2, a3, a4, a5 = a[i0], a[i1], a[i2], a[i3], a[i4], a[i5]
        for j in range(0, width, WIDTH):
            s0 = s1 = s2 = s3 = s4 = s5 = spread(0.0)
            for k in range(inner):
                lanes = load(b, k * width + j)
                s0, s1 = s0 + spread(a0[k]) * lanes, s1 + spread(a1[k]) * lanes
                s2, s3 = s2 + spread(a2[k]) * lanes, s3 + spread(a3[k]) * lanes
                s4, s5 = s4 + spread(a4[k]) * lanes, s5 + spread(a5[k]) * lanes
            store(result, i0 * width + j, s0)
            store(result, i1 * width + j, s1)
            store(result, i2 * width + j, s2)
            store(result, i3 * width + j, s3)
            store(result, i4 * width + j, s4)
            store(result, i5 * width + j, s5)
    return result
