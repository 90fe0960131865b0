"""Transport between unequal weights: by our network simplex where it is quicker, else by POT's."""

import numpy as np

from indexer.errors import SolverError
from indexer.transport import network
from indexer.transport.partial import balanced, dummy_costs

OPTIMAL = 1  # POT's result code
MAX_PIVOTS = 2**31 - 1
FEW = 128  # points a side up to which ours is quicker, besides sparing the import of POT
LEAST_COST = 1e-3  # of the greatest: for a cheaper plan, our rounding of the masses might show
DUST = 1e-10  # no more than this on an arc comes from that rounding


def optimal_flow(supply: np.ndarray, demand: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The cheapest (n, m) flow that moves all of the lighter side, as shares that sum to 1.

    The solvers' tolerances are absolute, so masses and costs are brought near 1.
    """
    n, m = costs.shape
    largest = max(supply.max(), demand.max())
    supply, demand = supply / largest, demand / largest
    moved = min(supply.sum(), demand.sum())
    if not moved:
        raise SolverError("one Shape's weights are too small beside the other's")
    supply, demand = np.minimum(supply, moved) / moved, np.minimum(demand, moved) / moved
    supply, demand = balanced(supply, demand)
    costs = dummy_costs(costs / (costs.max() or 1), supply, demand)
    flow = _own_flow(supply, demand, costs) if max(n, m) <= FEW else None
    return (_pot_flow(supply, demand, costs) if flow is None else flow)[:n, :m]


def _own_flow(supply: np.ndarray, demand: np.ndarray, costs: np.ndarray) -> np.ndarray | None:
    (n, m), total = costs.shape, supply.sum()
    parent, mass = np.full(n + m, network.UNSOLVED), np.empty(n + m)
    cost = network.route(costs, supply / total, demand / total, parent, mass)
    shares = np.concatenate([supply, demand]) / total
    if cost < LEAST_COST or shares[shares > 0].min() < DUST / LEAST_COST:
        return None
    nodes, flow = np.flatnonzero(mass > DUST), np.zeros((n, m))
    ends = np.sort([nodes, parent[nodes]], axis=0)
    flow[ends[1] - m, ends[0]] = mass[nodes] * total
    return flow


def _pot_flow(supply: np.ndarray, demand: np.ndarray, costs: np.ndarray) -> np.ndarray:
    import ot  # takes most of a second

    flow, log = ot.emd(
        supply, demand, costs, MAX_PIVOTS, log=True, center_dual=False, check_marginals=False
    )
    if log["result_code"] != OPTIMAL:
        raise SolverError(f"the transport problem was not solved: {log['warning']}")
    return flow
