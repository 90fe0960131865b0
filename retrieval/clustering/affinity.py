"""How strongly two neighbours belong together: by how alike short walks from them end.

Two items of one kind lead a random walk to the same places. Two that are neighbours by chance lead
it apart, however near they lie.
"""

import math

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, eye_array, triu, vstack

from indexer.runtime.threads import spans
from indexer.store.rows import NONE

RANK_OFFSET = 3.0  # a link's weight falls as 1 / (this + its rank, from 0)
STEPS = 2
LEAST_MASS = 0.002  # less of a walk is dropped, which bounds the work for each node
SHARPNESS = 12  # the power of two walks' overlap that is their affinity
LEAST_AFFINITY = 1e-30  # neighbours stay linked
AT_ONCE = 1024
TINY = 1e-12


def affinities(neighbours: np.ndarray, distances: np.ndarray) -> csr_array:
    """A symmetric graph from (n, k) lists of nearest nodes, padded with NONE and infinity."""
    reach = max(math.isqrt(len(neighbours)) - 1, 1)  # in a small collection, lists span kinds
    reach = min(reach, neighbours.shape[1])
    weights = _weights(neighbours[:, :reach], distances[:, :reach])
    ends, pairs = _walks(weights, 1 / (reach + 1)).sqrt(), triu(weights, 1, format="coo")
    overlaps = np.empty(pairs.nnz)
    for span in spans(pairs.nnz, AT_ONCE):
        overlaps[span] = ends[pairs.row[span]].multiply(ends[pairs.col[span]]).sum(1)
    values = np.maximum(overlaps**SHARPNESS, LEAST_AFFINITY)
    half = coo_array((values, (pairs.row, pairs.col)), shape=weights.shape).tocsr()
    return half + half.T


def _weights(neighbours: np.ndarray, distances: np.ndarray) -> csr_array:
    """Links weigh most that are early in a list, short for their region, and returned."""
    known = neighbours != NONE
    nodes, ranks = known.nonzero()
    others, size = neighbours[known], len(neighbours)
    spacing = distances.sum(1, float, where=known) / np.maximum(known.sum(1), 1) + TINY
    closeness = np.exp(-(distances[known] ** 2) / (spacing[nodes] * spacing[others])) + TINY
    links = csr_array((closeness / (RANK_OFFSET + ranks), (nodes, others)), shape=(size, size))
    return links + links.T + links.multiply(links.T).sqrt()


def _walks(weights: csr_array, staying: float) -> csr_array:
    """For each node, where a walk from it ends, if the share `staying` sits out each step."""
    size = weights.shape[0]
    step = _pruned((1 - staying) * _shares(weights) + staying * eye_array(size))
    parts = []
    for span in spans(size, AT_ONCE):
        walks = step[span]
        for _ in range(STEPS - 1):
            walks = _pruned(walks @ step)
        parts.append(_shares(walks).astype(np.float32).sorted_indices())
    return vstack(parts, format="csr")


def _shares(links: csr_array) -> csr_array:
    return diags_array(1 / np.maximum(links.sum(1), TINY)) @ links


def _pruned(walks: csr_array) -> csr_array:
    walks.data[walks.data < LEAST_MASS] = 0
    walks.eliminate_zeros()
    return walks
