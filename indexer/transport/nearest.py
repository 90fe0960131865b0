"""The exact nearest Shapes among candidates, solving only those that bounds cannot rule out."""

import math
from dataclasses import dataclass

import numpy as np

from indexer.kernel import kernel
from indexer.shape import Shape
from indexer.shapes.recipe import WEIGHT_UNITS, Recipe
from indexer.threads import job_count, map_threads
from indexer.transport import assignment, bounds
from indexer.transport.lanes import (
    WIDTH,
    high_half,
    larger,
    least,
    load,
    load_byte_pairs,
    low_half,
    paired_products,
    spread,
    store,
    to_floats,
)
from indexer.transport.packed import pack, unpack
from indexer.transport.simplex import optimal_flow

MARGIN = 1e-3  # in stored steps: more than the float32 and cost rounding in any bound
ON_GRID = 1e-6  # in stored steps: a query that rounding moves no further is taken as it is rounded
PENDING = -1.0
SHARED_WORK = 600_000  # pairs of points from which a second thread repays waking it
LONGEST_RUN = 32  # rows that one thread takes in a row
SQUARE_SHIFT = 2 * (bounds.FINE.bit_length() - 1)


@dataclass(frozen=True, eq=False)
class Probe:
    """A query in every pose, as float32 (P, d, padded n) in stored steps."""

    columns: np.ndarray
    mass: np.ndarray


