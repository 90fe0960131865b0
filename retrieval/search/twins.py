"""Twins: items that hold the very same Shape."""

import numpy as np

from indexer.store.records import DIGEST_BYTES, digest_of
from indexer.store.snapshot import Snapshot


def shape_digests(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, bytes that only its twins share."""
    packed, weights = snapshot.stack.packed, snapshot.stack.weights
    digests = (
        digest_of(packed[row].tobytes() + (b"" if weights is None else weights[row].tobytes()))
        for row in rows.tolist()
    )
    return np.fromiter(digests, f"S{DIGEST_BYTES}", len(rows))


def first_twins(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, the place of the first among them with the same Shape."""
    _, firsts, kinds = np.unique(
        shape_digests(snapshot, rows), return_index=True, return_inverse=True
    )
    return firsts[kinds]
