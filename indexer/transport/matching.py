"""Point sets, each under its own transformation, and their transport plans to one fixed set.

This is the state that both alignment and the median improve. No method changes a Matching that a
caller holds: each returns a new one, so a step that does not help is simply dropped.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from indexer.errors import InvalidInputError
from indexer.runtime.kernel import kernel
from indexer.shape import Shape
from indexer.transport import assignment, motion, network
from indexer.transport.distance import match
from indexer.transport.motion import Freedom
from indexer.transport.network import SINK, SOURCE

LARGEST = 1e100  # squares of larger coordinates come too near overflow
SEARCH_STEP = math.radians(15)  # flow and transformation steps find a turn of about half this
ROUNDNESS = 0.99  # keeps the spread of points on a line invertible


@dataclass(frozen=True, eq=False)
class Batch:
    """Point sets end to end: set k is the rows from `starts[k]`, with `weights` that sum to 1.

    `rest` is what moves act on, as `motion.place` takes it: positions less the set's complex
    centre, times its scale. `equal` says that all sets have one size and equal weights.
    """

    shapes: Sequence[Shape]
    freedom: Freedom
    points: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    rest: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    equal: bool

    @classmethod
    def of(cls, shapes: Sequence[Shape], freedom: Freedom) -> "Batch":
        """Gather comparable Shapes, at their own sizes."""
        sizes = np.array([len(shape.points) for shape in shapes])
        starts = np.zeros(len(shapes) + 1, np.int64)
        sizes.cumsum(out=starts[1:])
        points = np.concatenate([shape.points for shape in shapes])
        check_range(points, freedom)
        weights = np.concatenate([shape.weights for shape in shapes])
        weights /= np.add.reduceat(weights, starts[:-1]).repeat(sizes)
        rest, centres = np.zeros((len(points), 2), complex), np.zeros(len(shapes), complex)
        if freedom.shifts:
            columns = 4 if shapes[0].layout.direction else 2
            rest.view(float)[:, :columns] = points[:, :columns]
            centres = np.add.reduceat(rest[:, 0] * weights, starts[:-1])
            rest[:, 0] -= centres.repeat(sizes)
        equal = all(shape.equal_weights and len(shape) == len(shapes[0]) for shape in shapes)
        scales = np.ones(len(shapes))
        return cls(shapes, freedom, points, weights, starts, rest, centres, scales, equal)

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def sizes(self) -> np.ndarray:
        """The number of points in each set."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def has_context(self) -> bool:
        """Whether moves leave columns stale, for `Matching.with_context` to renew."""
        return self.freedom.shifts and self.shapes[0].layout.context is not None

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each set's weighted mean of one value a point."""
        return np.add.reduceat(values * self.weights, self.starts[:-1])

    def resized(self, now: np.ndarray, wanted: float) -> "Batch":
        """Scale each set from its size `now` to `wanted`, where neither is that of a point."""
        if not self.freedom.scales or not wanted:
            return self
        scales = wanted / np.where(now > wanted / LARGEST, now, wanted)
        rest = self.rest.copy()
        rest[:, 0] *= scales.repeat(self.sizes)
        return replace(self, rest=rest, scales=self.scales * scales)


def check_range(points: np.ndarray, freedom: Freedom) -> None:
    """Raise unless these points can be moved and measured."""
    if freedom.shifts and points.shape[1] < 2:
        raise InvalidInputError("only points of two or more dimensions can be transformed")
    if np.abs(points).max() > LARGEST:
        raise InvalidInputError(f"coordinates must be within {LARGEST:g} of zero")


