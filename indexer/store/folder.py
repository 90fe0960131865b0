"""The folder of an index: what lies where, and the lock that admits one writer."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from indexer.errors import IndexBusyError, StoreError
from indexer.runtime.filesystem import delete, replace
from indexer.sources.options import Options
from indexer.store.database import BUSY_SECONDS, State, state_of
from indexer.store.derived import STAMP, sweep_unstamped

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from indexer.store.catalogue import Catalogue

PathLike = str | os.PathLike[str]

CATALOGUE, DRAFT, LOCK = "catalogue.sqlite", "catalogue.draft", "writer.lock"
LOCK_SECONDS = 2.0  # long enough for a reader to finish a small repair
EXPLORER_FILES = ("desktop.ini", "Thumbs.db")  # Windows hides these in folders that look empty


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path with `~` expanded. Unlike pathlib, this bears names like `~old`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def real_path(path: str | os.PathLike[str]) -> Path:
    """The absolute, real path. Unlike pathlib, this bears link loops."""
    return Path(os.path.realpath(user_path(path)))


def transaction(
    file: Path, *, write: bool = False, create: bool = False
) -> "AbstractContextManager[Catalogue]":
    """`transactions.transaction`, imported when first needed: SQLAlchemy is slow to load."""
    from indexer.store import transactions

    return transactions.transaction(file, write=write, create=create)


class FileVersions(NamedTuple):
    """What the file system says of the catalogue, and of the stamp of the derived files."""

    catalogue: object
    derived: object


@dataclass(frozen=True)
class Folder:
    """An index's folder, by its absolute path.

    `stand_in` is a file to use in place of its catalogue: a draft, or an upgraded copy of a
    catalogue that cannot be written.
    """

    path: Path
    stand_in: Path | None = None

    @cached_property
    def catalogue(self) -> Path:
        return self.stand_in or self.path / CATALOGUE

    @cached_property
    def derived(self) -> Path:
        return self.path / "derived"

    def state(self) -> State:
        """The catalogue's format, settings and revision."""
        return state_of(self._existing())

    def read(self) -> "AbstractContextManager[Catalogue]":
        """One whole state of the catalogue."""
        return transaction(self._existing())

    def write(self) -> "AbstractContextManager[Catalogue]":
        """A transaction, for the holder of the lock."""
        return transaction(self._existing(), write=True)

    def create(self) -> "AbstractContextManager[Catalogue]":
        """The transaction that makes a draft's catalogue."""
        return transaction(self.catalogue, create=True)

    def version(self) -> FileVersions:
        """A value that changes whenever the catalogue or the derived files do. It is quick."""
        catalogue, stamp = self._watched
        return FileVersions(_version(catalogue), _version(stamp, small=True))

    def size(self) -> int:
        """The bytes that the index takes."""
        total = 0
        for path in (self.catalogue, *self.derived.glob("*")):
            with suppress(FileNotFoundError):  # a writer has just replaced it
                total += path.stat().st_size
        return total

    def source(self, options: Options) -> Path | None:
        """Where the indexed images are now, if they can be found."""
        return next((place for place in self.source_places(options) if place.is_dir()), None)

    def source_places(self, options: Options) -> list[Path]:
        """Where the source is if it was moved or copied with the index, and where it was."""
        names = (options.source_from_index, options.source)
        return [real_path(self.path / name) for name in names if name is not None]

    @contextmanager
    def locked(self, *, wait: float = LOCK_SECONDS) -> Iterator[None]:
        """Be the only writer. The system frees the lock if this process is killed."""
        import filelock

        try:
            if self.stand_in:
                raise OSError("it is read-only, or has no room to be upgraded")
            made, lock = self._claim(), filelock.FileLock(self.path / LOCK)
            try:
                held = lock.acquire(timeout=0)
            except filelock.Timeout:
                if wait:
                    logging.getLogger("shapemover").info("waiting for another writer to finish")
                held = lock.acquire(timeout=wait)
            with held:
                try:
                    yield
                finally:
                    sweep_unstamped(self.derived)
                    with suppress(OSError):  # it must not hide the error that ended the work
                        self._discard_draft()
                        if made and not self.catalogue.exists():
                            self._unmake(lock)
        except filelock.Timeout:
            raise IndexBusyError(
                f"another writer is updating {self.path}: try again when it has finished"
            ) from None
        except OSError as error:
            raise StoreError(
                f"cannot write to {self.path}: {error.strerror or error}; "
                "the index keeps its last good state"
            ) from error

    @contextmanager
    def drafted(self) -> Iterator["Folder"]:
        """This folder with a new catalogue to be made, which takes over if the block ends well."""
        self._discard_draft()
        yield Folder(self.path, self.path / DRAFT)
        if not self.catalogue.exists():  # SQLite would play a deleted one's journal into the new
            delete(self.path / f"{CATALOGUE}-journal")
        replace(self.path / DRAFT, self.catalogue, wait=BUSY_SECONDS)

    @cached_property
    def _watched(self) -> tuple[Path, Path]:
        return self.path / CATALOGUE, self.derived / STAMP

    def _existing(self) -> Path:
        if not self.catalogue.is_file():
            raise StoreError(f"there is no index at {self.path}: make one with `shapemover index`")
        return self.catalogue

    def _claim(self) -> bool:
        """Make the folder, and say so; or check that what is in it is ours."""
        if not self.path.exists():
            self.path.mkdir(parents=True, exist_ok=True)
            return True
        if self.catalogue.exists():
            self.state()
            return False
        if not self.path.is_dir() or any(
            entry.name not in (LOCK, *EXPLORER_FILES)
            and not entry.name.startswith((DRAFT, CATALOGUE, "."))
            for entry in self.path.iterdir()
        ):
            raise StoreError(
                f"{self.path} is not an index and is not empty: choose another --index"
            )
        return False

    def _discard_draft(self) -> None:
        for leftover in self.path.glob(f"{DRAFT}*"):
            delete(leftover)

    def _unmake(self, lock: "BaseFileLock") -> None:
        """Remove a folder that holds only its lock, without deleting a lock of another writer."""
        try:
            (self.path / LOCK).unlink()
        except PermissionError:  # Windows deletes no open file, so there it is safe to let go first
            lock.release()
            (self.path / LOCK).unlink(missing_ok=True)
        self.path.rmdir()


def _version(file: Path, *, small: bool = False) -> object:
    """A drive with no inode numbers may have a coarse clock too, so a `small` file is read."""
    try:
        status = file.stat()
        if small and not status.st_ino:
            return file.read_bytes()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
