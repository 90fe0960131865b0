"""Ink as points along its normalised contours: what the handwriting recipe measures directly."""

import math

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.shapes.contours import Contours, Samples, sample, trace
from indexer.shapes.normalise import Strengths, normalise

DETAIL = 128  # pixels: more ink than this adds nothing to the finest grid
CELLS_PER_ROOT_POINT = 6  # the tracing grid's side is this times the root of the number of points
SIDES = (48, 96)  # and lies between these
BLUR = 0.65  # in cells
DOT_BONUS = 0.8  # in radii: the length that each contour is credited with when points are shared
TANGENT_SPAN = 0.75  # in spacings
STRENGTHS = Strengths()


def trace_strokes(ink: np.ndarray, n: int) -> Contours:
    """The contours of `ink`, in as much detail as `n` points can hold."""
    side = min(max(round(CELLS_PER_ROOT_POINT * math.sqrt(n)), SIDES[0]), SIDES[1])
    return trace(ink, side=side, blur=BLUR)


def measure(
    ink: np.ndarray, n: int, *, strengths: Strengths = STRENGTHS, dot_bonus: float = DOT_BONUS
) -> np.ndarray:
    """(n, 4) positions and tangents, standardised."""
    found = _sample(trace_strokes(ink, n), n, strengths, dot_bonus)
    return standardised(np.concatenate([found.positions, found.tangents], axis=1))


def locate(ink: np.ndarray, n: int) -> np.ndarray:
    """Where in the ink's pixels the points of `measure` lie."""
    outline = trace_strokes(ink, n)
    places, numbers = (
        _sample(outline, n, STRENGTHS, DOT_BONUS).places,
        np.arange(len(outline.vertices)),
    )
    return np.stack([np.interp(places, numbers, axis) for axis in outline.vertices.T], axis=1)


def _sample(outline: Contours, n: int, strengths: Strengths, dot_bonus: float) -> Samples:
    return sample(normalise(outline, strengths), n, bonus=dot_bonus, span=TANGENT_SPAN)


@kernel
def standardised(points: np.ndarray) -> np.ndarray:
    """In place: centre the positions, scale them to an RMS radius of 1, make the tangents unit."""
    n = len(points)
    mean_x = mean_y = square = 0.0
    for i in range(n):
        mean_x, mean_y = mean_x + points[i, 0], mean_y + points[i, 1]
    mean_x, mean_y = mean_x / n, mean_y / n
    for i in range(n):
        square += (points[i, 0] - mean_x) ** 2 + (points[i, 1] - mean_y) ** 2
    radius = math.sqrt(square / n) or 1.0
    for i in range(n):
        length = math.sqrt(points[i, 2] ** 2 + points[i, 3] ** 2) or 1.0
        points[i, 0] = (points[i, 0] - mean_x) / radius
        points[i, 1] = (points[i, 1] - mean_y) / radius
        points[i, 2], points[i, 3] = points[i, 2] / length, points[i, 3] / length
    return points
