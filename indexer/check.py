"""Verify an index, and repair all that is derived."""

from dataclasses import dataclass

from indexer.progress import Progress, silent
from indexer.store.derived import Derived, discard
from indexer.store.folder import Folder
from indexer.upkeep import finish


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
        images, revision = catalogue.count() - len(damaged), catalogue.get("revision")
    derived = Derived.open(folder.derived, verify=True)
    repaired = []
    if derived is None:
        repaired.append("the derived files were missing or damaged, and were rebuilt")
    elif derived.facts["revision"] != revision:
        repaired.append("the derived files were out of date, and were brought up to date")
    if repaired or damaged:
        with folder.locked():
            if damaged:
                with folder.write() as catalogue:
                    damaged = catalogue.items("id", catalogue.damaged())  # a rebuild changes ids
                    catalogue.remove(list(damaged))
            if derived is None:
                discard(folder.derived)
            finish(folder, progress=progress)
    return CheckReport(images, repaired, sorted(item.path for item in damaged.values()))
