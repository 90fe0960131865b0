"""The order in which items join into ever larger clusters. It is derived once, and kept.

A node is a place among the clustered rows, which are in the order of their keys. So a hierarchy
holds for as long as those items do, whatever becomes of their labels and rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import triu

from indexer.runtime.progress import Progress
from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Snapshot
from retrieval.clustering.affinity import affinities
from retrieval.clustering.linkage import Joins, average_linkage, cut
from retrieval.search.diffusion import NEIGHBOURS
from retrieval.search.neighbours import graph_shortlist, nearest_others, neighbour_graph
from retrieval.search.twins import first_twins

VERSION = 1  # of the method; a hierarchy that another one made is not used
MOST_ROWS = 0.9  # the share of a collection from which its whole graph serves a part of it


class Hierarchy(NamedTuple):
    """Joins that end in one cluster; the affinities of (2, m) `pairs`; each node's first twin."""

    joins: Joins
    pairs: np.ndarray
    affinities: np.ndarray
    twins: np.ndarray

    def clusters(self, count: int) -> list[np.ndarray]:
        """The nodes of each of `count` clusters, by their affinity to the rest of it."""
        size = len(self.twins)
        cluster = cut(self.joins, size, size - count)
        within = self.affinities * np.equal(*cluster[self.pairs])
        typicality = np.bincount(self.pairs.ravel(), np.tile(within, 2), size)[self.twins]
        order = np.lexsort((self.twins, -typicality, cluster))
        return np.split(order, np.flatnonzero(np.diff(cluster[order])) + 1)


def kept_hierarchy(
    snapshot: Snapshot, rows: np.ndarray, name: str, jobs: int | None, progress: Progress
) -> Hierarchy:
    """The hierarchy of some rows, from the derived file `name` if that is of the same items."""
    kept, keys = snapshot.derived.recall(name), snapshot.keys[rows]
    if kept and kept["version"] == VERSION and np.array_equal(kept["keys"], keys):
        joins = Joins(*(kept[field] for field in Joins._fields))
        return Hierarchy(joins, *(kept[field] for field in Hierarchy._fields[1:]))
    made = Builder(snapshot, jobs, progress).hierarchy(rows)
    arrays = made._asdict()
    arrays |= arrays.pop("joins")._asdict()
    snapshot.derived.remember(name, version=VERSION, keys=keys, **arrays)
    return made


@dataclass(frozen=True, eq=False)
class Builder:
    """Makes the hierarchy of some rows of a snapshot."""

    snapshot: Snapshot
    jobs: int | None
    progress: Progress

    def hierarchy(self, rows: np.ndarray) -> Hierarchy:
        """Exact copies join first, and count as one item from then on."""
        size, twins = len(rows), first_twins(self.snapshot, rows)
        copied = twins != np.arange(size)
        nodes, copies = np.flatnonzero(~copied), np.flatnonzero(copied)
        links = affinities(*self.graph(rows[nodes]))
        first, second, affinity = average_linkage(links)
        joins = Joins.merged(
            [
                (twins[copies], copies, np.full(len(copies), np.inf)),
                (nodes[first], nodes[second], affinity),
            ]
        )
        half = triu(links, format="coo")
        pairs = nodes[np.array([half.row, half.col])].astype(np.int32)
        found = Hierarchy(joins, pairs, half.data.astype(np.float32), twins)
        while (parts := size - len(found.joins.first)) > 1:
            found = found._replace(joins=self._bridged(found, rows, parts))
        return found

    def _bridged(self, found: Hierarchy, rows: np.ndarray, parts: int) -> Joins:
        """Add joins between the parts that no link connects, by their most typical members."""
        nodes = np.sort([cluster[0] for cluster in found.clusters(parts)])
        first, second, _ = average_linkage(affinities(*self.graph(rows[nodes])))
        return Joins.merged([found.joins, (nodes[first], nodes[second], np.zeros(len(first)))])

    def graph(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest others of each of `rows` among them, as places in `rows`, and their EMDs."""
        snapshot = self.snapshot
        place = np.full(len(snapshot.rows) + 1, NONE)  # the last maps the padding to itself
        place[rows] = np.arange(len(rows))
        among, lacking = RowSet(place[:-1] != NONE), np.arange(len(rows))
        neighbours = np.full((len(rows), NEIGHBOURS), NONE)
        distances = np.full(neighbours.shape, np.inf, np.float32)
        if len(rows) >= MOST_ROWS * snapshot.alive.count:
            whole = neighbour_graph(snapshot, jobs=self.jobs, progress=self.progress)
            neighbours, distances = (array[rows] for array in whole)
            lacking = np.flatnonzero((place[neighbours] == NONE).any(1))
        neighbours[lacking], distances[lacking] = nearest_others(
            snapshot,
            rows[lacking],
            NEIGHBOURS,
            allowed=lambda _: among,
            shortlist=graph_shortlist(snapshot, among),
            jobs=self.jobs,
            progress=self.progress,
        )
        return place[neighbours], distances
