"""Bring the tables of an earlier format to the present one."""

import sqlite3
from pathlib import Path

from indexer.store import tables
from indexer.store.database import FORMAT_VERSION, connected

# Format 1 had one flag for a label and a group that a person set. Items had no page or polygon,
# and keep their keys.
_FROM_FORMAT_1 = """
INSERT INTO items (id, key, path, box, digest, width, height, origin, file_size, stamp,
                   source_label, source_group, own_label, own_group)
SELECT id, key, path, box, digest, width, height, 0, size, stamp,
       iif(stamp IS NULL, NULL, label), iif(stamp IS NULL, NULL, "group"),
       iif(own_label, label, NULL), iif(own_label, "group", NULL)
FROM old_items;
DELETE FROM sqlite_sequence WHERE name = 'items';
UPDATE sqlite_sequence SET name = 'items' WHERE name = 'old_items';
INSERT INTO skipped (path, box, cause, file_size, stamp) SELECT * FROM old_skipped;
DROP TABLE old_items;
DROP TABLE old_skipped
"""


def migrate(file: Path) -> None:
    """Change a catalogue of format 1 in place. It must be a copy that nobody else uses."""
    with connected(file) as connection:
        connection.execute("BEGIN")
        for name in ("items", "skipped"):
            _run(connection, f"DROP INDEX ix_{name}_path; ALTER TABLE {name} RENAME TO old_{name}")
        for table in (tables.items, tables.skipped, tables.retired, tables.renames, tables.blobs):
            _run(connection, ";".join(tables.creating(table)))
        _run(connection, _FROM_FORMAT_1)
        _run(connection, f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT")


def _run(connection: sqlite3.Connection, script: str) -> None:
    """Unlike `executescript`, this stays within the transaction."""
    for statement in script.split(";"):
        connection.execute(statement)
