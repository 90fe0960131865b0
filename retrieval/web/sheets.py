"""The page that an item lies on: its pixels and its other items."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indexer.drawing.printable import printable
from indexer.reading.decode import ImageLike
from indexer.region import Box, Region
from indexer.segmentation.foreground import unpack_ink
from indexer.store.records import Item
from indexer.store.rows import NONE
from retrieval.pictures.originals import original_file
from retrieval.web import replies
from retrieval.web.scans import TILE, Scan, inked_page, level_count
from retrieval.web.view import Filters, PinnedIndex


@dataclass(frozen=True, eq=False)
class PageOf:
    """The page of the item with the id `number`. A whole image is a page of one item."""

    view: PinnedIndex
    number: int
    item: Item

    @classmethod
    def find(cls, view: PinnedIndex, number: int) -> "PageOf":
        return cls(view, number, view.item(number))

    @cached_property
    def original(self) -> Scan | None:
        return self.view.scan_of(self.item)

    @cached_property
    def scan(self) -> Scan:
        """The original, or else the stored ink of its items."""
        item = self.item
        scan = self.original or self.view.scans.kept(
            (self.view.contents, self._first),
            lambda: inked_page(item.width, item.height, self._inks()),
        )
        assert scan is not None
        return scan

    def image_with(self, box: Box) -> tuple[ImageLike, Region]:
        """What `query --crop` would be given for a box on this page."""
        file = original_file(self.view.source, self.item)
        return file or self.scan.image, Region(self.item.region.page if file else None, box)

    def opened(self, filters: Filters) -> replies.OpenSheet:
        """All that the viewer needs. Turning the page passes those where nothing is wanted."""
        view, item, layout, rows = self.view, self.item, self.view.layout, self._rows
        snapshot, wanted = view.snapshot, view.filtered(filters)
        at, turns = int(layout.numbers[rows[0]]), np.flatnonzero(layout.counts(wanted))
        earlier: list[int]
        later: list[int]
        earlier, later = (
            [] if at == NONE else snapshot.rows["id"][layout.firsts[side]].tolist()
            for side in (turns[turns < at][-1:], turns[turns > at][:1])
        )
        key = view.key_of(self._first)
        caching = f"?key={key}" if self.original else ""  # the original may come back
        return replies.OpenSheet(
            revision=view.revision,
            id=self._first,
            path=printable(item.path),
            page=item.region.page,
            width=item.width,
            height=item.height,
            original=self.original is not None,
            tiles=f"/api/pages/{self._first}/tiles/{{level}}/{{column}}/{{row}}{caching}",
            tile=TILE,
            levels=level_count(item.width, item.height),
            number=None if at == NONE else at + 1,
            total=len(layout),
            previous=earlier[0] if earlier else None,
            next=later[0] if later else None,
            items=[
                replies.PlacedItem(
                    id=number,
                    box=box,
                    label=None if code == NONE else printable(snapshot.labels[code]),
                    wanted=passes,
                )
                for (number, box), code, passes in zip(
                    self._boxes.items(),
                    snapshot.label_codes[rows].tolist(),
                    np.isin(rows, wanted).tolist(),
                    strict=True,
                )
            ],
        )

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.view.layout.rows_beside(self.view.snapshot.row_of(self.number))

    @cached_property
    def _first(self) -> int:
        layout = self.view.layout
        at = layout.numbers[self._rows[0]]
        return self.number if at == NONE else int(self.view.snapshot.rows["id"][layout.firsts[at]])

    @cached_property
    def _boxes(self) -> dict[int, Box]:
        rows, whole = self.view.snapshot.rows[self._rows], (0, 0, self.item.width, self.item.height)
        pairs = zip(rows["id"].tolist(), rows["box"].tolist(), strict=True)
        return {number: tuple(box) if any(box) else whole for number, box in pairs}

    def _inks(self) -> Iterator[tuple[Box, np.ndarray]]:
        with self.view.folder.read() as catalogue:
            shapes = catalogue.sound_shapes(list(self._boxes))
        return ((self._boxes[number], unpack_ink(shape.ink)) for number, shape in shapes.items())


def sheet_page(view: PinnedIndex, filters: Filters, page: slice) -> replies.SheetPage:
    """Some of the pages on which any item passes `filters`."""
    snapshot, layout, listed = view.snapshot, view.layout, view.snapshot.distinct
    numbers = np.flatnonzero(layout.counts(view.filtered(filters)))
    items = layout.counts(listed.rows)
    labelled = layout.counts((listed & (snapshot.label_codes != NONE)).rows)
    pages = [
        replies.SheetCard(
            id=first.id,
            path=printable(first.path),
            page=first.page,
            items=int(items[at]),
            labelled=int(labelled[at]),
            thumbnail=f"/api/pages/{first.id}/thumbnail?key={view.key_of(first.id)}",
        )
        for at, first in zip(
            numbers[page], snapshot.members(layout.firsts[numbers[page]]), strict=True
        )
    ]
    return replies.SheetPage(revision=view.revision, total=len(numbers), pages=pages)
