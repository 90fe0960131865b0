"""Which images are copies of one another.

A copy stands out twice. In the list of an image's neighbours, the distance jumps after its copies;
and their ink lies on the image's own. Look-alikes among many simple glyphs may pass the second test
but not the first, and two of a kind in a small collection the first but not the second. The
smaller the jump, the better the inks must agree.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from indexer.errors import StoreError
from indexer.runtime.threads import spans
from indexer.segmentation.foreground import unpack_ink
from indexer.shapes.stack import Stack
from indexer.store.catalogue import Catalogue
from indexer.store.folder import Folder
from indexer.store.records import Item
from indexer.store.rows import NONE, RowSet
from retrieval.audit.graph import NEIGHBOURS, Graph, Searcher
from retrieval.audit.ink import Ink, mismatch

# A gap is a neighbour's distance over the next one's. These gaps allow these mismatches of ink.
GAPS, MISMATCHES = (0.5, 0.85), (1.0, 0.25)
LAST_GAP = 0.7  # assumed where no image lies beyond
WIDENING = 4
PAIRS_AT_ONCE = 256

ReadInks = Callable[[Sequence[int]], list[Ink]]


class Pairs(NamedTuple):
    """Queries, an indexed row for each, their EMD, and the greatest mismatch that a copy has."""

    queries: np.ndarray
    rows: np.ndarray
    distances: np.ndarray
    limits: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, which: np.ndarray) -> "Pairs":
        return Pairs(*(column[which] for column in self))


def items_of(catalogue: Catalogue, ids: Sequence[int]) -> dict[int, Item]:
    """The items with these ids, which a writer may have removed since the audit began."""
    items = catalogue.items("id", ids)
    if len(items) < len(set(ids)):
        raise StoreError("images were removed from the index during the audit: run it again")
    return items


@dataclass(frozen=True, eq=False)
class CopyFinder:
    """Finds copies among the `allowed` rows, whose ink is in the catalogue of `folder`."""

    searcher: Searcher
    folder: Folder
    allowed: RowSet

    def families(self, graph: Graph, twins: np.ndarray) -> np.ndarray:
        """A number for each row, which its copies share. `graph` is that of the allowed rows."""
        lists = list(self._widened(self.allowed.rows, graph, None))
        families, size = twins, len(twins)
        known: dict[int, float] = {}
        for depth in (1, None, None):  # the nearest alone joins most copies, and spares the rest
            pairs = Pairs.joined([_standing_out(*each, families, depth=depth) for each in lists])
            low, high = np.sort([pairs.queries, pairs.rows], axis=0)
            keys = low * size + high
            new = np.array(sorted(set(keys.tolist()) - known.keys()), np.int64)
            found = self._mismatches(*np.divmod(new, size), self.stored_inks)
            known |= zip(new.tolist(), found.tolist(), strict=True)
            pairs = pairs.only(np.array([known[key] for key in keys.tolist()]) <= pairs.limits)
            ends = families[pairs.queries], families[pairs.rows]
            links = coo_array((np.ones(len(pairs.rows)), ends), shape=(size, size))
            families = connected_components(links, directed=False)[1][families]
        return families

    def shared(self, outside: Stack, read: ReadInks) -> Pairs:
        """Each Shape of `outside` with each of its indexed copies. `read` gives their ink."""
        queries = np.arange(len(outside))
        graph = self._search("Searching for shared images", queries, outside)
        lists = self._widened(queries, graph, outside)
        pairs = Pairs.joined([_standing_out(*each) for each in lists])
        pairs = pairs.only(np.lexsort((-pairs.limits, pairs.rows, pairs.queries)))
        keys = pairs.queries * len(self.allowed.mask) + pairs.rows
        pairs = pairs.only(np.unique(keys, return_index=True)[1])
        same = pairs.distances == 0  # the very same Shape needs no second opinion
        unsure = pairs.only(~same)
        same[~same] = self._mismatches(unsure.queries, unsure.rows, read) <= unsure.limits
        return pairs.only(same)

    def stored_inks(self, rows: Sequence[int]) -> list[Ink]:
        """The ink of some indexed images."""
        ids = self.searcher.snapshot.rows["id"][list(rows)].tolist()
        with self.folder.read() as catalogue:
            items_of(catalogue, ids)
            return [Ink.of(unpack_ink(shape.ink)) for shape in catalogue.shapes(ids)]

    def _search(
        self, stage: str, queries: np.ndarray, outside: Stack | None, k: int = NEIGHBOURS
    ) -> Graph:
        return self.searcher.nearest(stage, queries, lambda _: self.allowed, k=k, outside=outside)

    def _widened(
        self, queries: np.ndarray, graph: Graph, outside: Stack | None
    ) -> Iterator[tuple[np.ndarray, Graph]]:
        """These lists, then longer ones for those that end before their copies do."""
        while len(queries):
            yield queries, graph
            lines = np.flatnonzero(graph.rows[:, -1] != NONE)
            if outside is None:
                lines = _covering(queries, graph, lines, len(self.allowed.mask))
            first, last = graph.rows[lines][:, [0, -1]].T
            queries = queries[lines[self._mismatches(first, last, self.stored_inks) <= 1]]
            k = WIDENING * graph.rows.shape[1]
            graph = self._search("Following many copies", queries, outside, k=k)

    def _mismatches(self, queries: np.ndarray, rows: np.ndarray, read: ReadInks) -> np.ndarray:
        invariance, found = self.searcher.snapshot.settings.invariance, np.empty(len(rows))
        for span in spans(len(rows), PAIRS_AT_ONCE):
            inks = zip(
                read(queries[span].tolist()), self.stored_inks(rows[span].tolist()), strict=True
            )
            found[span] = [mismatch(*pair, invariance) for pair in inks]  # threads only slow it
            self.searcher.progress("Comparing ink", span.stop, len(rows))
        return found


def _standing_out(
    queries: np.ndarray,
    graph: Graph,
    families: np.ndarray | None = None,
    *,
    depth: int | None = None,
) -> Pairs:
    """The first `depth` neighbours that come before a gap. A family counts as one neighbour."""
    farthest = graph.distances[:, -1:]
    if families is not None:
        graph = graph.one_of_each(families, families[queries])
    distances = graph.distances
    following = np.minimum(np.hstack([distances[:, 1:], farthest]), farthest)
    with np.errstate(invalid="ignore"):  # 0 / 0 and the padding, which are replaced at once
        gaps = np.where(np.isinf(following), LAST_GAP, distances / following)
    gaps[distances == 0], gaps[graph.rows == NONE] = 0, 1
    gaps = np.minimum.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]  # the widest gap that follows
    lines, _ = found = np.nonzero(gaps[:, :depth] <= GAPS[-1])
    limits = np.interp(gaps[found], GAPS, MISMATCHES)
    return Pairs(queries[lines], graph.rows[found].astype(np.int64), distances[found], limits)


def _covering(queries: np.ndarray, graph: Graph, lines: np.ndarray, size: int) -> np.ndarray:
    """Some of `lines`, tightest first, whose lists hold the queries of the others."""
    covered, chosen = np.zeros(size, bool), []
    for line in lines[np.argsort(graph.distances[lines, -1], kind="stable")].tolist():
        if not covered[queries[line]]:
            covered[graph.rows[line]] = True
            chosen.append(line)
    return np.array(chosen, np.int64)
