"""Edits, and taking them back without touching what anyone has changed since."""

import secrets
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from indexer.errors import InvalidInputError
from indexer.store.records import ID_LIMIT
from retrieval.index import Index

KEPT_EDITS = 2000


class _Labelling(NamedTuple):
    """An item's own label, which is None if it follows the source, and the edit that set it."""

    label: str | None
    edit: str | None


class Editor:
    """Makes one edit at a time. Each is committed when its call returns."""

    def __init__(self, index: Index) -> None:
        self._index, self._lock = index, threading.Lock()
        self._undoes: dict[str, Callable[[], tuple[int, int]]] = {}
        self._last_edit: dict[int, str | None] = {}  # by item

    def relabel(self, labels: Mapping[int, str | None]) -> str:
        """Give each of some items a label or none. Return a name by which to undo that."""
        with self._lock:
            edit, before = secrets.token_hex(8), self._labellings(labels)
            if unknown := labels.keys() - before.keys():
                raise InvalidInputError(f"no indexed image has the id {min(unknown)}")
            for label, ids in _grouped(labels).items():
                self._index.relabel(ids, label)
            self._last_edit |= dict.fromkeys(labels, edit)
            return self._keep(edit, partial(self._restore, before, self._labellings(labels)))

    def dismiss(self, ids: Sequence[int], check: str) -> str:
        """Dismiss a finding of the audit. Return a name by which to undo that."""
        with self._lock:
            self._index.dismiss(ids, check)
            edit = secrets.token_hex(8)
            return self._keep(edit, lambda: (self._index.dismiss(ids, check, undo=True), 0))

    def undo(self, edit: str) -> tuple[int, int] | None:
        """How many items were restored, and how many were not. None if the edit is not known."""
        with self._lock:
            if edit not in self._undoes:
                return None
            counts = self._undoes[edit]()
            del self._undoes[edit]
            return counts

    def _keep(self, edit: str, undo: Callable[[], tuple[int, int]]) -> str:
        self._undoes[edit] = undo
        if len(self._undoes) > KEPT_EDITS:
            del self._undoes[next(iter(self._undoes))]
        return edit

    def _restore(
        self, before: Mapping[int, _Labelling], after: Mapping[int, _Labelling]
    ) -> tuple[int, int]:
        """The label shows an edit by another program, and the edit's name one by another tab."""
        now = self._labellings(after)
        untouched = {item: before[item].label for item in now if now[item] == after[item]}
        for label, ids in _grouped(untouched).items():
            if label is None:
                self._index.reset_labels(ids)
            else:
                self._index.relabel(ids, label)
            self._last_edit |= {item: before[item].edit for item in ids}
        kept = sum(now.get(item) not in (before[item], after.get(item)) for item in before)
        return len(before) - kept, kept

    def _labellings(self, ids: Iterable[int]) -> dict[int, _Labelling]:
        with self._index.folder.read() as catalogue:
            items = catalogue.items("id", [item for item in ids if 0 < item < ID_LIMIT])
        return {n: _Labelling(item.own_label, self._last_edit.get(n)) for n, item in items.items()}


def _grouped(labels: Mapping[int, str | None]) -> dict[str | None, list[int]]:
    groups = defaultdict(list)
    for item, label in labels.items():
        groups[label].append(item)
    return groups
