"""The SQLite catalogue: everything about an index that cannot be derived."""

import io
import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import (
    Connection,
    Engine,
    NullPool,
    Table,
    bindparam,
    create_engine,
    delete,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.exc import DBAPIError
from zlib_ng import zlib_ng

from indexer.embeddings.protocol import embedding_of
from indexer.errors import StoreError
from indexer.runtime.threads import spans
from indexer.shapes.settings import Settings
from indexer.sources.options import Options
from indexer.store import tables
from indexer.store.database import connect, explained
from indexer.store.records import Item, Skipped, Skips, StoredShape
from indexer.store.tables import items, shapes

CHUNK = 4096  # rows fetched or bound at a time


@contextmanager
def transaction(file: Path, *, write: bool = False, create: bool = False) -> Iterator["Catalogue"]:
    """One whole state of the catalogue. With `write`, changes are kept only if the block ends."""
    try:
        with _engine(file.absolute(), create).connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if write or create else "BEGIN")
            catalogue = Catalogue(connection)
            if create:
                for statement in tables.statements():
                    connection.exec_driver_sql(statement)
                catalogue.set("identity", secrets.token_hex(8))
            yield catalogue
            if write or create:
                catalogue.set("revision", secrets.token_hex(8))
                connection.commit()
    except DBAPIError as error:
        raise explained(error.orig, file) from error


