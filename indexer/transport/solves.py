"""Exact distances to those stored Shapes that their bounds do not rule out."""

import numpy as np

from indexer.runtime.kernel import kernel, routine
from indexer.transport import assignment, network
from indexer.transport.bounds import MARGIN
from indexer.transport.packed import WEIGHT_UNITS
from indexer.transport.scratch import scratch
from indexer.transport.sinkhorn_bound import dual_bound
from indexer.transport.whole_costs import fill_whole_costs, to_columns, widen

ON_GRID = 1e-6  # in stored steps: a query that rounding moves no further is taken as it is rounded


def workspace(packed: np.ndarray, ways: int) -> tuple[np.ndarray, ...]:
    """The last arguments of `solve_in_order`."""
    _, count, width, _ = packed.shape
    heights = width, assignment.VISITED + 1, count + 1, 2 * count
    costs, work, pairs, stored = scratch(*((height, width) for height in heights))
    return costs, work, pairs, stored.view(np.float32), np.zeros(ways, np.int64)


@kernel
def solve_in_order(
    columns: np.ndarray,
    mass: np.ndarray,
    whole: np.ndarray,
    moved: np.ndarray,
    radius: np.ndarray,
    n: int,
    packed: np.ndarray,
    weights: np.ndarray | None,
    rows: np.ndarray,
    floors: np.ndarray,
    order: np.ndarray,
    best: np.ndarray,
    found: np.ndarray,
    news: np.ndarray,
    way: int,
    costs: np.ndarray,
    work: np.ndarray,
    pairs: np.ndarray,
    stored: np.ndarray,
    heard: np.ndarray,
) -> None:
    """Lower `found` (Q, C) to the distances from the parts of a Probe to (Q, C) `rows`.

    A pose is solved if its entry in `floors` (Q, C, P) is within the top of the query's max-heap
    `best` (Q, k). That entry becomes the distance or, if the solve gives up, a better bound.

    Threads that share one query each write their distances along their own row of `news`, which
    starts as NaNs, and read the others' without a lock. The branch for `weights` is compiled only
    where there are some, and the assignment solver only where there are none.
    """
    count, _, poses = floors.shape
    for query in range(count):
        heap = best[query]
        for turn in range(order.shape[1]):
            at = order[query, turn]
            row, nearest = rows[query, at], found[query, at]
            for other in range(len(news)):
                while other != way and news[other, heard[other]] >= 0:
                    _keep(heap, news[other, heard[other]])
                    heard[other] += 1
            while True:  # the most promising pose first
                pose, limit = 0, min(heap[0] + MARGIN, nearest)
                for other in range(poses):
                    pose = other if floors[query, at, other] < floors[query, at, pose] else pose
                if floors[query, at, pose] >= limit:
                    break
                reach = widen(packed, row, pairs)
                if weights is None:
                    unit = assignment.cost_unit(n, radius[query] + reach)
                    if moved[query, pose] > ON_GRID:
                        to_columns(pairs, stored)
                        assignment.fill_costs(columns[query, pose], stored, n, unit, costs)
                    else:
                        fill_whole_costs(whole[query, pose], pairs, n, unit, costs)
                        assignment.pad_costs(costs, n)
                    distance = assignment.solve(costs, n, unit, limit, work)
                else:
                    to_columns(pairs, stored)
                    distance = _routed(
                        columns[query, pose], mass[query], stored, weights[row], limit
                    )
                floors[query, at, pose] = distance
                if distance <= limit:
                    nearest = distance
            found[query, at] = nearest
            if nearest < heap[0]:
                _keep(heap, nearest)
                if len(news):
                    news[way, heard[way]] = nearest
                    heard[way] += 1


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


@kernel
def _routed(
    a: np.ndarray, a_mass: np.ndarray, b: np.ndarray, b_weights: np.ndarray, cutoff: float
) -> float:
    """The EMD of weighted float32 (d, padded n) points, or a bound that passes `cutoff`."""
    n = len(b_weights)
    costs, supply, demand = np.empty((n, n)), np.empty(n), np.empty(n)
    for i in range(n):
        supply[i], demand[i] = a_mass[i], b_weights[i] / WEIGHT_UNITS
        for j in range(n):
            costs[i, j] = 0.0
        for axis in range(len(a)):
            x = np.float64(a[axis, i])
            for j in range(n):
                costs[i, j] += (b[axis, j] - x) * (b[axis, j] - x)
        for j in range(n):
            costs[i, j] = np.sqrt(costs[i, j])
    floor = dual_bound(costs, supply, demand, cutoff) if cutoff < np.inf else 0.0
    if floor > cutoff:
        return floor
    parent = np.empty(2 * n, np.int64)
    parent[0] = network.UNSOLVED
    return network.route(costs, supply, demand, parent, np.empty(2 * n))
