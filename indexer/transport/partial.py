"""A partial match as a whole one: the lighter side gains a dummy point, which takes the surplus.

A dummy point is at no distance from any other, so the mass that goes to it is not moved at all.
Among coordinates it is a point of NaNs, and in a cost matrix a row or column of zeros.
"""

import numpy as np

BALANCED = 1e-12  # a smaller surplus is rounding


def balanced(supply: np.ndarray, demand: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The masses of both sides, whose totals are near 1, with the dummy's last on the lighter."""
    surplus = supply.sum() - demand.sum()
    if abs(surplus) <= BALANCED:
        return supply, demand
    if surplus > 0:
        return supply, np.append(demand, surplus)
    return np.append(supply, -surplus), demand


def dummy_points(points: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """One side's (n, d) points, with the dummy if `balanced` gave that side one."""
    return np.pad(points, ((0, len(masses) - len(points)), (0, 0)), constant_values=np.nan)


def dummy_costs(costs: np.ndarray, supply: np.ndarray, demand: np.ndarray) -> np.ndarray:
    """A cost matrix, with the row or column of any dummy that `balanced` added."""
    missing = len(supply) - len(costs), len(demand) - costs.shape[1]
    return np.pad(costs, [(0, count) for count in missing]) if any(missing) else costs
