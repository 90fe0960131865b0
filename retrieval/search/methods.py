"""The ranking methods. Each finds the k allowed rows nearest to a query, within a cutoff."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from indexer.errors import UnlabelledError
from indexer.runtime.threads import job_count, map_threads, spans
from indexer.shape import Shape
from indexer.store.rows import NONE, RowSet, firsts
from indexer.store.snapshot import Prototypes, Snapshot
from indexer.store.vectors import l1_distances
from indexer.transport.probe import Probe

SHORTLIST_A_HIT = 8  # more candidates for each hit past the tenth
FEW_ROWS = 1200  # no more allowed rows than this are measured one by one, quicker than by FAISS
PROTOTYPE_CLASSES = 3
KEPT_VECTOR_BYTES = 1 << 29
SKETCHES_AT_ONCE, EMBEDDED_AT_ONCE = 32768, 256

_vectors: WeakKeyDictionary[Snapshot, np.ndarray] = WeakKeyDictionary()
_embedding = threading.Lock()


class Ranking(NamedTuple):
    """Rows, best first, and their distances."""

    rows: np.ndarray
    distances: np.ndarray

    def only(self, which: np.ndarray | slice) -> "Ranking":
        return Ranking(self.rows[which], self.distances[which])


@dataclass(frozen=True, eq=False)
class Query:
    """One Shape being looked for, and the forms of it that the methods share.

    If it is a stored one, naming its `row` spares sketching it again.
    """

    snapshot: Snapshot
    shape: Shape
    allowed: RowSet
    shortlist: int | None = None
    prototypes: Prototypes | None = None
    jobs: int | None = 1
    row: int = NONE

    @cached_property
    def probe(self) -> Probe:
        return self.snapshot.stack.probe(self.shape)

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.snapshot.sketcher.embed(self.shape)

    @cached_property
    def sketches(self) -> np.ndarray:
        if self.row != NONE and len(self.snapshot.stack.recipe.poses) == 1:
            return self.snapshot.sketches[self.row : self.row + 1]
        return self.snapshot.sketcher.sketch(self.vectors)

    def best(
        self, rows: np.ndarray, distances: np.ndarray, k: int, cutoff: float = math.inf
    ) -> Ranking:
        """The k nearest within `cutoff`. Ties go by a hash, never by label, path or age."""
        if len(distances) > 8 * k:
            cutoff = min(cutoff, np.partition(distances, k - 1)[k - 1])
        near = (distances <= cutoff) & (distances < math.inf)
        rows, distances = rows[near], distances[near]
        order = np.lexsort((self.snapshot.keys[rows], distances))[:k]
        return Ranking(rows[order], distances[order])

    def sketch_distances(self, rows: np.ndarray | slice) -> np.ndarray:
        """The L1 distance from the sketch of the nearest pose to those of `rows`."""
        return l1_distances(self.sketches, self.snapshot.sketches[rows]).min(0)

    def candidates(self, k: int) -> np.ndarray:
        """The shortlist, likeliest first. It holds all rows whose sketches tie with the k-th."""
        usual = usual_shortlist(self.snapshot, k)
        size = wanted = max(self.shortlist or usual, k)
        while self.allowed.count > max(FEW_ROWS, 2 * wanted):
            rows, distances = self.snapshot.sketch_index.nearest(
                self.sketches, wanted + 1, self.allowed, effort=max(size / usual, 1)
            )
            if distances[-1] > distances[k - 1]:
                break
            wanted = 2 * wanted + 8
        else:
            distances = self.sketch_distances(self.allowed.rows)
            order = np.argsort(distances)
            rows, distances = self.allowed.rows[order], distances[order]
        return rows[distances <= distances[:size][-1]]

    def solve(
        self, rows: np.ndarray, k: int, cutoff: float = math.inf, poses: np.ndarray | None = None
    ) -> Ranking:
        """The exact k nearest of `rows`, in all poses or those marked in `poses` (C, P)."""
        distances = self.snapshot.stack.distances(self.probe, rows, k, cutoff, self.jobs, poses)
        return self.best(rows, distances, k)

    def nearest_classes(self, count: int) -> Ranking:
        """Label codes, by the distance to their nearest prototype."""
        prototypes = self.prototypes or self.snapshot.prototypes
        if not len(prototypes.stack):
            raise UnlabelledError(
                "the index has no prototypes: label its images, and run `shapemover prototypes`"
            )
        stack, labels = prototypes.stack, prototypes.labels
        floors = stack.floors(self.probe, self.jobs)
        rows, cutoff = np.argsort(floors), math.inf
        likely = rows[firsts(labels[rows])[: 2 * count]]
        if len(likely) > count:  # one prototype each of enough classes tells how far to look
            cutoff = np.sort(stack.distances(self.probe, likely, count))[count - 1]
        rows = rows[floors[rows] <= cutoff]
        enough = (count - 1) * int(np.bincount(labels).max()) + 1
        distances = stack.distances(self.probe, rows, enough, cutoff, self.jobs)
        order = np.lexsort((rows, distances))
        nearest = order[firsts(labels[rows[order]])[:count]]
        return Ranking(labels[rows[nearest]], distances[nearest])

    def within(self, allowed: RowSet) -> "Query":
        return replace(self, allowed=allowed)


def usual_shortlist(snapshot: Snapshot, k: int) -> int:
    """How many candidates `rerank` takes for k hits, unless it is told."""
    return snapshot.shortlist + SHORTLIST_A_HIT * max(k - 10, 0)


def rerank(query: Query, k: int, cutoff: float) -> Ranking:
    """The exact EMD over the sketch's shortlist."""
    return query.solve(query.candidates(k), k, cutoff)


