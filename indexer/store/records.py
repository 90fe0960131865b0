"""The values that pass in and out of the catalogue."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from zlib_ng import zlib_ng

from indexer.region import Box, region_name

if TYPE_CHECKING:
    import numpy as np

DIGEST_BYTES = 16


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


class Failure(NamedTuple):
    """Why there is no Shape. A `passing` cause lies outside the file, so the next run retries."""

    cause: str
    passing: bool = False


class FileTask(NamedTuple):
    """A file and the regions wanted from it, None being the whole.

    If its content still has the digest `known`, nothing is extracted.
    """

    path: str
    size: int
    boxes: tuple[Box | None, ...] = (None,)
    known: bytes | None = None


class Item(NamedTuple):
    """One image, or one region of a file.

    `stamp` changes whenever the file does; it is None for an image that has no file in the
    source. `own_label` marks a label and group given in Python, which a scan leaves alone.
    """

    path: str
    box: Box | None
    label: str | None
    group: str | None
    digest: bytes
    width: int
    height: int
    size: int | None = None
    stamp: int | None = None
    own_label: bool = False

    @property
    def key(self) -> int:
        """A hash of name and content. It breaks ties, and finds the item in derived files."""
        name = ascii((self.path, self.box, self.stamp is None)).encode()
        return int.from_bytes(digest_of(name + self.digest)[:8], signed=True)


@dataclass(frozen=True, kw_only=True)
class Member:
    """An indexed image. `path` is relative to the source; `box` marks a region of that file."""

    id: int
    path: str
    label: str | None
    group: str | None
    box: Box | None

    @property
    def name(self) -> str:
        """The path, with the box if there is one."""
        return region_name(self.path, self.box)


class Skipped(NamedTuple):
    """A file, folder or region that gave no Shape."""

    path: str
    box: Box | None
    cause: str

    def __str__(self) -> str:
        return f"{region_name(self.path, self.box)}: {self.cause}"


Skips = dict[Skipped, tuple[int | None, int | None]]
"""Each with the size and stamp that its file had, or None twice if it is to be tried again."""


def digest_of(content: bytes | Path) -> bytes:
    """The start of the SHA-256 of some bytes, or of a file."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).digest()[:DIGEST_BYTES]
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:DIGEST_BYTES]
