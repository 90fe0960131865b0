"""A Document: a file of any format, opened once for all of its pages."""

import io
import os
import stat
from functools import cache
from importlib import import_module
from typing import IO, Self

from indexer.errors import ImageError, check_count
from indexer.reading.budget import SMALL_PICTURE, claim, turn
from indexer.reading.causes import raise_explained
from indexer.reading.formats import (
    FORMATS,
    MAX_PIXELS,
    SIGNATURE_BYTES,
    check_bytes,
    check_size,
    identify,
)
from indexer.reading.picture import Picture
from indexer.reading.pillow import quiet
from indexer.reading.reader import Header, Reader

FileLike = str | os.PathLike[str] | bytes

# Bytes a pixel while a page is segmented: the Picture at most, the planes of its full size, and
# those of its reduced working size.
_PICTURE_BYTES, _PLANE_BYTES, _WORKING_BYTES = 4, 3, 32
_WORKING_PIXELS = 1 << 20


class Document:
    """An open file of `pages` pages, which count from 1. One thread uses it at a time.

    Every failure is an ImageError with the cause alone. After one page has failed, the others
    can still be read.
    """

    def __init__(self, file: IO[bytes], name: str, max_pixels: int) -> None:
        """Take over `file`, and close it if it cannot be read."""
        self._file, self._max_pixels, self._kind = file, max_pixels, "image"
        try:
            self._kind = identify(file.read(SIGNATURE_BYTES), name)
            known, size = FORMATS[self._kind], file.seek(0, os.SEEK_END)
            check_bytes(size, self._kind)
            # Most decoders keep a file's content; those of formats with pages read one at a time.
            self._content = 0 if known.paged and not known.max_bytes else size
            file.seek(0)
            self._reader = _reader_class(self._kind)(file, max_pixels)
        except Exception as error:
            file.close()
            raise_explained(error, self._kind)
        self.pages = self._reader.pages
        if self.pages > known.max_pages:
            self.__exit__()
            raise ImageError(f"too many pages (the limit is {known.max_pages:,}): split the file")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()
        self._file.close()

    def header(self, page: int = 1) -> Header:
        """A page's size, and the peak bytes of decoding and segmenting it. Nothing is decoded."""
        try:
            with quiet():
                return self._header(page)
        except Exception as error:
            raise_explained(error, self._kind)

    def size(self, page: int = 1) -> tuple[int, int]:
        """A page's width and height as a viewer shows it. Nothing is decoded."""
        width, height, _ = self.header(page)
        try:
            with quiet():
                return (height, width) if self._reader.is_sideways(page - 1) else (width, height)
        except Exception as error:
            raise_explained(error, self._kind)

    def picture(self, page: int = 1, *, whole: bool = False) -> Picture:
        """Decode a page, once other threads have left room for it in the memory budget.

        A large JPEG is decoded at reduced size unless `whole` is set.
        """
        try:
            with quiet():
                width, height, memory = self._header(page)
                check_size(width, height, self._max_pixels)
                if memory <= SMALL_PICTURE:
                    return self._reader.read(page - 1, whole)
                with turn():
                    claim(memory, self._max_pixels)
                    return self._reader.read(page - 1, whole)
        except Exception as error:
            raise_explained(error, self._kind)

    def _header(self, page: int) -> Header:
        check_page(page, self.pages)
        width, height, decoding = self._reader.header(page - 1)
        pixels = width * height
        segmenting = min(decoding, _PICTURE_BYTES * pixels) + _PLANE_BYTES * pixels
        working = _WORKING_BYTES * min(pixels, _WORKING_PIXELS)
        return Header(width, height, self._content + max(decoding, segmenting) + working)


def open_document(source: FileLike, *, max_pixels: int = MAX_PIXELS) -> Document:
    """Open a path or a file's content for a `with` statement. Content decides the format."""
    if isinstance(source, bytes):
        return Document(io.BytesIO(source), "", max_pixels)
    path = os.fspath(source)
    return Document(io.BufferedReader(open_regular(path)[0]), path, max_pixels)


def open_regular(path: str) -> tuple[io.FileIO, int]:
    """A regular file, opened without a buffer, and its size."""
    try:
        status = os.stat(path)  # noqa: PTH116 - making a Path takes longer than reading a small file
        if stat.S_ISREG(status.st_mode):  # opening a named pipe would wait for ever
            return io.FileIO(path), status.st_size
    except OSError as error:
        raise_explained(error, "image")
    except ValueError as error:  # a name with a null character
        raise ImageError("no such file") from error
    raise ImageError("a folder, not an image" if stat.S_ISDIR(status.st_mode) else "not a file")


def check_page(page: int, pages: int) -> None:
    """Refuse a page that an image of `pages` pages does not have."""
    if page != 1 and check_count("page", page) > pages:
        count = "only one page" if pages == 1 else f"{pages:,} pages"
        raise ImageError(f"there is no page {page}: it has {count}")


@cache
def _reader_class(kind: str) -> type[Reader]:
    module, name = FORMATS[kind].reader.split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)
