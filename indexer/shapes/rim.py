"""The rim of ink: its contours as dense complex points, weighed by how exposed they are.

Nothing here depends on how the ink is turned, and a mirror image gets the conjugate rim.
"""

import math
from dataclasses import dataclass

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.shapes.contours import Contours, sample

VIEWS = 24  # exposure is judged along this many lines, from both ends
VIEW_STRIPS = 96  # the resolution of a view, across the whole shape
VIEW_DEPTH = 2.0  # in strips: a point this far behind the foremost one is hidden


@dataclass(frozen=True, eq=False)
class Rim:
    """Contour c is `points[starts[c] : starts[c + 1]]`; `mass` is each point's share of the rim."""

    points: np.ndarray
    starts: np.ndarray
    mass: np.ndarray

    @classmethod
    def of(cls, outline: Contours, size: int, *, bonus: float = 0.0) -> "Rim":
        """`size` points of equal mass, spaced as by `contours.sample`."""
        samples = sample(outline, size, bonus=bonus)
        starts = np.concatenate([[0], np.unique_counts(samples.contours).counts.cumsum()])
        return cls(samples.positions.view(complex)[:, 0], starts, np.full(size, 1 / size))

    def steps(self, points: np.ndarray) -> np.ndarray:
        """The derivative of `points` (size, ...) along the rim, from one point to the next."""
        first, last = self.starts[:-1], self.starts[1:] - 1
        steps = np.empty_like(points)
        np.subtract(points[2:], points[:-2], out=steps[1:-1])
        steps[first] = points[np.minimum(first + 1, last)] - points[last]
        steps[last] = points[first] - points[np.maximum(last - 1, first)]
        steps *= 0.5
        return steps

    def smooth(self, values: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
        """Average `values` (size, k) along each contour, over `reach` of mass for each column."""
        kind, parts = (np.complex128, 2) if np.iscomplexobj(values) else (np.float64, 1)
        rates = (np.ones(values.shape[1]) / reach).repeat(parts)
        columns = np.ascontiguousarray(values, kind).view(np.float64)
        return _smooth(columns, self.starts, self.mass, rates).view(kind)

    def exposure(self) -> np.ndarray:
        """The share of directions from which each point is seen: 1/2 if convex, 0 in a hole."""
        offsets = self.points - self.points.mean()
        offsets *= VIEW_STRIPS / 2 / max(np.abs(offsets).max(), 1e-9)
        return _exposure(offsets.real.copy(), offsets.imag.copy())

    def stations(self, n: int, landmark: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """The indices (n, shifts) of n points evenly spaced by mass, moved on by each shift.

        Each contour's points start where `landmark` peaks, so copies get the same points.
        """
        running = np.concatenate([[0], self.mass.cumsum()])
        before = running[self.starts[:-1]]
        shares = running[self.starts[1:]] - before
        order = (-shares).argsort(kind="stable")
        counts = np.rint(shares[order].cumsum() * n).astype(int)
        counts[1:] -= counts[:-1].copy()
        found = []
        for contour, count in zip(order[counts > 0], counts[counts > 0], strict=True):
            first, end = self.starts[contour : contour + 2]
            peak = first + landmark[first:end].argmax()
            origin = running[peak] + self.mass[peak] / 2 - before[contour]
            along = origin + np.arange(count)[:, None] * (shares[contour] / count) + shifts
            places = before[contour] + along % shares[contour]
            found.append(first + running[first + 1 : end].searchsorted(places))
        return np.concatenate(found)


@kernel
def _smooth(
    values: np.ndarray, starts: np.ndarray, mass: np.ndarray, rates: np.ndarray
) -> np.ndarray:
    """An exponential filter forwards and then backwards; a first lap closes the loop."""
    result, columns = values.copy(), values.shape[1]
    state, kept = np.empty(columns), np.empty(columns)
    for contour in range(len(starts) - 1):
        first, count = starts[contour], starts[contour + 1] - starts[contour]
        for backwards in range(2):
            for k in range(columns):
                state[k], kept[k] = 0.0, 1.0
            for lap in range(2):
                for step in range(count):
                    at = first + (count - 1 - step if backwards else step)
                    for k in range(columns):
                        decay = 1 / (1 + mass[at] * rates[k])
                        state[k] = result[at, k] + decay * (state[k] - result[at, k])
                        if lap:
                            result[at, k] = state[k]
                        else:
                            kept[k] *= decay
                for k in range(columns):
                    state[k] /= 1 - kept[k]  # what endless laps would add up to
    return result


@kernel
def _exposure(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A depth buffer for each view. The points lie within VIEW_STRIPS / 2 of the origin."""
    seen, depths, strips = np.zeros(len(x)), np.empty(len(x)), np.empty(len(x), np.int64)
    front, back = np.empty(VIEW_STRIPS + 2), np.empty(VIEW_STRIPS + 2)
    for view in range(VIEWS):
        cos, sin = math.cos(math.pi * view / VIEWS), math.sin(math.pi * view / VIEWS)
        for strip in range(len(front)):
            front[strip], back[strip] = VIEW_STRIPS, -VIEW_STRIPS
        for i in range(len(x)):
            depths[i] = cos * x[i] + sin * y[i]
            strips[i] = int(cos * y[i] - sin * x[i] + VIEW_STRIPS / 2 + 1)
        for i in range(len(x)):
            front[strips[i]] = min(front[strips[i]], depths[i])
            back[strips[i]] = max(back[strips[i]], depths[i])
        for i in range(len(x)):
            near = max(0.0, 1 - (depths[i] - front[strips[i]]) / VIEW_DEPTH)
            far = max(0.0, 1 - (back[strips[i]] - depths[i]) / VIEW_DEPTH)
            seen[i] += max(near, far) / (2 * VIEWS)
    return seen
