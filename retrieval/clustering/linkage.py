"""Average linkage on a sparse graph: arrays in, arrays out.

A round joins every two clusters that are each other's best partner, so the graph shrinks by a share
in each round, and no queue is needed.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

# At 1 this is plain average linkage. Below it, large and sure clusters grow before doubtful items
# are taken in, and those are left in small clusters of their own.
SIZE_POWER = 0.8


class Joins(NamedTuple):
    """A node of each of two clusters, and the affinity between those. The highest is first."""

    first: np.ndarray
    second: np.ndarray
    affinity: np.ndarray

    @classmethod
    def merged(cls, parts: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> "Joins":
        """Several lists as one. Of equal joins, those of an earlier list come first."""
        first, second, affinity = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(-affinity, kind="stable")
        return cls(first[order], second[order], affinity[order])


def average_linkage(affinities: csr_array) -> Joins:
    """Every join, until each connected part of a symmetric graph is one cluster."""
    nodes = np.arange(affinities.shape[0])
    sizes, links = np.ones(len(nodes)), affinities.sorted_indices().tocoo()
    loosest = np.full(len(nodes), np.inf)  # no join ranks above those that made its two clusters
    rounds = [(nodes[:0], nodes[:0], sizes[:0])]
    while links.nnz:
        means = links.data / (sizes[links.row] * sizes[links.col]) ** SIZE_POWER
        best = _best_links(links, means)
        partner = np.full(len(nodes), -1)
        partner[links.row[best]] = links.col[best]
        low, high = links.row[best], links.col[best]
        mutual = (low < high) & (partner[high] == low)
        low, high = low[mutual], high[mutual]
        loosest[low] = np.minimum(means[best[mutual]], np.minimum(loosest[low], loosest[high]))
        rounds.append((nodes[low], nodes[high], loosest[low]))
        stays = np.ones(len(nodes), bool)
        stays[high] = False
        becomes = np.cumsum(stays) - 1
        becomes[high] = becomes[low]
        nodes, loosest = nodes[stays], loosest[stays]
        sizes, links = np.bincount(becomes, sizes).astype(float), _contracted(links, becomes)
    return Joins.merged(rounds)


def cut(joins: Joins, nodes: int, made: int) -> np.ndarray:
    """The cluster of each node once the first `made` joins are made."""
    ends = joins.first[:made], joins.second[:made]
    forest = coo_array((np.ones(len(ends[0])), ends), shape=(nodes, nodes))
    return connected_components(forest, directed=False)[1]


def _best_links(links: coo_array, means: np.ndarray) -> np.ndarray:
    """The place of each row's highest link. The links are sorted, so ties go to the lowest node."""
    starts = np.flatnonzero(np.diff(links.row, prepend=-1))
    highest = np.repeat(np.maximum.reduceat(means, starts), np.diff(starts, append=len(means)))
    places = np.flatnonzero(means == highest)
    return places[np.diff(links.row[places], prepend=-1) != 0]


def _contracted(links: coo_array, becomes: np.ndarray) -> coo_array:
    """The summed links between clusters. Each is summed once, so that both ends agree exactly."""
    rows, columns, size = becomes[links.row], becomes[links.col], becomes.max() + 1
    upper = rows < columns
    half = csr_array((links.data[upper], (rows[upper], columns[upper])), shape=(size, size))
    return (half + half.T).tocoo()
