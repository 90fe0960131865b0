"""One state of an index, as the API presents it."""

import time
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from indexer.drawing.printable import printable
from indexer.drawing.svg import data_uri, png_bytes
from indexer.errors import InvalidInputError
from indexer.ordering import natural_key
from indexer.pipeline.extraction import read_image
from indexer.reading.decode import ImageLike
from indexer.region import WHOLE, Region
from indexer.shape import Shape
from indexer.store.records import ID_LIMIT, Item, Member, digest_of
from indexer.store.rows import NONE
from indexer.store.snapshot import Snapshot
from retrieval.index import Index
from retrieval.pictures.thumbnails import Thumbnails
from retrieval.pictures.written import written_shape
from retrieval.search.filters import FIELDS, listed_rows
from retrieval.search.readings import nearer_reading
from retrieval.search.request import Where, parse_where
from retrieval.search.results import MEANINGS
from retrieval.web import replies
from retrieval.web.layout import PageLayout
from retrieval.web.scans import Scan, Scans

THUMBNAIL_SIDE = 160
KEPT_THUMBNAILS = 2048
# Lists wait for this much work on thumbnails, and the rest are fetched by URL. It is CPU time:
# on a busy machine, a request for each thumbnail would only be slower still.
INLINE_SECONDS = 0.08
NEAR_CLASSES = 3


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The largest upload, as a file and once decoded."""

    bytes: int = 20 * 2**20
    pixels: int = 50_000_000


@dataclass(frozen=True)
class Filters:
    """Which items are wanted: those of a class or of none, and with each `KEY=VALUE` of `where`."""

    label: str | None = None
    where: Sequence[str] = ()
    unlabelled: bool = False


NO_FILTERS = Filters()


def matching(texts: Sequence[str], part: str) -> list[int]:
    """The places of the texts that hold `part` in any case. Those that begin with it come first."""
    wanted = unicodedata.normalize("NFC", part).casefold()
    starts = [text.casefold().find(wanted) for text in texts]
    places = [at for at, start in enumerate(starts) if start >= 0]
    return sorted(places, key=lambda at: (starts[at] > 0, len(texts[at]))) if wanted else places


class PinnedIndex(Index):
    """An Index that stays at one snapshot, so that ids mean the same throughout a request."""

    def __init__(
        self,
        index: Index,
        snapshot: Snapshot,
        limits: Limits,
        scans: Scans | None = None,
        earlier: "PinnedIndex | None" = None,
    ) -> None:
        super().__init__(index.directory, jobs=index.jobs)
        self.folder = index.folder
        self._snapshot, self.limits, self.revision = snapshot, limits, snapshot.revision
        self.identity: str = snapshot.derived.facts["identity"]
        self.scans = scans or Scans()
        self._thumbnails: dict[str | None, bytes] = earlier._thumbnails if earlier else {}  # by key
        self._last_box: tuple[object, Shape] | None = earlier._last_box if earlier else None

    @property
    def snapshot(self) -> Snapshot:
        return self._snapshot

    @cached_property
    def source(self) -> Path | None:
        """Found once, and not for each thumbnail."""
        return super().source

    @cached_property
    def contents(self) -> bytes:
        """A digest of which item is in which row. Labels play no part in it."""
        rows = self.snapshot.rows
        return digest_of(self.identity.encode() + rows["id"].tobytes() + rows["key"].tobytes())

    @cached_property
    def layout(self) -> PageLayout:
        """Which items lie on which page."""
        return PageLayout(self.snapshot)

    def summary(self, editing: Literal["off", "locked", "on"] = "off") -> replies.Summary:
        snapshot, settings = self.snapshot, self.snapshot.settings
        ink = settings.assumed_polarity if settings.polarity == "auto" else settings.polarity
        return replies.Summary(
            identity=self.identity,
            revision=self.revision,
            images=len(snapshot),
            classes=len(snapshot.labels),
            prototypes=len(snapshot.prototypes.stack),
            preset=settings.preset,
            invariance=settings.invariance,
            points=settings.points,
            ink=ink or "dark",
            max_upload_bytes=self.limits.bytes,
            labelled=(snapshot.distinct & (snapshot.label_codes != NONE)).count,
            pages=len(self.layout),
            keys=[printable(key) for key in self._keys],
            strengths=MEANINGS,
            editing=editing,
        )

    def read_shape(self, image: ImageLike, region: Region = WHOLE) -> Shape:
        """The Shape of a file that a client sent, or of a box on an indexed page."""
        most = self.snapshot.options.max_pixels if region.box else self.limits.pixels
        readings = read_image(image, self.snapshot.settings, region=region, max_pixels=most)
        return nearer_reading(self.snapshot, readings.shapes)

    def shape_on_page(self, file: Path, region: Region) -> Shape:
        """The Shape of a box. Reading it analyses its whole page, so the last one is kept."""
        asked, last = (self.contents, file, region), self._last_box
        if last is None or last[0] != asked:
            last = self._last_box = asked, self.read_shape(file, region)
        return last[1]

    def search(
        self,
        shape: Shape,
        *,
        k: int,
        method: str = "rerank",
        filters: Filters = NO_FILTERS,
        without: int | None = None,
        inline: bool = False,
    ) -> replies.Results:
        """The k nearest images but the one with the id `without`."""
        started = time.perf_counter()
        label, where = self._stored(filters)
        hits = self.query(shape, k + (without is not None), method, label=label, where=where)
        classes = self.classify(shape, NEAR_CLASSES) if len(self.snapshot.prototypes.stack) else []
        searched, shown = time.perf_counter(), [hit for hit in hits if hit.id != without][:k]
        found = [
            replies.FoundImage(
                **vars(image),
                rank=rank,
                distance=hit.distance,
                percentile=hit.percentile,
                strength=hit.strength,
            )
            for rank, (hit, image) in enumerate(
                zip(shown, self.images_of(shown, inline=inline), strict=True), 1
            )
        ]
        return replies.Results(
            revision=self.revision,
            hits=found,
            classes=[
                replies.NearClass(label=printable(near.label), distance=near.distance)
                for near in classes
            ],
            milliseconds=round(1000 * (searched - started), 2),
        )

    def class_page(self, containing: str, page: slice) -> replies.ClassPage:
        """Some of the classes whose label holds a text, in any case. Closer matches come first."""
        labels = [printable(label) for label in self.snapshot.labels]
        codes = matching(labels, containing)
        samples, sizes = self._classes
        classes = [
            replies.Class(
                label=labels[code],
                images=int(sizes[code]),
                thumbnail=self.thumbnail_url(int(samples[code])),
                prototypes=self._medians(code),
            )
            for code in codes[page]
        ]
        return replies.ClassPage(revision=self.revision, total=len(codes), classes=classes)

    def image_page(self, filters: Filters, page: slice, *, inline: bool) -> replies.ImagePage:
        """Some of the images that pass `filters`, in the order in which they were indexed."""
        snapshot, rows = self.snapshot, self.filtered(filters)
        of_class = filters.label is not None and len(rows)
        return replies.ImagePage(
            revision=self.revision,
            total=len(rows),
            images=self.images_of(snapshot.members(rows[page]), inline=inline),
            prototypes=self._medians(int(snapshot.label_codes[rows[0]])) if of_class else [],
        )

    def filtered(self, filters: Filters) -> np.ndarray:
        """The listed rows that pass `filters`."""
        label, where = self._stored(filters)
        return listed_rows(self.snapshot, label, None, where)

    def values(self, key: str) -> dict[str, str]:
        """Each value that items have for a key of `where`, by its printable form."""
        if key not in self._values:
            if key not in self._keys:
                return {}
            self._values[key] = {printable(value): value for value in self._values_of(key)}
        return self._values[key]

    def stored_text(self, key: str, shown: str) -> str:
        """The label or other value that a client knows by its printable form."""
        return self.values(key).get(shown, shown) if "\\" in shown else shown

    def key_of(self, item: int) -> str | None:
        """A word for an item's place and content, under which its pictures may be cached."""
        ids, keys = self._by_id
        at = int(ids.searchsorted(item)) if 0 < item < ID_LIMIT else len(ids)
        return keys[at].tobytes().hex() if at < len(ids) and ids[at] == item else None

    def item(self, number: int) -> Item:
        """The record of the item with this id."""
        name = self.member(number).name
        with self.folder.read() as catalogue:
            item = catalogue.items("id", [number]).get(number)
        if item is None or item.name != name:  # a writer has just replaced it
            raise InvalidInputError(f"no indexed image has the id {number}")
        return item

    def scan_of(self, item: Item) -> Scan | None:
        """The page that an item lies on. None if its original has gone or changed."""
        return self.scans.original(self.source, item, self.snapshot.options.max_pixels)

    def image(self, member: Member, png: bytes | None = None) -> replies.Image:
        """An image, with the URL of its thumbnail or with `png` in its place."""
        return replies.Image(
            id=member.id,
            path=printable(member.path),
            label=member.label and printable(member.label),
            group=member.group and printable(member.group),
            page=member.page,
            box=member.box,
            meta={printable(key): printable(value) for key, value in member.meta.items()},
            thumbnail=data_uri(png) if png else self.thumbnail_url(member.id),
        )

    def images_of(self, members: Sequence[Member], *, inline: bool) -> list[replies.Image]:
        """With `inline`, thumbnails come as data URLs, which spares a request for each."""
        if not inline:
            return [self.image(member) for member in members]
        pngs = {member.id: self._thumbnails.get(self.key_of(member.id)) for member in members}
        new = [member for member in members if pngs[member.id] is None]
        thumbnails, deadline = Thumbnails(self, new), time.thread_time() + INLINE_SECONDS
        for member in new:
            if time.thread_time() < deadline:
                pngs[member.id] = self.thumbnail(member, thumbnails)
        return [self.image(member, pngs[member.id]) for member in members]

    def thumbnail(self, member: Member, thumbnails: Thumbnails | None = None) -> bytes:
        """A PNG, kept until there are too many."""
        key = self.key_of(member.id)
        png = self._thumbnails.get(key)
        if png is None:
            thumbnails = thumbnails or Thumbnails(self, [member])
            png = self._cut_from_scan(thumbnails.item(member))
            png = png or thumbnails.png(member, THUMBNAIL_SIDE)
            if png is None:
                raise InvalidInputError(f"no indexed image has the id {member.id}")
            if len(self._thumbnails) >= KEPT_THUMBNAILS:
                self._thumbnails.clear()
            self._thumbnails[key] = png
        return png

    def thumbnail_url(self, item: int) -> str:
        """It stays the same when labels change, so a browser need not fetch it again."""
        return f"/api/images/{item}/thumbnail?key={self.key_of(item)}"

    def prototype_shape(self, item: int) -> Shape:
        """The Shape of the prototype with this id."""
        stack = self.snapshot.prototypes.stack
        if not 0 < item <= len(stack):
            raise InvalidInputError(f"no prototype has the id {item}")
        return stack.shape(item - 1)

    def written_prototype(self, item: int) -> Shape:
        """That Shape as its class is written, for showing only."""
        shape, stored = self.prototype_shape(item), self.snapshot.prototypes
        return written_shape(self, shape, self.snapshot.labels[stored.labels[item - 1]])

    def _medians(self, code: int) -> list[replies.ClassPrototype]:
        stored = self.snapshot.prototypes
        return [
            replies.ClassPrototype(
                id=row + 1,
                number=number,
                members=int(stored.members[row]),
                picture=f"/api/prototypes/{row + 1}/picture?revision={self.revision}",
            )
            for number, row in enumerate(np.flatnonzero(stored.labels == code).tolist(), 1)
        ]

    def _cut_from_scan(self, item: Item | None) -> bytes | None:
        """The items of a cluster lie on many pages, and the viewer's cache holds many."""
        if item and (box := item.region.box) and (scan := self.scan_of(item)):
            return png_bytes(scan.picture.crop(box).preview(THUMBNAIL_SIDE))
        return None

    def _stored(self, filters: Filters) -> tuple[str | None, Where]:
        where: dict[str, list[str | None]] = {
            key: [self.stored_text(key, value) for value in values]
            for key, values in parse_where(list(filters.where)).items()
        }
        if filters.unlabelled:
            where.setdefault("label", []).append(None)
        return filters.label and self.stored_text("label", filters.label), where

    def _values_of(self, key: str) -> list[str]:
        snapshot = self.snapshot
        if key in ("label", "group"):
            return snapshot.labels if key == "label" else snapshot.groups
        fields = snapshot.fields(snapshot.distinct.rows)
        found = {(key in FIELDS and one[key]) or one["meta"].get(key) for one in fields}
        return sorted((str(value) for value in found if value), key=natural_key)

    @cached_property
    def _values(self) -> dict[str, dict[str, str]]:
        return {}

    @cached_property
    def _keys(self) -> list[str]:
        snapshot = self.snapshot
        absent = {"group": not snapshot.groups, "page": not snapshot.rows["page"].any()}
        fields = [key for key in FIELDS if not absent.get(key)]
        return list(dict.fromkeys([*fields, *snapshot.meta_keys]))

    @cached_property
    def _by_id(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.snapshot.rows["id"])
        return self.snapshot.rows["id"][order], self.snapshot.keys[order]

    @cached_property
    def _classes(self) -> tuple[np.ndarray, np.ndarray]:
        """By label code: the id of a class's first image, and its size."""
        rows = np.flatnonzero(self.snapshot.label_codes != NONE)
        codes = self.snapshot.label_codes[rows]
        _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
        return self.snapshot.rows["id"][rows[firsts]], sizes
