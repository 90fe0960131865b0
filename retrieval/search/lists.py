"""Lists of nearest rows, kept in order as pairs are offered to them."""

from typing import NamedTuple

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.store.rows import NONE
from indexer.transport.nearest import read_only


class Pairs(NamedTuple):
    """Queries, by their line in the lists; rows; and a distance for each."""

    lines: np.ndarray
    rows: np.ndarray
    distances: np.ndarray

    @classmethod
    def joined(cls, parts: list["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, which: np.ndarray) -> "Pairs":
        return Pairs(*(array[which] for array in self))


class Lists(NamedTuple):
    """For each query, (N, k) rows, nearest first, and their EMDs; padded with NONE and infinity."""

    rows: np.ndarray
    distances: np.ndarray

    @classmethod
    def empty(cls, count: int, k: int) -> "Lists":
        return cls(np.full((count, k), NONE, np.int32), np.full((count, k), np.inf, np.float32))

    def put(self, line: int, rows: np.ndarray, distances: np.ndarray) -> None:
        """Replace one query's list."""
        self.rows[line], self.distances[line] = NONE, np.inf
        self.rows[line, : len(rows)], self.distances[line, : len(rows)] = rows, distances

    def enter(self, pairs: Pairs, keys: np.ndarray) -> None:
        """Put each pair's row in its line, if it is near enough and not there yet.

        Ties go by the rows' `keys`.
        """
        lines, rows = pairs.lines.astype(np.int64), pairs.rows.astype(np.int64)
        _enter(lines, rows, pairs.distances.astype(np.float32), read_only(keys), *self)


@kernel
def _enter(
    lines: np.ndarray,
    offered: np.ndarray,
    apart: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    distances: np.ndarray,
) -> None:
    k = rows.shape[1]
    for at in range(len(lines)):
        line, row, distance, place = lines[at], offered[at], apart[at], 0
        for rank in range(k):
            held, its = rows[line, rank], distances[line, rank]
            if held == row:
                place = k
            elif its < distance or (its == distance and keys[held] < keys[row]):
                place += 1
        if place < k:
            for rank in range(k - 1, place, -1):
                rows[line, rank] = rows[line, rank - 1]
                distances[line, rank] = distances[line, rank - 1]
            rows[line, place], distances[line, place] = row, distance
