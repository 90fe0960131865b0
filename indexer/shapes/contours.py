"""The sub-pixel contours of ink, holes included, and points spread evenly along them.

Coordinates are the ink's pixels: x right, y down, (0, 0) the centre of the first pixel. Contours
run clockwise on the screen round ink and anticlockwise round holes, so at a tangent (tx, ty) the
ink lies towards (-ty, tx).
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from contourpy import LineType, SerialContourGenerator, ZInterp

from indexer.runtime.kernel import kernel, routine

BLUR_REACH = 3  # in standard deviations: the margin round the ink, within which contours close
FAINT_LEVEL = 0.6  # the highest level traced, as a share of the blurred ink's typical coverage
SPECK_SHARE = 0.5  # a contour shorter than this share of the bonus gets only part of the bonus


@dataclass(frozen=True, eq=False)
class Contours:
    """Closed polygons: contour c is `vertices[starts[c] : starts[c + 1]]`, last vertex = first."""

    vertices: np.ndarray
    starts: np.ndarray

    def measures(self) -> tuple[np.ndarray, np.ndarray]:
        """The length of each contour, and its area, which is negative for a hole."""
        return _measures(self.vertices, self.starts)

    def only(self, keep: np.ndarray) -> "Contours":
        """The contours for which the boolean `keep` holds."""
        sizes = np.diff(self.starts)
        return Contours(self.vertices[np.repeat(keep, sizes)], np.r_[0, np.cumsum(sizes[keep])])


@dataclass(frozen=True, eq=False)
class Samples:
    """Points in order along each contour, with unit tangents and the number of their contour.

    `places` says where each lies among the vertices: 3.25 is a quarter of the way from 3 to 4.
    """

    positions: np.ndarray
    tangents: np.ndarray
    contours: np.ndarray
    places: np.ndarray


def trace(ink: np.ndarray, *, side: int, blur: float) -> Contours:
    """Trace `ink` on a grid of `side` cells along its long side, blurred by `blur` cells.

    Where the blur would wipe out thin or faint strokes, a lower level is traced, so there is
    always a contour. Blank ink is traced as its box.
    """
    longest = max(ink.shape)
    down, ys = _resampler(ink.shape[0], longest, side, blur)
    across, xs = _resampler(ink.shape[1], longest, side, blur)
    coverage = (ink if np.count_nonzero(ink) else ink + 1).astype(np.float32)
    grid = np.empty((3, len(ys), len(xs)))
    level = min(127.5, FAINT_LEVEL * _fill_grid(down @ coverage @ across.T, xs, ys, grid))
    # `contour_generator` would spend longer checking a small grid than it takes to trace it.
    tracer = SerialContourGenerator(
        grid[0],
        grid[1],
        grid[2],
        None,  # type: ignore[arg-type]
        corner_mask=False,
        line_type=LineType.ChunkCombinedOffset,
        fill_type=SerialContourGenerator.default_fill_type,
        quad_as_tri=False,
        z_interp=ZInterp.Linear,
    )
    vertices, starts = (chunks[0] for chunks in tracer.lines(level))
    return Contours(np.asarray(vertices), np.asarray(starts, np.int64))


def sample(outline: Contours, n: int, *, bonus: float = 0.0, span: float = 0.5) -> Samples:
    """Exactly `n` points, evenly spaced by arc length within each contour.

    Contours share the points by length, each counting as `bonus` longer than it is, which favours
    dots. A tangent is the chord from `span` spacings behind its point to as far ahead. The points
    do not depend on where a polygon starts, and a mirror image gets the mirrored points.
    """
    counts = _share_out(outline, n, float(bonus))
    return Samples(*_walk(outline.vertices, outline.starts, counts, n, float(span)))


@lru_cache(maxsize=4096)
def _resampler(pixels: int, longest: int, side: int, blur: float) -> tuple[np.ndarray, np.ndarray]:
    """The (cells, pixels) matrix that blurs and resamples one axis, and the cells' coordinates."""
    cell = longest / side
    cells = math.ceil(pixels / cell + 2 * BLUR_REACH * blur) + 2
    centres = (np.arange(cells) - (cells - 1) / 2) * cell + (pixels - 1) / 2
    weights = _blurred_pixels(centres, pixels, blur * cell)
    weights[0] = weights[-1] = 0  # an empty border closes every contour
    return weights, centres


@kernel
def _fill_grid(field: np.ndarray, xs: np.ndarray, ys: np.ndarray, grid: np.ndarray) -> float:
    """Set each cell's x, y and coverage, and return the coverage that is typical of the ink."""
    mass = square = 0.0
    for i in range(len(ys)):
        for j in range(len(xs)):
            value = np.float64(field[i, j])
            grid[0, i, j], grid[1, i, j], grid[2, i, j] = xs[j], ys[i], value
            mass, square = mass + value, square + value * value
    return square / mass


