"""The catalogue's tables. `schema/` holds their SQL; any change here is a new format version."""

from collections.abc import Sequence
from types import NoneType
from typing import Any

from sqlalchemy import (
    Column,
    Computed,
    Float,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex, CreateTable

from indexer.region import Box, Polygon, box_text
from indexer.store.database import APPLICATION_ID, FORMAT_VERSION


def path_text(value: str | None) -> str | bytes | None:
    """A name as a `FileName` column holds it."""
    if value is None or value.isascii():
        return value
    raw = value.encode(errors="surrogateescape")
    return value if raw.decode(errors="replace") == value else raw


def polygon_text(value: Polygon | None) -> str | None:
    """A polygon as a `PolygonText` column holds it."""
    return None if value is None else " ".join(f"{x},{y}" for x, y in value)


class FileName(TypeDecorator[str]):
    """Text; or a blob, for a name whose bytes are not UTF-8."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | bytes | None:
        return path_text(value)

    def process_result_value(self, value: str | bytes | None, dialect: Any) -> str | None:
        return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


class BoxText(TypeDecorator[Box]):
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


class PolygonText(TypeDecorator[Polygon]):
    """A polygon as the text `x,y x,y x,y`."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Polygon | None, dialect: Any) -> str | None:
        return polygon_text(value)

    def process_result_value(self, value: str | None, dialect: Any) -> Polygon | None:
        if value is None:
            return None
        numbers = list(map(int, value.replace(",", " ").split()))
        return tuple(zip(numbers[::2], numbers[1::2], strict=True))


def decoded(kind: object, values: Sequence[Any]) -> Sequence[Any]:
    """A column's values as its type gives them. Most need no work, which SQLAlchemy cannot tell."""
    plain = {str} if isinstance(kind, FileName) else {NoneType}
    if not isinstance(kind, TypeDecorator) or set(map(type, values)) == plain:
        return values
    dialect = sqlite.dialect()
    return [kind.process_result_value(value, dialect) for value in values]


def shown(name: str) -> Column[str]:
    """The label or group that an item has. This is the one rule for which wins.

    What a person set wins over what the source says, and the empty text sets "none".
    """
    return Column(name, Text, Computed(f"nullif(coalesce(own_{name}, source_{name}), '')"))


metadata = MetaData()

properties = Table(
    "properties",
    metadata,
    Column("name", Text, primary_key=True),
    Column("json", Text, nullable=False),
)
blobs = Table(
    "blobs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("checksum", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),
)
items = Table(  # `records.Item` explains the columns
    "items",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Integer, nullable=False),
    Column("path", FileName, nullable=False, index=True),
    Column("page", Integer),
    Column("box", BoxText),
    Column("polygon", PolygonText),
    Column("digest", LargeBinary, nullable=False),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("size", Float),
    Column("size_mm", Float),
    Column("origin", Integer, nullable=False),
    Column("inner_label", Text),
    Column("inner_meta", Text),
    Column("file_size", Integer),
    Column("stamp", Integer),
    Column("source_label", Text),
    Column("source_group", Text),
    Column("meta", Text),
    Column("own_label", Text),
    Column("own_group", Text),
    shown("label"),
    shown("group"),
    sqlite_autoincrement=True,
)
retired = Table(
    "retired",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("path", FileName, index=True),
    Column("page", Integer),
    Column("box", BoxText),
    Column("digest", LargeBinary, nullable=False, index=True),
    Column("checksum", Integer),
    Column("own_label", Text),
    Column("own_group", Text),
)
renames = Table(  # a label file may still know an image by its former path
    "renames",
    metadata,
    Column("former", FileName, nullable=False),
    Column("present", FileName, nullable=False),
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
    Column("box", BoxText),
    Column("cause", FileName, nullable=False),
    Column("page", Integer),
    Column("file_size", Integer),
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
    return [
        f"PRAGMA application_id = {APPLICATION_ID}",
        f"PRAGMA user_version = {FORMAT_VERSION}",
        *(statement for table in metadata.sorted_tables for statement in creating(table)),
    ]


def creating(table: Table) -> list[str]:
    """The SQL that makes one table with its indexes."""
    indexes = sorted(table.indexes, key=lambda index: str(index.name))
    creations: list[Any] = [CreateTable(table), *map(CreateIndex, indexes)]
    return [str(creation.compile(dialect=sqlite.dialect())).strip() for creation in creations]
