"""The structure of a TIFF file: its chain of directories, and which of them are pages.

Pillow cannot step over a directory whose pixels it does not know, so the chain is followed here.
"""

import os
import struct
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import IO, Any

from indexer.errors import ImageError
from indexer.reading.causes import cut_off, damaged
from indexer.reading.formats import MAX_PAGES

# struct's codes by the number of a field's type. A rational is two of its code.
_CODES = {1: "B", 3: "H", 4: "I", 5: "I", 6: "b", 8: "h", 9: "i", 11: "f", 12: "d", 16: "Q"}
_LONG, _RATIONAL = 4, 5
_REDUCED, _MASK = 1, 4  # bits of NewSubfileType
_OLD_REDUCED = 2  # a value of SubfileType
_MOST_FIELDS = 4096  # libtiff's limit too
_DIRECTORIES_A_PAGE = 4  # allows each page its thumbnail, mask and reduced copy


class Tag:
    """The numbers of the fields that are read. An enum's members are slower to look up."""

    NEW_SUBFILE_TYPE = 254
    SUBFILE_TYPE = 255
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    FILL_ORDER = 266
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    SAMPLES = 277
    ROWS_PER_STRIP = 278
    STRIP_BYTES = 279
    X_RESOLUTION = 282
    Y_RESOLUTION = 283
    PLANAR = 284
    T4_OPTIONS = 292
    T6_OPTIONS = 293
    RESOLUTION_UNIT = 296
    PREDICTOR = 317
    COLOUR_MAP = 320
    TILE_WIDTH = 322
    TILE_HEIGHT = 323
    TILE_OFFSETS = 324
    TILE_BYTES = 325
    EXTRA_SAMPLES = 338
    SAMPLE_FORMAT = 339
    XMP = 700
    EXIF = 34665


@cache
def _structures(order: str, big: bool) -> list[struct.Struct]:
    """A pointer, a count of fields, and a field."""
    codes = ("Q", "Q", "HHQ8s") if big else ("I", "H", "HHI4s")
    return [struct.Struct(order + code) for code in codes]


