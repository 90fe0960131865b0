"""True lower bounds on the EMD, cheap enough to take for every Shape of a collection."""

import numpy as np

from indexer.runtime.kernel import inlined, kernel, routine
from indexer.runtime.lanes import (
    WIDTH,
    least,
    load,
    paired_products,
    root,
    smaller,
    spread,
    store,
    to_floats,
    total,
)
from indexer.transport.assignment import ROWS, SETTLED

FINE = 8  # a query is rounded to this fraction of the stored step, for integer arithmetic
SINKHORN_BLUR = 0.012  # as a share of the largest cost
SINKHORN_CHECKS = (4, 12, 32)  # the rounds after which the bound is read


@kernel
def round_query(poses: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Prepare float32 (P, d, padded n) points, in stored steps, for `nearest_point_bound`.

    Returns -2 * FINE * the rounded points as pairs of int16, their squared lengths, how far the
    rounding moved any point, and the greatest length of any point.
    """
    count, dimensions, width = poses.shape
    pairs = np.zeros((count, width, dimensions // 2), np.int32)
    squares = np.zeros((count, width), np.int32)
    moved = longest = 0.0
    for pose in range(count):
        for i in range(width):
            error = length = 0.0
            for axis in range(dimensions):
                x = np.float64(poses[pose, axis, i])
                fine = np.int64(np.rint(x * FINE))
                pairs[pose, i, axis // 2] |= (-2 * FINE * fine & 0xFFFF) << 16 * (axis % 2)
                squares[pose, i] += fine * fine
                error, length = error + (fine / FINE - x) ** 2, length + x * x
            moved, longest = max(moved, error), max(longest, length)
    return pairs, squares, np.sqrt(moved), np.sqrt(longest)


@routine
def nearest_point_bound(
    query: np.ndarray,
    query_squares: np.ndarray,
    query_mass: np.ndarray,
    stored: np.ndarray,
    stored_squares: np.ndarray,
    stored_mass: np.ndarray,
    n: int,
    cutoff: float,
    squares: np.ndarray,
) -> float:
    """Every point's mass must travel at least to the other side's nearest point.

    Squared distances are |a|^2 + |b|^2 - 2ab, exact in integers, so only 2n roots are taken.
    `stored` is (d / 2, padded n) pairs of int16, and padding has no mass. The sum stops once it is
    past `cutoff`; until then it fills `squares`, whose unit of length is 1 / FINE.
    """
    pairs, width = stored.shape
    bound = 0.0
    for j in range(0, width, WIDTH):
        own, nearest = load(stored_squares, j), spread(SETTLED)
        for i in range(0, n, ROWS):
            at = np.uint64(i)
            r1, r2, r3 = at + np.uint64(1), at + np.uint64(2), at + np.uint64(3)
            s0, s1 = own + spread(query_squares[at]), own + spread(query_squares[r1])
            s2, s3 = own + spread(query_squares[r2]), own + spread(query_squares[r3])
            for pair in range(pairs):
                others = load(stored, pair * width + j)
                s0 = s0 + paired_products(others, spread(query[at, pair]))
                s1 = s1 + paired_products(others, spread(query[r1, pair]))
                s2 = s2 + paired_products(others, spread(query[r2, pair]))
                s3 = s3 + paired_products(others, spread(query[r3, pair]))
            nearest = smaller(smaller(nearest, smaller(s0, s1)), smaller(s2, s3))
            store(squares, i * width + j, s0)
            store(squares, (i + 1) * width + j, s1)
            store(squares, (i + 2) * width + j, s2)
            store(squares, (i + 3) * width + j, s3)
        bound += total(root(to_floats(nearest)) * load(stored_mass, j)) / FINE
        if bound > cutoff:
            return bound
    reverse = np.float32(0)
    for i in range(n):
        nearest = load(squares, i * width)
        for j in range(WIDTH, width, WIDTH):
            nearest = smaller(nearest, load(squares, i * width + j))
        reverse += np.sqrt(np.float32(least(nearest))) * query_mass[i]
    return max(bound, float(reverse) / FINE)


@kernel
def dual_bound(costs: np.ndarray, supply: np.ndarray, demand: np.ndarray, cutoff: float) -> float:
    """A bound for weighted points, usually within a few percent of the EMD.

    Sinkhorn's iteration proposes prices for the columns. Whatever they are, the cheapest row
    prices that go with them are feasible for the dual problem, so their value is a true bound.
    """
    n, m = costs.shape
    blur = 1e-9
    for i in range(n):
        for j in range(m):
            blur = max(blur, SINKHORN_BLUR * costs[i, j])
    gibbs = np.empty((n, m))
    for i in range(n):
        for j in range(m):
            x = 1 - costs[i, j] / (256 * blur)  # x ** 256 stands in for the exponential
            for _ in range(8):
                x *= x
            gibbs[i, j] = x
    scaling, arriving, prices = np.ones(m), np.empty(m), np.empty(m)
    bound = 0.0
    for turn in range(1, SINKHORN_CHECKS[-1] + 1):
        arriving[:] = 1e-300
        for i in range(n):
            reach = 1e-300
            for j in range(m):
                reach += gibbs[i, j] * scaling[j]
            share = supply[i] / reach
            for j in range(m):
                arriving[j] += gibbs[i, j] * share
        for j in range(m):
            scaling[j] = (demand[j] + 1e-12) / arriving[j]
        if turn in SINKHORN_CHECKS:
            for j in range(m):
                prices[j] = blur * np.log(scaling[j])
            bound = max(bound, _dual_value(costs, supply, demand, prices, arriving))
            if bound > cutoff:
                break
    return bound


@inlined
def _dual_value(
    costs: np.ndarray,
    supply: np.ndarray,
    demand: np.ndarray,
    prices: np.ndarray,
    raised: np.ndarray,
) -> float:
    """Price each row as high as `prices` allow, then each column as high as the rows allow."""
    value = 0.0
    raised[:] = np.inf
    for i in range(len(costs)):
        price = np.inf
        for j in range(len(prices)):
            price = min(price, costs[i, j] - prices[j])
        value += supply[i] * price
        for j in range(len(prices)):
            raised[j] = min(raised[j], costs[i, j] - price)
    for j in range(len(prices)):
        value += demand[j] * raised[j]
    return value
