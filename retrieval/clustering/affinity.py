"""How strongly two items belong together, judged by the neighbours that they share."""

import numpy as np
from scipy.sparse import csr_array

from indexer.store.rows import NONE


def affinities(neighbours: np.ndarray, distances: np.ndarray) -> csr_array:
    """A symmetric graph from (n, k) lists of nearest nodes, padded with NONE and infinity."""
    nodes, ranks = np.nonzero(neighbours != NONE)
    size = len(neighbours)
    links = csr_array((1 / (3 + ranks), (nodes, neighbours[nodes, ranks])), shape=(size, size))
    return links + links.T
