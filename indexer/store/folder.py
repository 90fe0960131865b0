"""The folder of an index: what lies where, and the lock that admits one writer."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.errors import IndexBusyError, StoreError
from indexer.sources.options import Options
from indexer.store.database import revision_of

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

PathLike = str | os.PathLike[str]

CATALOGUE, DRAFT, LOCK = "catalogue.sqlite", "catalogue.draft", "writer.lock"
LOCK_SECONDS = 2.0  # long enough for a reader to finish a small repair


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path with `~` expanded. Unlike pathlib, this bears names like `~old`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def real_path(path: str | os.PathLike[str]) -> Path:
    """The absolute, real path. Unlike pathlib, this bears link loops."""
    return Path(os.path.realpath(user_path(path)))


def transaction(
    file: Path, *, write: bool = False, create: bool = False
) -> "AbstractContextManager[Catalogue]":
    """`catalogue.transaction`, imported when first needed: SQLAlchemy is slow to load."""
    from indexer.store import catalogue

    return catalogue.transaction(file, write=write, create=create)


@dataclass(frozen=True)
class Folder:
    """An index's folder, by its absolute path."""

    path: Path

    @classmethod
    def at(cls, directory: str | os.PathLike[str]) -> "Folder":
        return cls(real_path(directory))

    @property
    def catalogue(self) -> Path:
        return self.path / CATALOGUE

    @property
    def derived(self) -> Path:
        return self.path / "derived"

    def revision(self) -> str | None:
        """The name of the catalogue's present state."""
        return revision_of(self._existing())

    def read(self) -> "AbstractContextManager[Catalogue]":
        """One whole state of the catalogue."""
        return transaction(self._existing())

    def write(self) -> "AbstractContextManager[Catalogue]":
        """A transaction, for the holder of the lock."""
        return transaction(self._existing(), write=True)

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
        """Where the source was, and where it is if it has moved together with the index."""
        names = (options.source, options.source_from_index)
        return [real_path(self.path / name) for name in names if name is not None]

    @contextmanager
    def locked(self, *, wait: float = LOCK_SECONDS) -> Iterator[None]:
        """Be the only writer. The system frees the lock if this process is killed."""
        import filelock

        try:
            made = self._claim()
            with filelock.FileLock(self.path / LOCK, timeout=wait):
                try:
                    yield
                finally:
                    self._discard_draft()
                    if made and not self.catalogue.exists():
                        with suppress(OSError):
                            (self.path / LOCK).unlink()
                            self.path.rmdir()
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
    def drafted(self) -> Iterator[Path]:
        """A place for a new catalogue, which takes over once the block has ended well."""
        self._discard_draft()
        yield self.path / DRAFT
        if not self.catalogue.exists():  # SQLite would play a deleted one's journal into the new
            (self.path / f"{CATALOGUE}-journal").unlink(missing_ok=True)
        (self.path / DRAFT).replace(self.catalogue)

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
            self.revision()
            return False
        if not self.path.is_dir() or any(
            entry.name != LOCK and not entry.name.startswith((DRAFT, CATALOGUE, "."))
            for entry in self.path.iterdir()
        ):
            raise StoreError(
                f"{self.path} is not an index and is not empty: choose another --index"
            )
        return False

    def _discard_draft(self) -> None:
        for leftover in self.path.glob(f"{DRAFT}*"):
            leftover.unlink()
