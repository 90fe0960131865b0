"""Derived files, and the stamp that names a whole set of them.

Files get fresh names, or grow at their end. The stamp is replaced last and atomically, so a reader
sees the old set or the new one, and a killed writer leaves only files that nothing names.
"""

import json
import mmap
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from zlib_ng import zlib_ng

STAMP = "stamp.json"
LAYOUT = 3  # of the derived files; those of another layout are rebuilt


@dataclass(frozen=True)
class Part:
    """A file's name, and the length, time and CRC that it had when it was written."""

    name: str
    size: int
    modified: int
    crc: int


@dataclass(frozen=True, eq=False)
class Derived:
    """A whole set of files, mapped. It stays readable after a writer has replaced it."""

    directory: Path
    facts: dict[str, Any]
    parts: dict[str, Part]
    memory: dict[str, np.ndarray]

    @classmethod
    def open(cls, directory: Path, *, verify: bool = False) -> "Derived | None":
        """The stamped set; None if any of it is missing or damaged.

        A file's CRC is checked if the file was touched since, or always with `verify`.
        """
        try:
            checksum, _, text = (directory / STAMP).read_bytes().partition(b"\n")
            stamp = json.loads(text)
            if json.loads(checksum) != [LAYOUT, zlib_ng.crc32(text)]:
                return None
            parts = {role: Part(**part) for role, part in stamp["parts"].items()}
            memory = {role: _mapped(directory, part, verify) for role, part in parts.items()}
        except (OSError, ValueError):
            return None
        return cls(directory, stamp["facts"], parts, memory)

    def recall(self, name: str) -> dict[str, np.ndarray] | None:
        """Arrays that `remember` kept, from this or an earlier state of the same index."""
        with (
            suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),
            (self.directory / f"{name}.npz").open("rb") as file,
        ):
            arrays = dict(np.load(file))
            if arrays.pop("identity") == self.facts["identity"]:
                return arrays
        return None

    def remember(self, name: str, **arrays: Any) -> None:
        """Keep arrays that are slow to compute, if the folder can be written."""
        with suppress(OSError), _replacing(self.directory / f"{name}.npz") as file:
            np.savez(file, identity=self.facts["identity"], **arrays)


class Draft:
    """The next set of files."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(exist_ok=True)
        self.directory = directory
        self.parts: dict[str, Part] = {}

    @contextmanager
    def writing(
        self, role: str, suffix: str, after: Part | None = None
    ) -> Iterator[Callable[[Any], int]]:
        """A function that writes bytes to a new file, or to the end of `after`."""
        start = after or Part(f"{role}-{secrets.token_hex(4)}{suffix}", 0, 0, 0)
        path, crc = self.directory / start.name, start.crc
        with path.open("r+b" if after else "wb") as file:

            def write(content: Any) -> int:
                nonlocal crc
                crc = zlib_ng.crc32(content, crc)
                return file.write(content)

            file.seek(start.size)
            yield write
            size = file.tell()
            _sync(file)
        self.parts[role] = Part(start.name, size, path.stat().st_mtime_ns, crc)

    def commit(self, facts: dict[str, Any]) -> None:
        """Make this the stamped set."""
        parts = {role: asdict(part) for role, part in self.parts.items()}
        text = json.dumps({"facts": facts, "parts": parts}).encode()
        with _replacing(self.directory / STAMP) as file:
            file.write(json.dumps([LAYOUT, zlib_ng.crc32(text)]).encode() + b"\n" + text)


def sweep(directory: Path, keep: dict[str, Part]) -> None:
    """Delete the files of earlier sets and of killed writers."""
    names = {part.name for part in keep.values()}
    for path in directory.glob("*-????????.*"):
        if path.name not in names:
            with suppress(OSError):  # Windows keeps a file while a reader maps it
                path.unlink()


def discard(directory: Path) -> None:
    """Disown the present set, so that nothing of it is reused."""
    (directory / STAMP).unlink(missing_ok=True)


def stamp_version(directory: Path) -> tuple[int, int] | None:
    """A value that changes whenever the stamp does, at the cost of one `stat`."""
    try:
        status = (directory / STAMP).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _mapped(directory: Path, part: Part, verify: bool) -> np.ndarray:
    with (directory / part.name).open("rb") as file:
        memory = mmap.mmap(file.fileno(), part.size, access=mmap.ACCESS_READ) if part.size else b""
        touched = os.fstat(file.fileno()).st_mtime_ns != part.modified
    if (verify or touched) and zlib_ng.crc32(memory) != part.crc:
        raise ValueError(f"{part.name} is damaged")
    return np.frombuffer(memory, np.uint8)


@contextmanager
def _replacing(path: Path) -> Iterator[Any]:
    draft = path.with_name(f"draft-{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            _sync(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _sync(file: Any) -> None:
    file.flush()
    os.fsync(file.fileno())
