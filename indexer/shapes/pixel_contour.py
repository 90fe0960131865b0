"""Nayyeri and Nasrudin's recipe: binarise, resize to 64x64, draw 150 contour pixels at random."""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from indexer.shape import PLAIN, Shape
from indexer.shapes.contours import sample, trace
from indexer.shapes.poses import TURNS, canonical_turn, plane_poses
from indexer.shapes.recipe import Recipe

SIDE = 64
POINTS = 150
CENTRE = (SIDE - 1) / 2
# Rounding moves a point by up to half a pixel's diagonal; it must still lie in the frame's disc.
RADIUS = CENTRE - 0.5**0.5
HALF_INK = 128


@cache
def recipe(invariance: str) -> Recipe:
    """The recipe under an invariance. Positions are whole pixels from 0 to 63.

    The paper stretches the ink to fill the frame. A stretch depends on how the ink is turned, so
    under rotation the contour keeps its proportions and fills the frame's inscribed disc. Its
    points are then evenly spaced: a random draw would move a copy farther than a look-alike lies.
    """
    turning = invariance in ("rotation", "both")
    return Recipe(
        layout=PLAIN,
        dimensions=2,
        step=1.0,
        detail=2 * SIDE,
        describe=_describe_turning if turning else _describe,
        locate=_locate_turning if turning else _locate,
        choose_points=_choose_points,
        poses=plane_poses(invariance, TURNS),
        centre=CENTRE,
    )


def _choose_points(inks: Sequence[np.ndarray]) -> int:
    return POINTS


def _describe(ink: np.ndarray, n: int) -> Shape:
    pixels = _contour(_bitmap(ink))
    return Shape(pixels[_draw(pixels, n)])


def _locate(ink: np.ndarray, n: int) -> np.ndarray:
    pixels = _contour(_bitmap(ink))
    return (pixels[_draw(pixels, n)] + 0.5) * np.divide(ink.shape, SIDE)[::-1] - 0.5


def _describe_turning(ink: np.ndarray, n: int) -> Shape:
    """Centre, orient and scale the contour so that it stays in the frame however it is turned."""
    points = _locate_turning(ink, n)
    offsets = points - points.mean(axis=0)
    scale = RADIUS / np.hypot(*offsets.T).max()
    return Shape(np.rint(offsets @ canonical_turn(offsets).T * scale + CENTRE))


def _locate_turning(ink: np.ndarray, n: int) -> np.ndarray:
    return sample(trace(ink, side=2 * SIDE, blur=1.0), n).positions


def _bitmap(ink: np.ndarray) -> np.ndarray:
    """The ink binarised and resized to the frame. Never empty."""
    shrink = max(ink.shape) / SIDE
    binary = Image.fromarray((ink >= min(HALF_INK, ink.max())).astype(np.float32))
    cover = np.asarray(binary.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    # Shrinking spreads a one-pixel line over two pixels, which share 1 / shrink of ink. Cutting
    # at half of that keeps the line whole.
    return cover >= min(0.5 / max(shrink, 1), cover.max())


def _contour(bitmap: np.ndarray) -> np.ndarray:
    """The (m, 2) x and y of the ink pixels that have a side on paper or on the frame."""
    edge = bitmap.copy()
    edge[1:-1, 1:-1] &= ~(
        bitmap[:-2, 1:-1] & bitmap[2:, 1:-1] & bitmap[1:-1, :-2] & bitmap[1:-1, 2:]
    )
    y, x = np.divmod(np.flatnonzero(edge), bitmap.shape[1])
    return np.column_stack([x, y])


def _draw(pixels: np.ndarray, n: int) -> np.ndarray:
    """The rows of n pixels drawn at random, with replacement only if there are fewer than n.

    The random numbers are a hash of the contour. Unlike the streams of NumPy's generators, that
    is the same in every release, so a query always gets the Shape that was stored.
    """
    count = len(pixels)
    stream = hashlib.shake_128(pixels.astype(np.uint8).tobytes()).digest(4 * max(count, n))
    keys = np.frombuffer(stream, "<u4")
    return np.sort(keys % count if count < n else np.argsort(keys, kind="stable")[:n])
