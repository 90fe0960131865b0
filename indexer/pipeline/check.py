"""Verify an index, and repair all that is derived."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from indexer.pipeline.refresh import refresh
from indexer.pipeline.succession import exchange
from indexer.runtime.progress import Progress, silent
from indexer.store.derived import Derived, discard
from indexer.store.folder import Folder
from indexer.store.records import Item

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue


@dataclass(frozen=True)
class CheckReport:
    """`repaired` says what was put right; `damaged` names the images whose Shapes were lost."""

    images: int
    repaired: list[str]
    damaged: list[str]


def check(folder: Folder, *, progress: Progress = silent) -> CheckReport:
    """Verify the catalogue's structure, every Shape and every derived file. A sound index is not
    written to.

    An image whose Shape is damaged is dropped, so that the next `index` reads it again.
    """
    with folder.read() as catalogue:
        damaged = catalogue.items("id", catalogue.damaged())
        images, revision = catalogue.count(distinct=True) - len(damaged), catalogue.get("revision")
        unsound = not catalogue.has_sound_fit() or b"" in catalogue.class_digests().values()
    derived = Derived.open(folder.derived, verify=True)
    repaired = []
    if folder.stand_in:  # a read-only index of an earlier release has no files that we could use
        return CheckReport(images, [], sorted(item.path for item in damaged.values()))
    if derived is None:
        repaired.append("the derived files were missing or damaged, and were rebuilt")
    elif derived.facts["revision"] != revision:
        repaired.append("the derived files were out of date, and were brought up to date")
    if unsound:
        repaired.append("the sketch's fit or some prototypes were unsound, and were made again")
    if repaired or damaged:
        with folder.locked():
            if damaged or unsound:  # any write makes what follows from the Shapes stale
                with folder.write() as catalogue:
                    damaged = catalogue.items("id", catalogue.damaged())  # now that no one writes
                    exchange(catalogue, damaged | _found_with(catalogue, damaged), [])
            if derived is None:
                discard(folder.derived)
            refresh(folder, progress=progress)
    return CheckReport(images, repaired, sorted(item.path for item in damaged.values()))


def _found_with(catalogue: "Catalogue", lost: dict[int, Item]) -> dict[int, Item]:
    """The items that were found on the same pages. A page is read again only if all are gone."""
    pages = {(item.path, item.region.page) for item in lost.values() if item.origin and item.stamp}
    near = catalogue.items("path", [path for path, _ in pages])
    return {n: item for n, item in near.items() if (item.path, item.region.page) in pages}
