"""Build an index from a folder, or bring it up to date with one."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexer.pipeline.plan import BuildPlan, make_plan, refuse_losses
from indexer.pipeline.refresh import refresh
from indexer.runtime.progress import Progress, silent
from indexer.runtime.threads import spans
from indexer.runtime.workers import Workers, extraction_workers
from indexer.shapes.settings import Settings
from indexer.sources.collection import Collection
from indexer.sources.labels import Entry
from indexer.sources.options import Options
from indexer.sources.scan import scan
from indexer.store.folder import Folder, real_path, transaction
from indexer.store.records import Failure, Item, Skipped, Skips, StoredShape

if TYPE_CHECKING:
    from indexer.pipeline.extraction import FileResult
    from indexer.store.catalogue import Catalogue

COMMIT_SECONDS = 0.5  # the most work that a kill can lose, besides batches under way


@dataclass(frozen=True, kw_only=True)
class BuildReport:
    """What a run did. `problems` are the label file's, and `unnamed` counts what it leaves out."""

    settings: Settings
    images: int
    added: int
    changed: int
    removed: int
    relabelled: int
    skipped: list[Skipped]
    problems: list[str]
    unnamed: int


@dataclass(frozen=True, kw_only=True)
class Build:
    """One run. `settings` and `options` hold the fields of those classes that the user gave."""

    source: Path
    folder: Folder
    settings: dict[str, Any]
    options: dict[str, Any]
    rebuild: bool = False
    prune: bool = False
    jobs: int | None = None
    cluster: str | None = None
    progress: Progress = silent

    def run(self) -> BuildReport:
        """Update the catalogue batch by batch, and then all that follows from it."""
        asked = Settings.asked(**self.settings)
        with self.folder.locked():
            return self._again() if self.folder.catalogue.exists() else self._first(asked)

    def _first(self, asked: Settings) -> BuildReport:
        options = self._options(Options())
        collection = self._collection(options, None)
        plan = make_plan(collection, None)
        with self._working(plan) as workers:
            with self.folder.drafted() as draft:
                self._create(draft, asked, options, plan)
            return self._apply(self.folder.catalogue, collection, options, plan, workers)

    def _again(self) -> BuildReport:
        with self.folder.read() as catalogue:
            settings, stored = catalogue.settings, catalogue.options
            if not self.rebuild:
                settings.refuse_changes(self.settings)
            options = self._options(stored)
            collection = self._collection(options, catalogue)
            if not self.prune:
                places = self.folder.source_places(stored)
                refuse_losses(
                    collection,
                    catalogue,
                    same_place=self.source in places,
                    old_exists=any(place.is_dir() for place in places),
                )
            retry = options.max_pixels != stored.max_pixels
            plan = make_plan(collection, None if self.rebuild else catalogue, retry=retry)
        with self._working(plan) as workers:
            if not self.rebuild:
                return self._apply(self.folder.catalogue, collection, options, plan, workers)
            with self.folder.drafted() as draft:
                self._create(draft, settings.changed(self.settings), options, plan)
                self._apply(draft, collection, options, plan, workers)
                return self._carry_over(draft, collection)

    @contextmanager
    def _working(self, plan: BuildPlan) -> Iterator[Workers]:
        """Workers to read the images. Being warm by then, they go on to build the prototypes."""
        with extraction_workers(plan.images, self.jobs, self.cluster) as workers:
            yield workers
            refresh(self.folder, jobs=self.jobs, workers=workers, progress=self.progress)

    def _options(self, stored: Options) -> Options:
        given = dict(self.options)
        if given.get("labels") is not None:
            file = real_path(given["labels"])
            inside = file.is_relative_to(self.source)
            given["labels"] = str(file.relative_to(self.source) if inside else file)
        elif given.get("label_level") is not None:
            given["labels"] = None
        from_index = None
        with suppress(ValueError):  # on another drive
            from_index = os.path.relpath(self.source, self.folder.path)
        return replace(stored, **given, source=str(self.source), source_from_index=from_index)

    def _collection(self, options: Options, catalogue: "Catalogue | None") -> Collection:
        listing = scan(self.source, exclude=options.exclude, skip=[self.folder.path])
        file = self.source / options.labels if options.labels else None
        if catalogue and file and "labels" not in self.options and not os.path.isfile(file):  # noqa: PTH113
            stored = (Entry(*row) for row in catalogue.columns("path", "box", "label", "group"))
            note = f"{file} is gone: the stored labels are kept, and new images have none"
            return Collection.of_entries(self.source, listing, stored, [note])
        return Collection.labelled(
            self.source, listing, file if listing.files else None, options.label_level
        )

    def _create(self, file: Path, asked: Settings, options: Options, plan: BuildPlan) -> None:
        from indexer.pipeline.extraction import Extractor

        settings = Extractor(self.source, asked, options.max_pixels).settled(plan.tasks)
        with transaction(file, create=True) as catalogue:
            catalogue.settings, catalogue.options = settings, options

    def _apply(
        self,
        file: Path,
        collection: Collection,
        options: Options,
        plan: BuildPlan,
        workers: Workers,
    ) -> BuildReport:
        tally = Counter(removed=len(plan.removed), relabelled=len(plan.relabelled))
        with transaction(file) as catalogue:
            settings = catalogue.settings
            same = catalogue.options == options and catalogue.skipped() == plan.skipped
        if not same or tally.total():
            with transaction(file, write=True) as catalogue:
                catalogue.options = options
                catalogue.remove(plan.removed)
                catalogue.change(plan.relabelled)
                catalogue.clear_skipped()
                catalogue.skip(plan.skipped)
        if plan.tasks:
            from indexer.pipeline.extraction import Extractor

            extractor = Extractor(self.source, settings, options.max_pixels)
            results: list[FileResult] = []
            done, committed = 0, time.monotonic()
            for batch in extractor.run(plan.tasks, workers):
                results += batch
                done += len(batch)
                if done == len(plan.tasks) or time.monotonic() - committed > COMMIT_SECONDS:
                    with transaction(file, write=True) as catalogue:
                        tally += _store(catalogue, collection, plan, results)
                    results, committed = [], time.monotonic()
                self.progress("Reading images", done, len(plan.tasks))
        return _report(file, collection, tally)

    def _carry_over(self, draft: Path, collection: Collection) -> BuildReport:
        """Remake from their stored ink the items that a rebuild cannot read from the source."""
        from indexer.pipeline.extraction import stored_shape
        from indexer.segmentation.foreground import unpack_ink
        from indexer.store.catalogue import CHUNK

        with self.folder.read() as old, transaction(draft, write=True) as new:
            settings = new.settings
            unread = {skip.path for skip, (size, _) in new.skipped().items() if size is None}
            remade = {(path, box): item for item, path, box in new.columns("id", "path", "box")}
            kept, names = [], {}
            columns = old.columns("id", "path", "box", "stamp", "label", "group", "own_label")
            for item, path, box, stamp, label, group, own_label in columns:
                if stamp is None or path in unread or collection.hidden(path):
                    kept.append(item)
                elif own_label and (path, box) in remade:
                    names[remade[path, box]] = {"label": label, "group": group, "own_label": True}
            new.change(names)
            for span in spans(len(kept), CHUNK):
                items, inks = old.items("id", kept[span]), old.shapes(kept[span])
                shapes = [stored_shape(unpack_ink(shape.ink), settings) for shape in inks]
                new.add(list(zip(map(items.__getitem__, kept[span]), shapes, strict=True)))
        return _report(draft, collection, Counter(added=len(remade) + len(kept)))


