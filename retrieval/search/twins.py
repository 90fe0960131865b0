"""Twins: items that hold the very same Shape."""

import numpy as np

from indexer.store.records import digest_of
from indexer.store.snapshot import Snapshot


def first_twins(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, the place of the first among them with the same Shape."""
    packed, weights = snapshot.stack.packed, snapshot.stack.weights
    firsts: dict[bytes, int] = {}
    twins = np.empty(len(rows), np.int64)
    for place, row in enumerate(rows.tolist()):
        mass = b"" if weights is None else weights[row].tobytes()
        twins[place] = firsts.setdefault(digest_of(packed[row].tobytes() + mass), place)
    return twins
