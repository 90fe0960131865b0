"""Transport from many point sets to one, solved again and again as the points move.

Moving points changes costs and leaves a plan feasible, so the network simplex here resumes from
the last plan and needs a few pivots where a fresh solve needs hundreds.

A plan is a tree on m sinks (the fixed points) followed by a set's sources. Each node holds the arc
to its parent, so set k of a batch owns the slots from `starts[k] + k * m` on. A point of NaNs is
the dummy of a partial match: see `partial`.
"""

import numpy as np

from indexer.runtime.kernel import kernel, routine

PARENT, SOURCE, SINK = range(3)  # the rows of a batch's arcs
ROOT, UNSOLVED = -1, -2  # in place of a parent
GRAIN = 2.0**-52  # every mass is a multiple of this, so that sums of masses are exact
PRECISION = 1e-11  # the least saving worth a pivot, as a share of the mean cost
BLOCK = 6  # sources searched for the best pivot before it is taken


@kernel
def route_all(
    columns: np.ndarray,
    demand: np.ndarray,
    points: np.ndarray,
    supply: np.ndarray,
    starts: np.ndarray,
    active: np.ndarray,
    arcs: np.ndarray,
    flow: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Bring each active set's plan and EMD up to date.

    `columns` (d, m) are the fixed points. `demand` sums to 1, and so does each set's `supply`.
    """
    dimensions, m = columns.shape
    for k in range(len(active)):
        if not active[k]:
            continue
        first, n = starts[k], starts[k + 1] - starts[k]
        costs = np.empty((n, m))
        for i in range(n):
            for j in range(m):
                costs[i, j] = 0.0
            for axis in range(dimensions):
                x = points[first + i, axis]
                for j in range(m):
                    costs[i, j] += (columns[axis, j] - x) * (columns[axis, j] - x)
            for j in range(m):
                costs[i, j] = np.sqrt(costs[i, j]) if costs[i, j] > 0 else 0.0
        base = first + k * m
        parent, mass = arcs[PARENT][base : base + m + n], flow[base : base + m + n]
        distances[k] = route(costs, supply[first : first + n], demand, parent, mass)
        for node in range(m + n):
            i, j = arc_of(node, parent, m)
            arcs[SOURCE, base + node], arcs[SINK, base + node] = first + i, j


@kernel
def route(
    costs: np.ndarray, supply: np.ndarray, demand: np.ndarray, parent: np.ndarray, mass: np.ndarray
) -> float:
    """Make the plan in `parent` and `mass` optimal, or make one if UNSOLVED; return its cost."""
    n, m = costs.shape
    total = distance = 0.0
    for i in range(n):
        for j in range(m):
            total += costs[i, j]
    if parent[0] == UNSOLVED:
        _greedy_tree(costs, supply, demand, parent, mass)
    _optimise(costs, PRECISION * total / (n * m), parent, mass)
    for node in range(m + n):
        i, j = arc_of(node, parent, m)
        distance += mass[node] * costs[i, j]
    return distance


@routine
def arc_of(node: int, parent: np.ndarray, m: int) -> tuple[int, int]:
    """The source and sink of a node's arc. The root's has no mass."""
    return max(max(node, parent[node]) - m, 0), max(min(node, parent[node]), 0)


@routine
def _greedy_tree(
    costs: np.ndarray, supply: np.ndarray, demand: np.ndarray, parent: np.ndarray, mass: np.ndarray
) -> None:
    """A first plan: each source in turn fills the nearest sinks that have room.

    Masses are rounded to multiples of n + 1 grains, and each source gets one grain more. No arc of
    any tree is then empty, so every pivot gains and the simplex cannot cycle (Orden's method).
    """
    n, m = costs.shape
    unit, surplus = (n + 1) * GRAIN, 0.0
    for node in range(m + n):
        share = demand[node] if node < m else supply[node - m]
        mass[node] = (int(share / unit) + 1) * unit + (0.0 if node < m else GRAIN)
        surplus += -mass[node] if node < m else mass[node]
        parent[node] = ROOT
    heaviest = 0
    for j in range(m):
        heaviest = j if mass[j] > mass[heaviest] else heaviest
    mass[heaviest] += surplus
    for node in range(m, m + n):
        while parent[node] == ROOT:
            nearest, least = 0, np.inf
            for j in range(m):
                if parent[j] == ROOT and costs[node - m, j] <= least:
                    nearest, least = j, costs[node - m, j]
            if mass[node] <= mass[nearest]:  # whichever runs out hangs from the other
                parent[node] = nearest
                mass[nearest] -= mass[node]
            else:
                parent[nearest] = node
                mass[node] -= mass[nearest]


@kernel
def _optimise(costs: np.ndarray, least_saving: float, parent: np.ndarray, mass: np.ndarray) -> None:
    """Pivot until no arc saves anything. A source's price follows from its parent's."""
    n, m = costs.shape
    prices = np.empty(m)
    priced, seen, path = np.empty(m, np.int64), np.empty(m + n, np.int64), np.empty(m, np.int64)
    for node in range(m + n):
        seen[node] = priced[min(node, m - 1)] = -1
    i = pivots = 0
    while True:
        for start in range(m):
            j, depth = start, 0
            while priced[j] != pivots and parent[j] != ROOT:
                path[depth], j, depth = j, parent[parent[j]], depth + 1
            if parent[j] == ROOT:
                prices[j] = 0.0
            while depth:
                above, j, depth = j, path[depth - 1], depth - 1
                row = parent[j] - m
                prices[j], priced[j] = prices[above] + costs[row, j] - costs[row, above], pivots

        saving, source, sink = least_saving, -1, 0
        for searched in range(n):
            if source >= 0 and searched >= BLOCK:
                break
            i = i + 1 if i + 1 < n else 0
            own = costs[i, parent[m + i]] - prices[parent[m + i]]
            better = 0
            for j in range(m):  # this count vectorises, and spares most rows the search
                better += own - (costs[i, j] - prices[j]) > saving
            for j in range(m if better else 0):
                if own - (costs[i, j] - prices[j]) > saving:
                    saving, source, sink = own - (costs[i, j] - prices[j]), m + i, j
        if source < 0:
            return

        # The new arc closes a cycle through the lowest common ancestor of its ends.
        node = source
        while node != ROOT:
            seen[node], node = pivots, parent[node]
        top = sink
        while seen[top] != pivots:
            top = parent[top]
        moved, leaving, child = np.inf, 0, 0
        for end in (source, sink):  # on the way up from either end, every other arc loses
            node = end
            while node != top:
                if (node < m) == (end < m) and mass[node] < moved:
                    moved, leaving, child = mass[node], node, end
                node = parent[node]
        for end in (source, sink):
            node = end
            while node != top:
                mass[node] += -moved if (node < m) == (end < m) else moved
                node = parent[node]
        above = source + sink - child
        while above != leaving:  # what hung from the emptied arc now hangs from the new one
            next_child, next_mass = parent[child], mass[child]
            parent[child], mass[child] = above, moved
            above, child, moved = child, next_child, next_mass
        pivots += 1
