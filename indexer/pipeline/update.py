"""Carry out a plan, in steps that each leave a catalogue from which the next run can go on."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from indexer.pipeline.labelling import keep_copy, last_copy
from indexer.pipeline.plan import BuildPlan, entry_for, source_columns
from indexer.pipeline.succession import exchange, needless_paths, reunite_pages
from indexer.pipeline.tasks import FileResult
from indexer.region import Region
from indexer.runtime.progress import Progress
from indexer.runtime.threads import spans
from indexer.runtime.workers import Workers
from indexer.shapes.settings import Settings
from indexer.sources.collection import Collection
from indexer.sources.entry import Entry
from indexer.sources.options import Options
from indexer.store.folder import Folder
from indexer.store.records import Item, Origin, Skipped, Skips, StoredShape

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

COMMIT_SECONDS = 0.5  # the most work that a kill can lose, besides batches under way
ITEMS_AT_ONCE = 4096
TALLIED = ("added", "changed", "removed", "renamed", "relabelled")


@dataclass
class Update:
    """One plan for one collection. `label_text` is that of its label file, if that was read."""

    collection: Collection
    options: Options
    label_text: str | None
    plan: BuildPlan
    tally: Counter[str] = field(default_factory=Counter)
    _replaced: set[int] = field(default_factory=set)
    _unreadable: set[str] = field(default_factory=set)
    _reading: Iterator[list[FileResult]] | None = None

    def start(self, settings: Settings, workers: Workers) -> Iterator[list[FileResult]]:
        """Set the workers reading, unless they are already."""
        from indexer.pipeline.extractor import Extractor

        if self._reading is None:
            extractor = Extractor(self.collection.source, settings, self.options.max_pixels)
            self._reading = extractor.run(self.plan.tasks, workers)
        return self._reading

    def apply(self, folder: Folder, workers: Workers, progress: Progress) -> set[int]:
        """Rename and relabel, then read, then remove. Return the ids that were replaced or removed.

        Nothing is removed before what replaces it is committed.
        """
        plan = self.plan
        with folder.read() as catalogue:
            settings = catalogue.settings
            same = catalogue.options == self.options and catalogue.skipped() == plan.skipped
            same = same and catalogue.renames == plan.renames
            same_text = self.label_text is None or self.label_text == last_copy(catalogue)
        if plan.moved or plan.relabelled or not (same and same_text):
            with folder.write() as catalogue:
                self._begin(catalogue)
        if plan.tasks:
            results: list[FileResult] = []
            done, committed = 0, time.monotonic()
            for batch in self.start(settings, workers):
                results += batch
                done += len(batch)
                if done == len(plan.tasks) or time.monotonic() - committed > COMMIT_SECONDS:
                    with folder.write() as catalogue:
                        self._store(catalogue, results, settings.split)
                    results, committed = [], time.monotonic()
                progress("Reading images", done, len(plan.tasks))
        with folder.read() as catalogue:
            unfinished = plan.outdated or needless_paths(catalogue)
        if unfinished:
            with folder.write() as catalogue:
                self._finish(catalogue)
        return self._replaced

    def _begin(self, catalogue: "Catalogue") -> None:
        plan, files = self.plan, self.collection.listing.files
        catalogue.options, catalogue.renames = self.options, plan.renames
        if self.label_text is not None:
            keep_copy(catalogue, self.label_text)
        ids = list(plan.moved.keys() | plan.relabelled.keys())
        for span in spans(len(ids), ITEMS_AT_ONCE):
            changed = {}
            for number, old in catalogue.items("id", ids[span]).items():
                path = plan.moved.get(number, old.path)
                size, stamp = files[path]
                said = plan.relabelled.get(number, {})
                changed[number] = new = old._replace(path=path, file_size=size, stamp=stamp, **said)
                if old.origin != Origin.ALTERNATIVE:
                    self.tally["renamed"] += path != old.path
                    self.tally["relabelled"] += _visible(new) != _visible(old)
            catalogue.rewrite(changed)
        catalogue.clear_skipped()
        catalogue.skip(plan.skipped)

    def _store(self, catalogue: "Catalogue", results: list[FileResult], split: str) -> None:
        """A file that could not be opened keeps its old items."""
        new: list[tuple[Item, StoredShape]] = []
        pages: list[tuple[str, int]] = []
        skipped: Skips = {}
        for (path, *_), items, failures in results:
            size, stamp = status = self.collection.listing.files[path]
            for item, shape in items:
                inner = item.inner_label, item.inner_meta
                entry = entry_for(self.collection, path, item.region, item.origin, inner, split)
                said = source_columns(entry or Entry(path))
                new.append((item._replace(file_size=size, stamp=stamp, **said), shape))
                pages.append((path, item.region.page or 1))
            for (page, box, _), cause, passing in failures:
                skipped[Skipped(path, box, cause, page)] = (None, None) if passing else status
                if passing:
                    self._unreadable.add(path)
        old = catalogue.items("id", [n for page in pages for n in self.plan.outdated.pop(page, ())])
        exchange(catalogue, old, new)
        catalogue.skip(skipped)
        gone, come = _places(old.values()), _places(item for item, _ in new)
        self.tally.update(
            added=len(come - gone), changed=len(come & gone), removed=len(gone - come)
        )
        self._replaced.update(old)

    def _finish(self, catalogue: "Catalogue") -> None:
        outdated = self.plan.outdated.items()
        ids = [n for (path, _), some in outdated if path not in self._unreadable for n in some]
        for span in spans(len(ids), ITEMS_AT_ONCE):
            old = catalogue.items("id", ids[span])
            exchange(catalogue, old, [])
            self.tally["removed"] += len(_places(old.values()))
        reunite_pages(catalogue)
        self._replaced.update(ids)


def _visible(item: Item) -> tuple[str | None, ...]:
    """What the source says of an item, as far as no person has overruled it."""
    label = item.source_label if item.own_label is None else None
    return label, item.source_group if item.own_group is None else None, item.meta


def _places(items: Iterable[Item]) -> set[tuple[str, Region]]:
    """Alternatives are not counted."""
    return {(item.path, item.region) for item in items if item.origin != Origin.ALTERNATIVE}
