"""Whether two inks are one drawing: lay one over the other, and see what is left over."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from indexer.shapes.poses import TURNS, canonical_turn, plane_poses

SIDE = 72  # larger ink is reduced, which loses only what the blur would
LEAST_BLUR = 0.9  # pixels of the coarser ink: hides resampling and compression
BLUR = 0.05  # of the radius: hides a change in the weight of thin strokes
GLANCE = 3  # the pose is chosen on every third pixel
STEPS = 2  # of Gauss-Newton; the moments leave under a pixel to correct
DRIFT = 0.4  # how far resampling can move the edges of a copy, as a share of the blur
# Blobs and bars agree by chance, so they get less room: these shares, at these values of `fill`.
FILLS, ROOM = (0.55, 0.9), (1.0, 0.45)
LEGIBLE_RADIUS = 5.0  # pixels; smaller glyphs agree by chance too
RULE_LENGTH, RULE_COVER = 6, 0.8  # a rule is this many times as long as wide, and fills its box
TURNING = ("rotation", "both")


@dataclass(frozen=True, eq=False)
class Ink:
    """Coverage (h, w), with its centroid (x, y) and root-mean-square radius in pixels.

    `fill` is its area over that of the ellipse with the same moments: near 1 for a blob or a bar.
    """

    coverage: np.ndarray
    centre: np.ndarray
    radius: float
    fill: float

    @classmethod
    def of(cls, ink: np.ndarray) -> "Ink":
        cell = math.ceil(max(ink.shape) / SIDE)
        if cell > 1:
            ink = np.pad(ink, [(0, -side % cell) for side in ink.shape])
            ink = ink.reshape(len(ink) // cell, cell, -1, cell).mean(1, np.float32).mean(2)
        coverage = ink.astype(np.float32) / 255
        rows, columns = ink.nonzero()
        places, weights = np.array([columns, rows], float), coverage[rows, columns]
        area = float(weights.sum())
        centre = places @ weights / area
        places -= centre[:, None]
        (xx, xy), (_, yy) = (places * weights) @ places.T / area + np.eye(2) / 12  # a pixel's own
        ellipse = 4 * math.pi * math.sqrt(xx * yy - xy * xy)
        return cls(coverage, centre, math.sqrt(xx + yy), area / ellipse)

    @property
    def is_rule(self) -> bool:
        """Whether this is a level or upright line, which any other such line matches."""
        solid = self.coverage > self.coverage.max() / 2
        width, length = sorted(np.count_nonzero(solid.any(axis)) for axis in (0, 1))
        return bool(length >= RULE_LENGTH * width and solid.sum() >= RULE_COVER * width * length)

    @cached_property
    def turn(self) -> np.ndarray:
        """The rotation to its standard orientation."""
        y, x = self.coverage.nonzero()
        return canonical_turn(np.column_stack([x, y]), self.coverage[y, x])

    def blurred(self, sigma: float) -> tuple[np.ndarray, np.ndarray]:
        """The coverage, blurred within a margin, and where the centroid lies in it."""
        margin, (height, width) = math.ceil(3 * sigma) + 1, self.coverage.shape
        plane = np.zeros((height + 2 * margin, width + 2 * margin), np.float32)
        plane[margin:-margin, margin:-margin] = self.coverage
        return ndimage.gaussian_filter(plane, sigma, mode="constant"), self.centre + margin


def mismatch(a: Ink, b: Ink, invariance: str) -> float:
    """How far two inks differ: 0 not at all, and 1 as far as a poor copy can.

    Both are blurred to what the coarser can show. Place, size, strength and whatever `invariance`
    ignores are fitted, and what is left is read as a drift of the edges.
    """
    if a.is_rule and b.is_rule:
        return math.inf
    coarse, fine = sorted((a, b), key=lambda ink: ink.radius)
    scale, sigma = fine.radius / coarse.radius, max(LEAST_BLUR, BLUR * coarse.radius)
    stride = round(sigma)
    plane, centre = coarse.blurred(sigma)
    plane = plane[::stride, ::stride]
    other, other_centre = fine.blurred(sigma * scale)
    offsets = np.indices(plane.shape).reshape(2, -1)[::-1] * stride - centre[:, None]
    (x, y), target = offsets, plane.ravel()
    dy, dx = (slope.ravel() / stride for slope in np.gradient(plane))

    def laid(pose: np.ndarray, every: int = 1) -> np.ndarray:
        places = scale * pose @ offsets[:, ::every] + other_centre[:, None]
        return ndimage.map_coordinates(other, places[::-1], order=1)

    poses = _poses(coarse, fine, invariance)
    pose, glance = poses[0], target[::GLANCE]
    if len(poses) > 1:
        pose = min(poses, key=lambda pose: np.abs(laid(pose, GLANCE) - glance).sum())
    turning = (dy * x - dx * y) * (invariance in TURNING)
    basis = np.array([target, dx, dy, dx * x + dy * y, turning])
    solver = np.linalg.pinv(basis @ basis.T, hermitian=True) @ basis
    for _ in range(STEPS):
        gain, *motion = solver @ laid(pose)
        right, down, growth, turn = np.array(motion) / max(gain, 0.5)
        offsets = offsets - [right + growth * x - turn * y, down + growth * y + turn * x]
    seen = laid(pose)
    if not (overlap := seen @ target):
        return math.inf
    left = seen * ((target @ target) / overlap) - target
    drift = math.sqrt((left @ left) / (dx @ dx + dy @ dy)) / sigma
    room = np.interp(coarse.fill, FILLS, ROOM) * min(coarse.radius / LEGIBLE_RADIUS, 1) ** 2
    return float(drift / (DRIFT * room))


def _poses(coarse: Ink, fine: Ink, invariance: str) -> list[np.ndarray]:
    """The matrices that may take offsets in the coarse ink to those in the fine one."""
    poses = plane_poses(invariance, TURNS)
    if invariance in TURNING:
        return [np.eye(2), *(fine.turn.T @ poses @ coarse.turn)]
    return list(poses)
