"""The rim of ink: its contours as dense complex points, weighed by how exposed they are.

Nothing here depends on how the ink is turned, and a mirror image gets the conjugate rim.
"""

import math
from typing import NamedTuple

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.runtime.lanes import WIDTH, load, spread, store
from indexer.shapes.contours import Contours, sample
from indexer.shapes.poses import modulus, unit

VIEWS = 24  # exposure is judged along this many lines, from both ends
VIEW_STRIPS = 96  # the resolution of a view, across the whole shape
VIEW_DEPTH = 2.0  # in strips: a point this far behind the foremost one is hidden
_ODD_COLUMNS = np.arange(WIDTH, dtype=np.float32) % 2


class Rim(NamedTuple):
    """Contour c is `points[starts[c] : starts[c + 1]]`; `mass` is each point's share of the rim.

    `ahead` and `behind` hold the number of each point's neighbours on its contour.
    """

    points: np.ndarray
    starts: np.ndarray
    mass: np.ndarray
    ahead: np.ndarray
    behind: np.ndarray

    @classmethod
    def of(cls, outline: Contours, size: int, *, bonus: float = 0.0) -> "Rim":
        """`size` points of equal mass, spaced as by `contours.sample`."""
        samples = sample(outline, size, bonus=bonus)
        starts = samples.contours.searchsorted(np.arange(len(outline.starts))).tolist()
        points = samples.positions.view(complex)[:, 0]
        return cls.through(points, np.array(sorted(set(starts))), np.full(size, 1 / size))

    @classmethod
    def through(cls, points: np.ndarray, starts: np.ndarray, mass: np.ndarray) -> "Rim":
        """The rim of these points, with each contour closed."""
        first, last = starts[:-1], starts[1:] - 1
        ahead, behind = np.arange(1, len(points) + 1), np.arange(-1, len(points) - 1)
        ahead[last], behind[first] = first, last
        return cls(points, starts, mass, ahead, behind)

    def steps(self) -> np.ndarray:
        """The derivative of the points along the rim, from one to the next."""
        return (self.points.take(self.ahead) - self.points.take(self.behind)) * 0.5

    def smooth(self, values: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
        """Average values along each contour, over `reach` of mass: float32 (size, WIDTH).

        Each column may have its own reach. `values` has WIDTH columns, or one or two that repeat.
        """
        rates = np.empty(WIDTH, np.float32)
        rates[:] = 1 / reach
        return _smooth(np.ascontiguousarray(values, np.float32), self.starts, self.mass, rates)

    def curves(self, reaches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points smoothed over each reach, and the unit tangents of those curves.

        Both are complex64, with a column for each reach first. There may be WIDTH / 2 reaches.
        """
        each = np.ones(WIDTH)
        each[: 2 * len(reaches)] = reaches.repeat(2)
        curves = self.smooth(self.points[:, None].view(float), each).view(np.complex64)
        return curves, _tangents(curves, len(reaches), self.ahead, self.behind)

    def exposure(self) -> np.ndarray:
        """The share of directions from which each point is seen: 1/2 if convex, 0 in a hole."""
        return _exposure(self.points)

    def stations(self, n: int, landmark: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """The indices (n, shifts) of n points evenly spaced by mass, moved on by each shift.

        Each contour's points start where `landmark` peaks, so copies get the same points.
        """
        order = (-np.add.reduceat(self.mass, self.starts[:-1])).argsort(kind="stable")
        return _stations(self.starts, self.mass, order, n, landmark, shifts)


@kernel
def _smooth(
    values: np.ndarray, starts: np.ndarray, mass: np.ndarray, rates: np.ndarray
) -> np.ndarray:
    """An exponential filter forwards and then backwards; a first lap closes the loop."""
    size, columns = values.shape
    result, shares = np.empty((size, WIDTH), np.float32), np.empty(size * WIDTH, np.float32)
    odd = load(_ODD_COLUMNS, 0)
    even = spread(1.0) - odd
    for i in range(size):
        store(shares, i * WIDTH, spread(mass[i]) * load(rates, 0))
        if columns == WIDTH:
            store(result, i * WIDTH, load(values, i * WIDTH))
        else:
            store(result, i * WIDTH, even * spread(values[i, 0]) + odd * spread(values[i, -1]))
    for at in range(len(shares)):
        shares[at] /= np.float32(1) + shares[at]
    lap, one = np.empty((2, WIDTH), np.float32), spread(1.0)
    for contour in range(len(starts) - 1):
        first, last = starts[contour] * WIDTH, (starts[contour + 1] - 1) * WIDTH
        for step in range(WIDTH, -2 * WIDTH, -2 * WIDTH):
            state = weight = spread(0.0)
            for at in range(first, last + step, step):
                share = load(shares, at)
                state = state + share * (load(result, at) - state)
                weight = weight + share * (one - weight)
            store(lap, 0, state)
            store(lap, WIDTH, weight)
            for k in range(WIDTH):
                lap[0, k] /= lap[1, k]  # what endless laps would add up to
            state = load(lap, 0)
            for at in range(first, last + step, step):
                state = state + load(shares, at) * (load(result, at) - state)
                store(result, at, state)
            first, last = last, first
    return result


@kernel
def _tangents(curves: np.ndarray, count: int, ahead: np.ndarray, behind: np.ndarray) -> np.ndarray:
    tangents = np.empty((len(curves), count), np.complex64)
    for i in range(len(curves)):
        for k in range(count):
            tangents[i, k] = unit(np.complex128(curves[ahead[i], k] - curves[behind[i], k]))
    return tangents


@kernel
def _stations(
    starts: np.ndarray,
    mass: np.ndarray,
    order: np.ndarray,
    n: int,
    landmark: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    """The contours take their shares of the n points in that `order`."""
    found, ends = np.empty((n, len(shifts)), np.int64), np.empty(len(mass))
    done, shared = 0, 0.0
    for contour in order:
        first, last = starts[contour], starts[contour + 1] - 1
        share, peak = 0.0, first
        for i in range(first, last + 1):
            share = ends[i] = share + mass[i]
            peak = i if landmark[i] > landmark[peak] else peak
        shared += share
        count, origin = int(np.rint(shared * n)) - done, ends[peak] - mass[peak] / 2
        for column in range(len(shifts)):
            at = first
            for step in range(count):
                along = origin + step * (share / count) + shifts[column]
                along -= share * np.floor(along / share)
                at = first if at > first and along <= ends[at - 1] else at
                while at < last and ends[np.uint64(at)] < along:
                    at += 1
                found[done + step, column] = at
        done += count
    return found


@kernel
def _exposure(points: np.ndarray) -> np.ndarray:
    """A depth buffer for each view, with the points within VIEW_STRIPS / 2 of the origin."""
    size, centre, radius = len(points), 0j, 1e-9
    for i in range(size):
        centre += points[i]
    centre *= 1 / size
    for i in range(size):
        radius = max(radius, modulus(points[i] - centre))
    x, y, depths, seen = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for i in range(size):
        offset = (points[i] - centre) * (VIEW_STRIPS / 2 / radius)
        x[i], y[i], seen[i] = offset.real, offset.imag, 0
    strips = np.empty(size, np.uint32)
    front, back = np.empty(VIEW_STRIPS + 2), np.empty(VIEW_STRIPS + 2)
    for view in range(VIEWS):
        cos, sin = math.cos(math.pi * view / VIEWS), math.sin(math.pi * view / VIEWS)
        for strip in range(len(front)):
            front[strip], back[strip] = VIEW_STRIPS, -VIEW_STRIPS
        for i in range(size):
            depths[i] = cos * x[i] + sin * y[i]
            strips[i] = np.int32(cos * y[i] - sin * x[i] + VIEW_STRIPS / 2 + 1)
        for i in range(size):
            depth, at = depths[i], strips[i]
            front[at] = depth if depth < front[at] else front[at]
            back[at] = depth if depth > back[at] else back[at]
        for i in range(size):
            near, far = depths[i] - front[strips[i]], back[strips[i]] - depths[i]
            clear = 1 - (near if near < far else far) / VIEW_DEPTH
            seen[i] += (clear if clear > 0 else 0.0) / (2 * VIEWS)
    return seen