def _store(
    catalogue: "Catalogue", collection: Collection, plan: BuildPlan, results: "list[FileResult]"
) -> Counter[str]:
    """Put results in the catalogue. A file that could not be opened keeps its old Shape."""
    tally: Counter[str] = Counter()
    new: list[tuple[Item, StoredShape]] = []
    dropped: list[int] = []
    touched: dict[int, dict[str, Any]] = {}
    skipped: Skips = {}
    earlier = [plan.replaced.get((r.task.path, box)) for r in results for box in r.task.boxes]
    olds = catalogue.items("id", [item for item in earlier if item])
    for (path, _, boxes, _), digest, width, height, outcomes in results:
        size, stamp = collection.listing.files[path]
        if not outcomes:
            touched |= {plan.replaced[path, box]: {"size": size, "stamp": stamp} for box in boxes}
        for box, outcome in zip(boxes, outcomes, strict=False):
            old = plan.replaced.get((path, box))
            if isinstance(outcome, Failure):
                seen = (None, None) if outcome.passing else (size, stamp)
                skipped[Skipped(path, box, outcome.cause)] = seen
                if old and not outcome.passing:
                    dropped.append(old)
                    tally["removed"] += 1
                continue
            label, group = collection.names(path, box) or (None, None)
            item = Item(path, box, label, group, digest, width, height, size, stamp)
            if old:
                dropped.append(old)
                if olds[old].own_label:
                    item = item._replace(
                        label=olds[old].label, group=olds[old].group, own_label=True
                    )
            new.append((item, outcome))
            tally["changed" if old else "added"] += 1
    catalogue.remove(dropped)
    catalogue.add(new)
    catalogue.change(touched)
    catalogue.skip(skipped)
    return tally


def _report(file: Path, collection: Collection, tally: Counter[str]) -> BuildReport:
    with transaction(file) as catalogue:
        return BuildReport(
            settings=catalogue.settings,
            images=catalogue.count(),
            skipped=list(catalogue.skipped()),
            problems=collection.problems,
            unnamed=collection.unnamed,
            **{name: tally[name] for name in ("added", "changed", "removed", "relabelled")},
        )
