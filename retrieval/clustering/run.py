"""From a snapshot to its clusters."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from indexer.errors import InvalidInputError, check_count
from indexer.runtime.progress import Progress, silent
from indexer.shapes.settings import PRESETS
from indexer.store.records import Member, Origin
from indexer.store.rows import RowSet
from indexer.store.snapshot import Snapshot
from retrieval.clustering.hierarchy import Hierarchy, kept_hierarchy

SURE = 0.35  # unless a count is given, clusters are joined down to this affinity
# They are joined further while there are too many to name. Kinds grow more slowly than items, so
# the limit is a share of the items, or a multiple of their square root, but never under a few.
MOST_SHARE, MOST_ROOTS, FEW = 1 / 8, 7, 100
SURE_AMONG_RARE = 0.7  # where most items have no match, even their nearest are of other kinds


@dataclass(frozen=True)
class Cluster:
    """Like items, the most typical first."""

    members: list[Member]

    @property
    def labels(self) -> list[tuple[str | None, int]]:
        """Each label among the members, with how many have it. The commonest comes first."""
        return Counter(member.label for member in self.members).most_common()

    def as_dict(self) -> dict[str, Any]:
        """The cluster as in the JSON output."""
        return {"members": [dict(vars(member)) for member in self.members]}


def cluster_rows(
    snapshot: Snapshot,
    count: int | None = None,
    *,
    allowed: RowSet | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> list[np.ndarray]:
    """The rows of each cluster, the most typical first. The largest cluster comes first.

    Of the overlapping readings of a place on a page, only the one that the split chose is taken.
    """
    count = None if count is None else check_count("count", count)
    rows = snapshot.shuffled[snapshot.rows["origin"][snapshot.shuffled] != Origin.ALTERNATIVE]
    name = "hierarchy"
    if allowed is not None and not allowed.mask[rows].all():
        rows, name = rows[allowed.mask[rows]], "filtered_hierarchy"
    if count and count > len(rows):
        raise InvalidInputError(
            f"count can be at most the number of items, which is {len(rows):,}, not {count:,}"
        )
    if not len(rows):
        return []
    hierarchy = kept_hierarchy(snapshot, rows, name, jobs, progress)
    found = hierarchy.clusters(count or _natural_count(hierarchy, snapshot.settings.preset))
    return [rows[nodes] for nodes in sorted(found, key=len, reverse=True)]


def _natural_count(hierarchy: Hierarchy, preset: str) -> int:
    def left_at(affinity: float) -> int:
        return len(hierarchy.twins) - int(np.count_nonzero(hierarchy.joins.affinity >= affinity))

    if PRESETS[preset].has_rare_kinds:
        return left_at(SURE_AMONG_RARE)
    items = len(np.unique(hierarchy.twins))
    return int(min(left_at(SURE), max(min(MOST_SHARE * items, MOST_ROOTS * items**0.5), FEW)))
