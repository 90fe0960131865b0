"""Where a prototype's points go: geometric medians, and the k-medians that it starts from."""

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.transport.matching import Matching
from indexer.transport.network import SINK, SOURCE

WEISZFELD_STEPS = 4  # between two solves of the plans, which change the targets anyway
K_MEDIANS_ROUNDS = 12
COINCIDENT = 1e-100


def relocated(matching: Matching) -> Matching:
    """Move each fixed point towards the geometric median of the mass that flows to it."""
    sources, sinks = matching.arcs[SOURCE], matching.arcs[SINK]
    return matching.towards(
        weiszfeld(matching.fixed, matching.points, sources, sinks, matching.flow, WEISZFELD_STEPS)
    )


def k_medians(
    points: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`k` weighted points that stand for these. If there are too few, the heaviest are halved."""
    if len(points) <= k:
        rows, shares = list(range(len(points))), list(weights)
        while len(rows) < k:
            heaviest = int(np.argmax(shares))
            shares[heaviest] /= 2
            rows.append(rows[heaviest])
            shares.append(shares[heaviest])
        return points[rows], np.array(shares)

    from scipy.spatial.distance import cdist

    centres, gaps = np.empty((k, points.shape[1])), np.ones(len(points))
    for j in range(k):  # each seed is drawn by what its point costs so far
        odds = weights * gaps if (weights * gaps).any() else weights
        centres[j] = points[rng.choice(len(points), p=odds / odds.sum())]
        distances = np.linalg.norm(points - centres[j], axis=1)
        gaps = np.minimum(gaps, distances) if j else distances
    for _ in range(K_MEDIANS_ROUNDS):
        nearest = cdist(points, centres).argmin(axis=1)
        centres = weiszfeld(
            centres, points, np.arange(len(points)), nearest, weights, WEISZFELD_STEPS
        )
    return centres, np.bincount(nearest, weights, k)


@kernel
def weiszfeld(
    centres: np.ndarray,
    points: np.ndarray,
    sources: np.ndarray,
    sinks: np.ndarray,
    mass: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Step each centre towards the geometric median of the `points[sources]` that it is sink of.

    A centre that lies on one of its points, as at the start, would stay there for ever. In Vardi
    and Zhang's form of the step, used here, it leaves if the rest pull harder than that one weighs.
    """
    m, dimensions = centres.shape
    moved, pull, sums = np.empty((m, dimensions)), np.empty((m, dimensions)), np.empty((m, 2))
    for j in range(m):
        for axis in range(dimensions):
            moved[j, axis] = centres[j, axis]
    for _ in range(steps):
        for j in range(m):
            sums[j, 0] = sums[j, 1] = 0.0
            for axis in range(dimensions):
                pull[j, axis] = 0.0
        for arc in range(len(mass)):
            if mass[arc] == 0:
                continue
            i, to, square = np.uint64(sources[arc]), np.uint64(sinks[arc]), 0.0
            for axis in range(dimensions):
                square += (points[i, axis] - moved[to, axis]) * (points[i, axis] - moved[to, axis])
            if square < COINCIDENT**2:
                sums[to, 1] += mass[arc]
                continue
            weight = mass[arc] / np.sqrt(square)
            sums[to, 0] += weight
            for axis in range(dimensions):
                pull[to, axis] += weight * (points[i, axis] - moved[to, axis])
        for j in range(m):
            square = 0.0
            for axis in range(dimensions):
                square += pull[j, axis] * pull[j, axis]
            if np.sqrt(square) > sums[j, 1]:
                stride = (1 - sums[j, 1] / np.sqrt(square)) / sums[j, 0]
                for axis in range(dimensions):
                    moved[j, axis] += stride * pull[j, axis]
    return moved
