"""How an index stands now, beside what an audit saw of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indexer.store.folder import Folder
from indexer.store.records import Member, digest_of
from indexer.store.rows import NONE, find
from indexer.store.snapshot import Snapshot
from retrieval.audit.dismissals import dismissed

STATE_DIGITS = 10


def state_of(snapshot: Snapshot) -> str:
    """A digest of the items and their labels. An edit that is undone gives the same one again."""
    rows = snapshot.alive.rows[np.argsort(snapshot.rows["id"][snapshot.alive.rows])]
    columns = b"".join(snapshot.rows[name][rows].tobytes() for name in ("id", "key", "label"))
    return digest_of(columns + json.dumps(snapshot.labels).encode()).hex()[:STATE_DIGITS]


@dataclass(frozen=True)
class Present:
    """By id, those of some images that are still indexed; and by check, the dismissed ids."""

    members: dict[int, Member]
    dismissed: dict[str, set[int]]

    @classmethod
    def of(cls, folder: Folder, snapshot: Snapshot, images: Sequence[Member]) -> "Present":
        rows = find(np.array([image.id for image in images], np.int64), snapshot.rows["id"])
        members = snapshot.members(np.unique(rows[rows != NONE]))
        return cls({member.id: member for member in members}, dismissed(folder, snapshot))

    def change_of(self, image: Member) -> str | None:
        """What has happened to an image, as the end of a sentence; None if nothing has."""
        now = self.members.get(image.id)
        if now is None:
            return "is no longer indexed"
        if now.place != image.place:
            return f"is now {now.name}"
        if now.label != image.label:
            return "has no label now" if now.label is None else f"is now labelled {now.label}"
        return None

    def are_dismissed(self, check: str, images: Sequence[Member]) -> bool:
        """Whether a person has dismissed what a check finds of all these images."""
        return all(image.id in self.dismissed.get(check, ()) for image in images)
