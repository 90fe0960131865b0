"""The shortlists of many stored Shapes at once."""

from typing import NamedTuple

import numpy as np

from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Snapshot
from indexer.store.vectors import SketchIndex, l1_distances
from retrieval.search.methods import FEW_ROWS

LIKELY_POSE = 1.8  # a pose is worth trying if its sketch is within this many times the nearest's
READS_A_CANDIDATE, LEAST_READS = 40, 2500  # the sketches that a search reads, in partitions
PARTITIONING_COST = 4000  # making partitions takes as long as reading every sketch this many times


class Shortlists(NamedTuple):
    """(Q, C) rows, likeliest first and padded with NONE; their sketches' distances; and (Q, C, P)
    the poses in which they are likely."""

    rows: np.ndarray
    distances: np.ndarray
    poses: np.ndarray


def index_for(snapshot: Snapshot, queries: int, size: int, among: RowSet) -> SketchIndex:
    """The index in which so many queries get shortlists of `size` soonest."""
    searches = queries * len(snapshot.stack.recipe.poses)
    reads = max(READS_A_CANDIDATE * size, LEAST_READS)
    spared = searches * (1 - reads / among.count)
    if snapshot.sketch_index.lists > 1 or spared < 2 * PARTITIONING_COST:
        return snapshot.sketch_index
    return SketchIndex.for_batch(snapshot.sketches, snapshot.shuffled, reads)


def shortlists(
    snapshot: Snapshot, index: SketchIndex, sketches: np.ndarray, size: int, among: RowSet
) -> Shortlists:
    """For each query's (P, k) `sketches`, the `size` rows that are nearest in any pose."""
    count, poses, length = sketches.shape
    flat, size = sketches.reshape(-1, length), min(size, among.count)
    if among.count > max(FEW_ROWS, 2 * size):
        effort = max(size / snapshot.shortlist, 1)
        rows, apart = index.nearest_each(flat, size, among, effort=effort)
    else:
        apart = l1_distances(flat, snapshot.sketches[among.rows]) ** 2  # FAISS's are squares too
        places = apart.argsort(1)[:, :size]
        rows, apart = among.rows[places], np.take_along_axis(apart, places, 1)
    if poses == 1:
        return Shortlists(rows, apart, (rows != NONE)[..., None])
    return _merged(rows.reshape(count, -1), apart.reshape(count, -1), poses)


def _merged(rows: np.ndarray, apart: np.ndarray, poses: int) -> Shortlists:
    """One list from each query's (P * C) lists, in which a row may occur several times."""
    count, size = len(rows), rows.shape[1] // poses
    lines, entries = np.arange(count)[:, None], np.arange(rows.shape[1])
    order = apart.argsort(1)
    rows, apart = rows[lines, order], apart[lines, order]
    grouped, at = np.divmod(np.sort(rows * len(entries) + entries), len(entries))
    starts = np.where(np.diff(grouped, prepend=NONE - 1) != 0, entries, 0)
    first = np.empty_like(at)  # for each entry, the nearest one of the same row
    first[lines, at] = at[lines, np.maximum.accumulate(starts, 1)]
    place = (np.cumsum(first == entries, 1) - 1)[lines, first]
    line, entry = np.nonzero((place < size) & (apart <= LIKELY_POSE * apart[lines, first]))
    merged = Shortlists(
        np.full((count, size), NONE),
        np.full((count, size), np.inf),
        np.zeros((count, size, poses), bool),
    )
    spots = line, place[line, entry]
    merged.rows[spots], merged.distances[spots] = rows[line, entry], apart[line, first[line, entry]]
    merged.poses[(*spots, order[line, entry] // size)] = rows[line, entry] != NONE
    return merged
