"""The greedy jump (section 5.2): a point that is little needed moves to where the cost is."""

import numpy as np

from indexer.transport.matching import Matching
from indexer.transport.network import SINK, SOURCE

CLOSE = 0.5  # a pair is close if merging it costs at most this share of the costliest point's cost
NUDGE = 0.5  # how far the two halves of that point start towards the middles of their mass


def jumped(matching: Matching) -> Matching | None:
    """Merge the closest pair of fixed points and split the costliest. None if no pair is close.

    The paper puts the freed point on the costliest one with no weight, where no step would part
    them. Here the two take a side each of the mass that flows there, across its longest axis.
    """
    from scipy.spatial.distance import cdist

    fixed, weights = matching.fixed.copy(), matching.demand.copy()
    sinks, mass = matching.arcs[SINK], matching.flow / len(matching.batch)
    offsets = matching.points[matching.arcs[SOURCE]] - fixed[sinks]
    contributions = np.bincount(sinks, mass * np.linalg.norm(offsets, axis=1), len(fixed))
    costliest = contributions.argmax()
    merges = weights[:, None] * cdist(fixed, fixed)
    merges[costliest] = merges[:, costliest] = np.inf
    np.fill_diagonal(merges, np.inf)
    freed, kept = np.unravel_index(merges.argmin(), merges.shape)
    if not merges[freed, kept] < CLOSE * contributions[costliest]:
        return None

    served = (sinks == costliest) & (mass > 0)
    offsets, mass = offsets[served], mass[served]
    centred = offsets - np.average(offsets, axis=0, weights=mass)
    side = centred @ np.linalg.eigh(centred.T * mass @ centred)[1][:, -1] > 0
    if side.all() or not side.any():
        return None
    weights[kept] += weights[freed]
    for point, half in ((freed, side), (costliest, ~side)):
        middle = np.average(offsets[half], axis=0, weights=mass[half])
        fixed[point], weights[point] = matching.fixed[costliest] + NUDGE * middle, mass[half].sum()
    return matching.towards(fixed, weights / weights.sum())
