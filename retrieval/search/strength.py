"""How close a hit is, by the standard of the collection that it was found in."""

import numpy as np

from indexer.store.snapshot import Snapshot
from retrieval.search.neighbours import nearest_others, once_a_snapshot

SPACING_SAMPLE = 200
FEWEST_FOR_PERCENTILES = 10


@once_a_snapshot
def spacing(snapshot: Snapshot, *, jobs: int | None = None) -> np.ndarray:
    """The sorted distances from a sample of the images to their nearest neighbours."""
    kept = snapshot.derived.recall("spacing")
    if kept and kept["revision"] == snapshot.revision:
        return kept["distances"]
    _, distances = nearest_others(snapshot, snapshot.shuffled[:SPACING_SAMPLE], 1, jobs=jobs)
    distances = np.sort(distances[distances < np.inf])
    snapshot.derived.remember("spacing", revision=snapshot.revision, distances=distances)
    return distances


def percentiles(
    snapshot: Snapshot, distances: np.ndarray, jobs: int | None = None
) -> list[float] | None:
    """The percentage of the collection's nearest-neighbour distances below each of `distances`.

    It is rounded up, so that one shown percentage never has two strengths.
    """
    usual = spacing(snapshot, jobs=jobs)
    if len(usual) < FEWEST_FOR_PERCENTILES:
        return None
    return np.ceil(usual.searchsorted(distances) * 100 / len(usual)).tolist()
