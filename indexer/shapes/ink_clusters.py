"""The `ink-clusters` preset: k-means centres of the ink, each weighted by the ink that it holds.

This is the representation of section 6 of Ding and Xu. Positions are about the centroid, in units
of the ink's root-mean-square radius.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.shape import PLAIN, Shape
from indexer.shapes.poses import TURNS, canonical_turn, plane_poses
from indexer.shapes.recipe import CODE_LIMIT, Recipe

DETAIL = 48
STEP = 1 / 40
REACH = CODE_LIMIT * STEP  # in radii: a far speck is drawn in to here, so that every pose is stored
FEWEST, MOST = 20, 40
PIXELS_A_POINT = 6
LLOYD_ROUNDS = 10
PIXEL_VARIANCE = 1 / 6  # a pixel is a unit square, so even one alone has a radius


@cache
def recipe(invariance: str) -> Recipe:
    """The preset under an invariance."""
    poses = plane_poses(invariance, TURNS)
    turning = invariance in ("rotation", "both")

    def describe(ink: np.ndarray, n: int) -> Shape:
        centres, weights = cluster_ink(ink, n)
        points = centres - weights @ centres
        points /= np.sqrt(weights @ np.square(points).sum(axis=1) + PIXEL_VARIANCE)
        points *= REACH / np.maximum(np.hypot(*points.T), REACH)[:, None]
        return Shape(points @ canonical_turn(points, weights).T if turning else points, weights)

    return Recipe(
        layout=PLAIN,
        dimensions=2,
        step=STEP,
        detail=DETAIL,
        describe=describe,
        locate=lambda ink, n: cluster_ink(ink, n)[0],
        choose_points=_choose_points,
        poses=poses,
        weighted=True,
    )


def cluster_ink(ink: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The (k, 2) centres in pixels, and their shares of the ink: 0 where pixels run out."""
    ys, xs = np.nonzero(ink if ink.any() else np.ones_like(ink))
    grey = np.maximum(ink[ys, xs], 1).astype(np.float32)
    centres, mass = _k_means(xs.astype(np.float32), ys.astype(np.float32), grey, k)
    return centres, mass / mass.sum()


def _choose_points(inks: Sequence[np.ndarray]) -> int:
    pixels = np.median([ink.sum() / 255 for ink in inks]) if len(inks) else np.inf
    return int(np.clip(pixels / PIXELS_A_POINT, FEWEST, MOST))


@kernel
def _k_means(
    xs: np.ndarray, ys: np.ndarray, grey: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Lloyd's algorithm, seeded with the pixel that costs most, again and again.

    Such seeds need no chance, and they turn and mirror with the image.
    """
    count = len(grey)
    centres, sums, mass = np.zeros((k, 2)), np.zeros((k, 2)), np.zeros(k)
    gaps, owners = np.empty(count, np.float32), np.zeros(count, np.int32)
    x = y = total = 0.0
    for i in range(count):
        x, y, total = x + grey[i] * xs[i], y + grey[i] * ys[i], total + grey[i]
    for i in range(count):
        gaps[i] = (xs[i] - x / total) ** 2 + (ys[i] - y / total) ** 2

    for turn in range(LLOYD_ROUNDS):
        for j in range(k):
            if turn == 0:
                seed, most = 0, np.float32(0)
                for i in range(count):
                    if grey[i] * gaps[i] > most:
                        seed, most = i, grey[i] * gaps[i]
                centres[j, 0], centres[j, 1] = xs[seed], ys[seed]
            cx, cy, label = np.float32(centres[j, 0]), np.float32(centres[j, 1]), np.int32(j)
            for i in range(count):
                gap = (xs[i] - cx) * (xs[i] - cx) + (ys[i] - cy) * (ys[i] - cy)
                nearer = (j == 0) | (gap < gaps[i])
                gaps[i], owners[i] = gap if nearer else gaps[i], label if nearer else owners[i]
            sums[j, 0] = sums[j, 1] = mass[j] = 0.0
        for i in range(count):
            j = owners[i]
            sums[j, 0] += grey[i] * xs[i]
            sums[j, 1] += grey[i] * ys[i]
            mass[j] += grey[i]
        for j in range(k):
            if mass[j]:
                centres[j, 0], centres[j, 1] = sums[j, 0] / mass[j], sums[j, 1] / mass[j]
    return centres, mass
