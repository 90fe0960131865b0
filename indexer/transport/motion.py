"""Bounded transformations of the plane, and the step that fits one to a transport plan.

A move is three complex numbers (p, q, t) and takes z to p z + q conj(z) + t. Its turn is the angle
of p, its scale is |p|, and it stretches one axis (|p| + |q|) / (|p| - |q|) times as much as the
other. So each family, and each bound on distortion, is a limit on one of these three.
"""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from indexer.choices import FAMILIES
from indexer.errors import InvalidInputError, check_choice
from indexer.runtime.kernel import kernel, routine
from indexer.transport.network import SINK, SOURCE

REWEIGHTINGS = 3  # least-squares fits to one plan
HALVINGS = 3  # tries at a step, each half as long, before it is given up
NEAR = 0.02  # arcs shorter than this share of the mean weigh no more for it
RIDGE = 1e-6  # holds what the points leave open, as when they lie on a line
TINY = 1e-300


@dataclass(frozen=True)
class Bounds:
    """How far an alignment may distort a Shape, from its starting pose and the other's size.

    turn: degrees either way. scale: a factor either way. stretch: of one axis over the other.
    """

    turn: float = 60.0
    scale: float = 1.5
    stretch: float = 2.5

    def __post_init__(self) -> None:
        for name, least in (("turn", 0), ("scale", 1), ("stretch", 1)):
            value = getattr(self, name)
            if not isinstance(value, Real) or not least <= float(value) < math.inf:
                raise InvalidInputError(
                    f"{name} must be a finite number of {least} or more, not {value!r}"
                )


DEFAULT_BOUNDS = Bounds()


@dataclass(frozen=True)
class Freedom:
    """A family under its bounds. `limits` are the greatest turn in radians, scale, and |q / p|."""

    shifts: bool
    turns: bool
    scales: bool
    limits: tuple[float, float, float]

    @classmethod
    def of(cls, family: str, bounds: Bounds = DEFAULT_BOUNDS) -> "Freedom":
        """Check a family's name and its bounds."""
        rank = FAMILIES.index(check_choice("family", family, FAMILIES))
        if not isinstance(bounds, Bounds):
            raise InvalidInputError(f"bounds must be a Bounds, not {type(bounds).__name__}")
        shifts, turns, scales, stretches = (rank > level for level in range(4))
        limits = (
            math.radians(min(bounds.turn, 180)) if turns else 0.0,
            float(bounds.scale) if scales else 1.0,
            (bounds.stretch - 1) / (bounds.stretch + 1) if stretches else 0.0,
        )
        return cls(shifts, turns, scales, limits)


def as_matrix(p: complex, q: complex) -> np.ndarray:
    """The 2x2 matrix of a move."""
    return np.array([[p.real + q.real, q.imag - p.imag], [p.imag + q.imag, p.real - q.real]])


