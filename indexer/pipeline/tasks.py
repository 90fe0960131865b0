"""Work for the extractor, and what comes of it. This module is light: planning imports it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from indexer.reading.formats import task_pages
from indexer.region import WHOLE, Region
from indexer.store.records import Item, StoredShape, digest_of

TASK_BYTES = 256 << 10  # a task takes as many pages as fill about this much of their file,
TASK_PAGES = 8  # but no more than this, unless its format names a number of its own


class FileTask(NamedTuple):
    """A file, its length in bytes, the regions wanted from it, and its hash if that is known."""

    path: str
    file_size: int
    regions: tuple[Region, ...] = (WHOLE,)
    digest: bytes = b""


class Failure(NamedTuple):
    """Why a region has no Shape. A `passing` cause lies outside the file, so it is tried again."""

    region: Region
    cause: str
    passing: bool = False


class FileResult(NamedTuple):
    """The items that a task gave, with their Shapes, and the regions that gave none."""

    task: FileTask
    items: list[tuple[Item, StoredShape]]
    failures: list[Failure]


def by_page(regions: Iterable[Region]) -> dict[int | None, list[Region]]:
    """The regions of each page."""
    pages: dict[int | None, list[Region]] = {}
    for region in regions:
        pages.setdefault(region.page, []).append(region)
    return pages


def file_tasks(source: Path, path: str, size: int, regions: Sequence[Region]) -> list[FileTask]:
    """The tasks for some regions of a file. A long file's pages are shared among several, so that
    every core takes part and an interrupted run loses little."""
    if len(regions) == 1:
        return [FileTask(path, size, tuple(regions))]
    pages = list(by_page(regions).values())
    step = task_pages(path) or min(TASK_BYTES * len(pages) // max(size, 1) + 1, TASK_PAGES)
    digest = b""
    if step < len(pages):
        with suppress(OSError):  # each task will give the cause
            digest = digest_of(source / path)
    parts = (pages[start : start + step] for start in range(0, len(pages), step))
    return [FileTask(path, size, tuple(chain(*part)), digest) for part in parts]
