"""How close a hit is, by the standard of the collection that it was found in.

The standard is how far a sample of the items lie from their best matches. A copy is no match, nor
is another reading of an item's own place on a page, so adding those leaves the standard as it was.
"""

from typing import NamedTuple

import numpy as np

from indexer.store.records import Origin
from indexer.store.rows import RowSet
from indexer.store.snapshot import Snapshot
from retrieval.search.neighbours import nearest_others, once_a_snapshot
from retrieval.search.results import STRENGTHS
from retrieval.search.twins import shape_digests

KEPT = "standard"
SAMPLE, FEWEST = 200, 10
WEAK_FROM = 0.4  # of the way from the median match to unrelated items
MOST_HASHED = 200_000  # a query would wait for every Shape of a larger collection to be read
# A copy that was saved again is this much nearer than the next neighbour, and than unrelated items.
COPY_GAP, COPY_SHARE = 0.5, 0.25
DEPTHS = (2, 16)  # of the first search, and of that for items whose list may hold only copies


class Standard(NamedTuple):
    """The sorted distances to the sample's best matches, and the median between unrelated items."""

    matches: np.ndarray
    unrelated: float


def percentiles(
    snapshot: Snapshot, distances: np.ndarray, jobs: int | None = None
) -> list[float] | None:
    """The percentage of the collection's best matches that are nearer than each of `distances`.

    It is rounded up, so that one shown percentage never has two strengths. Where every item has a
    close match, a hit may lie beyond all those and still be right. So it is weak only once it is
    also well on the way from the median match to the distance of unrelated items.
    """
    matches, unrelated = standard(snapshot, jobs=jobs)
    if len(matches) < FEWEST:
        return None
    shares = np.ceil(matches.searchsorted(distances) * 100 / len(matches))
    median = matches[len(matches) // 2]
    related = distances < median + WEAK_FROM * (unrelated - median)
    return np.where(related, np.minimum(shares, STRENGTHS["fair"]), shares).tolist()


@once_a_snapshot
def standard(snapshot: Snapshot, *, jobs: int | None = None) -> Standard:
    """The standard, which is kept until items come or go."""
    kept = snapshot.derived.recall(KEPT)
    if kept and (kept["revision"] == snapshot.revision or kept["items"] == _key_sum(snapshot)):
        return Standard(kept["matches"], float(kept["unrelated"]))
    found = _measured(snapshot, jobs)
    snapshot.derived.remember(
        KEPT, revision=snapshot.revision, items=_key_sum(snapshot), **found._asdict()
    )
    return found


def _key_sum(snapshot: Snapshot) -> np.int64:
    return snapshot.keys.sum(where=snapshot.alive.mask)


def _measured(snapshot: Snapshot, jobs: int | None) -> Standard:
    rows, among = _sample(snapshot)
    if len(rows) < FEWEST:
        return Standard(np.empty(0), 0.0)
    stack = snapshot.stack
    apart = [
        stack.distances(stack.probe(stack.shape(rows[at - 1])), rows[at : at + 1], 1)[0]
        for at in range(len(rows))
    ]
    unrelated = float(np.median(apart))
    matches, unsure = np.full(len(rows), np.inf), np.arange(len(rows))
    for depth in DEPTHS:
        _, near = nearest_others(snapshot, rows[unsure], depth, allowed=lambda _: among, jobs=jobs)
        matches[unsure] = _past_copies(near, COPY_SHARE * unrelated)
        unsure = unsure[near[:, -1] <= COPY_GAP * COPY_SHARE * unrelated]
    return Standard(np.sort(matches[(matches > 0) & (matches < np.inf)]), unrelated)


def _sample(snapshot: Snapshot) -> tuple[np.ndarray, RowSet]:
    """Some rows, chosen by their Shapes alone; and the rows to search, with one of any twins.

    The earliest twin is taken, so that all those of a page that is there twice lie on one copy.
    """
    among = snapshot.alive
    if among.count > MOST_HASHED:
        mixed = snapshot.shuffled
    else:
        mixed = among.rows[np.unique(shape_digests(snapshot, among.rows), return_index=True)[1]]
        among = RowSet(np.bincount(mixed, minlength=len(among.mask)) > 0)
    return mixed[snapshot.rows["origin"][mixed] != Origin.ALTERNATIVE][:SAMPLE], among


def _past_copies(distances: np.ndarray, farthest_copy: float) -> np.ndarray:
    """In each sorted list, the first distance after the last jump that follows a copy."""
    jumps = distances[:, :-1] <= np.minimum(COPY_GAP * distances[:, 1:], farthest_copy)
    copies = (jumps * np.arange(1, distances.shape[1])).max(1)
    return distances[np.arange(len(distances)), copies]
