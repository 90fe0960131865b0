"""Findings that a person has looked at and rejected.

The catalogue keeps the label that each item then had. A dismissal holds only under that label.
"""

import numpy as np

from indexer.errors import check_choice
from indexer.pipeline.edit import known_ids
from indexer.pipeline.refresh import refresh
from indexer.store.folder import Folder
from indexer.store.records import Ids
from indexer.store.rows import NONE, find
from indexer.store.snapshot import Snapshot

DISMISSIBLE = ("labels", "duplicates", "outliers")
PROPERTY = "dismissed"  # {check: {id: label}}


def dismiss(folder: Folder, given: Ids, check: str, *, undo: bool, postponing: bool) -> int:
    """Dismiss what one check finds of all these items, or of none if an id is unknown."""
    check = check_choice("a check", check, DISMISSIBLE)
    with folder.locked():
        with folder.write() as catalogue:
            ids = known_ids(catalogue, given)
            labels = {
                item: label for item, label in catalogue.columns("id", "label") if item in ids
            }
            stored = catalogue.get(PROPERTY) or {}
            kept = {i: label for i, label in stored.get(check, {}).items() if int(i) not in ids}
            added = {} if undo else {str(i): labels[i] for i in sorted(ids)}
            catalogue.set(PROPERTY, stored | {check: kept | added})
        refresh(folder, postponing=postponing)
    return len(ids)


def dismissed(folder: Folder, snapshot: Snapshot) -> dict[str, set[int]]:
    """For each check, the ids of the items whose dismissal holds."""
    with folder.read() as catalogue:
        stored = catalogue.get(PROPERTY) or {}
    names, holding = [*snapshot.labels, None], {}  # the code NONE picks the last
    for check in DISMISSIBLE:
        then = {int(item): label for item, label in stored.get(check, {}).items()}
        rows = find(np.array(list(then), np.int64), snapshot.rows["id"]).tolist()
        holding[check] = {
            item
            for (item, label), row in zip(then.items(), rows, strict=True)
            if row != NONE and names[snapshot.label_codes[row]] == label
        }
    return holding
