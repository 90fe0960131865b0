"""The exact nearest Shapes among candidates, solving only those that bounds cannot rule out."""

from dataclasses import dataclass

import numpy as np

from indexer.runtime.kernel import inlined, kernel, routine
from indexer.runtime.lanes import (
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
from indexer.runtime.threads import job_count, map_threads, spans
from indexer.transport import assignment, bounds, network
from indexer.transport.packed import WEIGHT_UNITS

MARGIN = 1e-3  # in stored steps: more than the float32 and cost rounding in any bound
ON_GRID = 1e-6  # in stored steps: a query that rounding moves no further is taken as it is rounded
PENDING = -1.0
SHARED_WORK = 600_000  # pairs of points from which a second thread repays waking it
LONGEST_RUN = 32  # rows that one thread takes in a row
BOUNDED_AT_ONCE = 2048
SQUARE_SHIFT = 2 * (bounds.FINE.bit_length() - 1)


@dataclass(frozen=True, eq=False)
class Probe:
    """A query in every pose, as float32 (P, d, padded n) in stored steps."""

    columns: np.ndarray
    mass: np.ndarray


def distances(
    probe: Probe,
    n: int,
    packed: np.ndarray,
    weights: np.ndarray | None,
    rows: np.ndarray,
    k: int,
    cutoff: float,
    jobs: int | None,
) -> np.ndarray:
    """The distances, in steps, to `rows`; infinity for those beyond `cutoff` or the k nearest."""
    rows, stored = np.ascontiguousarray(rows, np.int64), (_read_only(packed), _read_only(weights))
    found, ways = np.full(len(rows), PENDING), _ways(probe, rows, jobs)

    def search(way: int) -> None:
        best = np.full(max(min(k, len(rows)), 1), cutoff + MARGIN)
        _distances(probe.columns, probe.mass, n, *stored, rows, best, found, way, ways)

    map_threads(search, range(ways), ways)
    return found


def floors(
    probe: Probe,
    n: int,
    packed: np.ndarray,
    weights: np.ndarray | None,
    rows: np.ndarray,
    cutoff: float,
    jobs: int | None,
) -> np.ndarray:
    """Lower bounds, in steps, on the distances to `rows`. None is taken far past `cutoff`."""
    found, stored = np.empty(len(rows)), (_read_only(packed), _read_only(weights))

    def fill(part: slice) -> None:
        _floors(probe.columns, probe.mass, n, *stored, rows[part], cutoff, found[part])

    share = min(len(rows) // _ways(probe, rows, jobs) + 1, BOUNDED_AT_ONCE)
    map_threads(fill, spans(len(rows), share), jobs)
    return found


def _ways(probe: Probe, rows: np.ndarray, jobs: int | None) -> int:
    poses, _, width = probe.columns.shape
    return min(job_count(jobs), len(rows) * poses * width**2 // SHARED_WORK + 1)


def _read_only(array: np.ndarray | None) -> np.ndarray | None:
    """One compiled kernel then serves mapped and ordinary arrays."""
    if array is None or not array.flags.writeable:
        return array
    view = array.view()
    view.flags.writeable = False
    return view


@routine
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


@routine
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


@inlined
def _read_mass(weights: np.ndarray | None, row: int, mass: np.ndarray) -> None:
    if weights is not None:
        for j in range(weights.shape[1]):
            mass[j] = weights[row, j] / WEIGHT_UNITS


@routine
def _to_columns(pairs: np.ndarray, columns: np.ndarray) -> None:
    count, width = pairs.shape
    for pair in range(count):
        for j in range(0, width, WIDTH):
            values = load(pairs, pair * width + j)
            store(columns, 2 * pair * width + j, to_floats(low_half(values)))
            store(columns, (2 * pair + 1) * width + j, to_floats(high_half(values)))


@kernel
def _floors(
    poses: np.ndarray,
    mass: np.ndarray,
    n: int,
    packed: np.ndarray,
    weights: np.ndarray | None,
    rows: np.ndarray,
    cutoff: float,
    found: np.ndarray,
) -> None:
    count, dimensions, width = poses.shape
    rounded, squares, slack, _ = bounds.round_query(poses)
    pairs, stored_squares = assignment.aligned(dimensions // 2, width), np.zeros(width, np.int32)
    costs, stored_mass, slack = assignment.aligned(width, width), mass.copy(), slack + MARGIN
    for at in range(len(rows)):
        _widen(packed, rows[at], pairs, stored_squares)
        _read_mass(weights, rows[at], stored_mass)
        floor = np.inf
        for pose in range(count):
            floor = min(floor, bounds.nearest_point_bound(
                rounded[pose], squares[pose], mass, pairs, stored_squares, stored_mass, n,
                min(floor, cutoff + slack), costs,
            ))  # fmt: skip
        found[at] = floor - slack


@kernel
def _distances(
    poses: np.ndarray,
    mass: np.ndarray,
    n: int,
    packed: np.ndarray,
    weights: np.ndarray | None,
    rows: np.ndarray,
    best: np.ndarray,
    found: np.ndarray,
    way: int,
    ways: int,
) -> None:
    """Fill this thread's share of `found`.

    Threads take turns down the rows. Each entry is written once, so they read one another's
    without a lock, and all prune by the k best that any has found. The branches for `weights`
    are compiled only where there are some, and the assignment solver only where there are none.
    """
    count, dimensions, width = poses.shape
    rounded, squares, slack, radius = bounds.round_query(poses)
    slack = slack if slack > ON_GRID else 0.0
    costs, work = assignment.workspace(n)
    pairs, stored_squares = assignment.aligned(dimensions // 2, width), np.zeros(width, np.int32)
    columns, floors = np.zeros((dimensions, width), np.float32), np.zeros(count)
    stored_mass = mass.copy()
    run, heard = min(len(rows) // 1024 + 1, LONGEST_RUN), 0

    for at in range(len(rows)):
        if at // run % ways != way:
            continue
        while heard < at and found[heard] != PENDING:
            if heard // run % ways != way:
                _keep(best, found[heard])
            heard += 1
        reach = _widen(packed, rows[at], pairs, stored_squares)
        _read_mass(weights, rows[at], stored_mass)
        limit, nearest = best[0] + MARGIN, np.inf
        for pose in range(count):
            floors[pose] = -slack + bounds.nearest_point_bound(
                rounded[pose], squares[pose], mass, pairs, stored_squares, stored_mass, n,
                limit + slack, costs,
            )  # fmt: skip
        for _ in range(count):  # the most promising pose first
            pose = 0
            for other in range(count):
                pose = other if floors[other] < floors[pose] else pose
            if floors[pose] > limit:
                break
            floors[pose] = np.inf
            if weights is None:
                unit = assignment.cost_unit(n, radius + reach)
                if slack:
                    _to_columns(pairs, columns)
                    assignment.fill_costs(poses[pose], columns, n, unit, costs)
                else:  # the bound's squared distances are the true ones
                    if count > 1:
                        bounds.nearest_point_bound(
                            rounded[pose], squares[pose], mass, pairs, stored_squares, mass, n,
                            np.inf, costs,
                        )  # fmt: skip
                    assignment.root_costs(costs, n, unit * bounds.FINE)
                distance = assignment.solve(costs, n, unit, limit, work)
            else:
                _to_columns(pairs, columns)
                distance = _routed(poses[pose], mass, columns, stored_mass, n, limit)
            if distance <= limit:
                nearest = limit = distance
        found[at] = nearest
        _keep(best, nearest)


@inlined
def _routed(
    a: np.ndarray, a_mass: np.ndarray, b: np.ndarray, b_mass: np.ndarray, n: int, cutoff: float
) -> float:
    """The EMD of weighted float32 (d, padded n) points; infinity if a bound passes `cutoff`."""
    costs, supply, demand = np.empty((n, n)), np.empty(n), np.empty(n)
    for i in range(n):
        supply[i], demand[i] = a_mass[i], b_mass[i]
        for j in range(n):
            costs[i, j] = 0.0
        for axis in range(len(a)):
            x = np.float64(a[axis, i])
            for j in range(n):
                costs[i, j] += (b[axis, j] - x) * (b[axis, j] - x)
        for j in range(n):
            costs[i, j] = np.sqrt(costs[i, j])
    if cutoff < np.inf and bounds.dual_bound(costs, supply, demand, cutoff) > cutoff:
        return np.inf
    parent = np.empty(2 * n, np.int64)
    parent[0] = network.UNSOLVED
    return network.route(costs, supply, demand, parent, np.empty(2 * n))
