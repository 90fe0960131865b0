"""The SQLite catalogue: everything about an index that cannot be derived."""

import io
import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import count, dropwhile
from typing import Any

import numpy as np
from sqlalchemy import (
    Connection,
    Table,
    bindparam,
    delete,
    func,
    insert,
    literal_column,
    select,
    update,
)
from zlib_ng import zlib_ng

from indexer.embeddings.protocol import embedding_of
from indexer.errors import StoreError
from indexer.region import Region, box_text
from indexer.runtime.threads import spans
from indexer.shapes.settings import Settings
from indexer.sources.options import Options
from indexer.store import tables
from indexer.store.records import Item, Origin, Retired, Skipped, Skips, StoredShape
from indexer.store.tables import items, path_text, polygon_text, shapes

CHUNK = 4096  # rows fetched or bound at a time
HISTORY_IDS, HISTORY_COMMITS = 10_000, 64  # the most that `touched_since` can look back over
# An alternative counts as an item of its own only once a person has labelled it.
IS_DISTINCT = (items.c.origin != int(Origin.ALTERNATIVE)) | items.c.label.is_not(None)
ITEM_COLUMNS = ("path", *Region._fields, *Item._fields[2:])


class Catalogue:
    """Reads and writes within one `transactions.transaction`."""

    def __init__(self, connection: Connection) -> None:
        self._run = connection.execute
        self._sql = connection.exec_driver_sql
        self._touched: list[int] = []

    def get(self, name: str) -> Any:
        """A stored property, or None."""
        table = tables.properties
        return json.loads(self._run(select(table.c.json).filter_by(name=name)).scalar() or "null")

    def set(self, name: str, value: Any) -> None:
        """Store a property."""
        replacing = insert(tables.properties).prefix_with("OR REPLACE")
        self._run(replacing, {"name": name, "json": json.dumps(value)})

    def revise(self) -> None:
        """Name the state that is about to be committed, and note which items differ in it."""
        history = self._history()
        while len(history) > HISTORY_COMMITS or sum(len(ids) for _, ids in history) > HISTORY_IDS:
            del history[0]
        self.set("history", history)
        self.set("revision", secrets.token_hex(8))

    def touched_since(self, revision: str) -> list[int] | None:
        """The sorted ids of the items added, changed or removed since; None if that is unknown."""
        later = list(dropwhile(lambda commit: commit[0] != revision, self._history()))
        return sorted({item for _, ids in later for item in ids}) if later else None

    def blob(self, name: str) -> bytes | None:
        """Stored bytes; None if there are none, or they are damaged."""
        row = self._run(select(tables.blobs).filter_by(name=name)).first()
        return row.content if row and zlib_ng.crc32(row.content) == row.checksum else None

    def set_blob(self, name: str, content: bytes) -> None:
        """Store bytes with their checksum."""
        row = {"name": name, "checksum": zlib_ng.crc32(content), "content": content}
        self._run(insert(tables.blobs).prefix_with("OR REPLACE"), row)

    def start_afresh(self) -> None:
        """Disown all that was derived from the Shapes, here and in files."""
        self.set("identity", secrets.token_hex(8))
        self._run(delete(tables.fitted))
        self._run(delete(tables.prototypes))

    @property
    def settings(self) -> Settings:
        """Damaged weights are made good if they were the shipped ones."""
        settings, weights = Settings(**self.get("settings")), self.blob("weights")
        if weights is None:
            weights = settings.recipe_source.shipped_weights(settings.weights_from)
            checksum = select(tables.blobs.c.checksum).filter_by(name="weights")
            if self._run(checksum).scalar() != zlib_ng.crc32(weights):
                raise StoreError("the recipe's stored weights are damaged: restore a backup")
        return replace(settings, weights=weights)

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.set("settings", settings.as_dict())
        self.set_blob("weights", settings.weights)

    @property
    def options(self) -> Options:
        return Options(**self.get("options"))

    @options.setter
    def options(self, options: Options) -> None:
        self.set("options", asdict(options))

    @property
    def renames(self) -> dict[str, str]:
        """The present path for each that a file had while a label file was in use, oldest first."""
        rows = self._run(select(tables.renames).order_by(literal_column("rowid")))
        return {row.former: row.present for row in rows}

    @renames.setter
    def renames(self, renames: Mapping[str, str]) -> None:
        self._run(delete(tables.renames))
        self._insert(tables.renames, [{"former": a, "present": b} for a, b in renames.items()])

    def columns(
        self, *names: str, having: str | None = None, ids: Sequence[int] | None = None
    ) -> Iterator[Sequence[Any]]:
        """Those columns of every item, oldest first: of each `having` a column, or among `ids`."""
        listed = ", ".join(f'"{name}"' for name in names)
        wanted = f'"{having or "id"}" IS NOT NULL'
        wanted += "" if ids is None else " AND id IN (SELECT value FROM json_each(?))"
        kinds = [items.c[name].type for name in names]
        result = self._sql(
            f"SELECT {listed} FROM items WHERE {wanted} ORDER BY id",
            () if ids is None else (json.dumps(ids),),
        )
        while rows := result.cursor.fetchmany(CHUNK):  # SQLAlchemy's rows would double the time
            yield from zip(*map(tables.decoded, kinds, zip(*rows, strict=True)), strict=True)

    def scanned(self) -> Iterable[tuple[int, str, int, int | None, str | None]]:
        """The id, path, file size, stamp and source's label of each item that a scan found.

        The stamp is None unless the item is a whole file, of which the source says no more.
        """
        others = "page, box, source_group, meta, inner_label, inner_meta"
        plain = f"origin = 0 AND typeof(path) = 'text' AND coalesce({others}) IS NULL"
        wanted = f"id, path, file_size, iif({plain}, stamp, NULL), source_label"
        rows: Any = self._sql(f"SELECT {wanted} FROM items WHERE stamp IS NOT NULL").cursor
        return rows

    def items(self, column: str, values: Sequence[Any]) -> dict[int, Item]:
        """By id, the items whose `column` holds one of `values`."""
        wanted = select(*(items.c[name] for name in ("id", *ITEM_COLUMNS)))
        return {
            item: Item(path, Region(page, box, polygon), *rest)
            for item, path, page, box, polygon, *rest in self._among(
                wanted, items.c[column], values
            )
        }

    def paths_from(self, start: str) -> Iterable[str]:
        """The paths that begin with `start`. SQLite sorts blobs apart from text, after it."""
        path, end = items.c.path, start[:-1] + chr(ord(start[-1]) + 1)
        found = select(path).where(path.between(start, end) | (path >= literal_column("x''")))
        return (one for one in self._run(found).scalars() if one.startswith(start))

    def sample(self, size: int) -> list[int]:
        """The ids of the items with the least keys: a fair sample, however the index grew."""
        return list(self._run(select(items.c.id).order_by(items.c.key).limit(size)).scalars())

    def count(self, *, distinct: bool = False) -> int:
        """How many items there are, or how many `distinct` ones."""
        query = select(func.count()).select_from(items)
        return self._run(query.where(IS_DISTINCT) if distinct else query).scalar_one()

    @property
    def last_id(self) -> int:
        """The highest id ever given."""
        return self._sql("SELECT seq FROM sqlite_sequence WHERE name = 'items'").scalar() or 0

    def counts(self) -> dict[str, Any]:
        """How many images, classes, groups, unlabelled images and prototypes there are."""
        label, group = items.c.label, items.c.group
        query = select(*map(func.count, (items.c.id, label.distinct(), group.distinct(), label)))
        counts: Sequence[int] = self._run(query.where(IS_DISTINCT)).one()
        images, classes, groups, labelled = counts
        prototypes = self._run(select(func.count()).select_from(tables.prototypes)).scalar_one()
        return {
            "images": images,
            "classes": classes,
            "groups": groups,
            "unlabelled": images - labelled,
            "prototypes": prototypes,
        }

    def add(self, new: Sequence[tuple[Item, StoredShape]], kept_ids: Mapping[int, int]) -> None:
        """Store items under ids that no item ever had, or under those kept for their keys."""
        unused, rows, stored = count(self.last_id + 1), [], []
        for item, shape in new:
            number = kept_ids.get(key := item.key) or next(unused)
            page, box, polygon = item.region
            place = path_text(item.path), page, box and box_text(box), polygon_text(polygon)
            rows.append((number, key, *place, *item[2:]))
            stored.append((number, shape.checksum, *shape))
            self._touched.append(number)
        # SQLAlchemy's work on each row would take a twentieth of a whole build.
        for table, names, values in (
            (items, ("id", "key", *ITEM_COLUMNS), rows),
            (shapes, ("id", "checksum", *StoredShape._fields), stored),
        ):
            if values:
                marks = ", ".join("?" * len(names))
                self._sql(f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({marks})", values)

    def remove(self, ids: Sequence[int]) -> None:
        """Delete items with their Shapes."""
        self._delete(items, "id", ids)
        self._delete(shapes, "id", ids)
        self._touched += map(int, ids)

    def change(self, changes: Mapping[int, dict[str, Any]]) -> None:
        """Set the same columns of some items, by id."""
        self._update(items, changes)
        self._touched += map(int, changes)

    def rewrite(self, changed: Mapping[int, Item]) -> None:
        """Store whole items under their ids, keeping their Shapes."""
        self.change({n: {"key": item.key, **_columns_of(item)} for n, item in changed.items()})

    def set_shapes(self, remade: Mapping[int, StoredShape]) -> None:
        """Replace the Shapes of some items, by id."""
        self._update(
            shapes, {n: {"checksum": s.checksum, **s._asdict()} for n, s in remade.items()}
        )

    def retired(self, column: str | None = None, values: Sequence[Any] = ()) -> dict[int, Retired]:
        """By number, all retired labels, or those whose `column` holds one of `values`."""
        table = tables.retired
        every = select(table)
        rows = self._among(every, table.c[column], values) if column else self._run(every)
        return {row[0]: Retired(*row[1:]) for row in rows}

    def has_retired(self) -> bool:
        """Whether any label waits for its item to return."""
        return self._run(select(tables.retired.c.number).limit(1)).first() is not None

    def change_retired(self, *, add: Iterable[Retired] = (), drop: Sequence[int] = ()) -> None:
        """Forget some retired labels by number, and keep others."""
        self._delete(tables.retired, "number", drop)
        self._insert(tables.retired, [one._asdict() for one in add])

    def shapes(self, ids: Sequence[int]) -> list[StoredShape]:
        """The Shapes of some items, in the order asked. One that fails its checksum raises."""
        found = self.sound_shapes(ids)
        if any(item not in found for item in ids):
            raise StoreError("a stored Shape is damaged: run `shapemover check`")
        return [found[item] for item in ids]

    def checksums(self, ids: Sequence[int]) -> dict[int, int]:
        """By id, the stored checksum of some items' Shapes and ink."""
        rows = self._among(select(shapes.c.id, shapes.c.checksum), shapes.c.id, ids)
        return {row.id: row.checksum for row in rows}

    def damaged(self) -> list[int]:
        """The ids of items whose Shape is missing or fails its checksum, after SQLite's check."""
        if (verdict := self._sql("PRAGMA integrity_check(1)").scalar()) != "ok":
            raise StoreError(f"the catalogue is damaged ({' '.join(str(verdict).split())})")
        ids = [item for (item,) in self.columns("id")]
        bad: list[int] = []
        for span in spans(len(ids), CHUNK):
            bad += set(ids[span]) - self.sound_shapes(ids[span]).keys()
        return bad

    def skipped(self) -> Skips:
        """What gave no Shape, with the size and stamp that its file then had."""
        rows = self._run(select(tables.skipped).order_by("path", "page", "box"))
        return {Skipped(*row[:4]): (row.file_size, row.stamp) for row in rows}

    def skip(self, new: Skips) -> None:
        """Record what gave no Shape."""
        rows = [{**s._asdict(), "file_size": n, "stamp": stamp} for s, (n, stamp) in new.items()]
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

    def sound_shapes(self, ids: Sequence[int]) -> dict[int, StoredShape]:
        """By id, the Shapes of those of some items that pass their checksum."""
        return {
            row[0]: shape
            for row in self._among(select(shapes), shapes.c.id, ids)
            if (shape := StoredShape(*row[2:])).checksum == row[1]
        }

    def _history(self) -> list[tuple[str, list[int]]]:
        """The latest revisions, up to the present one, each with the items touched after it."""
        return [*(self.get("history") or ()), (self.get("revision"), self._touched)]

    def _among(self, query: Any, column: Any, values: Sequence[Any]) -> Iterator[Any]:
        for span in spans(len(values), CHUNK):
            yield from self._run(query.where(column.in_(values[span]))).all()

    def _update(self, table: Table, changes: Mapping[int, dict[str, Any]]) -> None:
        if changes:
            statement = update(table).where(table.c.id == bindparam("item"))
            self._run(statement, [{"item": item, **values} for item, values in changes.items()])

    def _insert(self, table: Table, rows: list[dict[str, Any]]) -> None:
        if rows:
            self._run(insert(table), rows)

    def _delete(self, table: Table, column: str, values: Sequence[Any]) -> None:
        for span in spans(len(values), CHUNK):
            self._run(delete(table).where(table.c[column].in_(values[span])))


def _columns_of(item: Item) -> dict[str, Any]:
    return dict(zip(ITEM_COLUMNS, (item.path, *item.region, *item[2:]), strict=True))
