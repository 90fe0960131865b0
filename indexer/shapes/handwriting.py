"""The handwriting recipe: upright contour points with their direction and context."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from indexer.errors import check_choice
from indexer.shape import Layout, Shape
from indexer.shapes import strokes
from indexer.shapes.context import OUTPUTS, context, shipped_weights
from indexer.shapes.recipe import Recipe

VERSION = 1
TANGENT = 0.7  # its length, beside positions of radius 1
STEP = 1 / 32
POINTS = (64, 128, 192, 256)
COMPLEXITY_PER_POINT = 1.7  # digits have a complexity near 70, Chinese characters near 200
MIRROR = np.diag([-1.0, 1.0, 1.0, -1.0] + [1.0, -1.0] * (OUTPUTS // 2))
_IN_STEPS = np.array([1, 1, TANGENT, TANGENT]) / STEP


def _context(points: np.ndarray, mirrored: bool) -> np.ndarray:
    return context(points, shipped_weights())


LAYOUT = Layout(TANGENT, _context)


@cache
def recipe(invariance: str) -> Recipe:
    """The recipe for upright search ("none"), or for search that ignores mirroring ("mirror")."""
    check_choice("invariance", invariance, ("none", "mirror"))
    identity = np.eye(len(MIRROR))
    return Recipe(
        version=VERSION,
        layout=LAYOUT,
        dimensions=len(MIRROR),
        step=STEP,
        detail=strokes.DETAIL,
        describe=describe,
        locate=strokes.locate,
        choose_points=choose_points,
        poses=np.array([identity, MIRROR] if invariance == "mirror" else [identity]),
    )


def describe(ink: np.ndarray, n: int) -> Shape:
    """The Shape of `ink`. Its context is that of the points as they will be stored."""
    points = strokes.measure(ink, n)
    points = np.rint(points * _IN_STEPS) * STEP
    return Shape(np.concatenate([points, _context(points, False)], axis=1), layout=LAYOUT)


def choose_points(inks: Sequence[np.ndarray]) -> int:
    """The fewest points that hold the median perimetric complexity: perimeter squared by area."""
    measures = (strokes.trace_strokes(ink, POINTS[1]).measures() for ink in inks)
    complexities = [lengths.sum() ** 2 / areas.sum() for lengths, areas in measures]
    wanted = np.median(complexities or [0]) / COMPLEXITY_PER_POINT
    return next((n for n in POINTS if n >= wanted), POINTS[-1])