@kernel
def _blurred_pixels(centres: np.ndarray, pixels: int, sigma: float) -> np.ndarray:
    """How much of a Gaussian at each centre falls on each pixel."""
    weights = np.empty((len(centres), pixels), np.float32)
    for cell in range(len(centres)):
        before = math.erf((-0.5 - centres[cell]) / (sigma * math.sqrt(2)))
        for pixel in range(pixels):
            after = math.erf((pixel + 0.5 - centres[cell]) / (sigma * math.sqrt(2)))
            weights[cell, pixel], before = (after - before) / 2, after
    return weights


@kernel
def _measures(vertices: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths, areas = np.empty(len(starts) - 1), np.empty(len(starts) - 1)
    for contour in range(len(lengths)):
        length = area = 0.0
        for v in range(starts[contour], starts[contour + 1] - 1):
            x, y = vertices[v, 0], vertices[v, 1]
            dx, dy = vertices[v + 1, 0] - x, vertices[v + 1, 1] - y
            length += math.sqrt(dx * dx + dy * dy)
            area += (x * dy - y * dx) / 2
        lengths[contour], areas[contour] = length, area
    return lengths, areas


def _share_out(outline: Contours, n: int, bonus: float) -> np.ndarray:
    """Whole numbers that sum to n, by the largest remainders."""
    if len(outline.starts) == 2:
        return np.array([n], np.int64)
    lengths, _ = outline.measures()
    claims = lengths + np.minimum(bonus, lengths / SPECK_SHARE)
    quotas = claims * (n / claims.sum())
    counts = quotas.astype(np.int64)
    counts[(counts - quotas).argsort(kind="stable")[: n - counts.sum()]] += 1
    return counts


@kernel
def _walk(
    vertices: np.ndarray, starts: np.ndarray, counts: np.ndarray, n: int, span: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    positions, tangents = np.empty((n, 2)), np.empty((n, 2))
    contours, places = np.empty(n, np.int64), np.empty(n)
    arc, point = np.empty(len(vertices)), 0
    for contour in range(len(counts)):
        first, last, count = starts[contour], starts[contour + 1] - 1, counts[contour]
        arc[first] = 0
        for v in range(first, last):
            dx, dy = vertices[v + 1, 0] - vertices[v, 0], vertices[v + 1, 1] - vertices[v, 1]
            arc[v + 1] = arc[v] + math.sqrt(dx * dx + dy * dy)
        origin = _lowest_phase(vertices, arc, first, last)
        reach = arc[last] * min(span / max(count, 1), 0.25)
        here = behind = ahead = first
        for step in range(count):
            along = origin + arc[last] * step / count
            x, y, here, part = _point_at(vertices, arc, first, last, here, along)
            x0, y0, behind, _ = _point_at(vertices, arc, first, last, behind, along - reach)
            x1, y1, ahead, _ = _point_at(vertices, arc, first, last, ahead, along + reach)
            chord = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
            positions[point, 0], positions[point, 1] = x, y
            tangents[point, 0] = (x1 - x0) / chord if chord else 1.0
            tangents[point, 1] = (y1 - y0) / chord if chord else 0.0
            contours[point], places[point] = contour, here + part
            point += 1
    return positions, tangents, contours, places


@routine
def _lowest_phase(vertices: np.ndarray, arc: np.ndarray, first: int, last: int) -> float:
    """The arc length at which the first harmonic of y peaks: steadier than any one vertex."""
    turn, cosine, sine = 2 * math.pi / arc[last], 0.0, 0.0
    for v in range(first, last):
        rise, angle = vertices[v + 1, 1] - vertices[v, 1], turn * (arc[v] + arc[v + 1]) / 2
        cos, sin = _on_circle(angle)
        cosine -= rise * sin  # integrated by parts, so the mean of y drops out
        sine += rise * cos
    return math.atan2(sine, cosine) / turn


@routine
def _on_circle(angle: float) -> tuple[float, float]:
    """The cosine and sine of an angle from 0 to 2 pi, to 1e-12, by steps that vectorise."""
    x = (angle - math.pi) / 8
    cos = sin = 1.0
    for k in range(10, 0, -2):  # Taylor's series
        cos, sin = 1 - cos * x * x / (k * (k - 1)), 1 - sin * x * x / (k * (k + 1))
    sin *= x
    for _ in range(3):
        cos, sin = cos * cos - sin * sin, 2 * sin * cos
    return -cos, -sin


@routine
def _point_at(
    vertices: np.ndarray, arc: np.ndarray, first: int, last: int, low: int, along: float
) -> tuple[float, float, int, float]:
    """x and y at an arc length of a contour, the vertex before them, and how far past it they lie.

    The search goes on from the vertex `low`, where the one before ended.
    """
    along -= arc[last] * np.floor(along / arc[last])
    low = low if arc[low] <= along else first
    while low + 1 < last and arc[low + 1] <= along:
        low += 1
    high = low + 1
    part = (along - arc[low]) / (arc[high] - arc[low]) if arc[high] > arc[low] else 0.0
    x = vertices[low, 0] + part * (vertices[high, 0] - vertices[low, 0])
    y = vertices[low, 1] + part * (vertices[high, 1] - vertices[low, 1])
    return x, y, low, part
