"""What must change in a catalogue for it to match a folder, and whether that is safe."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from indexer.errors import SourceError
from indexer.region import Box
from indexer.sources.collection import Collection
from indexer.store.records import FileTask, Skipped, Skips, digest_of

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue


@dataclass
class BuildPlan:
    """`replaced` holds the ids of items whose files were touched, and may have changed."""

    tasks: list[FileTask] = field(default_factory=list)
    replaced: dict[tuple[str, Box | None], int] = field(default_factory=dict)
    removed: list[int] = field(default_factory=list)
    relabelled: dict[int, dict[str, Any]] = field(default_factory=dict)
    skipped: Skips = field(default_factory=dict)

    @property
    def images(self) -> int:
        """How many files and regions are to be read."""
        return sum(len(task.boxes) for task in self.tasks)


def make_plan(
    collection: Collection, catalogue: "Catalogue | None", *, retry: bool = False
) -> BuildPlan:
    """Compare sizes and stamps. Files that gave no Shape wait until they change, unless `retry`."""
    files, plan = collection.listing.files, BuildPlan()
    settled: set[str | tuple[str, Box]] = set()  # a bare path for a whole file: far less memory
    digests: dict[str, set[bytes]] = defaultdict(set)
    columns = ("id", "path", "box", "size", "stamp", "label", "group", "own_label", "digest")
    for item, path, box, size, stamp, label, group, own_label, digest in (
        catalogue.columns(*columns) if catalogue else ()
    ):
        if stamp is None:
            continue
        status = files.get(path)
        names = status and collection.names(path, box)
        if not names:
            if not collection.hidden(path):
                plan.removed.append(item)
            continue
        if names != (label, group) and not own_label:
            plan.relabelled[item] = {"label": names[0], "group": names[1]}
        if status == (size, stamp):
            settled.add((path, box) if box else path)
        else:
            plan.replaced[path, box] = item
            digests[path].add(digest)

    for skip, seen in catalogue.skipped().items() if catalogue and not retry else ():
        if seen == files.get(skip.path) and collection.names(skip.path, skip.box):
            plan.skipped[skip] = seen
            settled.add((skip.path, skip.box) if skip.box else skip.path)
    for path, cause in collection.listing.unreadable.items():
        plan.skipped[Skipped(path, None, cause)] = (None, None)

    for path, (size, _) in files.items():
        boxes = collection.boxes(path)
        if boxes == (None,):
            if path in settled:
                continue
        elif not (boxes := tuple(b for b in boxes if ((path, b) if b else path) not in settled)):
            continue
        seen_as = digests.get(path, ())
        comparable = len(seen_as) == 1 and all((path, box) in plan.replaced for box in boxes)
        plan.tasks.append(FileTask(path, size, boxes, min(seen_as) if comparable else None))
    return plan


def refuse_losses(
    collection: Collection, catalogue: "Catalogue", *, same_place: bool, old_exists: bool
) -> None:
    """Raise if the folder does not look like the indexed one.

    In the same place, one indexed image is proof enough, and so are all the indexed names. A folder
    elsewhere passes if it holds every indexed image, or most of them and the old folder is gone.
    """
    files = collection.listing.files
    scanned: set[str] = set()
    unmatched: dict[str, tuple[int, bytes]] = {}
    for path, size, stamp, digest in catalogue.columns("path", "size", "stamp", "digest"):
        if stamp is None or collection.hidden(path):
            continue
        scanned.add(path)
        if files.get(path) != (size, stamp):
            unmatched[path] = (size, digest)
        elif same_place:
            return
    if same_place and all(path in files and files[path][0] for path in unmatched):
        return
    sizes = {size for size, _ in unmatched.values()}
    wanted = {digest for _, digest in unmatched.values()}
    present = set()
    for path, (size, _) in files.items():
        if size in sizes:
            with suppress(OSError):
                present.add(digest := digest_of(collection.source / path))
                if same_place and digest in wanted:
                    return
    lost = sum(digest not in present for _, digest in unmatched.values())
    total = len(scanned)
    allowed = 0 if same_place or old_exists else (total - 1) // 2
    if lost and lost > allowed:
        state = f"lacks {lost:,} of the {total:,} indexed files" if files else "holds no images"
        raise SourceError(
            f"{collection.source} {state}, so nothing was changed: add --prune to drop them from "
            "the index, or choose another --index"
        )
