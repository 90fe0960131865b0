"""The Shapes of images that are not indexed: queries, or a second collection."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from indexer.pipeline.extraction import MeasuredSize
from indexer.pipeline.extractor import Extractor
from indexer.pipeline.fingerprints import fingerprint, stacked
from indexer.pipeline.tasks import FileTask, file_tasks
from indexer.region import WHOLE, Region, on_pages, region_name
from indexer.runtime.progress import Progress, silent
from indexer.runtime.workers import extraction_workers
from indexer.shape import Shape
from indexer.shapes.settings import PRESETS, Settings
from indexer.shapes.stack import Stack
from indexer.sources.entry import Entry
from indexer.sources.options import Options
from indexer.sources.sizes import page_count
from indexer.store.records import Item, Origin, Skipped
from indexer.store.snapshot import stack_of


@dataclass(frozen=True, eq=False)
class ShapeBatch:
    """Row i of `stack` is the Shape of `entries[i]`, whose path is relative to `source`.

    `sizes` holds each one's `measured_size`.
    `others` holds, by row, the second reading of each image that can be read in two ways.
    `fingerprints` tell whether weights were fitted on them.
    """

    source: Path
    entries: list[Entry]
    stack: Stack
    skipped: list[Skipped]
    problems: list[str]
    sizes: list[MeasuredSize]
    others: dict[int, Shape]
    fingerprints: np.ndarray

    @cached_property
    def names(self) -> list[str]:
        """Each entry's path as the user would write it, with its page and box if it has any."""
        return [
            region_name(str(self.source / path), region.box, region.page)
            for path, region, *_ in self.entries
        ]


@dataclass(frozen=True, kw_only=True)
class BatchReader:
    """Reads images as an index with these settings and options would, and stores nothing."""

    settings: Settings
    options: Options
    jobs: int | None = None
    cluster: str | None = None
    progress: Progress = silent

    def folder(self, source: Path, labels: Path | None, part: Region) -> ShapeBatch:
        """Every item under `source` with its label, or that `part` of every file."""
        from indexer.pipeline.labelling import read_collection
        from indexer.pipeline.plan import first_plan
        from indexer.sources.scan import scan

        options = Options(
            labels=None if labels is None else str(labels.absolute()),
            label_level=self.options.label_level,
        )
        real = source.resolve()
        collection, _ = read_collection(real, scan(real), options)
        plan = first_plan(collection)
        files = collection.listing.files

        def said(item: Item, region: Region) -> Entry:
            entry = collection.entry(item.path, region if part == WHOLE else WHOLE)
            return collection.with_inner(
                entry or Entry(item.path), item.inner_label, item.inner_meta
            )

        if part == WHOLE:
            batch = self._read(source, plan.tasks, said)
        else:
            tasks = [FileTask(path, size, (part,)) for path, (size, _) in files.items()]
            batch = self._read(source, tasks, said)
        return replace(batch, skipped=[*plan.skipped, *batch.skipped], problems=collection.problems)

    def regions(self, source: Path, entries: Iterable[Entry]) -> ShapeBatch:
        """The regions that some entries name."""
        named: dict[str, dict[Region, Entry]] = {}
        for entry in entries:
            named.setdefault(entry.path, {})[entry.region] = entry
        tasks = [
            task
            for path, regions in named.items()
            for task in file_tasks(source, path, _size(source / path), list(regions))
        ]
        return self._read(source, tasks, lambda item, region: named[item.path].get(region))

    def files(self, paths: Sequence[Path], part: Region) -> ShapeBatch:
        """Every page of some files, or that `part` of each, without labels."""
        tasks = [
            task
            for path in paths
            for task in file_tasks(
                Path(), str(path), _size(path), on_pages([part], page_count(path))
            )
        ]
        return self._read(Path(), tasks, lambda item, region: None)

    def _read(
        self, source: Path, tasks: list[FileTask], said: Callable[[Item, Region], Entry | None]
    ) -> ShapeBatch:
        entries: list[Entry] = []
        shapes, sizes, others, skipped, prints, done = [], [], {}, [], [], 0
        extractor = Extractor(
            source.absolute(), self.settings, self.options.max_pixels, for_queries=True
        )
        images = sum(len(task.regions) for task in tasks) * PRESETS[self.settings.preset].cost
        with extraction_workers(images, self.jobs, self.cluster) as workers:
            for batch in extractor.run(tasks, workers):
                for (path, *_), items, failures in batch:
                    for item, shape in items:
                        if item.origin == Origin.ALTERNATIVE:
                            others[len(entries) - 1] = stack_of([shape], self.settings).shape(0)
                            continue
                        asked = Region(item.region.page) if item.origin else item.region
                        entry = said(item, asked) or Entry(path)
                        entries.append(entry._replace(region=item.region))
                        sizes.append((item.size, item.size_mm))
                        prints.append(fingerprint(item, shape.ink))
                        shapes.append(shape._replace(ink=b""))
                    skipped += [Skipped(path, at.box, why, at.page) for at, why, _ in failures]
                done += len(batch)
                self.progress("Reading images", done, len(tasks))
        stack = stack_of(shapes, self.settings)
        return ShapeBatch(source, entries, stack, skipped, [], sizes, others, stacked(prints))


def _size(file: Path) -> int:
    with suppress(OSError):  # reading it will give the cause
        return file.stat().st_size
    return 0
