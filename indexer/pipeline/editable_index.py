"""An open index whose items can be added, labelled and removed one by one.

The imports are local, since editing needs numba and opening an index does not.
"""

import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.errors import StoreError
from indexer.pipeline.open_index import OpenIndex
from indexer.pipeline.refresh import catch_up
from indexer.store.folder import PathLike, user_path
from indexer.store.records import Ids

if TYPE_CHECKING:
    from indexer.pipeline.check import CheckReport
    from indexer.pipeline.fit import FitReport
    from indexer.reading.decode import ImageLike

PAUSE_SECONDS = 2.0  # without an edit, after which postponed prototypes are built


class EditableIndex(OpenIndex):
    """The writing half of `retrieval.Index`. Each call is committed before it returns."""

    _pause: threading.Timer | None = None

    def add(
        self,
        images: Iterable["ImageLike"],
        labels: Sequence[str | None] | None = None,
        *,
        groups: Sequence[str | None] | None = None,
    ) -> list[str]:
        """Add images, all or none, and return their paths. A later `build` keeps them."""
        from indexer.pipeline import edit

        return edit.add(self.folder, images, labels, groups)

    def remove(self, paths: PathLike | Iterable[PathLike]) -> int:
        """Remove images by their paths in the index; return how many went. No file is touched."""
        from indexer.pipeline import edit

        names = [paths] if isinstance(paths, str | os.PathLike) else paths
        return edit.remove(
            self.folder, [n if isinstance(n, str) else Path(n).as_posix() for n in names]
        )

    def relabel(self, ids: Ids, label: str | None) -> int:
        """Give items a label, or none, that outranks the source's. Return how many there were.

        `ids` are ids, hits or members. The label outlives renames, moves, rebuilds and upgrades.
        """
        from indexer.pipeline import edit

        return self._set_own(ids, own_label=edit.given_name(label) or "")

    def regroup(self, ids: Ids, group: str | None) -> int:
        """As `relabel`, for the group."""
        from indexer.pipeline import edit

        return self._set_own(ids, own_group=edit.given_name(group) or "")

    def reset_labels(self, ids: Ids, *, groups: bool = False) -> int:
        """Give items back the label, or else the group, of their folder or the label file."""
        return self._set_own(ids, **{"own_group" if groups else "own_label": None})

    def fit(
        self, *, seed: int = 0, use_labels: bool = True, export: PathLike | None = None
    ) -> "FitReport":
        """Learn from the stored ink and labels; keep the weights if items held back fare better.

        `export` names a file for the weights that are in use afterwards, which `build(weights=...)`
        takes. An index that is fitted already then writes them without learning again.
        """
        from indexer.pipeline.fit import fit

        return fit(
            self.folder,
            seed=seed,
            use_labels=use_labels,
            export=None if export is None else user_path(export),
            jobs=self.jobs,
            progress=self.progress,
        )

    def undo_fit(self) -> "FitReport":
        """Go back to the weights that the index had before its first `fit`."""
        from indexer.pipeline.fit import undo

        return undo(self.folder, jobs=self.jobs, progress=self.progress)

    def check(self) -> "CheckReport":
        """Verify the catalogue and every Shape, and repair what is derived."""
        from indexer.pipeline.check import check

        return check(self.folder, progress=self.progress)

    def _set_own(self, ids: Ids, **values: str | None) -> int:
        from indexer.pipeline import edit

        count = edit.set_own(self.folder, ids, postponing=self.postpones_prototypes, **values)
        if self.postpones_prototypes:
            if self._pause:
                self._pause.cancel()
            self._pause = pause = threading.Timer(PAUSE_SECONDS, self._catch_up)
            pause.daemon = True
            pause.start()
        return count

    def _catch_up(self) -> None:
        with suppress(StoreError):  # the prototypes stay due, for the writer that got in between
            catch_up(self.folder)