@dataclass(frozen=True, eq=False)
class Stack:
    """Shapes of one recipe and size: `packed` codes and, if weighted, uint16 (N, n) `weights`."""

    recipe: Recipe
    points: int
    packed: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, recipe: Recipe, shapes: list[Shape]) -> "Stack":
        """Stack Shapes, rounding them to the stored precision."""
        codes, weights = zip(*map(recipe.encode, shapes), strict=True)
        mass = np.array(weights) if recipe.weighted else None
        return cls(recipe, len(shapes[0]), pack(np.array(codes)), mass)

    def __len__(self) -> int:
        return len(self.packed)

    def take(self, rows: np.ndarray | slice) -> "Stack":
        """A stack of some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return Stack(self.recipe, self.points, self.packed[rows], weights)

    def codes(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray | None]:
        """The int8 (N, n, d) codes of some rows, and their weights."""
        weights = None if self.weights is None else self.weights[rows]
        return unpack(self.packed[rows], self.points, self.recipe.dimensions), weights

    def shape(self, row: int) -> Shape:
        """The Shape in `row`."""
        codes, weights = self.codes(slice(row, row + 1))
        return self.recipe.decode(codes[0], None if weights is None else weights[0])

    def probe(self, query: Shape) -> Probe:
        """Prepare a Shape of this recipe and size for `distances`."""
        n, (_, pairs, width, _) = self.points, self.packed.shape
        posed = self.recipe.posed_points(query).transpose(0, 2, 1)
        columns = np.zeros((len(posed), 2 * pairs, width), np.float32)
        columns[:, : posed.shape[1], :n] = posed / self.recipe.step
        columns[:, :, n:] = columns[:, :, n - 1 : n]
        mass = np.zeros(width, np.float32)
        mass[:n] = query.weights
        return Probe(columns, mass)

    def distances(
        self, probe: Probe, rows: np.ndarray, k: int, cutoff: float = math.inf, jobs: int | None = 1
    ) -> np.ndarray:
        """The least EMD over the poses to each of `rows`, or infinity.

        Infinity means that a row is beyond `cutoff`, or that k of these rows are strictly nearer.
        Putting likely rows first makes this quicker, and changes nothing among the k nearest.
        """
        step, rows = self.recipe.step, np.ascontiguousarray(rows, np.int64)
        packed = self.packed.view()
        packed.flags.writeable = False  # one kernel then serves mapped and ordinary arrays
        found = np.full(len(rows), PENDING)
        pairs = len(rows) * len(probe.columns) * self.points**2
        ways = min(job_count(jobs), pairs // SHARED_WORK + 1)

        def search(way: int) -> None:
            best = np.full(max(min(k, len(rows)), 1), cutoff / step + MARGIN)
            if self.weights is None:
                poses, mass = probe.columns, probe.mass
                _equal_distances(poses, mass, self.points, packed, rows, best, found, way, ways)
            else:
                own = rows[way::ways].copy()
                weights = self.weights[own]
                found[way::ways] = self._weighted_distances(probe, packed, own, weights, best)

        map_threads(search, range(ways), ways)
        found *= step
        found[found > cutoff] = math.inf
        return found

    def _weighted_distances(
        self,
        probe: Probe,
        packed: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray,
        best: np.ndarray,
    ) -> np.ndarray:
        """The kernel skips what bounds rule out, and hands each other pair to the simplex."""
        n, poses = self.points, len(probe.columns)
        supply, demands = probe.mass[:n].astype(np.float64), weights / WEIGHT_UNITS
        found, costs, turn = np.full(len(rows), math.inf), np.empty((n, n)), 0
        while True:
            turn = _next_unbounded(
                probe.columns, supply, packed, rows, demands, found, best[0], turn, costs
            )
            at, turn = turn // poses, turn + 1
            if at == len(rows):
                return found
            distance = float(np.vdot(optimal_flow(supply, demands[at], costs), costs))
            if distance <= best[0] + MARGIN:
                if math.isinf(found[at]):  # a later pose can only do better: the cutoff holds
                    _keep(best, distance)
                found[at] = min(found[at], distance)


@kernel
def _keep(best: np.ndarray, distance: float) -> None:
    """Put `distance` in the max-heap `best`, in place of its top, if it is smaller."""
    if distance >= best[0]:
        return
    parent = 0
    while 2 * parent + 1 < len(best):
        child = 2 * parent + 1
        if child + 1 < len(best) and best[child + 1] > best[child]:
            child += 1
        if best[child] <= distance:
            break
        best[parent], parent = best[child], child
    best[parent] = distance


@kernel
def _widen(packed: np.ndarray, row: int, pairs: np.ndarray, squares: np.ndarray) -> float:
    """Read one packed Shape as pairs of int16 with squared lengths; return the greatest length."""
    count, width = pairs.shape
    longest = spread(0)
    for j in range(0, width, WIDTH):
        square = spread(0)
        for pair in range(count):
            values = load_byte_pairs(packed, 2 * ((row * count + pair) * width + j))
            store(pairs, pair * width + j, values)
            square = square + paired_products(values, values)
        store(squares, j, square << spread(SQUARE_SHIFT))
        longest = larger(longest, square)
    return np.sqrt(-least(spread(0) - longest))


@kernel
def _to_columns(pairs: np.ndarray, columns: np.ndarray) -> None:
    count, width = pairs.shape
    for pair in range(count):
        for j in range(0, width, WIDTH):
            values = load(pairs, pair * width + j)
            store(columns, 2 * pair * width + j, to_floats(low_half(values)))
            store(columns, (2 * pair + 1) * width + j, to_floats(high_half(values)))


@kernel
def _equal_distances(
    poses: np.ndarray,
    mass: np.ndarray,
    n: int,
    packed: np.ndarray,
    rows: np.ndarray,
    best: np.ndarray,
    found: np.ndarray,
    way: int,
    ways: int,
) -> None:
    """Fill this thread's share of `found`.

    Threads take turns down the rows. Each entry is written once, so they read one another's
    without a lock, and all prune by the k best that any has found.
    """
    count, dimensions, width = poses.shape
    rounded, squares, slack, radius = bounds.round_query(poses)
    slack = slack if slack > ON_GRID else 0.0
    costs, work = assignment.workspace(n)
    pairs, stored_squares = assignment.aligned(dimensions // 2, width), np.zeros(width, np.int32)
    columns, floors = np.zeros((dimensions, width), np.float32), np.zeros(count)
    run, heard = min(len(rows) // 1024 + 1, LONGEST_RUN), 0

    for at in range(len(rows)):
        if at // run % ways != way:
            continue
        while heard < at and found[heard] != PENDING:
            if heard // run % ways != way:
                _keep(best, found[heard])
            heard += 1
        reach = _widen(packed, rows[at], pairs, stored_squares)
        limit, nearest = best[0] + MARGIN, np.inf
        for pose in range(count):
            floors[pose] = -slack + bounds.nearest_point_bound(
                rounded[pose], squares[pose], mass, pairs, stored_squares, n, limit + slack, costs
            )
        for _ in range(count):  # the most promising pose first
            pose = 0
            for other in range(count):
                pose = other if floors[other] < floors[pose] else pose
            if floors[pose] > limit:
                break
            floors[pose] = np.inf
            unit = assignment.cost_unit(n, radius + reach)
            if slack:
                _to_columns(pairs, columns)
                assignment.fill_costs(poses[pose], columns, n, unit, costs)
            else:  # the bound's squared distances are the true ones
                if count > 1:
                    bounds.nearest_point_bound(
                        rounded[pose], squares[pose], mass, pairs, stored_squares, n, np.inf, costs
                    )
                assignment.root_costs(costs, n, unit * bounds.FINE)
            distance = assignment.solve(costs, n, unit, limit, work)
            if distance <= limit:
                nearest = limit = distance
        found[at] = nearest
        _keep(best, nearest)


@kernel
def _next_unbounded(
    poses: np.ndarray,
    supply: np.ndarray,
    packed: np.ndarray,
    rows: np.ndarray,
    demands: np.ndarray,
    found: np.ndarray,
    cutoff: float,
    start: int,
    costs: np.ndarray,
) -> int:
    """The first (row, pose) from `start` on that may be within `cutoff`, with its `costs`."""
    count, dimensions, _ = poses.shape
    n = len(supply)
    for turn in range(start, len(rows) * count):
        at, pose = turn // count, turn % count
        stored, demand, limit = packed[rows[at]], demands[at], min(cutoff, found[at]) + MARGIN
        for i in range(n):
            line = costs[i]
            line[:] = 0
            for axis in range(dimensions):
                x, others = poses[pose, axis, i], stored[axis // 2]
                for j in range(n):
                    line[j] += (np.float64(others[j, axis % 2]) - x) ** 2
            for j in range(n):
                line[j] = np.sqrt(line[j])
        if limit == np.inf or bounds.dual_bound(costs, supply, demand, limit) <= limit:
            return turn
    return len(rows) * count
