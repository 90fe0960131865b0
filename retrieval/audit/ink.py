"""Whether two inks are one drawing: lay one over the other, and see what is left over.

From afar, the edges of a copy lie where the original's do. From close by, no spot of it differs by
much: a dot that one icon has and the other lacks moves few edges, but leaves a dark spot.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.shapes.poses import TURNS, canonical_turn, plane_poses

SIDE = 160  # larger ink is reduced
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
SPOT = 0.1  # the darkest that compression leaves, as a share of the ink's darkness
# Resampling leaves darker spots, but along every edge: these, where the edges drift by so much.
DRIFTS, SPOTS = (0.1, 0.34), (0.12, 0.3)
HUE_SPOT, SHADE = 0.22, 0.07  # how far compression changes a colour: at one place, and in the mean
WHITE_INK = 32  # levels; paler ink would not show on paper
LUMA = (0.299, 0.587, 0.114)  # JPEG keeps this mix of the colours sharp
TINY = 1e-9
TURNING = ("rotation", "both")


@dataclass(frozen=True, eq=False)
class Ink:
    """Coverage (h, w), with its centroid (x, y) and root-mean-square radius in pixels.

    `fill` is its area over that of the ellipse with the same moments: near 1 for a blob or a bar.
    `skew` is that ellipse's elongation, from 0 to 1, in twice the direction of its long axis.
    `colours` (3, h, w) is how much of red, green and blue it takes from white paper, if it has any.
    """

    coverage: np.ndarray
    centre: np.ndarray
    radius: float
    fill: float
    skew: complex
    colours: np.ndarray | None

    @classmethod
    def of(cls, ink: np.ndarray) -> "Ink":
        cell = math.ceil(max(ink.shape[:2]) / SIDE)
        planes = [ink] if ink.ndim == 2 else _printed(ink)
        coverage, *colours = (_coverage(np.ascontiguousarray(plane), cell) for plane in planes)
        area, x, y, xx, xy, yy = _moments(coverage)
        ellipse = 4 * math.pi * math.sqrt(xx * yy - xy * xy)
        skew = complex(xx - yy, 2 * xy) / (xx + yy)
        centre, radius = np.array([x, y]), math.sqrt(xx + yy)
        return cls(
            coverage, centre, radius, area / ellipse, skew, np.array(colours) if colours else None
        )

    @property
    def is_rule(self) -> bool:
        """Whether this is a level or upright line, which any other such line matches."""
        solid = self.coverage > self.coverage.max() / 2
        width, length = sorted(np.count_nonzero(solid.any(axis)) for axis in (0, 1))
        return bool(length >= RULE_LENGTH * width and solid.sum() >= RULE_COVER * width * length)

    @property
    def reach(self) -> np.ndarray:
        """How far it extends from its centroid: left, up, right and down."""
        return np.append(self.centre, self.coverage.shape[::-1] - self.centre)

    @cached_property
    def turn(self) -> np.ndarray:
        """The rotation to its standard orientation."""
        y, x = self.coverage.nonzero()
        return canonical_turn(np.column_stack([x, y]), self.coverage[y, x])


def _printed(ink: np.ndarray) -> list[np.ndarray]:
    """How strongly coloured ink marks white paper, and then how much of each colour it takes."""
    taken = np.moveaxis(ink[..., :1] - ink[..., 1:], 2, 0)
    if taken.max() < WHITE_INK:
        return [ink[..., 0], *taken]
    return [np.tensordot(LUMA, taken, 1).round().astype(np.uint8), *taken]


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


def mismatch(a: Ink, b: Ink, invariance: str = "none", *, resized: bool = True) -> float:
    """How far two inks differ: 0 not at all, and 1 as far as a poor copy can.

    Place, size, strength and whatever `invariance` ignores are fitted. What is left from afar is
    read as a drift of the edges. A spot or a colour that differs makes the mismatch infinite.
    Less is allowed for if neither can have been `resized`.
    """
    if _skew_gap(a.skew, b.skew, invariance) > SKEW_GAP or (a.is_rule and b.is_rule):
        return math.inf
    coarse, fine = sorted((a, b), key=lambda ink: ink.radius)
    far = _Overlay(coarse, fine, max(LEAST_BLUR, BLUR * coarse.radius))
    starts = [np.column_stack([pose, (0, 0)]) for pose in _poses(coarse, fine, invariance)]
    motion = starts[0] if len(starts) == 1 else min(starts, key=far.difference)
    motion = far.fitted(motion, turning=invariance in TURNING)
    room = np.interp(coarse.fill, FILLS, ROOM) * min(coarse.radius / LEGIBLE_RADIUS, 1) ** 2
    found = far.drift(motion) / (DRIFT * room)
    if found > 1:
        return found
    close = _Overlay(coarse, fine, LEAST_BLUR)
    motion = close.fitted(motion, turning=invariance in TURNING, stretching=True)
    darkest = np.interp(close.drift(motion), DRIFTS, SPOTS) if resized else SPOT
    return found if close.spot(motion) <= darkest and far.colours_agree(motion) else math.inf


class _Overlay:
    """Two inks, blurred by `sigma` pixels of the coarser, and seen on a grid over that one.

    A motion (2, 3) takes the grid to the finer ink, about the centroids and at the coarser's scale.
    """

    def __init__(self, coarse: Ink, fine: Ink, sigma: float) -> None:
        self.coarse, self.fine, self.sigma = coarse, fine, sigma
        self.scale, self.stride = fine.radius / coarse.radius, round(sigma)
        # The grid holds all of both inks, or an accent above one of them would not be seen.
        beyond = fine.reach / self.scale - coarse.reach
        self.spare = math.ceil(max(beyond.max(), 0))
        plane = self._on_grid(coarse.coverage)
        self.other = _blurred(fine.coverage, sigma * self.scale)
        down, across = np.indices(plane.shape).reshape(2, -1) * self.stride
        x, y = coarse.centre + _margin(sigma) + self.spare
        self.grid = np.array([across - x, down - y, np.ones(plane.size)])
        self.target = plane.ravel()
        self.dy, self.dx = (slope.ravel() / self.stride for slope in np.gradient(plane))

    def fitted(self, motion: np.ndarray, *, turning: bool, stretching: bool = False) -> np.ndarray:
        """A better motion. Resizing rounds width and height apart, which `stretching` follows."""
        (x, y, _), dx, dy = self.grid, self.dx, self.dy
        turns, stretches = (dy * x - dx * y) * turning, (dx * x - dy * y) * stretching
        basis = np.array([self.target, dx, dy, dx * x + dy * y, turns, stretches])
        solver = np.linalg.lstsq(basis @ basis.T, np.eye(len(basis)))[0] @ basis
        for _ in range(STEPS):
            gain, *step = solver @ self._laid(self.other, motion)
            right, down, growth, turn, stretch = np.array(step) / max(gain, 0.5)
            change = [[growth + stretch, -turn, right], [turn, growth - stretch, down], [0, 0, 0]]
            motion = motion @ (np.eye(3) - change)
        return motion

    def difference(self, motion: np.ndarray) -> float:
        """A rough measure, to choose among poses."""
        seen = self._laid(self.other, motion, GLANCE)
        return float(np.abs(seen - self.target[::GLANCE]).sum())

    def drift(self, motion: np.ndarray) -> float:
        """How far the edges would have to move to explain what is left, as a share of the blur."""
        left = self._left(motion)
        return math.sqrt((left @ left) / (self.dx @ self.dx + self.dy @ self.dy)) / self.sigma

    def spot(self, motion: np.ndarray) -> float:
        """The most that is left at any place, as a share of the darkest ink."""
        return float(np.abs(self._left(motion)).max() / self.target.max())

    def colours_agree(self, motion: np.ndarray) -> bool:
        """Whether the hue is the same at every place, and the shade as a whole."""
        if self.coarse.colours is None or self.fine.colours is None:
            return True
        own = self._on_grid(self.coarse.colours).reshape(3, -1)
        others = _blurred(self.fine.colours, self.sigma * self.scale)
        left = own - [self._laid(other, motion) for other in others]
        area = max(own.sum(1).max(), self.target.sum())
        hue, shade = np.abs(left - left.mean(0)).max(), np.abs(left.sum(1)).max() / area
        return bool(hue <= HUE_SPOT and shade <= SHADE)

    def _on_grid(self, planes: np.ndarray) -> np.ndarray:
        return _blurred(planes, self.sigma, self.spare)[..., :: self.stride, :: self.stride]

    def _left(self, motion: np.ndarray) -> np.ndarray:
        seen, target = self._laid(self.other, motion), self.target
        return seen * ((target @ target) / max(seen @ target, TINY)) - target

    def _laid(self, plane: np.ndarray, motion: np.ndarray, every: int = 1) -> np.ndarray:
        centre = self.fine.centre + _margin(self.sigma * self.scale)
        return _sampled(plane, self.scale * motion @ self.grid[:, ::every] + centre[:, None])


def _margin(sigma: float) -> int:
    return math.ceil(3 * sigma) + 1


def _blurred(planes: np.ndarray, sigma: float, spare: int = 0) -> np.ndarray:
    """Planes (..., h, w), blurred within a margin that is `spare` pixels wider than needed."""
    down, across = (_blurring(side, _margin(sigma) + spare, sigma) for side in planes.shape[-2:])
    return down @ planes @ across.T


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
