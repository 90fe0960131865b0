"""One state of an index, as the API presents it."""

import time
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from indexer.drawing.printable import printable
from indexer.drawing.svg import data_uri
from indexer.errors import InvalidInputError
from indexer.pipeline.extraction import read_image
from indexer.shape import Shape
from indexer.store.records import Member
from indexer.store.rows import NONE
from indexer.store.snapshot import Snapshot
from retrieval.index import Index
from retrieval.pictures.thumbnails import Thumbnails
from retrieval.pictures.written import written_shape
from retrieval.search.filters import listed_rows
from retrieval.search.readings import nearer_reading
from retrieval.web import replies

THUMBNAIL_SIDE = 160
KEPT_THUMBNAILS = 2048
# Hits wait for this much work on their thumbnails, and the rest are fetched by URL. It is CPU time:
# on a busy machine, a request for each thumbnail would only be slower still.
INLINE_SECONDS = 0.05
NEAR_CLASSES = 3


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The largest upload, as a file and once decoded."""

    bytes: int = 20 * 2**20
    pixels: int = 50_000_000


class PinnedIndex(Index):
    """An Index that stays at one snapshot, so that ids mean the same throughout a request."""

    def __init__(self, index: Index, snapshot: Snapshot, limits: Limits) -> None:
        super().__init__(index.directory, jobs=index.jobs)
        self.folder = index.folder
        self._snapshot, self.limits, self.revision = snapshot, limits, snapshot.revision
        self.identity: str = snapshot.derived.facts["identity"]
        self._thumbnails: dict[int, bytes] = {}

    @property
    def snapshot(self) -> Snapshot:
        return self._snapshot

    @cached_property
    def source(self) -> Path | None:
        """Found once, and not for each thumbnail."""
        return super().source

    def summary(self) -> replies.Summary:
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
        )

    def uploaded_shape(self, content: bytes) -> Shape:
        """The Shape of a file that a client sent."""
        readings = read_image(content, self.snapshot.settings, max_pixels=self.limits.pixels)
        return nearer_reading(self.snapshot, readings.shapes)

    def search(
        self,
        shape: Shape,
        *,
        k: int,
        method: str = "rerank",
        label: str | None = None,
        without: int | None = None,
        inline: bool = False,
    ) -> replies.Results:
        """The k nearest images but the one with the id `without`.

        With `inline`, thumbnails come as data URLs, which spares a browser a request for each.
        """
        started = time.perf_counter()
        hits = self.query(shape, k + (without is not None), method, label=self._stored(label))
        classes = self.classify(shape, NEAR_CLASSES) if len(self.snapshot.prototypes.stack) else []
        searched, deadline = time.perf_counter(), time.thread_time() + INLINE_SECONDS
        shown, found = [hit for hit in hits if hit.id != without][:k], []
        thumbnails = Thumbnails(self, shown if inline else ())
        for rank, hit in enumerate(shown, 1):
            in_time = inline and time.thread_time() < deadline
            found.append(
                replies.FoundImage(
                    **vars(self.image(hit, self.thumbnail(hit, thumbnails) if in_time else None)),
                    rank=rank,
                    distance=hit.distance,
                    percentile=hit.percentile,
                    strength=hit.strength,
                )
            )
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
        wanted = unicodedata.normalize("NFC", containing).casefold()
        codes = [code for code, label in enumerate(self._labels) if wanted in label.casefold()]
        if wanted:
            codes.sort(key=lambda code: len(self._labels[code]))
        samples, sizes = self._classes
        classes = [
            replies.Class(
                label=self._labels[code],
                images=int(sizes[code]),
                thumbnail=self._thumbnail_url(int(samples[code])),
                prototypes=self._medians(code),
            )
            for code in codes[page]
        ]
        return replies.ClassPage(revision=self.revision, total=len(codes), classes=classes)

    def image_page(self, label: str | None, page: slice) -> replies.ImagePage:
        """Some of the images of a class, or of all, in the order in which they were indexed."""
        snapshot = self.snapshot
        rows = listed_rows(snapshot, self._stored(label), None)
        return replies.ImagePage(
            revision=self.revision,
            total=len(rows),
            images=[self.image(member) for member in snapshot.members(rows[page])],
            prototypes=[] if label is None else self._medians(int(snapshot.label_codes[rows[0]])),
        )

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
            thumbnail=data_uri(png) if png else self._thumbnail_url(member.id),
        )

    def thumbnail(self, member: Member, thumbnails: Thumbnails | None = None) -> bytes:
        """A PNG, kept until there are too many."""
        png = self._thumbnails.get(member.id)
        if png is None:
            png = (thumbnails or Thumbnails(self, [member])).png(member, THUMBNAIL_SIDE)
            if png is None:
                raise InvalidInputError(f"no indexed image has the id {member.id}")
            if len(self._thumbnails) >= KEPT_THUMBNAILS:
                self._thumbnails.clear()
            self._thumbnails[member.id] = png
        return png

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

    def _thumbnail_url(self, item: int) -> str:
        return f"/api/images/{item}/thumbnail?revision={self.revision}"

    def _stored(self, label: str | None) -> str | None:
        """The label that a client knows by its printable form."""
        return label and self._escaped.get(label, label)

    @cached_property
    def _labels(self) -> list[str]:
        return [printable(label) for label in self.snapshot.labels]

    @cached_property
    def _escaped(self) -> dict[str, str]:
        pairs = zip(self._labels, self.snapshot.labels, strict=True)
        return {shown: stored for shown, stored in pairs if shown != stored}

    @cached_property
    def _classes(self) -> tuple[np.ndarray, np.ndarray]:
        """By label code: the id of a class's first image, and its size."""
        rows = np.flatnonzero(self.snapshot.label_codes != NONE)
        codes = self.snapshot.label_codes[rows]
        _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
        return self.snapshot.rows["id"][rows[firsts]], sizes
