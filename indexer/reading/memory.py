"""The memory that files will need, judged from their headers before any is decoded."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from indexer.errors import ImageError
from indexer.reading.budget import memory_budget
from indexer.reading.document import FileLike, open_document
from indexer.reading.formats import MAX_PIXELS

_PAGES_JUDGED = 16  # a PDF page has no header, and must be parsed
_FILES_JUDGED = 64  # of each suffix, since formats differ tenfold in bytes a pixel


def memory_needed(source: FileLike, *, max_pixels: int = MAX_PIXELS) -> int:
    """The peak bytes of reading and segmenting a file, one page at a time.

    A page that will be refused needs nothing. A long file is judged by pages spread through it.
    """
    most = 0
    with suppress(ImageError), open_document(source, max_pixels=max_pixels) as document:
        for page in range(1, document.pages + 1, -(-document.pages // _PAGES_JUDGED)):
            with suppress(ImageError):
                width, height, memory = document.header(page)
                if width * height <= max_pixels and memory <= memory_budget(max_pixels):
                    most = max(most, memory)
    return most


def most_memory_needed(folder: Path, files: Iterable[tuple[str, int]], max_pixels: int) -> int:
    """The most that one file needs, judged by the largest of each suffix; at least 1.

    `files` holds each one's path within `folder`, and its size in bytes.
    """
    by_suffix = defaultdict(list)
    for path, size in files:
        by_suffix[path[path.rfind(".") :].lower()].append((size, path))
    paths = [path for kind in by_suffix.values() for _, path in heapq.nlargest(_FILES_JUDGED, kind)]
    return max([1, *(memory_needed(folder / path, max_pixels=max_pixels) for path in paths)])
