"""Stored Shapes on the few axes along which their points vary most: a quick first bound.

Projecting points and clipping them to a box bring no two of them farther apart, so a lower bound on
the EMD of what is left, less the rounding, is one on the true EMD.
"""

import math
from dataclasses import dataclass

import numpy as np

from indexer.shapes.recipe import CODE_LIMIT
from indexer.shapes.stack import Stack
from indexer.transport.nearest import Probe, floors
from indexer.transport.packed import pack

AXES = 8  # more rule out too few more Shapes to pay for themselves
ZOOM = 2  # a projection's step is the stored one over this: little is clipped, and less is rounded
ROUNDING = math.sqrt(AXES) / 2 + 0.01  # the farthest that a point is moved, in a projection's steps


def principal_axes(sample: Stack) -> np.ndarray:
    """Orthonormal float32 (d, AXES) columns; none where a projection would save little."""
    dimensions = sample.recipe.dimensions
    if dimensions < 2 * AXES or sample.weights is not None:
        return np.empty((dimensions, 0), np.float32)
    points = sample.codes(slice(None))[0].reshape(-1, dimensions).astype(np.float32)
    _, axes = np.linalg.eigh((points.T @ points).astype(np.float64))
    return np.ascontiguousarray(axes[:, -AXES:], np.float32)


def projected_codes(stack: Stack, axes: np.ndarray) -> np.ndarray:
    """The packed codes of some Shapes on `axes`."""
    points = stack.codes(slice(None))[0].astype(np.float32)
    return pack(np.rint(_projected(points, axes)).astype(np.int8))


@dataclass(frozen=True, eq=False)
class ProjectionBound:
    """`packed` is `projected_codes(stack, axes)`."""

    stack: Stack
    axes: np.ndarray
    packed: np.ndarray

    def passing(
        self, probe: Probe, rows: np.ndarray, cutoff: float, jobs: int | None = 1
    ) -> np.ndarray:
        """Those of `rows` that may lie within `cutoff`."""
        if not self.axes.size or math.isinf(cutoff):
            return rows
        posed = probe.columns[:, : len(self.axes)].transpose(0, 2, 1)
        flat = Probe(_projected(posed, self.axes).transpose(0, 2, 1).copy(), probe.mass)
        limit = cutoff / self.stack.recipe.step * ZOOM + ROUNDING
        return rows[floors(flat, self.stack.points, self.packed, None, rows, limit, jobs) <= limit]


def _projected(points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return (points @ (axes * ZOOM)).clip(-CODE_LIMIT, CODE_LIMIT)
