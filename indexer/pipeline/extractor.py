"""Turn many files into items with Shapes, a batch at a time, within the memory budget."""

import errno
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from indexer.errors import ClusterError, ImageError, SourceError
from indexer.pipeline.auto.choice import Sampled
from indexer.pipeline.extraction import cut_outs, item_of, items_in, page_of, settle, stored_shapes
from indexer.pipeline.parts import PageParts
from indexer.pipeline.tasks import Failure, FileResult, FileTask, by_page
from indexer.reading.budget import SMALL_PICTURE, memory_budget, turn
from indexer.reading.decode import decode
from indexer.reading.document import Document, open_document
from indexer.reading.formats import may_have_pages
from indexer.reading.memory import most_memory_needed
from indexer.reading.picture import Picture
from indexer.reading.plain_png import read_plain_png
from indexer.region import WHOLE, Region, on_pages
from indexer.runtime.workers import Workers
from indexer.shapes.settings import NO_SPLIT, Settings
from indexer.store.records import Item, Origin, digest_of

BATCH_FILES, BATCH_BYTES = 96, 4 << 20
READ_AT_ONCE = 8 << 20  # a larger file is judged by its header before it is read


class _Unfinished(NamedTuple):
    """A task's items with their ink, which is yet to be described."""

    items: list[tuple[Item, np.ndarray]]
    failures: list[Failure]


