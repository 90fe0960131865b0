"""Sorted projections, and their principal components as the sketch.

On a line, the EMD is the L1 distance between the sorted points. The vector holds the points'
projections on many directions, sorted and averaged in blocks.
"""

import numpy as np

from indexer.embeddings.product import product
from indexer.embeddings.protocol import Fitted
from indexer.threads import spans

DIRECTIONS, BLOCKS, SKETCH = 128, 4, 128
RESAMPLED = 128  # weighted points are replaced by this many of equal weight
SHORTLIST = 300


def fit(points: np.ndarray, weights: np.ndarray | None) -> Fitted:
    """Directions, and the principal axes of the sample's vectors."""
    directions = np.random.default_rng(0).normal(size=(points.shape[2], DIRECTIONS))
    fitted = {"directions": (directions / np.linalg.norm(directions, axis=0)).astype(np.float32)}
    vectors = np.zeros((len(points), DIRECTIONS * BLOCKS))
    for span in spans(len(points), 128):
        vectors[span] = embed(points[span], None if weights is None else weights[span], fitted)
    vectors -= vectors.sum(0) / max(len(vectors), 1)
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    return fitted | {"sketch": np.ascontiguousarray(axes[:, : -SKETCH - 1 : -1], np.float32)}


def embed(points: np.ndarray, weights: np.ndarray | None, fitted: Fitted) -> np.ndarray:
    """For each direction, the mean of each block of sorted projections."""
    if weights is not None:
        points = _resampled(points, weights)
    count, n, dimensions = points.shape
    along = product(points.reshape(-1, dimensions), fitted["directions"])
    along = np.ascontiguousarray(along.reshape(count, n, -1).transpose(0, 2, 1))
    along.sort()
    starts = np.arange(BLOCKS) * n // BLOCKS
    return np.add.reduceat(along, starts, axis=2).reshape(count, -1) / np.float32(n * DIRECTIONS)


def _resampled(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Repeat each point in proportion to its weight."""
    edges = np.rint(np.cumsum(weights, axis=1) * RESAMPLED).astype(np.intp)
    repeats = np.diff(edges, axis=1, prepend=0).ravel()
    dimensions = points.shape[2]
    return np.repeat(points.reshape(-1, dimensions), repeats, 0).reshape(-1, RESAMPLED, dimensions)
