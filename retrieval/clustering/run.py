"""From a snapshot to its clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from indexer.errors import check_count
from indexer.runtime.progress import Progress, silent
from indexer.store.records import Member, Origin
from indexer.store.rows import NONE
from indexer.store.snapshot import Snapshot
from retrieval.clustering.affinity import affinities
from retrieval.clustering.linkage import average_linkage, cut
from retrieval.search.neighbours import neighbour_graph


@dataclass(frozen=True)
class Cluster:
    """Like items, the most typical first."""

    members: list[Member]

    def as_dict(self) -> dict[str, Any]:
        """The cluster as in the JSON output."""
        return {"members": [dict(vars(member)) for member in self.members]}


def clusters(
    snapshot: Snapshot,
    count: int | None = None,
    *,
    jobs: int | None = None,
    progress: Progress = silent,
) -> list[Cluster]:
    """`cluster_rows` as members."""
    found = cluster_rows(snapshot, count, jobs=jobs, progress=progress)
    return [Cluster(snapshot.members(rows)) for rows in found]


def cluster_rows(
    snapshot: Snapshot,
    count: int | None = None,
    *,
    jobs: int | None = None,
    progress: Progress = silent,
) -> list[np.ndarray]:
    """The rows of each cluster, the most typical first. The largest cluster comes first."""
    rows = snapshot.shuffled[snapshot.rows["origin"][snapshot.shuffled] != Origin.ALTERNATIVE]
    count = -(-len(rows) // 12) if count is None else check_count("count", count)
    if not len(rows):
        return []
    neighbours, distances = neighbour_graph(snapshot, jobs=jobs, progress=progress)
    node = np.full(len(snapshot.rows) + 1, NONE)
    node[rows] = np.arange(len(rows))
    links = affinities(node[neighbours[rows]], distances[rows])
    cluster = cut(average_linkage(links), len(rows), max(len(rows) - count, 0))
    pairs = links.tocoo()
    within = pairs.data * (cluster[pairs.row] == cluster[pairs.col])
    order = np.lexsort((-np.bincount(pairs.row, within, len(rows)), cluster))
    parts = np.split(rows[order], np.flatnonzero(np.diff(cluster[order])) + 1)
    return sorted(parts, key=len, reverse=True)
