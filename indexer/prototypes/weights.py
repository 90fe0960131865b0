"""The weights of a prototype's points, by the paper's linear program (sections 4.4 and 5.1)."""

import numpy as np

from indexer.errors import SolverError
from indexer.transport.matching import Matching
from indexer.transport.network import SINK, SOURCE

SPARE_ARCS = 4  # what pruning keeps beside the arcs in use, for each set and prototype point


def best_weights(matching: Matching, *, prune: bool) -> np.ndarray:
    """The weights of the fixed points that make the sum of the EMDs least, all points held still.

    The variables are the m weights and a flow on each arc from an input point to a fixed one.
    Every input point sends its weight, and every fixed point receives its own from each set.
    """
    from scipy.optimize import linprog
    from scipy.sparse import coo_array
    from scipy.spatial.distance import cdist

    batch, m = matching.batch, len(matching.fixed)
    costs = cdist(matching.points, matching.fixed)
    sources, sinks = np.nonzero(kept_arcs(matching, costs) if prune else np.isfinite(costs))
    receivers = np.arange(len(batch)).repeat(batch.sizes)[sources] * m + sinks
    supply = batch.weights * m  # the solver's tolerances are absolute: bring masses near 1

    # A point with one arc has no choice, so its flow is a constant and needs no row.
    free = np.bincount(sources)[sources] > 1
    bound = np.bincount(receivers[~free], supply[sources[~free]], len(batch) * m)
    lengths, receivers = costs[sources[free], sinks[free]], receivers[free]
    senders, sender_of = np.unique(sources[free], return_inverse=True)
    arcs, slots = np.arange(len(lengths)), np.arange(len(bound))
    rows = np.concatenate([receivers, len(bound) + sender_of, slots])
    columns = np.concatenate([m + arcs, m + arcs, slots % m])
    signs = np.where(columns < m, -1.0, 1.0)
    result = linprog(
        np.append(np.zeros(m), lengths / (costs.mean() or 1)),
        A_eq=coo_array((signs, (rows, columns))),
        b_eq=np.append(-bound, supply[senders]),
        method="highs-ipm",
    )
    if not result.success:
        raise SolverError(f"the prototype's weights were not found: {result.message}")
    weights = result.x[:m].clip(0)
    return weights / weights.sum()


def kept_arcs(matching: Matching, costs: np.ndarray) -> np.ndarray:
    """Which arcs (input points, m) are short enough to matter, as a mask over their `costs`.

    The threshold is on how much longer an arc is than its point's shortest, so that outliers keep
    a choice too, and is set to keep `SPARE_ARCS`. The arcs in use always stay: the program is then
    feasible, and cannot make things worse.
    """
    detours = costs - costs.min(axis=1, keepdims=True)
    used = matching.flow > 0
    detours[matching.arcs[SOURCE, used], matching.arcs[SINK, used]] = -1
    spare = SPARE_ARCS * len(matching.batch) * len(matching.fixed)
    count = min(int(used.sum()) + spare, detours.size)
    return detours <= np.partition(detours, count - 1, axis=None)[count - 1]


def nearest_weights(matching: Matching) -> np.ndarray:
    """The mean mass that is nearest each fixed point: the best weights if every set agreed."""
    from scipy.spatial.distance import cdist

    nearest = cdist(matching.points, matching.fixed).argmin(axis=1)
    return np.bincount(nearest, matching.batch.weights, len(matching.fixed)) / len(matching.batch)
