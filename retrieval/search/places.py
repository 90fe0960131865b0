"""No two hits show one place.

Where a gap on a page is doubtful, the index holds overlapping readings of it. Of those that a
search finds, only the best is a hit.
"""

from collections.abc import Callable

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.store.records import Origin
from indexer.store.rows import NONE
from indexer.store.snapshot import Snapshot
from retrieval.search.methods import Ranking

SAME_PLACE = 0.5  # two boxes show one place if they share this much of the smaller
SPARE = 2  # how many times as many rows are ranked as there are hits wanted


def at_distinct_places(snapshot: Snapshot, rows: np.ndarray, exclude: int = NONE) -> np.ndarray:
    """Which of some ranked rows show neither an earlier one's place, nor that of `exclude`."""
    if not snapshot.has_alternatives:
        return rows != exclude
    ranked = snapshot.rows[rows if exclude == NONE else np.append(exclude, rows)]
    pictures = np.unique(ranked["picture"], return_inverse=True)[1]
    alternative = ranked["origin"] == Origin.ALTERNATIVE
    kept = _unsuppressed(pictures, ranked["box"].astype(np.int64), alternative)
    return kept[len(kept) - len(rows) :] & (rows != exclude)


def distinct_hits(
    snapshot: Snapshot, rank: Callable[[int], Ranking], k: int, among: int, exclude: int = NONE
) -> Ranking:
    """The first k at distinct places, of the `among` rows that `rank(depth)` puts in order."""
    depth = (k + (exclude != NONE)) * (SPARE if snapshot.has_alternatives else 1)
    while True:
        ranking = rank(min(depth, among))
        if exclude == NONE and not snapshot.has_alternatives:
            return ranking
        hits = ranking.only(at_distinct_places(snapshot, ranking.rows, exclude))
        if len(hits.rows) >= k or len(ranking.rows) < depth:
            return hits.only(slice(k))
        depth *= SPARE


@kernel
def _unsuppressed(pictures: np.ndarray, boxes: np.ndarray, alternative: np.ndarray) -> np.ndarray:
    """The rows that are kept on each picture form a chain, which starts at its `latest`."""
    kept = np.ones(len(pictures), np.bool_)
    latest, earlier = np.full(len(pictures), -1), np.full(len(pictures), -1)
    for i in range(len(pictures)):
        x, y, width, height = boxes[i]
        j = latest[pictures[i]]
        while j >= 0 and kept[i]:
            across = min(x + width, boxes[j, 0] + boxes[j, 2]) - max(x, boxes[j, 0])
            down = min(y + height, boxes[j, 1] + boxes[j, 3]) - max(y, boxes[j, 1])
            smaller = min(width * height, boxes[j, 2] * boxes[j, 3])
            if (alternative[i] or alternative[j]) and across > 0 and down > 0:
                kept[i] = across * down < SAME_PLACE * smaller
            j = earlier[j]
        if kept[i]:
            earlier[i], latest[pictures[i]] = latest[pictures[i]], i
    return kept
