"""What a collection knows of its own nearest neighbours. Derived on first use, and kept."""

import threading
from collections.abc import Callable
from functools import partial, wraps
from itertools import groupby, repeat
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from indexer.runtime.progress import Progress, silent
from indexer.runtime.threads import map_threads
from indexer.shapes.stack import Stack
from indexer.store.rows import NONE, RowSet, find
from indexer.store.snapshot import Snapshot
from retrieval.search.batch import JointSearch
from retrieval.search.lists import Lists, Pairs
from retrieval.search.methods import Query, rerank, usual_shortlist
from retrieval.search.places import SPARE, at_distinct_places, distinct_hits

if TYPE_CHECKING:
    from retrieval.search.diffusion import Diffusion

Kept = TypeVar("Kept")

GRAPH, STAGE = "graph", "Finding neighbours"
REDO_FROM = 0.2  # the share of new images at which the graph is built afresh
# The graph's shortlist, as a share of a query's. A large graph may miss one neighbour in twelve,
# but others there are almost as near, so diffusion and clusters hardly feel it.
GRAPH_SHORTLIST, LARGE_GRAPH_SHORTLIST, LARGE_FROM = 0.5, 0.2, 10_000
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
    stage: str = STAGE,
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, the k nearest at other places and their EMDs, padded with NONE and inf.

    `allowed(i)` limits what `rows[i]` may find. With `outside`, `rows` are rows of that stack.
    """
    lists, done = Lists.empty(len(rows), k), 0
    stack, rows = snapshot.stack if outside is None else outside, np.asarray(rows, np.int64)

    def report(count: int) -> None:
        progress(stage, done + count, len(rows))

    sets = map(allowed, range(len(rows))) if allowed else repeat(snapshot.alive, len(rows))
    for among, run in groupby(sets):  # rows in a run with one RowSet are searched together
        lines = slice(done, done + sum(1 for _ in run))
        if among.count:
            queries, places = np.unique(rows[lines], return_inverse=True)
            found = _nearest_among(snapshot, stack, queries, among, k, shortlist, jobs, report)
            lists.rows[lines], lists.distances[lines] = (array[places] for array in found)
        done = lines.stop
        report(0)
    return lists


def _nearest_among(
    snapshot: Snapshot,
    stack: Stack,
    rows: np.ndarray,
    among: RowSet,
    k: int,
    shortlist: int | None,
    jobs: int | None,
    report: Callable[[int], None],
) -> Lists:
    """One batch, and then a search of its own for each row whose list that leaves in doubt."""
    inside = stack is snapshot.stack
    own = np.where(among.mask[rows], rows, NONE) if inside else np.full(len(rows), NONE)
    depth = (k + 1) * SPARE if snapshot.has_alternatives else k
    size = max(shortlist or usual_shortlist(snapshot, depth + 1), depth + 2)
    lists, doubtful = JointSearch(snapshot, stack, rows, among, depth, size).search(jobs, report)
    if snapshot.has_alternatives:
        deep, lists = lists, Lists.empty(len(rows), k)
        for line, (near, apart) in enumerate(zip(*deep, strict=True)):
            kept = np.flatnonzero(at_distinct_places(snapshot, near[near != NONE], own[line]))[:k]
            lists.put(line, near[kept], apart[kept])
        short = (lists.rows[:, -1] == NONE) & (deep.rows[:, -1] != NONE)
        doubtful = np.union1d(doubtful, np.flatnonzero(short))

    def search(line: int) -> None:
        row = rows[line]
        query = Query(snapshot, stack.shape(row), among, shortlist, row=row if inside else NONE)
        rank = partial(rerank, query, cutoff=np.inf)
        lists.put(line, *distinct_hits(snapshot, rank, k, among.count, own[line]))

    map_threads(search, doubtful.tolist(), jobs)
    return lists


def graph_shortlist(snapshot: Snapshot, among: RowSet) -> int:
    """How many candidates each row takes, in a neighbour graph of the rows `among`."""
    share = GRAPH_SHORTLIST if among.count < LARGE_FROM else LARGE_GRAPH_SHORTLIST
    return round(share * snapshot.shortlist)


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
        unsure = _admit(snapshot, new, Lists(neighbours, distances), jobs, progress)
        broken = np.union1d(broken, unsure)
    shortlist = graph_shortlist(snapshot, snapshot.alive)
    neighbours[broken], distances[broken] = nearest_others(
        snapshot, broken, NEIGHBOURS, shortlist=shortlist, jobs=jobs, progress=progress
    )
    if len(new) or len(broken):
        snapshot.derived.remember(
            GRAPH, keys=snapshot.keys, neighbours=neighbours, distances=distances
        )
    return neighbours, distances


def _admit(
    snapshot: Snapshot, new: np.ndarray, graph: Lists, jobs: int | None, progress: Progress
) -> np.ndarray:
    """Enter each new row and its nearest in each other's lists. Return the lists left in doubt.

    Every reading of a place must hear of a new row, so the rule of places is applied afterwards.
    """
    reach = REVERSE_REACH * graph.rows.shape[1]
    size = usual_shortlist(snapshot, reach + 1)
    batch = JointSearch(snapshot, snapshot.stack, new, snapshot.alive, reach, size)
    found, tied = batch.search(jobs, lambda done: progress(STAGE, done, len(new)))
    line, rank = np.nonzero(found.rows != NONE)
    near, apart = found.rows[line, rank], found.distances[line, rank]
    graph.enter(Pairs(new[line], near, apart), snapshot.keys)
    graph.enter(Pairs(near, new[line], apart), snapshot.keys)
    if not snapshot.has_alternatives:
        return new[tied]

    def repeats_a_place(row: int) -> bool:
        listed = graph.rows[row]
        return not at_distinct_places(snapshot, listed[listed != NONE], row).all()

    changed = np.union1d(new, near[apart <= graph.distances[near, -1]])
    return np.append(new[tied], changed[list(map(repeats_a_place, changed.tolist()))])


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
