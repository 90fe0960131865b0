"""Lists of nearest indexed images, from which every check of an audit draws its evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from indexer.progress import Progress, silent
from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Snapshot
from indexer.threads import map_threads, spans
from indexer.transport.nearest import Stack
from retrieval.methods import Query, rerank

NEIGHBOURS = 12
SHORTLIST_SHARE = 5  # the checks need near images, not provably the nearest: a fifth will do
REPORT_EVERY = 512


class Graph(NamedTuple):
    """(N, k) rows, nearest first, and their EMDs; padded with NONE and infinity."""

    rows: np.ndarray
    distances: np.ndarray

    def take(self, lines: np.ndarray | slice) -> "Graph":
        return Graph(self.rows[lines], self.distances[lines])

    def keeping(self, wanted: np.ndarray) -> "Graph":
        """The entries where `wanted` (N, k) is true, moved to the front."""
        wanted = wanted & (self.rows != NONE)
        order = np.argsort(~wanted, axis=1, kind="stable")
        return Graph(
            np.take_along_axis(np.where(wanted, self.rows, NONE), order, 1),
            np.take_along_axis(np.where(wanted, self.distances, np.inf), order, 1),
        )

    def one_of_each(self, families: np.ndarray, own: np.ndarray) -> "Graph":
        """Only the nearest row of each family, and none of a line's `own` family."""
        kin = families[self.rows]
        order = np.argsort(kin, axis=1, kind="stable")
        starts = np.diff(np.take_along_axis(kin, order, 1), axis=1, prepend=NONE) != 0
        nearest = np.empty_like(starts)
        np.put_along_axis(nearest, order, starts, 1)
        return self.keeping(nearest & (kin != own[:, None]))


@dataclass(frozen=True, eq=False)
class Searcher:
    """Runs many searches of one snapshot."""

    snapshot: Snapshot
    jobs: int | None = None
    progress: Progress = silent

    def nearest(
        self,
        stage: str,
        rows: np.ndarray,
        allowed: Callable[[int], RowSet],
        *,
        k: int = NEIGHBOURS,
        outside: Stack | None = None,
    ) -> Graph:
        """For each `rows[i]`, the k nearest other rows among `allowed(i)`.

        With `outside`, the queries are those rows of that stack.
        """
        snapshot = self.snapshot
        stack = snapshot.stack if outside is None else outside
        shortlist = max(snapshot.settings.embedding.SHORTLIST // SHORTLIST_SHARE, 2 * k)
        size = len(rows), k
        graph = Graph(np.full(size, NONE, np.int32), np.full(size, np.inf, np.float32))

        def fill(line: int) -> None:
            row = rows[line]
            if not (among := allowed(line)).count:
                return
            itself = outside is None and bool(among.mask[row])
            query = Query(snapshot, stack.shape(row), among, shortlist)
            found = rerank(query, min(k + itself, among.count), np.inf)
            found = found.only(found.rows != row).only(slice(k)) if itself else found
            filled = line, slice(len(found.rows))
            graph.rows[filled], graph.distances[filled] = found

        for span in spans(len(rows), REPORT_EVERY):
            map_threads(fill, range(span.start, span.stop), self.jobs)
            self.progress(stage, span.stop, len(rows))
        return graph
