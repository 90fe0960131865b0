"""Which images are copies of one another.

A copy stands out twice. In the list of an image's neighbours, the distance jumps after its copies;
and their ink lies on the image's own. Look-alikes among many simple glyphs may pass the second test
but not the first, and two of a kind in a small collection the first but not the second. The
smaller the jump, the better the inks must agree. Equal Shapes prove nothing, since a recipe may
overlook a mark or a turn.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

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
SIZE_GAP, SIZE_BLUR = 0.05, 2  # a copy's size is off by at most this share and these pixels


class Drawn(NamedTuple):
    """An image's ink as stored; its file; its `size` in pixels; the size of a whole picture."""

    packed: bytes
    file: object
    size: float | None
    canvas: tuple[int, int] | None

    def fits(self, other: "Drawn") -> bool:
        """Whether the sizes suit a copy, which is resized with its picture or not at all."""
        if not (self.size and other.size and self.canvas and other.canvas):
            return True
        return any(
            abs(self.size * scale - other.size) <= SIZE_GAP * other.size + SIZE_BLUR * scale**0.5
            for scale in (1, max(other.canvas) / max(self.canvas))
        )

    def mismatch(self, other: "Drawn", invariance: str) -> float:
        """As for their inks. Within one file nothing was saved twice, so only equal ink counts."""
        if self.packed == other.packed:
            return 0.0
        if self.file == other.file or not self.fits(other):
            return math.inf
        resized = self.canvas is None or self.canvas != other.canvas
        return mismatch(_ink(self.packed), _ink(other.packed), invariance, resized=resized)


ReadInks = Callable[[Sequence[int]], list[Drawn]]


@lru_cache(maxsize=16)
def _ink(packed: bytes) -> Ink:
    return Ink.of(unpack_ink(packed))


class CopyPairs(NamedTuple):
    """Queries, an indexed row for each, their EMD, and the greatest mismatch that a copy has."""

    queries: np.ndarray
    rows: np.ndarray
    distances: np.ndarray
    limits: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["CopyPairs"]) -> "CopyPairs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, which: np.ndarray) -> "CopyPairs":
        return CopyPairs(*(column[which] for column in self))


def items_of(catalogue: Catalogue, ids: Sequence[int]) -> dict[int, Item]:
    """The items with these ids, which a writer may have removed since the audit began."""
    items = catalogue.items("id", ids)
    if len(items) < len(set(ids)):
        raise StoreError("images were removed from the index during the audit: run it again")
    return items


@dataclass(frozen=True, eq=False)
class CopyFinder:
    """Finds copies among the `allowed` rows, whose ink is in the catalogue of `folder`.

    A copy may differ from its original by what `invariance` ignores.
    """

    searcher: Searcher
    folder: Folder
    allowed: RowSet
    invariance: str

    def families(self, graph: Graph, twins: np.ndarray) -> np.ndarray:
        """A number for each row, which its copies share. `graph` is that of the allowed rows."""
        lists = list(self._widened(self.allowed.rows, graph, None))
        families, size = twins, len(twins)
        known: dict[int, float] = {}
        for depth in (1, None, None):  # the nearest alone joins most copies, and spares the rest
            pairs = CopyPairs.joined(
                [_standing_out(*each, families, depth=depth) for each in lists]
            )
            low, high = np.sort([pairs.queries, pairs.rows], axis=0)
            keys = low * size + high
            new = np.array(sorted(set(keys.tolist()) - known.keys()), np.int64)
            found = self._mismatches(*np.divmod(new, size), self.stored_inks)
            known |= zip(new.tolist(), found.tolist(), strict=True)
            found = np.array([known[key] for key in keys.tolist()])
            order = np.argsort(pairs.distances, kind="stable")
            families = self._joined(families, pairs.only(order[(found <= pairs.limits)[order]]))
        return families

    def _joined(self, families: np.ndarray, pairs: CopyPairs) -> np.ndarray:
        """Join the families of each pair, unless they hold pictures of one size that differ.

        A poor copy can pass for either of two like drawings, and must not make them one.
        """
        named = np.isin(families, families[np.append(pairs.queries, pairs.rows)])
        rows = (self.allowed & named).rows.tolist()
        ids = self.searcher.snapshot.rows["id"][rows].tolist()
        with self.folder.read() as catalogue:
            items = items_of(catalogue, ids)
        by_size: dict[int, dict[object, int]] = defaultdict(dict)
        for row, item in zip(rows, ids, strict=True):
            by_size[families[row]].setdefault(_canvas(items[item]) or row, row)
        sets = DisjointSet(by_size)
        for ends in zip(families[pairs.queries], families[pairs.rows], strict=True):
            a, b = (sets[end] for end in ends)
            if a == b:
                continue
            both = [
                (row, by_size[b][size]) for size, row in by_size[a].items() if size in by_size[b]
            ]
            inks = map(self.stored_inks, both)
            if all(one.mismatch(other, self.invariance) <= 1 for one, other in inks):
                sets.merge(a, b)
                by_size[sets[a]] = by_size[b] | by_size[a]
        joined = families.copy()
        joined[named] = [sets[family] for family in families[named]]
        return joined

    def shared(self, outside: Stack, read: ReadInks) -> CopyPairs:
        """Each Shape of `outside` with each of its indexed copies. `read` gives their ink."""
        queries = np.arange(len(outside))
        graph = self._search("Searching for shared images", queries, outside)
        lists = self._widened(queries, graph, outside)
        pairs = CopyPairs.joined([_standing_out(*each) for each in lists])
        pairs = pairs.only(np.lexsort((-pairs.limits, pairs.rows, pairs.queries)))
        keys = pairs.queries * len(self.allowed.mask) + pairs.rows
        pairs = pairs.only(np.unique(keys, return_index=True)[1])
        return pairs.only(self._mismatches(pairs.queries, pairs.rows, read) <= pairs.limits)

    def stored_inks(self, rows: Sequence[int]) -> list[Drawn]:
        """The ink of some indexed images."""
        ids = self.searcher.snapshot.rows["id"][list(rows)].tolist()
        with self.folder.read() as catalogue:
            items = items_of(catalogue, ids)
            stored = zip(map(items.__getitem__, ids), catalogue.shapes(ids), strict=True)
        return [Drawn(shape.ink, item.path, item.size, _canvas(item)) for item, shape in stored]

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
        found = np.empty(len(rows))
        for span in spans(len(rows), PAIRS_AT_ONCE):
            inks = zip(
                read(queries[span].tolist()), self.stored_inks(rows[span].tolist()), strict=True
            )
            found[span] = [a.mismatch(b, self.invariance) for a, b in inks]  # threads only slow it
            self.searcher.progress("Comparing ink", span.stop, len(rows))
        return found


def _canvas(item: Item) -> tuple[int, int] | None:
    return None if item.region.box else (item.width, item.height)


def _standing_out(
    queries: np.ndarray,
    graph: Graph,
    families: np.ndarray | None = None,
    *,
    depth: int | None = None,
) -> CopyPairs:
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
    return CopyPairs(queries[lines], graph.rows[found].astype(np.int64), distances[found], limits)


def _covering(queries: np.ndarray, graph: Graph, lines: np.ndarray, size: int) -> np.ndarray:
    """Some of `lines`, tightest first, whose lists hold the queries of the others."""
    covered, chosen = np.zeros(size, bool), []
    for line in lines[np.argsort(graph.distances[lines, -1], kind="stable")].tolist():
        if not covered[queries[line]]:
            covered[graph.rows[line]] = True
            chosen.append(line)
    return np.array(chosen, np.int64)
