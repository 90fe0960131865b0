"""A tight lower bound on the EMD of weighted points, which spares most of their solves."""

import numpy as np

from indexer.runtime.kernel import inlined, kernel

SINKHORN_BLUR = 0.012  # as a share of the largest cost
SINKHORN_CHECKS = (4, 12, 32)  # the rounds after which the bound is read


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
