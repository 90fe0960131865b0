"""Build an index from a folder, or bring it up to date with one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from indexer.errors import InvalidInputError
from indexer.pipeline.labelling import label_file_place, read_collection, with_moved_label_file
from indexer.pipeline.moves import find_moves, refuse_losses
from indexer.pipeline.plan import BuildPlan, first_plan, update_plan
from indexer.pipeline.refresh import refresh
from indexer.pipeline.update import TALLIED, Update
from indexer.pipeline.upgrade import redrafted, remake_shapes, upgrade
from indexer.runtime.progress import Progress, silent
from indexer.runtime.workers import Workers, extraction_workers
from indexer.shapes.settings import Settings
from indexer.sources.options import Options
from indexer.sources.scan import Listing, scan
from indexer.store.folder import Folder
from indexer.store.records import Skipped


@dataclass(frozen=True, kw_only=True)
class BuildReport:
    """What a run did. `problems` are the label file's, and `unnamed` counts what it leaves out."""

    settings: Settings
    images: int
    added: int
    changed: int
    removed: int
    renamed: int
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
        collection, text = read_collection(self.source, self._scan(options), options)
        update = Update(collection, options, text, first_plan(collection))
        with self._working(update.plan, asked) as workers:
            settings = self._settled(asked, update)
            with self.folder.drafted() as draft, draft.create() as catalogue:
                catalogue.settings, catalogue.options = settings, options
            update.apply(self.folder, workers, self.progress)
        return self._report(update)

    def _again(self) -> BuildReport:
        upgrade(self.folder, jobs=self.jobs, progress=self.progress)
        with self.folder.read() as catalogue:
            settings, stored = catalogue.settings, catalogue.options
            if not self.rebuild:
                settings.refuse_changes(self.settings)
            places = self.folder.source_places(stored)
            stored = with_moved_label_file(stored, self.source, self.folder.path)
            options = self._options(stored)
            listing = self._scan(options)
            moves = find_moves(self.source, listing, catalogue, self.progress)
            if not self.prune:
                same_place, old_exists = self.source in places, any(map(Path.is_dir, places))
                refuse_losses(
                    self.source, listing, moves, same_place=same_place, old_exists=old_exists
                )
            same_file = catalogue if options.labels == stored.labels else None
            collection, text = read_collection(
                self.source, listing, options, moves, same_file, trusting=self.prune
            )
            retry = options.max_pixels != stored.max_pixels
            plan = update_plan(collection, catalogue, moves, retry=retry, rebuild=self.rebuild)
        update = Update(collection, options, text, plan)
        settings = settings.changed(self.settings) if self.rebuild else settings
        with self._working(plan, settings) as workers:
            if self.rebuild:
                self._rebuild(settings, update, workers)
            else:
                update.apply(self.folder, workers, self.progress)
        return self._report(update)

    def _rebuild(self, asked: Settings, update: Update, workers: Workers) -> None:
        """What cannot be read from the source is remade from its stored ink."""
        settings = self._settled(asked, update)
        with redrafted(self.folder, settings, workers, self.progress) as draft:
            with draft.read() as catalogue:
                unread = {item for (item,) in catalogue.columns("id")}
            unread -= update.apply(draft, workers, self.progress)
            remake_shapes(draft, sorted(unread), workers, self.progress)

    @contextmanager
    def _working(self, plan: BuildPlan, settings: Settings) -> Iterator[Workers]:
        """Workers to read the images. Being warm by then, they go on to build the prototypes."""
        with extraction_workers(
            plan.items_expected(settings.split), self.jobs, self.cluster
        ) as workers:
            yield workers
            refresh(self.folder, jobs=self.jobs, workers=workers, progress=self.progress)

    def _options(self, stored: Options) -> Options:
        given = dict(self.options)
        if given.get("labels") is not None:
            given["labels"] = label_file_place(given["labels"], self.source)
        elif given.get("label_level") is not None:
            given["labels"] = None
        if given.get("labels", stored.labels) != stored.labels:
            given.setdefault("label_column", None)
        if given.get("label_column") and not given.get("labels", stored.labels):
            raise InvalidInputError("a label column needs a label file: add --labels")
        from_index = None
        with suppress(ValueError):  # on another drive
            from_index = Path(os.path.relpath(self.source, self.folder.path)).as_posix()
        return replace(stored, **given, source=str(self.source), source_from_index=from_index)

    def _scan(self, options: Options) -> Listing:
        return scan(self.source, exclude=options.exclude, skip=[self.folder.path])

    def _settled(self, asked: Settings, update: Update) -> Settings:
        from indexer.pipeline.extractor import Extractor

        return Extractor(self.source, asked, update.options.max_pixels).settled(update.plan.tasks)

    def _report(self, update: Update) -> BuildReport:
        with self.folder.read() as catalogue:
            images = catalogue.count(distinct=True)
            tally = {name: update.tally[name] for name in TALLIED}
            return BuildReport(
                settings=catalogue.settings,
                images=images,
                skipped=list(catalogue.skipped()),
                problems=update.collection.problems,
                unnamed=update.collection.unnamed,
                **tally | ({"added": images, "changed": 0} if self.rebuild else {}),
            )
