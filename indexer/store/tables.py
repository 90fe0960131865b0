"""The catalogue's tables. `schema/` holds their SQL; any change here is a new format version."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex, CreateTable

from indexer.region import Box, box_text
from indexer.store.database import APPLICATION_ID, FORMAT_VERSION


class FileName(TypeDecorator[str]):
    """Text; or a blob, for a name whose bytes are not UTF-8."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | bytes | None:
        if value is None or value.isascii():
            return value
        raw = value.encode(errors="surrogateescape")
        return value if raw.decode(errors="replace") == value else raw

    def process_result_value(self, value: str | bytes | None, dialect: Any) -> str | None:
        return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


class Region(TypeDecorator[Box]):
    """A box as the text `x,y,width,height`."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Box | None, dialect: Any) -> str | None:
        return None if value is None else box_text(value)

    def process_result_value(self, value: str | None, dialect: Any) -> Box | None:
        if value is None:
            return None
        x, y, width, height = map(int, value.split(","))
        return x, y, width, height


metadata = MetaData()

properties = Table(
    "properties",
    metadata,
    Column("name", Text, primary_key=True),
    Column("json", Text, nullable=False),
)
items = Table(
    "items",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Integer, nullable=False),
    Column("path", FileName, nullable=False, index=True),
    Column("box", Region),
    Column("label", Text),
    Column("group", Text),
    Column("digest", LargeBinary, nullable=False),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("size", Integer),
    Column("stamp", Integer),
    Column("own_label", Boolean, nullable=False),
    sqlite_autoincrement=True,
)
shapes = Table(
    "shapes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("checksum", Integer, nullable=False),
    Column("codes", LargeBinary, nullable=False),
    Column("weights", LargeBinary),
    Column("ink", LargeBinary, nullable=False),
)
skipped = Table(
    "skipped",
    metadata,
    Column("path", FileName, nullable=False, index=True),
    Column("box", Region),
    Column("cause", FileName, nullable=False),
    Column("size", Integer),
    Column("stamp", Integer),
)
prototypes = Table(
    "prototypes",
    metadata,
    Column("label", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("members", Integer, nullable=False),
    Column("class_digest", LargeBinary, nullable=False),
    Column("checksum", Integer, nullable=False),
    Column("codes", LargeBinary, nullable=False),
    Column("weights", LargeBinary),
)
fitted = Table(
    "fitted",
    metadata,
    Column("name", Text, primary_key=True),
    Column("checksum", Integer, nullable=False),
    Column("npy", LargeBinary, nullable=False),
)


def statements() -> list[str]:
    """The SQL that makes an empty catalogue."""
    creations: list[Any] = []
    for table in metadata.sorted_tables:
        creations += [CreateTable(table), *map(CreateIndex, table.indexes)]
    return [
        f"PRAGMA application_id = {APPLICATION_ID}",
        f"PRAGMA user_version = {FORMAT_VERSION}",
        *(str(creation.compile(dialect=sqlite.dialect())).strip() for creation in creations),
    ]
