"""What a collection knows of its own nearest neighbours. Derived on first use, and kept."""

import threading
from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from indexer.runtime.progress import Progress, silent
from indexer.runtime.threads import map_threads, spans
from indexer.shapes.stack import Stack
from indexer.store.rows import NONE, RowSet, find
from indexer.store.snapshot import Snapshot
from retrieval.search.methods import Query, rerank
from retrieval.search.places import distinct_hits

if TYPE_CHECKING:
    from retrieval.search.diffusion import Diffusion

Kept = TypeVar("Kept")

REPORT_EVERY = 512
GRAPH = "graph"
REDO_FROM = 0.2  # the share of new images at which the graph is built afresh
GRAPH_SHORTLIST = 0.5  # of a query's: diffusion does not feel one neighbour in a hundred astray
REVERSE_REACH = 8  # a new image is offered to this many times K of its nearest


def once_a_snapshot(make: Callable[..., Kept]) -> Callable[..., Kept]:
    """Keep what `make(snapshot)` returns for as long as the snapshot lives."""
    kept: WeakKeyDictionary[Snapshot, Kept] = WeakKeyDictionary()
    lock = threading.Lock()

    @wraps(make)
    def remembered(snapshot: Snapshot, **options: Any) -> Kept:
        if snapshot not in kept:
            with lock:
                if snapshot not in kept:
                    kept[snapshot] = make(snapshot, **options)
        return kept[snapshot]

    return remembered


def nearest_others(
    snapshot: Snapshot,
    rows: np.ndarray,
    k: int,
    *,
    allowed: Callable[[int], RowSet] | None = None,
    outside: Stack | None = None,
    shortlist: int | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    stage: str = "Finding neighbours",
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, the k nearest at other places and their EMDs, padded with NONE and inf.

    `allowed(i)` limits what `rows[i]` may find. With `outside`, `rows` are rows of that stack.
    """
    stack = snapshot.stack if outside is None else outside
    neighbours = np.full((len(rows), k), NONE, np.int32)
    distances = np.full((len(rows), k), np.inf, np.float32)

    def fill(at: int) -> None:
        row, among = rows[at], allowed(at) if allowed else snapshot.alive
        if not among.count:
            return
        itself = outside is None and bool(among.mask[row])
        query = Query(
            snapshot, stack.shape(row), among, shortlist, row=row if outside is None else NONE
        )
        rank = partial(rerank, query, cutoff=np.inf)
        found = distinct_hits(snapshot, rank, k, among.count, row if itself else NONE)
        neighbours[at, : len(found.rows)], distances[at, : len(found.rows)] = found

    for span in spans(len(rows), REPORT_EVERY):
        map_threads(fill, range(span.start, span.stop), jobs)
        progress(stage, span.stop, len(rows))
    return neighbours, distances


@once_a_snapshot
def diffusion(
    snapshot: Snapshot, *, jobs: int | None = None, progress: Progress = silent
) -> "Diffusion":
    """Diffusion over the neighbour graph, which is first brought up to date."""
    from retrieval.search.diffusion import Diffusion

    return Diffusion(*neighbour_graph(snapshot, jobs=jobs, progress=progress))


@once_a_snapshot
def neighbour_graph(
    snapshot: Snapshot, *, jobs: int | None = None, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest rows and their EMDs, as from `nearest_others`, brought up to date."""
    from retrieval.search.diffusion import NEIGHBOURS

    neighbours = np.full((len(snapshot.rows), NEIGHBOURS), NONE, np.int32)
    distances = np.full(neighbours.shape, np.inf, np.float32)
    new, broken = _restore(snapshot, neighbours, distances)
    if len(new) > REDO_FROM * snapshot.alive.count:
        new, broken = new[:0], snapshot.alive.rows
    if len(new):
        found = nearest_others(
            snapshot, new, REVERSE_REACH * NEIGHBOURS, jobs=jobs, progress=progress
        )
        _offer(new, *found, neighbours, distances, snapshot.keys)
        neighbours[new], distances[new] = (array[:, :NEIGHBOURS] for array in found)
    shortlist = round(GRAPH_SHORTLIST * snapshot.shortlist)
    neighbours[broken], distances[broken] = nearest_others(
        snapshot, broken, NEIGHBOURS, shortlist=shortlist, jobs=jobs, progress=progress
    )
    if len(new) or len(broken):
        snapshot.derived.remember(
            GRAPH, keys=snapshot.keys, neighbours=neighbours, distances=distances
        )
    return neighbours, distances


def _restore(
    snapshot: Snapshot, neighbours: np.ndarray, distances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in the kept graph. Return the rows that it lacks, and those that lost a neighbour."""
    kept, alive = snapshot.derived.recall(GRAPH), snapshot.alive
    if not kept or kept["neighbours"].shape[1] != neighbours.shape[1]:
        return alive.rows, alive.rows[:0]
    was = find(snapshot.keys, kept["keys"])
    known = alive.mask & (was != NONE)
    known[known] = kept["neighbours"][was[known], 0] != NONE
    now = np.full(len(kept["keys"]) + 1, NONE, np.int32)  # the last maps the padding to itself
    now[was[known]] = np.flatnonzero(known)
    neighbours[known], distances[known] = (
        now[kept["neighbours"][was[known]]],
        kept["distances"][was[known]],
    )
    lost = ((neighbours == NONE) & (distances < np.inf)).any(1)
    return np.flatnonzero(alive.mask & ~known), np.flatnonzero(lost)


def _offer(
    new: np.ndarray,
    near: np.ndarray,
    apart: np.ndarray,
    neighbours: np.ndarray,
    distances: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Enter each new row in the lists of those of its `near` rows to which it is near enough."""
    for at, place in np.argwhere((near != NONE) & (apart <= distances[near, -1])):
        other = near[at, place]
        rows = np.append(neighbours[other], new[at])
        lengths = np.append(distances[other], apart[at, place])
        order = np.lexsort((keys[rows], lengths))[:-1]
        neighbours[other], distances[other] = rows[order], lengths[order]
