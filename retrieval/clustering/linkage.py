"""Average linkage on a sparse graph: arrays in, arrays out.

Two clusters that are each other's best partner would be joined sooner or later whatever else
happens, so a round joins all such pairs at once, and the graph shrinks by a share in each round.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components


class Joins(NamedTuple):
    """A node of each of two clusters, and the mean affinity between those. The highest is first."""

    first: np.ndarray
    second: np.ndarray
    affinity: np.ndarray


def average_linkage(affinities: csr_array) -> Joins:
    """Every join, until each connected part of a symmetric graph is one cluster."""
    nodes = np.arange(affinities.shape[0])
    sizes, links = np.ones(len(nodes)), affinities.tocoo()
    rounds = [(nodes[:0], nodes[:0], sizes[:0])]
    while links.nnz:
        means = links.data / (sizes[links.row] * sizes[links.col])
        best = _best_links(links, means)
        partner = np.full(len(nodes), -1)
        partner[links.row[best]] = links.col[best]
        low, high = links.row[best], links.col[best]
        mutual = (low < high) & (partner[high] == low)
        low, high = low[mutual], high[mutual]
        rounds.append((nodes[low], nodes[high], means[best[mutual]]))
        stays = np.ones(len(nodes), bool)
        stays[high] = False
        becomes = np.cumsum(stays) - 1
        becomes[high] = becomes[low]
        nodes, sizes, links = nodes[stays], np.bincount(becomes, sizes), _contracted(links, becomes)
    first, second, affinity = map(np.concatenate, zip(*rounds, strict=True))
    order = np.argsort(-affinity, kind="stable")
    return Joins(first[order], second[order], affinity[order])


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
