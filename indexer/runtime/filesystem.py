"""Replacing, deleting and telling apart files, under the rules of any system.

Windows neither replaces nor deletes a file that some program has open. Readers and virus scanners
let go within moments, so the operation is tried until they have.
"""

import errno
import logging
import os
import secrets
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

HELD_SECONDS = 10.0  # to wait for a file, unless much work is at stake
QUIET_SECONDS, PAUSE_SECONDS = 1.0, 0.01  # until a wait is announced, and between tries
IN_USE = (5, 32)  # Windows' ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION


def identity(path: str | os.PathLike[str]) -> Hashable:
    """A value that is the same for all paths to one file or folder, and for no other.

    Some network and virtual drives give every file the inode number 0.
    """
    status = Path(path).stat()
    if status.st_ino:
        return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def replace(draft: Path, target: Path, *, wait: float | None = None) -> None:
    """Give `draft` the name `target`, atomically. `wait` is in seconds."""
    _once_free(target, lambda: draft.replace(target), wait or HELD_SECONDS)


def delete(file: Path) -> None:
    """Delete a file if it exists."""
    _once_free(file, lambda: file.unlink(missing_ok=True), HELD_SECONDS)


@contextmanager
def draft_beside(target: Path) -> Iterator[Path]:
    """A fresh name in the folder of `target`. A file that is left under it is deleted."""
    draft = target.with_name(f"draft-{secrets.token_hex(4)}.tmp")
    try:
        yield draft
    finally:
        with suppress(OSError):
            delete(draft)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A file to write and close, which takes the place of `target` if the block ends well."""
    with draft_beside(target) as draft:
        yield draft
        replace(draft, target)


def _once_free(file: Path, operation: Callable[[], object], wait: float) -> None:
    started, announced = time.monotonic(), False
    while True:
        try:
            operation()
            return
        except PermissionError as error:
            read_only = file.exists() and not os.access(file, os.W_OK)
            if getattr(error, "winerror", None) not in IN_USE or read_only:
                raise
            if (waited := time.monotonic() - started) > wait:
                cause = f"another program has {file.name} open, or access to it is denied"
                raise PermissionError(errno.EACCES, cause, str(file)) from error
        if waited > QUIET_SECONDS and not announced:
            logging.getLogger("shapemover").info("waiting for another program to close %s", file)
            announced = True
        time.sleep(PAUSE_SECONDS)