@dataclass(eq=False)
class Matching:
    """Optimal plans from a Batch, moved to `points`, to `fixed` (m, d) with weights `demand`.

    `arcs` and `flow` are as `network.route_all` leaves them. If `assigned`, the plans
    are one-to-one matchings.
    """

    batch: Batch
    fixed: np.ndarray
    demand: np.ndarray
    assigned: bool
    moves: np.ndarray
    points: np.ndarray
    arcs: np.ndarray
    flow: np.ndarray
    distances: np.ndarray

    @classmethod
    def start(
        cls, batch: Batch, fixed: np.ndarray, demand: np.ndarray | None, centre: complex | None
    ) -> "Matching":
        """Solve with each set's centre put at `centre`, or left where it is if that is None.

        A `demand` of None means equal weights, which may take the assignment solver.
        """
        count, m = len(batch), len(fixed)
        assigned = demand is None and batch.equal and batch.starts[1] == m <= assignment.MAX_POINTS
        moves = np.zeros((count, 3), complex)
        moves[:, 0], moves[:, 2] = 1, batch.centres if centre is None else centre
        slots = len(batch.points) + count * m
        arcs = np.zeros((3, slots), np.int64)
        arcs[network.PARENT] = network.UNSOLVED
        weights = np.full(m, 1 / m) if demand is None else np.array(demand)
        matching = cls(
            batch, np.array(fixed), weights, bool(assigned), moves, batch.points.copy(), arcs,
            np.zeros(slots), np.zeros(count),
        )  # fmt: skip
        matching._solve(np.ones(count, bool))
        return matching

    @property
    def total(self) -> float:
        """The sum of the sets' distances."""
        return float(self.distances.sum())

    def transform(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offset that take Shape k to where it now lies."""
        p, q, t = self.moves[k].tolist()
        scale, centre = float(self.batch.scales[k]), complex(self.batch.centres[k])
        t -= scale * (p * centre + q * centre.conjugate())
        return motion.as_matrix(p * scale, q * scale), np.array([t.real, t.imag])

    def towards(self, fixed: np.ndarray, demand: np.ndarray | None = None) -> "Matching":
        """The plans to other fixed points, and to other weights if `demand` is given."""
        new = self._copy()
        new.fixed = fixed
        if demand is not None:
            new.demand, new.assigned = demand, False
            new.arcs[network.PARENT] = network.UNSOLVED
        new._solve(np.ones(len(self.batch), bool))
        return new

    def moved(self, moves: np.ndarray) -> "Matching":
        """The plans under other moves, brought within bounds. Context is held as it is."""
        new = self._copy()
        new.moves = moves.copy()
        new._solve(np.ones(len(self.batch), bool))
        return new

    def with_context(self) -> "Matching":
        """The plans once each set's context is that of its present pose."""
        if not self.batch.has_context:
            return self
        shapes = [s.transformed(*self.transform(k)) for k, s in enumerate(self.batch.shapes)]
        return replace(self, points=np.concatenate([s.points for s in shapes])).moved(self.moves)

    def descended(self, steps: int, tolerance: float) -> "Matching":
        """Alternate transformation and flow steps on each set, with its context held."""
        new, batch = self._copy(), self.batch
        active = np.ones(len(batch), bool)
        for _ in range(steps):
            if not motion.refit(
                new.fixed, batch.rest, new.points, batch.starts, new.arcs, new.flow, new.distances,
                batch.freedom.limits, tolerance, new.moves, active,
            ):  # fmt: skip
                break
            new._solve(active)
        return new

    def searched(self) -> "Matching":
        """The best of a fan of turns for each set, its spread made that of the fixed points.

        Plans follow a change of spread readily and a turn hardly at all, so descent alone misses
        all but small turns. Once spreads agree, an affine copy differs by a turn and nothing else.
        """
        batch, (turn, _, skew) = self.batch, self.batch.freedom.limits
        z, x = self.fixed[:, 0] + 1j * self.fixed[:, 1], batch.rest[:, 0]
        centre = self.demand @ z
        z = z - centre
        own_size, own_skew = _spread(batch.means(np.abs(x) ** 2), batch.means(x * x))
        size, skewed = _spread(self.demand @ np.abs(z) ** 2, self.demand @ (z * z))
        own_skew, skewed = own_skew * bool(skew), skewed * bool(skew)
        scale = size / own_size / (1 - np.abs(own_skew) ** 2)
        reach = max(math.ceil(turn / SEARCH_STEP - 1e-9) - 1, 0)
        trial, found = self, []
        for step in range(-reach, reach + 1):
            turned = scale * np.exp(1j * step * SEARCH_STEP)
            p, q = motion.compose((np.ones(1), skewed), (turned, -turned * own_skew))
            trial = trial.moved(np.column_stack([p, q, np.full(len(batch), centre)]))
            found.append((trial.distances, trial.moves))
        distances, moves = map(np.array, zip(*found, strict=True))
        return self.moved(moves[distances.argmin(axis=0), np.arange(len(batch))])

    def or_better(self, other: "Matching") -> "Matching":
        """For each set, its state here or in `other`, whichever is nearer the same fixed points."""
        new, sets, sizes = self._copy(), other.distances < self.distances, self.batch.sizes
        rows, slots = sets.repeat(sizes), sets.repeat(sizes + len(self.fixed))
        new.moves[sets] = other.moves[sets]
        new.distances[sets], new.points[rows] = other.distances[sets], other.points[rows]
        new.arcs[:, slots], new.flow[slots] = other.arcs[:, slots], other.flow[slots]
        return new

    def _copy(self) -> "Matching":
        points = self.points.copy() if self.batch.freedom.shifts else self.points
        return Matching(
            self.batch, self.fixed, self.demand, self.assigned, self.moves.copy(), points,
            self.arcs.copy(), self.flow.copy(), self.distances.copy(),
        )  # fmt: skip

    def _solve(self, active: np.ndarray) -> None:
        batch = self.batch
        if batch.freedom.shifts:
            limits = batch.freedom.limits
            motion.place(batch.rest, batch.starts, active, limits, self.moves, self.points)
        if self.assigned:
            fixed, points = self.fixed.view(), self.points.view()
            fixed.flags.writeable = points.flags.writeable = False  # `match` is compiled for these
            _match_all(fixed, points, active, self.arcs, self.flow, self.distances)
        else:
            network.route_all(
                self.fixed.T.copy(), self.demand, self.points, batch.weights, batch.starts, active,
                self.arcs, self.flow, self.distances,
            )  # fmt: skip


@kernel
def _match_all(
    fixed: np.ndarray,
    points: np.ndarray,
    active: np.ndarray,
    arcs: np.ndarray,
    flow: np.ndarray,
    distances: np.ndarray,
) -> None:
    """`network.route_all` for sets that all have as many points as `fixed`, of equal weight."""
    m = len(fixed)
    for k in range(len(active)):
        if active[k]:
            _, partner, cost = match(points[k * m : (k + 1) * m], fixed, np.inf)
            distances[k] = 0.0
            for i in range(m):
                slot = (2 * k + 1) * m + i
                arcs[SOURCE, slot], arcs[SINK, slot], flow[slot] = k * m + i, partner[i], 1 / m
                distances[k] += cost[i] / m


def _spread(variance: np.ndarray, square: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The p and q / p that give a round cloud these means of |z|^2 and z^2, up to one factor."""
    variance = variance + 1 / LARGEST**2
    flat = ROUNDNESS * square / variance
    lift = 1 + np.sqrt(1 - np.abs(flat) ** 2)
    return np.sqrt(variance * lift), flat / lift
