"""Build an index from a folder, or bring it up to date with one."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from indexer.errors import InvalidInputError
from indexer.pipeline.auto.choice import Choice, choose, open_again
from indexer.pipeline.labelling import label_file_place, read_collection, with_moved_label_file
from indexer.pipeline.moves import find_moves, refuse_losses
from indexer.pipeline.plan import BuildPlan, first_plan, update_plan
from indexer.pipeline.refresh import refresh
from indexer.pipeline.untouched import remainder
from indexer.pipeline.update import TALLIED, Update
from indexer.pipeline.upgrade import redrafted, remade, remake_shapes, sampled_inks, upgrade
from indexer.pipeline.weights import other_weights
from indexer.runtime.progress import Progress, silent
from indexer.runtime.workers import Workers, extraction_workers, worth_processes
from indexer.shapes.settings import PRESETS, Settings
from indexer.sources.options import Options
from indexer.sources.scan import Listing, scan
from indexer.store.folder import Folder
from indexer.store.records import Skipped


@dataclass(frozen=True, kw_only=True)
class BuildReport:
    """What a run did. `problems` are the label file's, and `unnamed` counts what it leaves out.

    `choice` is there if the run chose the preset or the split.
    """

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
    choice: Choice | None = None


class _Ready(NamedTuple):
    """New settings, how their preset and split were chosen, and workers to apply them."""

    settings: Settings
    choice: Choice | None
    workers: Workers


@dataclass(frozen=True, kw_only=True)
class Build:
    """One run. `settings` and `options` hold the fields of those classes that the user gave."""

    source: Path
    folder: Folder
    settings: dict[str, Any]
    options: dict[str, Any]
    also_exclude: Sequence[str] = ()
    rebuild: bool = False
    prune: bool = False
    jobs: int | None = None
    cluster: str | None = None
    progress: Progress = silent

    def run(self) -> BuildReport:
        """Update the catalogue batch by batch, and then all that follows from it."""
        Settings.asked(**self.settings)  # a bad one is refused before anything is made
        with self.folder.locked():
            return self._again() if self.folder.catalogue.exists() else self._first()

    def _first(self) -> BuildReport:
        options = self._options(Options())
        collection, text = read_collection(self.source, self._scan(options), options)
        update = Update(collection, options, text, first_plan(collection))
        with self._anew(update, self.settings, lambda given: Settings.asked(**given)) as ready:
            update.start(ready.settings, ready.workers)  # they work while SQLAlchemy loads
            with self.folder.drafted() as draft, draft.create() as catalogue:
                catalogue.settings, catalogue.options = ready.settings, options
            update.apply(self.folder, ready.workers, self.progress)
        return self._report(update, ready.choice)

    def _again(self) -> BuildReport:
        upgrade(self.folder, jobs=self.jobs, progress=self.progress)
        with self.folder.read() as catalogue:
            settings, stored = catalogue.settings, catalogue.options
            if not self.rebuild:
                settings.refuse_changes(self.settings)
            other = None if self.rebuild else other_weights(settings, self.settings)
            places = self.folder.source_places(stored)
            stored = with_moved_label_file(stored, self.source, self.folder.path)
            options = self._options(stored)
            listing = self._scan(options)
            rest = remainder(listing, catalogue, options, rebuild=self.rebuild)
            moves = find_moves(self.source, listing, rest, catalogue, self.progress)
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
            plan = update_plan(
                collection, rest, catalogue, moves, retry=retry, rebuild=self.rebuild
            )
        update = Update(collection, options, text, plan)
        if self.rebuild:
            with self._anew(update, open_again(self.settings, settings), settings.changed) as ready:
                self._rebuild(ready.settings, update, ready.workers)
            return self._report(update, ready.choice)
        with self._workers(plan, settings) as workers:
            update.apply(self.folder, workers, self.progress)
            if other:
                self._change_weights(other)
            self._refresh(workers)
        return self._report(update)

    def _change_weights(self, settings: Settings) -> None:
        """Other weights need no file to be read again."""
        with self.folder.read() as catalogue:
            settings = settings.suited_to(sampled_inks(catalogue))
        with remade(self.folder, settings, self.jobs, self.progress):
            logging.getLogger("shapemover").info("made every Shape again, under the new weights")

    def _rebuild(self, settings: Settings, update: Update, workers: Workers) -> None:
        """What cannot be read from the source is remade from its stored ink."""
        with redrafted(self.folder, settings, workers, self.progress) as draft:
            with draft.read() as catalogue:
                unread = {item for (item,) in catalogue.columns("id")}
            unread -= update.apply(draft, workers, self.progress)
            remake_shapes(draft, sorted(unread), workers, self.progress)

    @contextmanager
    def _anew(
        self, update: Update, given: dict[str, Any], make: Callable[[dict[str, Any]], Settings]
    ) -> Iterator[_Ready]:
        """Complete what is `given` from a sample, while the workers load their libraries."""
        plan, asked = update.plan, make(given)
        with ExitStack() as started:
            workers = started.enter_context(self._workers(plan, asked))
            from indexer.pipeline.extractor import Extractor

            extractor = Extractor(self.source, asked, update.options.max_pixels)
            choice, sample = choose(given, extractor.sample(plan.tasks), self.jobs)
            chosen = make(choice.applied_to(given)) if choice else asked
            if worth_processes(_work(plan, chosen)) > worth_processes(_work(plan, asked)):
                started.close()
                workers = started.enter_context(self._workers(plan, chosen))
            settings = replace(extractor, settings=chosen).settled(plan.tasks, sample, self.jobs)
            del sample  # or its pictures would be held throughout
            yield _Ready(settings, choice, workers)
            self._refresh(workers)

    def _workers(self, plan: BuildPlan, settings: Settings) -> AbstractContextManager[Workers]:
        return extraction_workers(_work(plan, settings), self.jobs, self.cluster)

    def _refresh(self, workers: Workers) -> None:
        """The workers that read the images are warm, so they go on to build the prototypes."""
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
        if more := Options(exclude=self.also_exclude).exclude:  # type: ignore[arg-type]
            listed = Options(exclude=given.get("exclude", stored.exclude)).exclude
            given["exclude"] = tuple(dict.fromkeys(listed + more))
        from_index = None
        with suppress(ValueError):  # on another drive
            from_index = Path(os.path.relpath(self.source, self.folder.path)).as_posix()
        return replace(stored, **given, source=str(self.source), source_from_index=from_index)

    def _scan(self, options: Options) -> Listing:
        return scan(self.source, exclude=options.exclude, skip=[self.folder.path])

    def _report(self, update: Update, choice: Choice | None = None) -> BuildReport:
        with self.folder.read() as catalogue:
            images = catalogue.count(distinct=True)
            tally = {name: update.tally[name] for name in TALLIED}
            return BuildReport(
                settings=catalogue.settings,
                images=images,
                skipped=list(catalogue.skipped()),
                problems=update.collection.problems,
                unnamed=update.collection.unnamed,
                choice=choice,
                **tally | ({"added": images, "changed": 0} if self.rebuild else {}),
            )


def _work(plan: BuildPlan, settings: Settings) -> int:
    """About how many small glyphs could be read in the time that a plan takes."""
    return plan.items_expected(settings.split) * PRESETS[settings.preset].cost