def compose(
    outer: tuple[np.ndarray, np.ndarray], inner: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The (p, q) of `inner` followed by `outer`."""
    (a, b), (p, q) = outer, inner
    return a * p + b * np.conj(q), a * q + b * np.conj(p)


@routine
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@routine
def _bounded(p: complex, q: complex, limits: tuple[float, float, float]) -> tuple[complex, complex]:
    turn, scale, skew = limits
    angle = min(max(math.atan2(p.imag, p.real), -turn), turn)
    size = min(max(math.sqrt(_square(p)), 1 / scale), scale)
    p = complex(size * math.cos(angle), size * math.sin(angle))
    return p, q * min(1.0, skew * size / math.sqrt(_square(q) + TINY))


@kernel
def place(
    rest: np.ndarray,
    starts: np.ndarray,
    active: np.ndarray,
    limits: tuple[float, float, float],
    moves: np.ndarray,
    points: np.ndarray,
) -> None:
    """Bound the active sets' `moves`, and write where they take `rest` into `points`.

    `rest` is complex (points, 2): each position, and its direction or 0.
    """
    for k in range(len(active)):
        if active[k]:
            p, q = _bounded(moves[k, 0], moves[k, 1], limits)
            moves[k, 0], moves[k, 1] = p, q
            for i in range(starts[k], starts[k + 1]):
                x, u = rest[i, 0], rest[i, 1]
                z = p * x + q * x.conjugate() + moves[k, 2]
                points[i, 0], points[i, 1] = z.real, z.imag
                if _square(u) > 0:
                    z = p * u + q * u.conjugate()
                    shrink = math.sqrt(_square(u) / _square(z))
                    points[i, 2], points[i, 3] = z.real * shrink, z.imag * shrink


@kernel
def refit(
    fixed: np.ndarray,
    rest: np.ndarray,
    points: np.ndarray,
    starts: np.ndarray,
    arcs: np.ndarray,
    flow: np.ndarray,
    distances: np.ndarray,
    limits: tuple[float, float, float],
    tolerance: float,
    moves: np.ndarray,
    active: np.ndarray,
) -> int:
    """Improve each active set's move for its plan. Return how many sets remain active.

    Plain least squares can raise the unsquared cost. So each arc is weighted by the inverse of its
    length, and a step stands only if the true cost falls. A set that gains less than the share
    `tolerance` keeps its move and becomes inactive.
    """
    m, dimensions = fixed.shape
    remaining = 0
    for k in range(len(active)):
        if not active[k]:
            continue
        p, q, t = moves[k, 0], moves[k, 1], moves[k, 2]
        best_p, best_q, best_t, best = p, q, t, np.inf
        steps = failures = 0
        while steps <= REWEIGHTINGS and failures < HALVINGS:
            cost = total = xx = 0.0
            mean_x = mean_y = square = along = across = 0j
            for slot in range(starts[k] + k * m, starts[k + 1] + (k + 1) * m):
                if flow[slot] == 0:
                    continue
                i, j = arcs[SOURCE, slot], arcs[SINK, slot]
                x, u, y = rest[i, 0], rest[i, 1], complex(fixed[j, 0], fixed[j, 1])
                gap, aim, held = _square(p * x + q * x.conjugate() + t - y), 0j, 2
                if _square(u) > 0:  # a direction keeps its length, so only its angle is pulled
                    turned = p * u + q * u.conjugate()
                    shrink = math.sqrt(_square(u) / _square(turned))
                    u, turned = u * shrink, turned * shrink
                    miss = complex(fixed[j, 2], fixed[j, 3]) - turned
                    pull = (miss * turned.conjugate()).imag / _square(turned)
                    gap, aim, held = gap + _square(miss), turned * complex(1.0, pull), 4
                for axis in range(held, dimensions):
                    gap += (fixed[j, axis] - points[i, axis]) * (fixed[j, axis] - points[i, axis])
                if gap >= 0:  # not a dummy's arc
                    length = math.sqrt(gap)
                    weight = flow[slot] / (max(length / (distances[k] + TINY), NEAR))
                    y -= moves[k, 2]  # keeps the sums precise far from the origin
                    cost, total = cost + flow[slot] * length, total + weight
                    mean_x, mean_y = mean_x + weight * x, mean_y + weight * y
                    xx += weight * (_square(x) + _square(u))
                    square += weight * (x * x + u * u)
                    along += weight * (y * x.conjugate() + aim * u.conjugate())
                    across += weight * (y * x + aim * u)
            if not cost < best:
                p, q = _bounded((p + best_p) * 0.5, (q + best_q) * 0.5, limits)
                t, failures = (t + best_t) * 0.5, failures + 1
                continue
            best_p, best_q, best_t, best, steps = p, q, t, cost, steps + 1

            # The normal equations, about the means: p xx + q conj(square) = along, and
            # p square + q xx = across.
            mean_x, mean_y = mean_x * (1 / total), mean_y * (1 / total)
            ridge = RIDGE * xx + TINY
            unit = 1 / (xx - total * _square(mean_x) + ridge)
            square = (square - total * mean_x * mean_x) * unit
            along = (along - total * mean_y * mean_x.conjugate() + ridge * p) * unit
            across = (across - total * mean_y * mean_x + ridge * q) * unit
            q = _bounded(p, (across - along * square) * (1 / (1 - _square(square))), limits)[1]
            p, q = _bounded(along - q * square.conjugate(), q, limits)
            t = moves[k, 2] + mean_y - p * mean_x - q * mean_x.conjugate()
        active[k] = best < distances[k] * (1 - tolerance)
        if active[k]:
            moves[k, 0], moves[k, 1], moves[k, 2] = best_p, best_q, best_t
            remaining += 1
    return remaining
