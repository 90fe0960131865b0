"""What must change in a catalogue for it to match a folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from indexer.pipeline.moves import Moves
from indexer.pipeline.tasks import FileTask, file_tasks
from indexer.pipeline.untouched import Remainder
from indexer.region import WHOLE, Region
from indexer.shapes.settings import SPLITS
from indexer.sources.collection import Collection
from indexer.sources.entry import Entry
from indexer.store.records import Origin, Skipped, Skips

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

SOURCE_COLUMNS = ("source_label", "source_group", "meta")
FOUND_ON_A_PAGE = 300
SMALL_FILE = 32 << 10  # bytes: one task takes all its pages, which spares opening it twice


@dataclass
class BuildPlan:
    """The changes that need no image to be read, the files to read, and what they will replace.

    moved: by id, the present path of each item whose file was renamed or touched.
    renames: what `Catalogue.renames` is to be.
    relabelled: by id, the SOURCE_COLUMNS of each item of which the source now says something else.
    outdated: by path and page, the ids of items that are no longer right. Each stays until what
        replaces it is stored, or until the end of the run.
    """

    moved: dict[int, str] = field(default_factory=dict)
    renames: dict[str, str] = field(default_factory=dict)
    relabelled: dict[int, dict[str, Any]] = field(default_factory=dict)
    tasks: list[FileTask] = field(default_factory=list)
    outdated: dict[tuple[str, int], list[int]] = field(default_factory=lambda: defaultdict(list))
    skipped: Skips = field(default_factory=dict)

    def items_expected(self, split: str) -> int:
        """About how many items the tasks will give."""
        each = FOUND_ON_A_PAGE if split in SPLITS else 1
        return sum(1 if region.box else each for task in self.tasks for region in task.regions)


def source_columns(entry: Entry) -> dict[str, Any]:
    """The SOURCE_COLUMNS of an item that has this entry."""
    return dict(zip(SOURCE_COLUMNS, (entry.label, entry.group, entry.meta), strict=True))


def entry_for(
    collection: Collection,
    path: str,
    region: Region,
    origin: int,
    inner: Sequence[str | None],
    split: str,
) -> Entry | None:
    """What the source says of an item; None if it is not wanted. A found one goes by its page.

    `inner` is the item's `inner_label` and `inner_meta`.
    """
    entry = collection.entry(path, Region(region.page) if origin else region)
    if entry is None:
        return None
    entry = collection.with_inner(entry, *inner)
    labelled = not origin or (origin == Origin.FOUND and split in SPLITS and SPLITS[split].labelled)
    return entry if labelled else entry._replace(label=None)


def first_plan(collection: Collection) -> BuildPlan:
    """The plan for an empty catalogue."""
    return _with_tasks(BuildPlan(), collection, collection.listing.files, set(), set())


def update_plan(
    collection: Collection,
    rest: Remainder,
    catalogue: "Catalogue",
    moves: Moves,
    *,
    retry: bool,
    rebuild: bool,
) -> BuildPlan:
    """Files that gave no Shape wait until they change, unless `retry`. A `rebuild` reads all."""
    listing, plan = collection.listing, BuildPlan()
    files = listing.files
    plan.renames = {} if collection.table is None else moves.renames
    settled: set[object] = set()
    paged: set[str] = set()
    split = catalogue.settings.split
    names = ("id", "path", "origin", *Region._fields, "inner_label", "inner_meta")
    for item, path, origin, page, box, polygon, label, meta, *said in catalogue.columns(
        *names, *SOURCE_COLUMNS, having="stamp", ids=rest.ids
    ):
        if listing.hides(path):
            continue
        region, now = (
            Region(page, box, polygon) if page or box else WHOLE,
            moves.now.get(item, path),
        )
        if now and item in moves.now:
            plan.moved[item] = path = now
        entry = entry_for(collection, path, region, origin, (label, meta), split) if now else None
        if entry and [entry.label, entry.group, entry.meta] != said:
            plan.relabelled[item] = source_columns(entry)
        if entry and not rebuild:
            settled.add(_name(path, Region(page) if origin else region))
            if page:
                paged.add(path)
        else:
            plan.outdated[path, page or 1].append(item)

    for skip, seen in () if retry or rebuild else catalogue.skipped().items():
        if seen == files.get(skip.path):
            for region in collection.regions(skip.path, count_pages=bool(skip.page)):
                if (region.page, region.box) == (skip.page, skip.box):
                    plan.skipped[skip] = seen
                    settled.add(_name(skip.path, region))
                    paged.update([skip.path] if skip.page else [])
    return _with_tasks(plan, collection, rest.files, settled, paged)


def _with_tasks(
    plan: BuildPlan,
    collection: Collection,
    files: dict[str, tuple[int, int]],
    settled: set[object],
    paged: set[str],
) -> BuildPlan:
    """Pages are counted in files that are known to have some, and in new ones unless small."""
    for path, cause in collection.listing.unreadable.items():
        plan.skipped[Skipped(path, None, cause)] = (None, None)
    for path, (size, _) in files.items():
        count_pages = path in paged or (size > SMALL_FILE and path not in settled)
        wanted = collection.regions(path, count_pages=count_pages)
        if regions := [region for region in wanted if _name(path, region) not in settled]:
            plan.tasks += file_tasks(collection.source, path, size, regions)
    return plan


def _name(path: str, region: Region) -> object:
    """A bare path stands for a whole file, since a million pairs would take far more memory."""
    return path if region == WHOLE else (path, region)
