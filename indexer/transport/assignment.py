"""EMD between two sets of n points of equal weight, which is an assignment problem.

Costs are integers, and the solver is Jonker and Volgenant's shortest augmenting path. Its dual
objective only grows and never passes the optimum, so a solve can stop at a cutoff.

A cost's low `bits` bits are zero. The solver keeps an index there, so that one vector minimum
finds both the least value and where it is.
"""

import numpy as np

from indexer.runtime.kernel import inlined, kernel, routine
from indexer.runtime.lanes import (
    WIDTH,
    least,
    load,
    root,
    smaller,
    spread,
    store,
    truncate,
)

MAX_POINTS = 512  # beyond this, too few bits are left for the costs
TOP = 2**29 - 2**12  # no cost is larger, so a sum of four cannot overflow
LARGEST = 2**31 - 1  # more than any key, to start a minimum
PASSED = 2**30  # added to a column's key, so that the minimum never picks it again
ROWS = 4  # cost rows filled together, which share their loads

# The rows of the solver's working memory.
COLUMN_OF, ROW_OF, U, V, REACH, TAG, COLUMNS, VISITED = range(8)


@routine
def padded(n: int) -> int:
    """`n` rounded up to whole vectors."""
    return (n + WIDTH - 1) // WIDTH * WIDTH


@kernel
def aligned(rows: int, width: int) -> np.ndarray:
    """Zeroed int32 rows that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(rows * width + WIDTH, np.int32)
    start = np.int64(-memory.ctypes.data % 64) // 4
    return memory[start : start + rows * width].reshape(rows, width)


@inlined
def workspace(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Memory for the cost matrix and for the solver, good for any number of problems of size n."""
    width = padded(n)
    memory = aligned(width + VISITED + 1, width)
    return memory[:width], memory[width:]


@routine
def index_bits(n: int) -> int:
    """How many bits the index of a padded column takes."""
    bits = 4
    while 1 << bits < n:
        bits += 1
    return bits


@routine
def cost_unit(n: int, span: float) -> float:
    """The distance that one step of cost stands for, if no two points are over `span` apart."""
    return max(span, 1e-30) * 1.0001 / (TOP >> index_bits(n))


@routine
def fill_costs(a: np.ndarray, b: np.ndarray, n: int, unit: float, costs: np.ndarray) -> None:
    """Rounded distances from each point of `a` to each of `b`, both float32 (d, padded n)."""
    dimensions, width = b.shape
    scale, half, bits = spread(1 / unit), spread(0.5), spread(index_bits(n))
    for i in range(0, n, ROWS):
        for j in range(0, width, WIDTH):
            s0 = s1 = s2 = s3 = spread(0.0)
            for axis in range(dimensions):
                others = load(b, axis * width + j)
                at = np.uint64(i)  # unsigned indices spare the test for negative ones
                d0 = others - spread(a[axis, at])
                d1 = others - spread(a[axis, at + np.uint64(1)])
                d2 = others - spread(a[axis, at + np.uint64(2)])
                d3 = others - spread(a[axis, at + np.uint64(3)])
                s0, s1, s2, s3 = s0 + d0 * d0, s1 + d1 * d1, s2 + d2 * d2, s3 + d3 * d3
            store(costs, i * width + j, truncate(root(s0) * scale + half) << bits)
            store(costs, (i + 1) * width + j, truncate(root(s1) * scale + half) << bits)
            store(costs, (i + 2) * width + j, truncate(root(s2) * scale + half) << bits)
            store(costs, (i + 3) * width + j, truncate(root(s3) * scale + half) << bits)
    pad_costs(costs, n)


@routine
def pad_costs(costs: np.ndarray, n: int) -> None:
    """Put the padding columns out of reach."""
    for j in range(n, costs.shape[1]):
        for i in range(n):
            costs[i, j] = TOP


