"""Small pictures of indexed images and of queries."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from indexer.drawing.figure import shape_drawing
from indexer.drawing.svg import png_bytes
from indexer.errors import ImageError, InvalidInputError, StoreError, check_count
from indexer.scan import file_status
from indexer.shape import Shape
from indexer.shapes.decode import Box, ImageLike, Picture, decode
from indexer.store.records import Member, digest_of
from retrieval.pictures.raster import to_image

if TYPE_CHECKING:
    from retrieval.index import Index

SIDE = 96


def thumbnail(index: "Index", member: Member, side: int = SIDE) -> bytes:
    """A PNG of an indexed image or region, at most `side` pixels long and never enlarged.

    Only `member.id` is trusted. The original is read only if it lies under the source and still
    has the indexed content; otherwise the stored ink is shown, or failing that the stored Shape.
    """
    check_count("side", side)
    with suppress(StoreError):
        picture = _original(index, member.id) or decode(255 - index.stored_ink(member.id))
        return _encoded(picture.preview(side))
    return _encoded(to_image(shape_drawing(index.stored_shape(member.id), side)))


def image_thumbnail(
    image: ImageLike | Shape, side: int = SIDE, *, crop: Box | None = None, max_pixels: int
) -> bytes:
    """A PNG of anything that can be searched with. Raises ImageError if it cannot be read."""
    if isinstance(image, Shape):
        return _encoded(to_image(shape_drawing(image, side)))
    picture = decode(image, max_pixels=max_pixels, whole=crop is not None)
    return _encoded((picture.crop(crop) if crop else picture).preview(side))


def _original(index: "Index", item_id: int) -> Picture | None:
    snapshot, source = index.snapshot, index.source
    snapshot.row_of(item_id)  # refuses what is no id, before SQLite sees it
    with index.folder.read() as catalogue:
        item = catalogue.items("id", [item_id]).get(item_id)
    if item is None:
        raise InvalidInputError(f"no indexed image has the id {item_id}")
    if source is None or item.stamp is None:
        return None
    with suppress(OSError, RuntimeError, ImageError):  # RuntimeError is a loop of links
        path = (source / item.path).resolve()
        if not (path.is_relative_to(source) and path.is_file()):
            return None
        status = file_status(path.stat())
        if status[0] != item.size or (status[1] != item.stamp and digest_of(path) != item.digest):
            return None
        if item.box is None:
            return decode(path, max_pixels=snapshot.options.max_pixels)
        return _page(path, item.digest, snapshot.options.max_pixels).crop(item.box)
    return None


@lru_cache(maxsize=2)
def _page(path: Path, digest: bytes, max_pixels: int) -> Picture:
    """A page is decoded once for a run of its regions. `digest` keeps the cache true."""
    return decode(path, max_pixels=max_pixels, whole=True)


def _encoded(image: Image.Image) -> bytes:
    red, green, blue = image.split()
    return png_bytes(red if red.tobytes() == green.tobytes() == blue.tobytes() else image)
