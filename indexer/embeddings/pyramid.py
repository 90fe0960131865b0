"""Nayyeri and Nasrudin's embedding of the EMD into L1, and their 0/1 sketch of it.

The mass in each pixel of the 64x64 frame is summed in blocks of 2x2, again and again, down to one
cell. As in Indyk and Thaper, each level is weighted by its cell size: mass that two shapes do not
share within a cell has to travel about that far.
"""

import numpy as np

from indexer.embeddings.protocol import Fitted

VERSION = 1
SIDE = 64
CELL_SIZES = 2 ** np.arange(SIDE.bit_length())  # in pixels, the finest level first
DIMENSIONS = int(((SIDE // CELL_SIZES) ** 2).sum())
SKETCH_SIZE = 256
SKETCH_SEED = 0
SHORTLIST = 1000


def shortlist(points: int, dimensions: int) -> int:
    """The 0/1 sketch is coarse, whatever the number of points."""
    return SHORTLIST


def embed(
    points: np.ndarray, weights: np.ndarray | None = None, fitted: Fitted | None = None
) -> np.ndarray:
    """The float32 (N, 5461) pyramids of `points` (N, n, 2), each level row by row.

    A position counts for the nearest pixel of the frame. `weights` (N, n) sum to 1, and are equal
    if None. Nothing that is `fitted` enters the pyramid.
    """
    count, n, _ = points.shape
    x, y = np.rint(points).clip(0, SIDE - 1).astype(np.intp).transpose(2, 0, 1)
    mass = np.full(count * n, 1 / n, np.float32) if weights is None else weights.ravel()
    vectors = np.zeros(count * DIMENSIONS, np.float32)
    level_start = np.arange(count)[:, None] * DIMENSIONS
    for level, size in enumerate(CELL_SIZES.tolist()):
        across = SIDE // size
        cells = level_start + (y >> level) * across + (x >> level)
        np.add.at(vectors, cells.ravel(), (size * mass).astype(np.float32))
        level_start += across * across
    return vectors.reshape(count, DIMENSIONS)


def zero_one_matrix(dimensions: int, k: int = SKETCH_SIZE) -> np.ndarray:
    """The k random 0/1 vectors r that all shapes share, as float32 columns (dimensions, k).

    The L1 distance between `a @ matrix` and `b @ matrix` is the sum of |r . (a - b)|.
    """
    bits = np.random.default_rng(SKETCH_SEED).integers(0, 2, (dimensions, k), np.uint8)
    return bits.astype(np.float32)


def fit(points: np.ndarray, weights: np.ndarray | None) -> Fitted:
    """The paper's sketch, which is the same for every collection."""
    return {"sketch": zero_one_matrix(DIMENSIONS)}
