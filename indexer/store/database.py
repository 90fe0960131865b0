"""The catalogue's file: connecting to it, knowing it for ours, and explaining what goes wrong.

A search reads no more of it than `revision_of` does, which spares it the import of SQLAlchemy.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from indexer.errors import IndexBusyError, StoreError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"ShMv")
PAGE_SIZE = 32768  # rows of a few kilobytes would leave small pages half empty
BUSY_SECONDS = 300  # how long a reader and a commit wait for each other

# A rollback journal, not a write-ahead log: it leaves one file, which can be copied, or read from
# a read-only folder. Searches run on derived files, so they never hold up a commit.


def connect(file: Path, *, create: bool = False) -> sqlite3.Connection:
    """A connection that begins no transaction by itself. An existing file must be of our format."""
    uri = f"{file.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    connection = sqlite3.connect(uri, BUSY_SECONDS, isolation_level=None, uri=True)
    try:
        if create:
            connection.execute(f"PRAGMA page_size = {PAGE_SIZE}")
        else:
            _check_format(connection, file)
    except BaseException:
        connection.close()
        raise
    return connection


def revision_of(file: Path) -> str | None:
    """The name of the catalogue's present state, which every commit changes."""
    try:
        with closing(connect(file)) as connection:
            rows = connection.execute("SELECT json FROM properties WHERE name = 'revision'")
            return next((json.loads(text) for (text,) in rows), None)
    except sqlite3.Error as error:
        raise explained(error, file) from error


def explained(error: BaseException | None, file: Path) -> StoreError:
    """SQLite's error as one that says what to do."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return IndexBusyError(f"{file} is locked by another program")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return StoreError(
            f"{file} is damaged ({error}): restore a backup, or index into a new folder"
        )
    return StoreError(f"cannot use {file}: {error}; the index keeps its last good state")


def _check_format(connection: sqlite3.Connection, file: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise StoreError(f"{file} is not a shapemover catalogue")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version != FORMAT_VERSION:
        raise StoreError(
            f"{file.parent} has format version {version}, and this release reads version "
            f"{FORMAT_VERSION}: install a newer shapemover"
        )
