"""Small pictures of indexed images and of queries."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from PIL import Image

from indexer.drawing.figure import shape_drawing
from indexer.drawing.svg import png_bytes
from indexer.errors import InvalidInputError, StoreError, check_count
from indexer.pipeline.extraction import page_of
from indexer.pipeline.open_index import OpenIndex
from indexer.reading.budget import turn
from indexer.reading.decode import ImageLike, decode
from indexer.reading.picture import Picture
from indexer.region import WHOLE, Region
from indexer.segmentation.channels import rgba_of
from indexer.segmentation.foreground import unpack_ink
from indexer.shape import Shape
from indexer.store.records import ID_LIMIT, Item, Member
from retrieval.pictures.originals import original_page
from retrieval.pictures.raster import to_image
from retrieval.pictures.surroundings import surroundings

SIDE = 96


class Thumbnails:
    """Pictures of some `members` of an index, whose records are read in one transaction.

    The index may have changed since they were found. One that was made anew, or restored from a
    backup, may have given an id to another item. So a member is shown only while its id still
    stands for its name.
    """

    def __init__(self, index: OpenIndex, members: Iterable[Member]) -> None:
        self._index, self._source = index, index.source
        self._max_pixels = index.snapshot.options.max_pixels
        self.settings = index.snapshot.settings
        self._items: dict[int, Item] = {}
        self._inks: dict[int, bytes] = {}
        if names := {member.id: member.name for member in members if 0 < member.id < ID_LIMIT}:
            with suppress(StoreError), index.folder.read() as catalogue:
                stored = catalogue.items("id", list(names))
                self._items = {n: item for n, item in stored.items() if item.name == names[n]}
                ids = list(self._items)
                self._inks = {n: shape.ink for n, shape in catalogue.sound_shapes(ids).items()}

    def png(self, member: Member, side: int = SIDE) -> bytes | None:
        """The original, or else the stored ink, or else the Shape. None if the member has gone."""
        with turn():
            if page := self.page(member):
                return _encoded((page.crop(member.box) if member.box else page).preview(side))
        if (ink := self.ink(member)) is not None:
            return _encoded(decode(255 - ink if ink.ndim == 2 else rgba_of(ink)).preview(side))
        shape = self.shape(member)
        return None if shape is None else _encoded(to_image(shape_drawing(shape, side)))

    def in_its_line(self, member: Member) -> bytes | None:
        """A JPEG of the page round a boxed item, which is framed. None without the original."""
        with turn():
            page = self.page(member) if member.box else None
            return surroundings(page, member.box) if page and member.box else None

    def ink(self, member: Member) -> np.ndarray | None:
        """The stored ink; None if it is damaged or the member has gone."""
        return unpack_ink(self._inks[member.id]) if member.id in self._inks else None

    def shape(self, member: Member) -> Shape | None:
        """The stored Shape; None if the member has gone."""
        snapshot = self._index.snapshot
        with suppress(InvalidInputError):
            row = snapshot.row_of(member.id)
            if snapshot.members([row])[0].name == member.name:
                return snapshot.stack.shape(row)
        return None

    def item(self, member: Member) -> Item | None:
        """The record; None if the member has gone."""
        return self._items.get(member.id)

    def origin(self, member: Member) -> int:
        """The `Origin` of a member that is still there."""
        return self._items[member.id].origin

    def page(self, member: Member) -> Picture | None:
        """The page of the original; None if that has gone or changed."""
        item = self._items.get(member.id)
        return item and original_page(self._source, item, self._max_pixels)


def thumbnail(index: OpenIndex, member: Member, side: int = SIDE) -> bytes:
    """A PNG of an indexed image or region, at most `side` pixels long and never enlarged.

    The original is read only if it lies under the source and still has the indexed content;
    otherwise the stored ink is shown, or failing that the stored Shape.
    """
    png = Thumbnails(index, [member]).png(member, check_count("side", side))
    if png is None:
        raise InvalidInputError(f"no indexed image has the id {member.id} and is {member.name}")
    return png


def image_thumbnail(
    image: ImageLike | Shape, side: int = SIDE, *, region: Region = WHOLE, max_pixels: int
) -> bytes:
    """A PNG of anything that can be searched with. Raises ImageError if it cannot be read."""
    if isinstance(image, Shape):
        return _encoded(to_image(shape_drawing(image, side)))
    with turn():
        page = page_of(image, region, max_pixels)
        return _encoded((page.crop(region.box) if region.box else page).preview(side))


def _encoded(image: Image.Image) -> bytes:
    red, green, blue = image.split()
    return png_bytes(red if red.tobytes() == green.tobytes() == blue.tobytes() else image)
