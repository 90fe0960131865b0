"""The handwriting recipe: upright contour points with their direction and context."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from indexer.errors import check_choice
from indexer.shape import Layout, Shape
from indexer.shapes import strokes
from indexer.shapes.context import OUTPUTS, Weights, context, network_weights
from indexer.shapes.recipe import Arrays, Recipe

TANGENT = 0.7  # its length, beside positions of radius 1
STEP = 1 / 32
POINTS = (64, 128, 192, 256)
COMPLEXITY_PER_POINT = 1.7  # digits have a complexity near 70, Chinese characters near 200
MIRROR = np.diag([-1.0, 1.0, 1.0, -1.0] + [1.0, -1.0] * (OUTPUTS // 2))
_IN_STEPS = np.array([1, 1, TANGENT, TANGENT]) / STEP


def recipe(invariance: str, weights: Arrays) -> Recipe:
    """The recipe for upright search ("none"), or for search that ignores mirroring ("mirror")."""
    check_choice("invariance", invariance, ("none", "mirror"))
    identity, network = np.eye(len(MIRROR)), network_weights(weights)
    layout = Layout(TANGENT, partial(_context, network))

    def describe(ink: np.ndarray, n: int) -> Shape:
        """The context is that of the points as they will be stored."""
        points = np.rint(strokes.measure(ink, n) * _IN_STEPS) * STEP
        return Shape(np.concatenate([points, context(points, network)], axis=1), layout=layout)

    return Recipe(
        layout=layout,
        dimensions=len(MIRROR),
        step=STEP,
        detail=strokes.DETAIL,
        describe=describe,
        locate=strokes.locate,
        choose_points=choose_points,
        poses=np.array([identity, MIRROR] if invariance == "mirror" else [identity]),
    )


def _context(network: Weights, points: np.ndarray, mirrored: bool) -> np.ndarray:
    return context(points, network)


def choose_points(inks: Sequence[np.ndarray]) -> int:
    """The fewest points that hold the median perimetric complexity: perimeter squared by area."""
    measures = (strokes.trace_strokes(ink, POINTS[1]).measures() for ink in inks)
    complexities = [lengths.sum() ** 2 / areas.sum() for lengths, areas in measures]
    wanted = np.median(complexities or [0]) / COMPLEXITY_PER_POINT
    return next((n for n in POINTS if n >= wanted), POINTS[-1])
