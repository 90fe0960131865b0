"""The catalogue's file: connecting to it, knowing it for ours, and explaining what goes wrong.

A search reads no more of it than `state_of` does, which spares it the import of SQLAlchemy.
"""

import json
import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from indexer.errors import IndexBusyError, StoreError
from indexer.runtime.progress import Progress

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"ShMv")
PAGE_SIZE = 32768  # rows of a few kilobytes would leave small pages half empty
QUIET_SECONDS, BUSY_SECONDS = 1, 300  # a wait for a lock is announced, and then given up
PAGES_A_STEP = 1024

# A rollback journal, not a write-ahead log: it leaves one file, which can be copied, or read from
# a read-only folder. Searches run on derived files, so they never hold up a commit.


class State(NamedTuple):
    """A catalogue's format version, its settings, and a name that every commit changes."""

    version: int
    settings: dict[str, Any]
    revision: str


def connect(
    file: Path, *, create: bool = False, oldest: int = FORMAT_VERSION
) -> sqlite3.Connection:
    """A connection that begins no transaction by itself, to a file of format `oldest` or later."""
    # With its slashes escaped too, the path is taken as it is: SQLite refuses `file://server/`.
    uri = f"file:{quote(bytes(file.absolute()), safe='')}?mode={'rwc' if create else 'rw'}"
    connection = sqlite3.connect(uri, timeout=QUIET_SECONDS, isolation_level=None, uri=True)
    try:
        if create:
            connection.execute(f"PRAGMA page_size = {PAGE_SIZE}")
        else:
            _check_format(connection, file, oldest)
    except BaseException:
        connection.close()
        raise
    return connection


@contextmanager
def connected(file: Path) -> Iterator[sqlite3.Connection]:
    """A connection to a catalogue of any released format, whose errors are explained."""
    try:
        with closing(connect(file, oldest=1)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise explained(error, file) from error


def patiently(connection: sqlite3.Connection, statement: str) -> list[Any]:
    """The rows of a statement that may have to wait for a lock. A long wait is announced."""
    started, announced = time.monotonic(), False
    while True:
        try:
            return connection.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() - started > BUSY_SECONDS:
                raise
        if not announced:
            logging.getLogger("shapemover").info("waiting for another program that uses the index")
            announced = True


def state_of(file: Path) -> State:
    """What every released format says of itself."""
    with connected(file) as connection:
        [(version,)] = patiently(connection, "PRAGMA user_version")
        wanted = "SELECT name, json FROM properties WHERE name IN ('settings', 'revision')"
        found = {name: json.loads(text) for name, text in patiently(connection, wanted)}
    if len(found) < 2:
        raise StoreError(f"{file} is damaged: restore a backup, or index into a new folder")
    return State(version, **found)


def copy(file: Path, target: Path, progress: Progress) -> None:
    """Copy one whole state of a catalogue into a new file."""

    def report(status: int, left: int, total: int) -> None:
        progress("Copying the catalogue", total - left, total)

    with connected(file) as old, closing(connect(target, create=True)) as new:
        old.backup(new, pages=PAGES_A_STEP, progress=report)


def explained(error: BaseException | None, file: Path) -> StoreError:
    """SQLite's error as one that says what to do."""
    if _code(error) == sqlite3.SQLITE_BUSY:
        return IndexBusyError(f"{file} is locked by another program")
    if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return StoreError(
            f"{file} is damaged ({error}): restore a backup, or index into a new folder"
        )
    return StoreError(f"cannot use {file}: {error}; the index keeps its last good state")


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _check_format(connection: sqlite3.Connection, file: Path, oldest: int) -> None:
    if patiently(connection, "PRAGMA application_id") != [(APPLICATION_ID,)]:
        raise StoreError(f"{file} is not a shapemover catalogue")
    [(version,)] = patiently(connection, "PRAGMA user_version")
    if not oldest <= version <= FORMAT_VERSION:
        remedy = "install a newer shapemover" if version > oldest else "open it again to upgrade it"
        raise StoreError(
            f"{file.parent} has format version {version}, and this release writes version "
            f"{FORMAT_VERSION}: {remedy}"
        )
