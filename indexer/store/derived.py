"""Derived files, and the stamp that names a whole set of them.

Files get fresh names, or grow at their end. The stamp is replaced last and atomically, so a reader
sees the old set or the new one, and a killed writer leaves only files that nothing names.
"""

import io
import json
import mmap
import os
import secrets
import shutil
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from zlib_ng import zlib_ng

from indexer.runtime.filesystem import delete, replacing

STAMP = "stamp.json"
LAYOUT = 6  # of the derived files; those of another layout are rebuilt
LARGEST_COPIED = 64 << 20  # bytes; reading more at the start would delay a single query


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
    maps: dict[str, mmap.mmap]

    @classmethod
    def open(cls, directory: Path, *, verify: bool = False) -> "Derived | None":
        """The stamped set; None if any of it is missing or damaged.

        A file's CRC is checked if the file was touched since, or always with `verify`.
        """
        try:
            facts, parts = _stamped(directory)
            maps = {role: _mapped(directory, part, verify) for role, part in parts.items()}
        except (OSError, ValueError):
            return None
        memory = {role: np.frombuffer(content, np.uint8) for role, content in maps.items()}
        real = {role: one for role, one in maps.items() if isinstance(one, mmap.mmap)}
        return cls(directory, facts, parts, memory, real)

    def detach(self, earlier: "Derived | None" = None) -> None:
        """Take all but the largest files into memory, where no other program can change them.

        Reading a mapped file that has been cut short, as copying a backup over it does, ends the
        process with a bus error. What an `earlier` set has taken in is not read again.
        """
        for role in [role for role, one in self.maps.items() if len(one) <= LARGEST_COPIED]:
            if earlier and earlier.parts.get(role) == self.parts[role] and role not in earlier.maps:
                self.memory[role] = earlier.memory[role]
            else:
                self.memory[role] = self.memory[role].copy()
            del self.maps[role]

    def make_temporary(self) -> None:
        """Delete the whole directory once this set is no longer in use."""
        weakref.finalize(self, _remove_directory, self.directory, self.maps)

    @property
    def is_intact(self) -> bool:
        """Whether each mapped file is still long enough. A copy of one differs only in length."""
        return all(one.size() >= len(one) for one in self.maps.values())

    def recall(self, name: str) -> dict[str, np.ndarray] | None:
        """Arrays that `remember` kept, from this or an earlier state of the same index."""
        try:
            content = _read_checked(self.directory / f"{name}.npz")
        except (OSError, ValueError):
            return None
        arrays = dict(np.load(io.BytesIO(content)))
        return arrays if arrays.pop("identity") == self.facts["identity"] else None

    def remember(self, name: str, **arrays: Any) -> None:
        """Keep arrays that are slow to compute, if the folder can be written."""
        np.savez(buffer := io.BytesIO(), identity=self.facts["identity"], **arrays)
        with suppress(OSError):
            _write_checked(self.directory / f"{name}.npz", buffer.getvalue())


class Draft:
    """The next set of files. Those of the `old` set, in the same directory, may be reused."""

    def __init__(self, directory: Path, old: Derived | None) -> None:
        directory.mkdir(exist_ok=True)
        self.directory, self.old = directory, old
        self.parts: dict[str, Part] = {}

    def write(self, role: str, suffix: str, content: Any) -> None:
        """Write bytes as a whole file, unless the old one holds just those."""
        if self.old and np.array_equal(self.old.memory[role], np.frombuffer(content, np.uint8)):
            self.parts[role] = self.old.parts[role]
        else:
            with self.writing(role, suffix) as write:
                write(content)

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
        _write_checked(
            self.directory / STAMP, json.dumps({"facts": facts, "parts": parts}).encode()
        )


def sweep(directory: Path, keep: dict[str, Part]) -> None:
    """Delete the files of earlier sets and of killed writers."""
    names = {part.name for part in keep.values()}
    for path in directory.glob("*-????????.*"):
        if path.name not in names:
            with suppress(OSError):  # Windows keeps a file while a reader maps it
                path.unlink()


def sweep_unstamped(directory: Path) -> None:
    """Delete what `sweep` had to leave because it was mapped, by the writer itself or a reader."""
    with suppress(OSError, ValueError):
        sweep(directory, _stamped(directory)[1])


def discard(directory: Path) -> None:
    """Disown the present set, so that nothing of it is reused."""
    delete(directory / STAMP)


def _stamped(directory: Path) -> tuple[dict[str, Any], dict[str, Part]]:
    stamp = json.loads(_read_checked(directory / STAMP))
    return stamp["facts"], {role: Part(**part) for role, part in stamp["parts"].items()}


def _remove_directory(directory: Path, maps: dict[str, mmap.mmap]) -> None:
    """Remove it now, and again as each map closes: till then, Windows keeps the map's file."""
    shutil.rmtree(directory, ignore_errors=True)
    for one in maps.values():
        weakref.finalize(one, _remove_directory, directory, {})


def _mapped(directory: Path, part: Part, verify: bool) -> mmap.mmap | bytes:
    with (directory / part.name).open("rb") as file:
        memory = mmap.mmap(file.fileno(), part.size, access=mmap.ACCESS_READ) if part.size else b""
        touched = os.fstat(file.fileno()).st_mtime_ns != part.modified
    if (verify or touched) and zlib_ng.crc32(memory) != part.crc:
        raise ValueError(f"{part.name} is damaged")
    return memory


def _read_checked(path: Path) -> bytes:
    """What `_write_checked` wrote. Raises ValueError if it is damaged or of another layout."""
    checksum, _, content = path.read_bytes().partition(b"\n")
    if checksum != _checksum(content):
        raise ValueError(f"{path.name} is damaged")
    return content


def _write_checked(path: Path, content: bytes) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines([_checksum(content), b"\n", content])
        _sync(file)


def _checksum(content: bytes) -> bytes:
    return json.dumps([LAYOUT, zlib_ng.crc32(content)]).encode()


def _sync(file: Any) -> None:
    file.flush()
    os.fsync(file.fileno())