def exact(query: Query, k: int, cutoff: float) -> Ranking:
    """The answer of a full scan. The shortlist only goes first, to make the bounds bite."""
    first = query.candidates(k)
    found = query.solve(first, k, cutoff)
    if len(found.rows) == k:
        cutoff = found.distances[-1]
    rest = query.allowed.mask.copy()
    rest[first] = False
    possible, poses = query.snapshot.pivot_bound.passing(
        query.probe, np.flatnonzero(rest), cutoff, query.jobs
    )
    others = query.solve(possible, k, cutoff, poses)
    rows, distances = (np.concatenate(both) for both in zip(found, others, strict=True))
    return query.best(rows, distances, k)


def sketch(query: Query, k: int, cutoff: float) -> Ranking:
    """The L1 distance between sketches."""
    return _scanned(query, query.sketch_distances, SKETCHES_AT_ONCE, k, cutoff)


def embedding(query: Query, k: int, cutoff: float) -> Ranking:
    """The L1 distance between embeddings, which are computed on demand and kept if they fit."""
    snapshot, vectors = query.snapshot, query.vectors
    size = len(snapshot.stack)

    def embed(part: slice) -> np.ndarray:
        return snapshot.sketcher.embed_rows(snapshot.stack, part)

    with _embedding:
        if snapshot not in _vectors and size * vectors[0].nbytes <= KEPT_VECTOR_BYTES:
            whole = np.empty((size, vectors.shape[1]), np.float32)
            parts = spans(size, EMBEDDED_AT_ONCE)
            map_threads(lambda part: np.copyto(whole[part], embed(part)), parts, query.jobs)
            _vectors[snapshot] = whole
    kept = _vectors.get(snapshot)

    def measure(part: slice) -> np.ndarray:
        return l1_distances(vectors, embed(part) if kept is None else kept[part]).min(0)

    at_once = EMBEDDED_AT_ONCE if kept is None else size // job_count(query.jobs) + 1
    return _scanned(query, measure, at_once, k, cutoff)


def _scanned(
    query: Query, measure: Callable[[slice], np.ndarray], at_once: int, k: int, cutoff: float
) -> Ranking:
    """The best of the allowed rows, once every row has been measured."""
    parts = spans(len(query.allowed.mask), at_once)
    distances = np.concatenate(map_threads(measure, parts, query.jobs)).astype(np.float64)
    return query.best(query.allowed.rows, distances[query.allowed.mask], k, cutoff)


def prototype(query: Query, k: int, cutoff: float) -> Ranking:
    """The exact EMD within the classes whose prototypes are nearest: three, or enough for k."""
    codes = query.snapshot.label_codes
    count = PROTOTYPE_CLASSES
    while True:
        classes = query.nearest_classes(count).rows
        allowed = query.allowed & np.isin(codes, classes)
        if allowed.count >= k or len(classes) < count:
            break
        count *= 2
    if not allowed.count:
        return Ranking(allowed.rows, np.empty(0))
    return exact(query.within(allowed), k, cutoff)
