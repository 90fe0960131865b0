"""Opening the catalogue for one whole read or write."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from indexer.store import tables
from indexer.store.catalogue import Catalogue
from indexer.store.database import connect, explained, patiently


@contextmanager
def transaction(file: Path, *, write: bool = False, create: bool = False) -> Iterator[Catalogue]:
    """One whole state of the catalogue. With `write`, changes are kept only if the block ends."""
    try:
        with _engine(file.absolute(), create).connect() as connection:
            plain: Any = connection.connection.driver_connection
            patiently(plain, "BEGIN IMMEDIATE" if write or create else "BEGIN")
            patiently(plain, "PRAGMA schema_version")  # the first read takes the readers' lock
            catalogue = Catalogue(connection)
            if create:
                for statement in tables.statements():
                    connection.exec_driver_sql(statement)
                catalogue.start_afresh()
            yield catalogue
            if write or create:
                catalogue.revise()
                patiently(plain, "COMMIT")
    except (DBAPIError, sqlite3.Error) as error:
        raise explained(getattr(error, "orig", error), file) from error


@lru_cache(maxsize=16)
def _engine(file: Path, create: bool) -> Engine:
    """An engine holds no connection between transactions; it is kept for its compiled SQL."""
    creator = partial(connect, file, create=create)
    return create_engine("sqlite://", creator=creator, poolclass=NullPool)