class Catalogue:
    """Reads and writes within one `transaction`."""

    def __init__(self, connection: Connection) -> None:
        self._run = connection.execute
        self._sql = connection.exec_driver_sql

    def get(self, name: str) -> Any:
        """A stored property, or None."""
        table = tables.properties
        return json.loads(self._run(select(table.c.json).filter_by(name=name)).scalar() or "null")

    def set(self, name: str, value: Any) -> None:
        """Store a property."""
        replacing = insert(tables.properties).prefix_with("OR REPLACE")
        self._run(replacing, {"name": name, "json": json.dumps(value)})

    @property
    def settings(self) -> Settings:
        return Settings(**self.get("settings"))

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.set("settings", asdict(settings))

    @property
    def options(self) -> Options:
        return Options(**self.get("options"))

    @options.setter
    def options(self, options: Options) -> None:
        self.set("options", asdict(options))

    def columns(self, *names: str) -> Iterator[Sequence[Any]]:
        """Those columns of every item, oldest first, in bounded memory."""
        query = select(*(items.c[name] for name in names)).order_by(items.c.id)
        for rows in self._run(query).partitions(CHUNK):
            yield from rows

    def items(self, column: str, values: Sequence[Any]) -> dict[int, Item]:
        """By id, the items whose `column` holds one of `values`."""
        wanted = select(items.c.id, *(items.c[name] for name in Item._fields))
        return {
            row[0]: Item(*row[1:])
            for span in spans(len(values), CHUNK)
            for row in self._run(wanted.where(items.c[column].in_(values[span])))
        }

    def distinct(self, column: str) -> list[str]:
        """The sorted values that a text column takes."""
        values = self._run(select(items.c[column]).distinct()).scalars()
        return sorted(value for value in values if value is not None)

    def sample(self, size: int) -> list[int]:
        """The ids of the items with the least keys: a fair sample, however the index grew."""
        return list(self._run(select(items.c.id).order_by(items.c.key).limit(size)).scalars())

    def count(self, *, up_to: int | None = None) -> int:
        """How many items there are, or how many with an id of at most `up_to`."""
        query = select(func.count(items.c.id))
        return self._run(query if up_to is None else query.where(items.c.id <= up_to)).scalar_one()

    @property
    def last_id(self) -> int:
        """The highest id ever given."""
        return self._sql("SELECT seq FROM sqlite_sequence WHERE name = 'items'").scalar() or 0

    def counts(self) -> dict[str, Any]:
        """How many images, classes, groups, unlabelled images and prototypes there are."""
        label, group = items.c.label, items.c.group
        query = select(*map(func.count, (items.c.id, label.distinct(), group.distinct(), label)))
        counts: Sequence[int] = self._run(query).one()
        images, classes, groups, labelled = counts
        prototypes = self._run(select(func.count()).select_from(tables.prototypes)).scalar_one()
        return {
            "images": images,
            "classes": classes,
            "groups": groups,
            "unlabelled": images - labelled,
            "prototypes": prototypes,
        }

    def add(self, new: Sequence[tuple[Item, StoredShape]]) -> None:
        """Store items under ids that no item ever had."""
        numbered = list(enumerate(new, self.last_id + 1))
        self._insert(items, [{"id": n, "key": i.key, **i._asdict()} for n, (i, _) in numbered])
        self._insert(
            shapes, [{"id": n, "checksum": s.checksum, **s._asdict()} for n, (_, s) in numbered]
        )

    def remove(self, ids: Sequence[int]) -> None:
        """Delete items with their Shapes."""
        self._delete(items, "id", ids)
        self._delete(shapes, "id", ids)

    def change(self, changes: dict[int, dict[str, Any]]) -> None:
        """Set the same columns of some items, by id."""
        if changes:
            statement = update(items).where(items.c.id == bindparam("item"))
            self._run(statement, [{"item": item, **values} for item, values in changes.items()])

    def shapes(self, ids: Sequence[int]) -> list[StoredShape]:
        """The Shapes of some items, in the order asked. One that fails its checksum raises."""
        found = self._sound_shapes(ids)
        if any(item not in found for item in ids):
            raise StoreError("a stored Shape is damaged: run `shapemover check`")
        return [found[item] for item in ids]

    def damaged(self) -> list[int]:
        """The ids of items whose Shape is missing or fails its checksum, after SQLite's check."""
        if (verdict := self._sql("PRAGMA integrity_check(1)").scalar()) != "ok":
            raise StoreError(f"the catalogue is damaged ({' '.join(str(verdict).split())})")
        ids = [item for (item,) in self.columns("id")]
        bad: list[int] = []
        for span in spans(len(ids), CHUNK):
            bad += set(ids[span]) - self._sound_shapes(ids[span]).keys()
        return bad

    def skipped(self) -> Skips:
        """What gave no Shape, with the size and stamp that its file then had."""
        rows = self._run(select(tables.skipped).order_by("path", "box"))
        return {Skipped(*row[:3]): (row.size, row.stamp) for row in rows}

    def skip(self, new: Skips) -> None:
        """Record what gave no Shape."""
        rows = [{**s._asdict(), "size": size, "stamp": stamp} for s, (size, stamp) in new.items()]
        self._insert(tables.skipped, rows)

    def clear_skipped(self, path: str | None = None) -> None:
        """Forget all that `skip` recorded, or what it did of one whole file."""
        statement = delete(tables.skipped)
        self._run(statement if path is None else statement.filter_by(path=path, box=None))

    def prototypes(self) -> list[tuple[str, int, StoredShape]]:
        """Each prototype's label, sampled members and Shape. Damaged ones are left out."""
        rows = self._run(select(tables.prototypes).order_by("label", "number"))
        return [
            (row.label, row.members, shape)
            for row in rows
            if (shape := StoredShape(row.codes, row.weights, b"")).checksum == row.checksum
        ]

    def class_digests(self) -> dict[str, bytes]:
        """For each class with prototypes, the digest of what they came from; empty if damaged."""
        digests: dict[str, bytes] = {}
        for row in self._run(select(tables.prototypes)):
            sound = StoredShape(row.codes, row.weights, b"").checksum == row.checksum
            digests[row.label] = digests.get(row.label, row.class_digest) if sound else b""
        return digests

    def set_prototypes(
        self, label: str, digest: bytes, made: Iterable[tuple[StoredShape, int]]
    ) -> None:
        """Replace a class's prototypes, each given with its number of members."""
        self._delete(tables.prototypes, "label", [label])
        rows = [
            {"label": label, "number": number, "members": members, "class_digest": digest}
            | {"checksum": shape.checksum, "codes": shape.codes, "weights": shape.weights}
            for number, (shape, members) in enumerate(made)
        ]
        self._insert(tables.prototypes, rows)

    @property
    def fitted(self) -> dict[str, np.ndarray]:
        """The parameters of the embedding and its sketch; none if any is damaged."""
        rows = self._run(select(tables.fitted)).all()
        if any(zlib_ng.crc32(row.npy) != row.checksum for row in rows):
            return {}
        return {row.name: np.load(io.BytesIO(row.npy)) for row in rows}

    @fitted.setter
    def fitted(self, arrays: dict[str, np.ndarray]) -> None:
        self._run(delete(tables.fitted))
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), array)
            npy = buffer.getvalue()
            row = {"name": name, "checksum": zlib_ng.crc32(npy), "npy": npy}
            self._insert(tables.fitted, [row])

    def has_sound_fit(self) -> bool:
        """Whether the stored fit is whole, and suits this release's embedding."""
        return bool(self.fitted.get("version") == embedding_of(self.settings).VERSION)

    def _sound_shapes(self, ids: Sequence[int]) -> dict[int, StoredShape]:
        return {
            row[0]: shape
            for span in spans(len(ids), CHUNK)
            for row in self._run(select(shapes).where(shapes.c.id.in_(ids[span]))).all()
            if (shape := StoredShape(*row[2:])).checksum == row[1]
        }

    def _insert(self, table: Table, rows: list[dict[str, Any]]) -> None:
        if rows:
            self._run(insert(table), rows)

    def _delete(self, table: Table, column: str, values: Sequence[Any]) -> None:
        for span in spans(len(values), CHUNK):
            self._run(delete(table).where(table.c[column].in_(values[span])))


@lru_cache(maxsize=16)
def _engine(file: Path, create: bool) -> Engine:
    """An engine holds no connection between transactions; it is kept for its compiled SQL."""
    creator = partial(connect, file, create=create)
    return create_engine("sqlite://", creator=creator, poolclass=NullPool)
