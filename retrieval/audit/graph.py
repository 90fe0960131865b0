"""Lists of nearest indexed images, from which every check of an audit draws its evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from indexer.runtime.progress import Progress, silent
from indexer.shapes.stack import Stack
from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Snapshot
from retrieval.search.neighbours import nearest_others

NEIGHBOURS = 12
SHORTLIST_SHARE = 5  # the checks need near images, not provably the nearest: a fifth will do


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
        usual = self.snapshot.shortlist
        found = nearest_others(
            self.snapshot,
            rows,
            k,
            allowed=allowed,
            outside=outside,
            shortlist=max(usual // SHORTLIST_SHARE, 2 * k),
            jobs=self.jobs,
            progress=self.progress,
            stage=stage,
        )
        return Graph(*found)
