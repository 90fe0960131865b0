"""An open index whose items can be added, labelled and removed one by one.

The imports are local, since editing needs numba and opening an index does not.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.pipeline.open_index import OpenIndex
from indexer.store.folder import PathLike
from indexer.store.records import Ids

if TYPE_CHECKING:
    from indexer.pipeline.check import CheckReport
    from indexer.reading.decode import ImageLike


class EditableIndex(OpenIndex):
    """The writing half of `retrieval.Index`. Each call is committed before it returns."""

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

        return edit.set_own(self.folder, ids, own_label=edit.given_name(label) or "")

    def regroup(self, ids: Ids, group: str | None) -> int:
        """As `relabel`, for the group."""
        from indexer.pipeline import edit

        return edit.set_own(self.folder, ids, own_group=edit.given_name(group) or "")

    def reset_labels(self, ids: Ids, *, groups: bool = False) -> int:
        """Give items back the label, or else the group, of their folder or the label file."""
        from indexer.pipeline import edit

        return edit.set_own(self.folder, ids, **{"own_group" if groups else "own_label": None})

    def check(self) -> "CheckReport":
        """Verify the catalogue and every Shape, and repair what is derived."""
        from indexer.pipeline.check import check

        return check(self.folder, progress=self.progress)
