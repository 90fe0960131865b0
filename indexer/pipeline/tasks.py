"""Work for the extractor, and what comes of it. This module is light: planning imports it."""

from typing import NamedTuple

from indexer.region import WHOLE, Region
from indexer.store.records import Item, StoredShape


class FileTask(NamedTuple):
    """A file, its length in bytes, and the regions wanted from it."""

    path: str
    file_size: int
    regions: tuple[Region, ...] = (WHOLE,)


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
