"""The files that items came from, as long as they are still what was indexed."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from indexer.errors import ImageError
from indexer.reading.decode import decode
from indexer.reading.picture import Picture
from indexer.sources.scan import file_status
from indexer.store.records import Item, digest_of


def original_file(source: Path | None, item: Item) -> Path | None:
    """An item's file, if it lies under the source and has the indexed content."""
    if source is None or item.stamp is None:
        return None
    with suppress(OSError, RuntimeError):  # RuntimeError is a loop of links
        path = (source / item.path).resolve()
        if path.is_relative_to(source) and path.is_file():
            size, stamp = file_status(path.stat())
            if size == item.file_size and (stamp == item.stamp or digest_of(path) == item.digest):
                return path
    return None


def original_page(source: Path | None, item: Item, max_pixels: int) -> Picture | None:
    """The page of that file that an item is, or lies on."""
    if path := original_file(source, item):
        page, box, _ = item.region
        with suppress(ImageError):
            if box is None:
                return decode(path, page=page, max_pixels=max_pixels)
            return _whole_page(path, page, item.digest, max_pixels)
    return None


@lru_cache(maxsize=2)
def _whole_page(path: Path, page: int | None, digest: bytes, max_pixels: int) -> Picture:
    """A page is decoded once for a run of its regions. `digest` keeps the cache true."""
    return decode(path, page=page, max_pixels=max_pixels, whole=True)
