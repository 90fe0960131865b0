"""Transport between unequal weights, by POT's network simplex."""

import numpy as np

from indexer.errors import SolverError

OPTIMAL = 1  # POT's result code
MAX_PIVOTS = 2**31 - 1


def optimal_flow(supply: np.ndarray, demand: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The cheapest (n, m) flow that moves all of the lighter side, as shares that sum to 1.

    POT's tolerances are absolute, so masses and costs are brought near 1 for it.
    """
    import ot  # takes a second, which equal-weight searches never spend

    n, m = costs.shape
    largest = max(supply.max(), demand.max())
    supply, demand = supply / largest, demand / largest
    moved = min(supply.sum(), demand.sum())
    if not moved:
        raise SolverError("one Shape's weights are too small beside the other's")
    supply, demand = np.minimum(supply, moved) / moved, np.minimum(demand, moved) / moved
    costs = costs / (costs.max() or 1)
    surplus = supply.sum() - demand.sum()
    if surplus > 1e-12:  # what is not moved goes, at no cost, to a point that is not there
        demand, costs = np.append(demand, surplus), np.pad(costs, ((0, 0), (0, 1)))
    elif surplus < -1e-12:
        supply, costs = np.append(supply, -surplus), np.pad(costs, ((0, 1), (0, 0)))
    flow, log = ot.emd(
        supply, demand, costs, MAX_PIVOTS, log=True, center_dual=False, check_marginals=False
    )
    if log["result_code"] != OPTIMAL:
        raise SolverError(f"the transport problem was not solved: {log['warning']}")
    return flow[:n, :m]
