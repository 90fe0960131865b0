"""Sorted projections, and their principal components as the sketch.

On a line, the EMD is the L1 distance between the sorted points. The vector holds the points'
projections on many directions, sorted and averaged in blocks.
"""

from functools import cache

import numpy as np

from indexer.embeddings.protocol import Fitted
from indexer.runtime.kernel import kernel
from indexer.runtime.lanes import WIDTH, larger, load, smaller, spread, store
from indexer.transport.assignment import aligned

VERSION = 1
DIRECTIONS, BLOCKS, SKETCH = 64, 8, 128
RESAMPLED = 128  # weighted points are replaced by this many of equal weight
SHORTLIST_A_POINT, LEAST_SHORTLIST = 5, 320
WIDE, WIDE_SHORTLIST = 32, 800  # for points of more dimensions than this, as a word's are
PLANE_SHORTLIST = 480  # bare positions vary along few axes, which FAISS's four bits blur


def shortlist(points: int, dimensions: int) -> int:
    """A sketch of one length says less of a Shape that has more points, or more dimensions."""
    least = WIDE_SHORTLIST if dimensions > WIDE else LEAST_SHORTLIST
    return max(SHORTLIST_A_POINT * points, PLANE_SHORTLIST if dimensions == 2 else least)


def fit(points: np.ndarray, weights: np.ndarray | None) -> Fitted:
    """Directions, and the principal axes of the sample's vectors."""
    directions = np.random.default_rng(0).normal(size=(points.shape[2], DIRECTIONS))
    fitted = {"directions": (directions / np.linalg.norm(directions, axis=0)).astype(np.float32)}
    vectors = embed(points, weights, fitted)
    vectors -= vectors.sum(0) / max(len(vectors), 1)
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    return fitted | {"sketch": np.ascontiguousarray(axes[:, : -SKETCH - 1 : -1], np.float32)}


def embed(points: np.ndarray, weights: np.ndarray | None, fitted: Fitted) -> np.ndarray:
    """For each direction, the mean of each block of sorted projections."""
    if weights is not None:
        points = _resampled(points, weights)
    return _sorted_blocks(points, fitted["directions"], _sorting_network(points.shape[1]))


@cache
def _sorting_network(n: int) -> np.ndarray:
    """Batcher's merge exchange: pairs of places to put in order, which sort any n values."""
    pairs, top = [], 1 << (n - 1).bit_length() >> 1
    for stride in (top >> shift for shift in range(top.bit_length())):
        gap, half, side = stride, top, 0
        while gap:
            pairs += [(i, i + gap) for i in range(n - gap) if i & stride == side]
            gap, half, side = half - stride, half >> 1, stride
    return np.array(pairs, np.int64).reshape(-1, 2)


@kernel
def _sorted_blocks(points: np.ndarray, directions: np.ndarray, network: np.ndarray) -> np.ndarray:
    """A network has no branches, so each lane sorts the projections on one direction."""
    count, n, dimensions = points.shape
    width = directions.shape[1]
    vectors = np.empty((count, BLOCKS * width), np.float32)
    along, share = aligned(n, WIDTH).view(np.float32), spread(1 / (n * width))
    zero = spread(0.0)
    for shape in range(count):
        for j in range(0, width, WIDTH):
            for i in range(0, n, 2):  # two sums at once hide each other's waits
                other = min(i + 1, n - 1)
                first, second, a, b = points[shape, i], points[shape, other], zero, zero
                for axis in range(dimensions):
                    lanes = load(directions, axis * width + j)
                    a, b = a + spread(first[axis]) * lanes, b + spread(second[axis]) * lanes
                store(along, i * WIDTH, a)
                store(along, other * WIDTH, b)
            for pair in range(len(network)):
                low, high = network[pair, 0] * WIDTH, network[pair, 1] * WIDTH
                a, b = load(along, low), load(along, high)
                store(along, low, smaller(a, b))
                store(along, high, larger(a, b))
            for block in range(BLOCKS):
                mass = zero
                for i in range(block * n // BLOCKS, (block + 1) * n // BLOCKS):
                    mass = mass + load(along, i * WIDTH)
                store(vectors, (shape * BLOCKS + block) * width + j, mass * share)
    return vectors


def _resampled(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Repeat each point in proportion to its weight."""
    edges = np.rint(np.cumsum(weights, axis=1) * RESAMPLED).astype(np.intp)
    repeats = np.diff(edges, axis=1, prepend=0).ravel()
    dimensions = points.shape[2]
    return np.repeat(points.reshape(-1, dimensions), repeats, 0).reshape(-1, RESAMPLED, dimensions)
