"""The handwriting recipe: upright contour points with their direction and context."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from indexer.errors import check_choice
from indexer.shape import Layout, Shape
from indexer.shapes.contours import Outline, Samples, sample, trace
from indexer.shapes.recipe import Recipe

SIDE, BLUR, TANGENT = 64, 1.0, 0.6
MIRROR = np.array([-1, 1, 1, -1] + [1, -1] * 2 + [-1, 1] * 2 + [1, -1] * 2, float)


def _context(points: np.ndarray, mirrored: bool = False) -> np.ndarray:
    offsets = points[None, :, :2] - points[:, None, :2]
    near = np.exp(-2 * (offsets**2).sum(2))
    near /= near.sum(1, keepdims=True)
    x, y = points[:, 2:4].T / TANGENT
    waves = np.stack([x * x - y * y, 2 * x * y], 1)
    sides = [(near * offsets[..., axis]) @ waves * 3 for axis in (0, 1)]
    return np.hstack(
        [near @ waves, near @ points[:, 2:4] * 2, sides[0], -sides[0], sides[1], sides[1]]
    )[:, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]] * np.repeat([1, 1, 0.7, 0.7, 0.7, 0.7], 2)


LAYOUT = Layout(TANGENT, _context)


def _samples(ink: np.ndarray, n: int) -> tuple[Samples, np.ndarray]:
    outline = trace(ink, side=SIDE, blur=BLUR)
    spread = outline.vertices.std(0)
    scale = spread**-0.6
    scale /= np.hypot(*(spread * scale))
    return sample(Outline(outline.vertices * scale, outline.starts), n, bonus=0.5), scale


def _describe(ink: np.ndarray, n: int) -> Shape:
    found, _ = _samples(ink, n)
    points = np.hstack([found.positions - found.positions.mean(0), TANGENT * found.tangents])
    return Shape(np.hstack([points, _context(points)]), layout=LAYOUT)


def _locate(ink: np.ndarray, n: int) -> np.ndarray:
    found, scale = _samples(ink, n)
    return found.positions / scale


def _choose_points(inks: Sequence[np.ndarray]) -> int:
    return 64


@cache
def recipe(invariance: str) -> Recipe:
    """The recipe for upright search ("none"), or for search that ignores mirroring ("mirror")."""
    check_choice("invariance", invariance, ("none", "mirror"))
    poses = np.array([np.eye(len(MIRROR)), np.diag(MIRROR)][: 1 + (invariance == "mirror")])
    return Recipe(1, LAYOUT, len(MIRROR), 1 / 40, 128, _describe, _locate, _choose_points, poses)
