"""The small fitted network that turns the features of a word's points into a Shape's points."""

import math
from typing import NamedTuple

import numpy as np

from indexer.errors import SettingsError
from indexer.runtime.kernel import kernel, routine
from indexer.runtime.lanes import WIDTH, larger, load, spread, store
from indexer.shapes.recipe import Arrays
from indexer.shapes.word_features import FEATURES

BLOCK = 2 * WIDTH  # columns that are summed together, and so the narrowest that a layer can be


class WordWeights(NamedTuple):
    """Features are whitened and go through two layers; both results are then projected."""

    mean: np.ndarray
    whitening: np.ndarray
    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray
    projection: np.ndarray
    position: np.ndarray

    @classmethod
    def of(cls, arrays: Arrays) -> "WordWeights":
        """Raises SettingsError unless the arrays fit together, which the kernel relies on."""
        if set(cls._fields) <= set(arrays):
            own = cls(*(np.array(arrays[name], np.float32, order="C") for name in cls._fields))
            layers = own.whitening, own.first, own.second, own.projection
            a, b, c, d = (layer.shape[-1] if layer.ndim else 0 for layer in layers)
            shapes = [(FEATURES,), (FEATURES, a), (a, b), (b,), (b, c), (c,), (a + c, d), (2,)]
            if [array.shape for array in own] == shapes and min(a, b, c, d) >= BLOCK:
                return own
        raise SettingsError("these weights are not for the words preset")

    @property
    def dimensions(self) -> int:
        """The number of a point's coordinates."""
        return 2 + self.projection.shape[1]

    def points_of(self, features: np.ndarray) -> np.ndarray:
        """Points from (n, FEATURES) float32 features: position, then a description of length 1."""
        return _points(features, *self)


@kernel
def _points(
    features: np.ndarray,
    mean: np.ndarray,
    whitening: np.ndarray,
    first: np.ndarray,
    first_bias: np.ndarray,
    second: np.ndarray,
    second_bias: np.ndarray,
    projection: np.ndarray,
    position: np.ndarray,
) -> np.ndarray:
    count, components, length = len(features), whitening.shape[1], projection.shape[1]
    both = np.empty((count, len(projection)), np.float32)  # the components, then the second layer
    hidden = np.empty((count, len(first_bias)), np.float32)
    points = np.empty((count, 2 + length), np.float32)
    offset, none, described = np.zeros(components, np.float32), np.int64(0), np.int64(2)
    for k in range(len(mean)):
        for j in range(components):
            offset[j] -= mean[k] * whitening[k, j]
    _layer(features, whitening, offset, -math.inf, both, none)
    _layer(both, first, first_bias, 0.0, hidden, none)
    _layer(hidden, second, second_bias, 0.0, both, components)
    _layer(both, projection, np.zeros(length, np.float32), -math.inf, points, described)
    for i in range(count):
        description, square = points[i, 2:], np.float32(1e-12)
        for j in range(length):
            square += description[j] * description[j]
        for j in range(length):
            description[j] /= np.sqrt(square)
        points[i, 0], points[i, 1] = features[i, 0] * position[0], features[i, 1] * position[1]
    return points


@routine
def _layer(
    values: np.ndarray, matrix: np.ndarray, bias: np.ndarray, floor: float, out: np.ndarray, at: int
) -> None:
    """Write `maximum(values[:, :len(matrix)] @ matrix + bias, floor)` into `out` from column `at`.

    Four rows of a block of sums stay in registers, which at this size takes half the time of BLAS.
    The last rows and the last block overlap those before.
    """
    (depth, width), least, last = matrix.shape, spread(floor), len(values) - 1
    for start in range(0, width, BLOCK):
        j = min(start, width - BLOCK)
        for a in range(0, len(values), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            a0 = b0 = c0 = d0 = load(bias, j)
            a1 = b1 = c1 = d1 = load(bias, j + WIDTH)
            for k in range(depth):
                left, right = load(matrix, k * width + j), load(matrix, k * width + j + WIDTH)
                p, q = spread(values[a, k]), spread(values[b, k])
                r, s = spread(values[c, k]), spread(values[d, k])
                a0, a1, b0, b1 = a0 + p * left, a1 + p * right, b0 + q * left, b1 + q * right
                c0, c1, d0, d1 = c0 + r * left, c1 + r * right, d0 + s * left, d1 + s * right
            for row, first, second in ((a, a0, a1), (b, b0, b1), (c, c0, c1), (d, d0, d1)):
                store(out, row * out.shape[1] + at + j, larger(first, least))
                store(out, row * out.shape[1] + at + j + WIDTH, larger(second, least))
