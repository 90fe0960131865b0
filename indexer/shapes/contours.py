"""The sub-pixel contours of ink, holes included, and points spread evenly along them.

Coordinates are the ink's pixels: x right, y down, (0, 0) the centre of the first pixel. Contours
run clockwise on the screen round ink and anticlockwise round holes, so at a tangent (tx, ty) the
ink lies towards (-ty, tx).
"""

import math
from typing import NamedTuple

import numpy as np

from indexer.runtime.kernel import kernel, routine
from indexer.shapes.marching_squares import level_lines
from indexer.shapes.resampling import on_grid

FAINT_LEVEL = 0.6  # the highest level traced, as a share of the blurred ink's typical coverage
SPECK_SHARE = 0.5  # a contour shorter than this share of the bonus gets only part of the bonus


class Contours(NamedTuple):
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


class Samples(NamedTuple):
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
    field, xs, ys = on_grid(ink, side, blur)
    if not (typical := _typical_coverage(field)):
        return trace(np.ones_like(ink), side=side, blur=blur)
    return Contours(*level_lines(field, xs, ys, min(127.5, FAINT_LEVEL * typical)))


def sample(outline: Contours, n: int, *, bonus: float = 0.0, span: float = 0.5) -> Samples:
    """Exactly `n` points, evenly spaced by arc length within each contour.

    Contours share the points by length, each counting as `bonus` longer than it is, which favours
    dots. A tangent is the chord from `span` spacings behind its point to as far ahead. The points
    do not depend on where a polygon starts, and a mirror image gets the mirrored points.
    """
    vertices, starts = outline
    counts = np.array(_share_out(outline, n, bonus), np.int64)
    found = Samples(np.empty((n, 2)), np.empty((n, 2)), np.empty(n, np.int64), np.empty(n))
    _walk(vertices, starts, counts, float(span), np.empty(len(vertices)), *found)
    return found


@kernel
def _typical_coverage(field: np.ndarray) -> float:
    """The mean coverage, with each cell weighted by its own; 0 if there is none."""
    mass = square = 0.0
    for i in range(len(field)):
        for j in range(field.shape[1]):
            value = np.float64(field[i, j])
            mass, square = mass + value, square + value * value
    return square / mass if mass else 0.0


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


def _share_out(outline: Contours, n: int, bonus: float) -> list[int]:
    """Whole numbers that sum to n, by the largest remainders. So few are quicker as lists."""
    if len(outline.starts) == 2:
        return [n]
    claims = [one + min(bonus, one / SPECK_SHARE) for one in outline.measures()[0].tolist()]
    scale = n / sum(claims)
    counts = [int(claim * scale) for claim in claims]
    remainders = [count - claim * scale for count, claim in zip(counts, claims, strict=True)]
    for at in sorted(range(len(counts)), key=remainders.__getitem__)[: n - sum(counts)]:
        counts[at] += 1
    return counts


@kernel
def _walk(
    vertices: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    span: float,
    arc: np.ndarray,
    positions: np.ndarray,
    tangents: np.ndarray,
    contours: np.ndarray,
    places: np.ndarray,
) -> None:
    """Fill in the fields of `Samples`. `arc` is room for the arc length at each vertex."""
    point = 0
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
            chord = math.sqrt((x1 - x0) * (x1 - x0) + (y1 - y0) * (y1 - y0))
            positions[point, 0], positions[point, 1] = x, y
            tangents[point, 0] = (x1 - x0) / chord if chord else 1.0
            tangents[point, 1] = (y1 - y0) / chord if chord else 0.0
            contours[point], places[point] = contour, here + part
            point += 1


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