class TiffFile:
    """A classic or BigTIFF file. `order` is its byte order, as struct and NumPy write it."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.size = file, file.seek(0, os.SEEK_END)
        start = self.read(0, 4)
        self.order = "<" if start.startswith(b"II") else ">"
        self.pointer, self.count, self.field = _structures(self.order, b"+" in start)
        (self.first,) = self.pointer.unpack(self.read(self.pointer.size, self.pointer.size))
        self._latest: Directory | None = None

    def directory(self, offset: int) -> "Directory":
        """The directory at `offset`."""
        if self._latest is None or self._latest.offset != offset:
            self._latest = Directory(self, offset)
        return self._latest

    def read(self, offset: int, length: int) -> bytes:
        """Exactly these bytes. A length from the file is checked before any memory is taken."""
        if offset + length > self.size:
            raise cut_off()
        self.file.seek(offset)
        return self.file.read(length)

    def pages(self) -> list[int]:
        """The offset of each page's directory, stopping just past the limit on pages.

        Where the chain is broken, the last offset is that of a page that will fail when read.
        """
        pages: list[int] = []
        seen: dict[int, None] = {}
        offset, last = self.first, None
        while offset and offset not in seen and len(pages) <= MAX_PAGES:
            seen[offset] = None
            if len(seen) > _DIRECTORIES_A_PAGE * MAX_PAGES:
                return list(seen)
            try:
                directory = self.directory(offset)
            except ImageError:
                return [*pages, offset]
            if not directory.is_copy(last):
                pages.append(offset)
                last = directory
            offset = directory.next
        if not seen:
            raise damaged("it has no pages")
        return pages or list(seen)[:1]


class Directory:
    """The fields of one image. Their values are read when they are asked for."""

    def __init__(self, tiff: TiffFile, offset: int) -> None:
        self.tiff, self.offset = tiff, offset
        (count,) = tiff.count.unpack(tiff.read(offset, tiff.count.size))
        if count > _MOST_FIELDS:
            raise damaged("a page's directory cannot be read")
        start, length = offset + tiff.count.size, count * tiff.field.size
        self._fields = {row[0]: row for row in tiff.field.iter_unpack(tiff.read(start, length))}
        self._firsts: dict[int, Sequence[Any]] = {}
        pointer = tiff.file.read(tiff.pointer.size)  # some programs leave out the last one
        self.next = tiff.pointer.unpack(pointer)[0] if len(pointer) == tiff.pointer.size else 0

    def __contains__(self, tag: int) -> bool:
        return tag in self._fields

    def values(self, tag: int) -> Sequence[Any]:
        """A field's numbers; none if it is missing or holds something else."""
        _, kind, count, data = self._fields.get(tag, (0, 0, 0, b""))
        if (code := _CODES.get(kind)) is None:
            return ()
        count *= 2 if kind == _RATIONAL else 1
        if (length := count * struct.calcsize(code)) > len(data):
            data = self.tiff.read(self.tiff.pointer.unpack(data)[0], length)
        numbers = struct.unpack_from(f"{self.tiff.order}{count}{code}", data)
        if kind == _RATIONAL:
            return [a / b if b else 0 for a, b in zip(numbers[::2], numbers[1::2], strict=True)]
        return numbers

    def value(self, tag: int, default: int = 0) -> Any:
        """A field's first number."""
        if tag not in self._fields:
            return default
        if tag not in self._firsts:
            self._firsts[tag] = self.values(tag)[:1]
        return first[0] if (first := self._firsts[tag]) else default

    @property
    def size(self) -> tuple[int, int]:
        """The width and height as stored."""
        return self.value(Tag.WIDTH), self.value(Tag.HEIGHT)

    @property
    def segment_size(self) -> tuple[int, int]:
        """The width and height of a tile or strip."""
        if Tag.TILE_WIDTH in self:
            return self.value(Tag.TILE_WIDTH), self.value(Tag.TILE_HEIGHT)
        width, height = self.size
        return width, min(self.value(Tag.ROWS_PER_STRIP) or height, height)

    def segments(self) -> list[tuple[int, int]]:
        """The offset and length of each tile or strip. One of no stated length runs to the end."""
        offsets = self.values(Tag.TILE_OFFSETS) or self.values(Tag.STRIP_OFFSETS)
        lengths = self.values(Tag.TILE_BYTES) or self.values(Tag.STRIP_BYTES)
        if len(offsets) == 1 and not any(lengths):
            lengths = [self.tiff.size]
        if not offsets or len(lengths) < len(offsets):
            raise damaged("a page does not say where its pixels are")
        if max(offsets) >= self.tiff.size:
            raise cut_off()
        # Some programs overstate the last length. A decoder notices if data is really missing.
        return [(at, min(n, self.tiff.size - at)) for at, n in zip(offsets, lengths, strict=False)]

    def is_copy(self, page: "Directory | None") -> bool:
        """Whether this is a thumbnail, a mask or a pyramid level; `page` is the last true page."""
        try:
            if self.value(Tag.NEW_SUBFILE_TYPE) & (_REDUCED | _MASK):
                return True
            if self.value(Tag.SUBFILE_TYPE) == _OLD_REDUCED:
                return True
            if page is None or Tag.TILE_WIDTH not in self or Tag.TILE_WIDTH not in page:
                return False
            # A pyramid's levels may be unmarked. They are tiled, and shrunk by a whole factor.
            factor = round(page.size[0] / self.size[0])
            pairs = zip(page.size, self.size, strict=True)
            return factor > 1 and all(abs(full / factor - side) <= 1 for full, side in pairs)
        except (ImageError, TypeError, ZeroDivisionError):  # a page, which will fail when read
            return False


def single_page(fields: Mapping[int, int], segments: Sequence[bytes]) -> bytes:
    """A little-endian TIFF of one image, with these fields and these tiles or strips."""
    tiled = Tag.TILE_WIDTH in fields
    lengths = [len(segment) for segment in segments]
    lists = 8 + 2 + 12 * (len(fields) + 2) + 4  # after the header and the directory
    offsets = list(accumulate(lengths[:-1], initial=lists + 8 * len(segments)))
    rows = {tag: (1, value) for tag, value in fields.items()}
    for tag, numbers, at in (
        (Tag.TILE_OFFSETS if tiled else Tag.STRIP_OFFSETS, offsets, lists),
        (Tag.TILE_BYTES if tiled else Tag.STRIP_BYTES, lengths, lists + 4 * len(segments)),
    ):
        rows[tag] = len(numbers), numbers[0] if len(numbers) == 1 else at
    return b"".join(
        [
            struct.pack("<4sIH", b"II*\0", 8, len(rows)),
            *(struct.pack("<HHII", tag, _LONG, *rows[tag]) for tag in sorted(rows)),
            struct.pack(f"<I{2 * len(segments)}I", 0, *offsets, *lengths),
            *segments,
        ]
    )
