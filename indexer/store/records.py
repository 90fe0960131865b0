"""The values that pass in and out of the catalogue."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from zlib_ng import zlib_ng

from indexer.region import Box, Region, region_name

if TYPE_CHECKING:
    import numpy as np

DIGEST_BYTES = 16
ID_LIMIT = 2**63  # SQLite refuses larger integers


class StoredShape(NamedTuple):
    """int8 codes (n, d), little-endian uint16 weights if any, and the packed ink they came from."""

    codes: bytes
    weights: bytes | None
    ink: bytes

    @classmethod
    def of(cls, codes: "np.ndarray", weights: "np.ndarray | None", ink: bytes) -> "StoredShape":
        """From what `Recipe.encode` returns."""
        return cls(
            codes.tobytes(), None if weights is None else weights.astype("<u2").tobytes(), ink
        )

    @property
    def checksum(self) -> int:
        """A CRC of all three parts."""
        return zlib_ng.crc32(self.codes + (self.weights or b"") + self.ink)


class Origin(IntEnum):
    """How an item came by its region."""

    GIVEN = 0  # it is a whole picture, or a label file names it
    FOUND = 1  # splitting a page found it
    ALTERNATIVE = 2  # another reading of a place that found items cover, kept for searching alone


class Item(NamedTuple):
    """One searchable thing: a whole image, a page, or a region of either.

    digest, file_size, stamp: its file's hash, length and `file_status`. The last two are None for
        an image that has no file in the source.
    width, height: of its page, in pixels.
    size, size_mm: its greatest diameter in pixels (an outline's own units) and in millimetres,
        as far as they are known.
    inner_label, inner_meta: what its own file says of it, as a font does of a glyph.
    source_label, source_group, meta: what the label file, its own file or its folder says of it.
    own_label, own_group: what a person set. `tables.shown` says which label wins.
    """

    path: str
    region: Region
    digest: bytes
    width: int
    height: int
    size: float | None = None
    size_mm: float | None = None
    origin: int = Origin.GIVEN
    inner_label: str | None = None
    inner_meta: str | None = None
    file_size: int | None = None
    stamp: int | None = None
    source_label: str | None = None
    source_group: str | None = None
    meta: str | None = None
    own_label: str | None = None
    own_group: str | None = None

    @property
    def name(self) -> str:
        """The path, with the page and box if there are any."""
        return region_name(self.path, self.region.box, self.region.page)

    @property
    def key(self) -> int:
        """A hash of name and content. It breaks ties, and finds the item in derived files.

        So it must differ wherever the Shape may: a box that was found has other ink than the same
        box has once a label file gives it.
        """
        page, box, polygon = self.region
        name = ascii((self.path, box, self.stamp is None))
        name += ascii((page, polygon)) if page or polygon else ""
        name += "found" if self.origin else ""
        return int.from_bytes(digest_of(name.encode() + self.digest)[:8], signed=True)


class Retired(NamedTuple):
    """What a person set for an item that has left the index. Its `path` may be forgotten."""

    path: str | None
    page: int | None
    box: Box | None
    digest: bytes
    checksum: int | None  # of its Shape and ink
    own_label: str | None
    own_group: str | None


@dataclass(frozen=True, kw_only=True)
class Member:
    """An indexed item. `path` is relative to the source; `page` and `box` mark a part of that file.

    `meta` holds the label file's other columns. `size` is the item's greatest diameter in pixels,
    or in an outline's own units, and `size_mm` the same in millimetres, as far as they are known.
    """

    id: int
    path: str
    page: int | None = None
    box: Box | None
    label: str | None
    group: str | None
    meta: dict[str, str] = field(default_factory=dict, hash=False)
    size: float | None = None
    size_mm: float | None = None

    @property
    def name(self) -> str:
        """The path, with the page and box if there are any."""
        return region_name(self.path, self.box, self.page)

    @property
    def place(self) -> tuple[str, int, Box | tuple[()]]:
        """Where it lies, as a key to sort by."""
        return self.path, self.page or 0, self.box or ()


Ids = int | Member | Iterable[int | Member]
"""One item or several, each given by its id or as a hit or member."""


class Skipped(NamedTuple):
    """A file, folder, page or region that gave no Shape."""

    path: str
    box: Box | None
    cause: str
    page: int | None = None

    def __str__(self) -> str:
        return f"{region_name(self.path, self.box, self.page)}: {self.cause}"


Skips = dict[Skipped, tuple[int | None, int | None]]
"""Each with the size and stamp that its file had, or None twice if it is to be tried again."""


def digest_of(content: bytes | Path) -> bytes:
    """The start of the SHA-256 of some bytes, or of a file."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).digest()[:DIGEST_BYTES]
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:DIGEST_BYTES]
