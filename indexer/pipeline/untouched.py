"""One quick pass that sets aside the plain files of which nothing has changed.

They are nearly all of a large collection. Following moves and planning then look only at the rest.
"""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from indexer.sources.folder_labels import folder_label
from indexer.sources.options import Options
from indexer.sources.scan import Listing

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue


@dataclass(frozen=True)
class Remainder:
    """What a run must still look at: the `ids` of items (None for all), and the listed `files`."""

    ids: list[int] | None
    files: dict[str, tuple[int, int]]


def remainder(
    listing: Listing, catalogue: "Catalogue", options: Options, *, rebuild: bool
) -> Remainder:
    """All but the unchanged files that are one whole item with the label of their folder."""
    if rebuild or options.labels:
        return Remainder(None, listing.files)

    @cache
    def label_in(folder: str) -> str | None:
        return folder_label(folder, options.label_level, listing.folder_labels)

    ids, files = [], dict(listing.files)
    for item, path, size, stamp, label in catalogue.scanned():
        if files.get(path) == (size, stamp) and label == label_in(path[: path.rfind("/") + 1]):
            del files[path]
        else:
            ids.append(item)
    return Remainder(ids, files)