@dataclass(frozen=True)
class Extractor:
    """Turns the files under `source` into Shapes.

    With `for_queries`, a picture may be a cut-out and not a page, and the only alternative is a
    region's second reading, which follows the first.
    """

    source: Path
    settings: Settings
    max_pixels: int
    for_queries: bool = False

    def sample(self, tasks: Sequence[FileTask]) -> Iterator[Sampled]:
        """The readable pictures and given regions, in a mixed order that is always the same."""
        for index in np.random.RandomState(0).permutation(len(tasks)):
            for regions in by_page(tasks[index].regions).values():
                with suppress(ImageError):
                    fullest = max(regions, key=lambda region: region.box is not None)
                    page = page_of(self.source / tasks[index].path, fullest, self.max_pixels)
                    yield from cut_outs(PageParts(page, self.settings), regions)

    def settled(
        self, tasks: Sequence[FileTask], sample: Iterable[Sampled], jobs: int | None
    ) -> Settings:
        """The settings for a new index of these files. Raises if none of them holds a shape."""
        if not tasks:
            raise SourceError(f"no images were found in {self.source}")
        if settings := settle(self.settings, items_in(sample, self.settings), jobs):
            return settings
        failures = self._file(tasks[0], self._content(tasks[0])).failures
        files = len({task.path for task in tasks})
        cause = f" ({tasks[0].path}: {failures[0].cause})" if failures else ""
        raise SourceError(f"none of the {files:,} files in {self.source} gave a shape{cause}")

    def run(self, tasks: Sequence[FileTask], workers: Workers) -> Iterator[list[FileResult]]:
        """The results of `tasks`, in order, a batch at a time."""
        files = {task.path: task.file_size for task in tasks}
        needed = most_memory_needed(self.source, files.items(), self.max_pixels)
        fitting = memory_budget(self.max_pixels) // needed
        if not workers.caller_works and needed < SMALL_PICTURE:
            fitting = 1  # small images hold the GIL, so threads would only get in each other's way
        workers = workers.at_most(max(fitting, 1))
        size = min(BATCH_FILES, len(tasks) // (16 * (workers.count + 1)) + 1)
        size = size if self.settings.split == NO_SPLIT else 1
        work = self._remote_batch if workers.remote else self.batch
        return workers.map(work, _batches(tasks, size))

    def batch(self, tasks: Sequence[FileTask]) -> list[FileResult]:
        """Extract some files, decoding each page once.

        Each stage is done for all of them before the next, which keeps its code in the processor's
        cache. For small images that saves a fifth of the time.
        """
        contents = [self._content(task) for task in tasks]
        small = [self._small_picture(content) for content in contents]
        found = list(map(self._file, tasks, contents, small))
        shapes = iter(stored_shapes([ink for one in found for _, ink in one.items], self.settings))
        return [
            FileResult(task, [(item, next(shapes)) for item, _ in items], failures)
            for task, (items, failures) in zip(tasks, found, strict=True)
        ]

    def _remote_batch(self, tasks: Sequence[FileTask]) -> list[FileResult]:
        if not any(self.source.glob("*")):
            raise ClusterError(f"a worker cannot see {self.source}: all need it at that path")
        return self.batch(tasks)

    def _content(self, task: FileTask) -> bytes | Path | OSError:
        """A file's content; its path if it is large; or why it cannot be opened."""
        path = os.path.join(self.source, task.path)  # noqa: PTH118 - a Path takes longer than a read
        try:
            with io.FileIO(path) as file:
                if task.file_size > READ_AT_ONCE:
                    return Path(path)
                content = file.read(task.file_size + 1)  # `readall` makes three more system calls
                return content if len(content) == task.file_size else content + file.readall()
        except OSError as error:
            return error

    def _small_picture(self, content: bytes | Path | OSError) -> Picture | None:
        """A file's only page, if it is so small that a whole batch of such may be held at once."""
        return read_plain_png(content, self.max_pixels) if isinstance(content, bytes) else None

    def _file(
        self, task: FileTask, content: bytes | Path | OSError, small: Picture | None = None
    ) -> _Unfinished:
        try:
            if isinstance(content, OSError):
                raise content
            if small and task.regions == (WHOLE,):
                result = _Unfinished([], [])
                self._page(task.path, task.digest or digest_of(content), small, [WHOLE], result)
                return result
            if not may_have_pages(task.path):
                return self._pages(task, content, None)
            with open_document(content, max_pixels=self.max_pixels) as document:
                return self._pages(task, content, document)
        except (OSError, ImageError) as error:
            return _Unfinished([], [_failure(region, error) for region in task.regions])

    def _pages(
        self, task: FileTask, content: bytes | Path, document: Document | None
    ) -> _Unfinished:
        result, splits = _Unfinished([], []), self.settings.split != NO_SPLIT
        wanted, digest = on_pages(task.regions, document.pages if document else 1), task.digest
        for number, regions in by_page(wanted).items():
            whole = splits or any(region.box for region in regions)
            try:
                with turn():
                    if document:
                        page = document.picture(number or 1, whole=whole)
                    else:
                        page = decode(content, page=number, max_pixels=self.max_pixels, whole=whole)
                    digest = digest or digest_of(content)
                    self._page(task.path, digest, page, regions, result)
                    del page  # or it would be held while the next is decoded
            except (OSError, ImageError) as error:
                result.failures.extend(_failure(region, error) for region in regions)
        return result

    def _page(
        self, path: str, digest: bytes, page: Picture, regions: list[Region], result: _Unfinished
    ) -> None:
        parts = PageParts(page, self.settings)
        for region in regions:
            try:
                found = parts.parts(region, maybe_cut_out=self.for_queries)
            except ImageError as error:
                result.failures.append(_failure(region, error))
                continue
            for part in found:
                item = item_of(path, digest, page, part)
                if not (self.for_queries and part.origin == Origin.ALTERNATIVE):
                    result.items.append((item, part.foreground.ink))
                if self.for_queries and (other := part.foreground.other):
                    result.items.append((item._replace(origin=Origin.ALTERNATIVE), other.ink))


def _failure(region: Region, error: OSError | ImageError) -> Failure:
    if isinstance(error, OSError):
        return Failure(region, f"cannot be read: {error.strerror}", passing=True)
    cause = error.__cause__
    passing = isinstance(cause, MemoryError) or getattr(cause, "errno", 0) == errno.EIO
    return Failure(region, str(error), passing)


def _batches(tasks: Sequence[FileTask], files: int) -> Iterator[list[FileTask]]:
    batch: list[FileTask] = []
    size = 0
    for task in tasks:
        batch.append(task)
        size += task.file_size
        if len(batch) == files or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
