"""The artwork recipe: points along the edges of an icon, each with its colour and a description."""

import numpy as np

from indexer.errors import check_choice
from indexer.shape import PLAIN, Shape
from indexer.shapes.artwork_edges import DETAIL, FILLED, canvas_of, cells_of, paints_of, placing
from indexer.shapes.artwork_network import DESCRIPTION, describe_places, layers_of
from indexer.shapes.recipe import Arrays, Recipe

POINTS = 36
STEP = 1 / 160  # a description has length 1, so no coordinate comes near 127 steps

# From a cell to a point's first columns: x, y, lightness and the two hues. The network may ignore
# colour, so these keep apart what differs in colour alone.
POSITION, LIGHTNESS, HUE = 0.8 / FILLED, 0.08, 0.15
PLACE_AND_PAINTS = np.delete(np.diag([POSITION, POSITION, 0, LIGHTNESS, HUE, HUE]), 2, axis=1)
DIMENSIONS = PLACE_AND_PAINTS.shape[1] + DESCRIPTION
MIRROR = np.diag([-1.0] + [1.0] * (DIMENSIONS - 1))


def recipe(invariance: str, weights: Arrays) -> Recipe:
    """The recipe for upright search ("none"), or for search that ignores mirroring ("mirror")."""
    check_choice("the artwork preset's invariance", invariance, ("none", "mirror"))
    layers, identity = layers_of(weights), np.eye(DIMENSIONS)

    def describe(ink: np.ndarray, n: int) -> Shape:
        canvas = _canvas(ink)
        cells = cells_of(canvas, n)
        description = describe_places(canvas, cells[:, :2], layers)
        if invariance == "mirror":  # the mean of both views is the same for a mirror image
            description += describe_places(_canvas(ink[:, ::-1]), cells[:, :2] * (-1, 1), layers)
            description /= np.linalg.norm(description, axis=1, keepdims=True)
        return Shape(np.hstack([cells @ PLACE_AND_PAINTS, description]))

    return Recipe(
        layout=PLAIN,
        dimensions=DIMENSIONS,
        step=STEP,
        detail=DETAIL,
        describe=describe,
        locate=locate,
        choose_points=lambda inks: POINTS,
        poses=np.array([identity, MIRROR] if invariance == "mirror" else [identity]),
        coloured=True,
    )


def locate(ink: np.ndarray, n: int) -> np.ndarray:
    """The places of the points, in the ink's pixels."""
    to_ink = placing(*ink.shape[:2])
    return cells_of(_canvas(ink), n)[:, :2] @ to_ink[:, :2].T + to_ink[:, 2]


def _canvas(ink: np.ndarray) -> np.ndarray:
    paints = paints_of(np.ascontiguousarray(ink))
    return canvas_of(paints, placing(*paints.shape[:2]))
