"""Whether two inks are one drawing: lay one over the other, and see what is left over."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indexer.runtime.kernel import kernel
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
SKEW_GAP = 0.22  # half as much again as poor copies show; it spares most pairs the fitting
HUE_GAP = 0.1  # artwork in other colours is no copy
WHITE_INK = 32  # levels; paler ink would not show on paper
TURNING = ("rotation", "both")


@dataclass(frozen=True, eq=False)
class Ink:
    """Coverage (h, w), with its centroid (x, y) and root-mean-square radius in pixels.

    `fill` is its area over that of the ellipse with the same moments: near 1 for a blob or a bar.
    `skew` is that ellipse's elongation, from 0 to 1, in twice the direction of its long axis.
    `hue` is how much of red, green and blue it takes from white paper, the most being about 1.
    """

    coverage: np.ndarray
    centre: np.ndarray
    radius: float
    fill: float
    skew: complex
    hue: np.ndarray

    @classmethod
    def of(cls, ink: np.ndarray) -> "Ink":
        ink, hue = (ink, np.ones(3)) if ink.ndim == 2 else _printed(ink)
        coverage = _coverage(np.ascontiguousarray(ink), math.ceil(max(ink.shape) / SIDE))
        area, x, y, xx, xy, yy = _moments(coverage)
        ellipse = 4 * math.pi * math.sqrt(xx * yy - xy * xy)
        skew = complex(xx - yy, 2 * xy) / (xx + yy)
        return cls(coverage, np.array([x, y]), math.sqrt(xx + yy), area / ellipse, skew, hue)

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
        margin = math.ceil(3 * sigma) + 1
        down, across = (_blurring(side, margin, sigma) for side in self.coverage.shape)
        return down @ self.coverage @ across.T, self.centre + margin


def _printed(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How strongly coloured ink marks white paper, which shows its inner edges, and its hue."""
    taken = ink[..., :1] - ink[..., 1:]
    strength = taken.max(axis=2)
    if strength.max() < WHITE_INK:
        return ink[..., 0], np.zeros(3)
    return strength, taken.sum(axis=(0, 1)) / strength.sum()


@kernel
def _coverage(ink: np.ndarray, cell: int) -> np.ndarray:
    """The share of each square of `cell` pixels a side that ink covers."""
    height, width = ink.shape
    coverage = np.zeros((-(-height // cell), -(-width // cell)), np.float32)
    for i in range(height):
        for j in range(width):
            coverage[i // cell, j // cell] += ink[i, j] / (255 * cell * cell)
    return coverage


@kernel
def _moments(coverage: np.ndarray) -> tuple[float, float, float, float, float, float]:
    """The area, the centroid, and the covariances xx, xy and yy, with a pixel's own spread."""
    area = x = y = xx = xy = yy = 0.0
    for i in range(len(coverage)):
        for j in range(coverage.shape[1]):
            mass = np.float64(coverage[i, j])
            area, x, y = area + mass, x + mass * j, y + mass * i
            xx, xy, yy = xx + mass * j * j, xy + mass * i * j, yy + mass * i * i
    x, y = x / area, y / area
    return area, x, y, xx / area - x * x + 1 / 12, xy / area - x * y, yy / area - y * y + 1 / 12


def _blurring(pixels: int, margin: int, sigma: float) -> np.ndarray:
    """The matrix that blurs one axis and widens it. Small inks go far quicker than by a filter."""
    offsets = np.arange(1 - pixels - margin, pixels + margin)
    bell = np.exp(offsets**2 * (-0.5 / sigma**2)) * (np.abs(offsets) <= 4 * sigma + 0.5)
    steps = np.arange(pixels + 2 * margin)[:, None] + np.arange(pixels - 1, -1, -1)
    return (bell / bell.sum()).astype(np.float32)[steps]


def mismatch(a: Ink, b: Ink, invariance: str) -> float:
    """How far two inks differ: 0 not at all, and 1 as far as a poor copy can.

    Both are blurred to what the coarser can show. Place, size, strength and whatever `invariance`
    ignores are fitted, and what is left is read as a drift of the edges.
    """
    if _skew_gap(a.skew, b.skew, invariance) > SKEW_GAP or (a.is_rule and b.is_rule):
        return math.inf
    if np.abs(a.hue - b.hue).max() > HUE_GAP:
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
        return _sampled(other, scale * pose @ offsets[:, ::every] + other_centre[:, None])

    poses = _poses(coarse, fine, invariance)
    pose, glance = poses[0], target[::GLANCE]
    if len(poses) > 1:
        pose = min(poses, key=lambda pose: np.abs(laid(pose, GLANCE) - glance).sum())
    turning = (dy * x - dx * y) * (invariance in TURNING)
    basis = np.array([target, dx, dy, dx * x + dy * y, turning])
    solver = np.linalg.lstsq(basis @ basis.T, np.eye(len(basis)))[0] @ basis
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


def _skew_gap(a: complex, b: complex, invariance: str) -> float:
    if invariance in TURNING:
        return abs(abs(a) - abs(b))
    return min(abs(a - b), abs(a - b.conjugate())) if invariance == "mirror" else abs(a - b)


@kernel
def _sampled(plane: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The plane at each of (2, n) places x and y, between its pixels too; 0 outside it."""
    values = np.empty(places.shape[1], np.float32)
    for at in range(len(values)):
        x, y, values[at] = places[0, at], places[1, at], 0
        if 0 <= x < plane.shape[1] - 1 and 0 <= y < len(plane) - 1:
            i, j = int(y), int(x)
            above = plane[i, j] + (x - j) * (plane[i, j + 1] - plane[i, j])
            below = plane[i + 1, j] + (x - j) * (plane[i + 1, j + 1] - plane[i + 1, j])
            values[at] = above + (y - i) * (below - above)
    return values


def _poses(coarse: Ink, fine: Ink, invariance: str) -> list[np.ndarray]:
    """The matrices that may take offsets in the coarse ink to those in the fine one."""
    poses = plane_poses(invariance, TURNS)
    if invariance in TURNING:
        return [np.eye(2), *(fine.turn.T @ poses @ coarse.turn)]
    return list(poses)
