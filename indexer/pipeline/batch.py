"""The Shapes of images that are not indexed: queries, or a second collection."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from indexer.pipeline.extraction import Extractor
from indexer.pipeline.plan import make_plan
from indexer.region import Box, region_name
from indexer.runtime.progress import Progress, silent
from indexer.runtime.workers import extraction_workers
from indexer.shapes.settings import Settings
from indexer.shapes.stack import Stack
from indexer.sources.collection import Collection
from indexer.sources.labels import Entry
from indexer.sources.options import Options
from indexer.sources.scan import scan
from indexer.store.records import Failure, FileTask, Skipped
from indexer.store.snapshot import stack_of


@dataclass(frozen=True, eq=False)
class ShapeBatch:
    """Row i of `stack` is the Shape of `entries[i]`, whose path is relative to `source`."""

    source: Path
    entries: list[Entry]
    stack: Stack
    skipped: list[Skipped]
    problems: list[str]

    @cached_property
    def names(self) -> list[str]:
        """Each entry's path as the user would write it, with its box if it has one."""
        return [region_name(str(self.source / entry.path), entry.box) for entry in self.entries]


@dataclass(frozen=True, kw_only=True)
class BatchReader:
    """Reads images as an index with these settings and options would, and stores nothing."""

    settings: Settings
    options: Options
    jobs: int | None = None
    cluster: str | None = None
    progress: Progress = silent

    def folder(self, source: Path, labels: Path | None, crop: Box | None) -> ShapeBatch:
        """Every image under `source`, with its label."""
        listing = scan(source.resolve())
        collection = Collection.labelled(
            source.resolve(), listing, labels, self.options.label_level
        )
        plan = make_plan(collection, None)
        tasks = [task._replace(boxes=(crop,)) for task in plan.tasks] if crop else plan.tasks
        batch = self._read(
            source, tasks, lambda path, box: collection.names(path, None if crop else box)
        )
        return replace(batch, skipped=[*plan.skipped, *batch.skipped], problems=collection.problems)

    def files(self, paths: Sequence[Path], crop: Box | None) -> ShapeBatch:
        """Some files, without labels."""
        tasks = []
        for path in paths:
            size = 0
            with suppress(OSError):  # reading it will give the cause
                size = path.stat().st_size
            tasks.append(FileTask(str(path), size, (crop,)))
        return self._read(Path(), tasks, lambda path, box: None)

    def _read(
        self,
        source: Path,
        tasks: list[FileTask],
        names: Callable[[str, Box | None], tuple[str | None, str | None] | None],
    ) -> ShapeBatch:
        entries, shapes, skipped, done = [], [], [], 0
        extractor = Extractor(source.absolute(), self.settings, self.options.max_pixels)
        images = sum(len(task.boxes) for task in tasks)
        with extraction_workers(images, self.jobs, self.cluster) as workers:
            for batch in extractor.run(tasks, workers):
                for (path, _, boxes, _), *_, outcomes in batch:
                    for box, outcome in zip(boxes, outcomes, strict=True):
                        if isinstance(outcome, Failure):
                            skipped.append(Skipped(path, box, outcome.cause))
                        else:
                            entries.append(Entry(path, box, *(names(path, box) or (None, None))))
                            shapes.append(outcome._replace(ink=b""))
                done += len(batch)
                self.progress("Reading images", done, len(tasks))
        return ShapeBatch(source, entries, stack_of(shapes, self.settings), skipped, [])