@inlined
def solve(costs: np.ndarray, n: int, unit: float, cutoff: float, work: np.ndarray) -> float:
    """The mean cost of the best matching, left in `work[COLUMN_OF]`.

    As soon as the answer is known to exceed `cutoff`, a lower bound that exceeds it is returned.
    """
    width, bits = costs.shape[1], index_bits(n)
    low = (1 << bits) - 1
    to_distance = unit / (n << bits)
    dual = _reduce(costs, n, low, work)
    for start in range(n):
        if dual * to_distance > cutoff:
            break
        if work[COLUMN_OF, start] < 0:
            dual += _augment(costs, width, low, start, work)
    return dual * to_distance


@routine
def _reduce(costs: np.ndarray, n: int, low: int, work: np.ndarray) -> int:
    """Start the duals at the column minima and then the row minima; match what that makes free."""
    width = costs.shape[1]
    for j in range(width):
        work[COLUMNS, j] = j if j < n else PASSED
        work[COLUMN_OF, j] = work[ROW_OF, j] = -1
    for j in range(0, width, WIDTH):
        minimum = load(costs, j)
        for i in range(1, n):
            minimum = smaller(minimum, load(costs, i * width + j))
        store(work, V * width + j, minimum)
    for j in range(n, width):
        work[V, j] = TOP  # so a padding column's key is PASSED, or a little more
    for j in range(0, width, WIDTH):
        store(work, TAG * width + j, load(work, COLUMNS * width + j) - load(work, V * width + j))
    for i in range(0, n, 2):  # two rows at once share their loads
        first = second = spread(LARGEST)
        for j in range(0, width, WIDTH):
            tag = load(work, TAG * width + j)
            first = smaller(first, load(costs, i * width + j) + tag)
            second = smaller(second, load(costs, (i + 1) * width + j) + tag)
        work[U, i], work[U, i + 1] = least(first), least(second)
    dual = 0
    for i in range(n):  # a loop of its own, where a branch that is guessed wrong costs little
        column = np.uint64(work[U, i] & low)
        work[U, i] &= ~low
        dual += work[U, i] + work[V, i]
        holder = work[ROW_OF, column]
        work[ROW_OF, column] = i if holder < 0 else holder
        work[COLUMN_OF, i] = np.int64(column) if holder < 0 else -1
    return dual


@routine
def _augment(costs: np.ndarray, width: int, low: int, start: int, work: np.ndarray) -> int:
    """Match row `start` along a shortest path (Dijkstra). Return the dual's gain.

    A column's reach is kept with its price added, and its tag takes that off again. The low bits
    of a reach say at which step it was reached. Steps only grow, so a tie keeps the earlier one
    and the path back has no loop.
    """
    v, reach, tag = V * width, REACH * width, TAG * width
    high = spread(~low)
    for j in range(0, width, WIDTH):
        store(work, reach + j, spread(LARGEST))
        store(work, tag + j, load(work, COLUMNS * width + j) - load(work, v + j))
    i, nearest, step = start, 0, 0
    while True:
        work[VISITED, np.uint64(step)] = i
        offset, keys = spread(nearest + step - work[U, np.uint64(i)]), spread(LARGEST)
        for j in range(0, width, WIDTH):
            through = smaller(load(costs, i * width + j) + offset, load(work, reach + j))
            store(work, reach + j, through)
            keys = smaller(keys, (through & high) + load(work, tag + j))
        key = least(keys)
        column, nearest = key & low, key & ~low
        i = work[ROW_OF, np.uint64(column)]
        if i < 0:
            break
        work[TAG, np.uint64(column)] += PASSED
        step += 1

    work[U, start] += nearest
    for k in range(1, step + 1):
        row = np.uint64(work[VISITED, k])
        own = np.uint64(work[COLUMN_OF, row])
        slack = nearest - (work[REACH, own] & ~low) + work[V, own]
        work[U, row] += slack
        work[V, own] -= slack

    while True:
        i = work[VISITED, np.uint64(work[REACH, np.uint64(column)] & low)]
        work[ROW_OF, np.uint64(column)] = i
        column, work[COLUMN_OF, np.uint64(i)] = work[COLUMN_OF, np.uint64(i)], column
        if i == start:
            return nearest
