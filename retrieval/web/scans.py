"""The pixels of whole pages, cut into tiles so that a browser never holds a huge scan."""

import io
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from math import ceil, log2
from pathlib import Path

import numpy as np
from PIL import Image

from indexer.errors import ImageError, InvalidInputError
from indexer.reading.budget import turn
from indexer.reading.decode import decode
from indexer.reading.picture import Picture
from indexer.region import Box
from indexer.segmentation.channels import coverage_of
from indexer.store.records import Item
from retrieval.pictures.originals import original_file

TILE, QUALITY = 1024, 88
MAGNIFIED_SIDE = 512  # a smaller picture is shown enlarged, where JPEG's faults would stand out
KEPT_BYTES = 300_000_000  # the latest page is kept, however large
GROUND = (176, 180, 188)  # under a transparent sheet, whose ink may be dark or light
LOCKS = 64


def level_count(width: int, height: int) -> int:
    """How many sizes, each half the one before, it takes to reach a single tile."""
    return 1 + max(ceil(log2(max(width, height) / TILE)), 0)


class Scan:
    """A decoded page. Its smaller sizes are made when they are first asked for."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture.in_full() if picture.in_full else picture
        pixels, grey = self.picture.pixels, isinstance(self.picture.pixels, np.ndarray)
        self.image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
        self.bytes = picture.width * picture.height * (1 if grey else 4) * 4 // 3
        small = max(self.image.size) <= TILE
        self._levels = {0: self.picture.preview(TILE) if small else self.image}

    def tile(self, level: int, column: int, row: int) -> bytes:
        """A JPEG of a square of the page, at 1 / 2**level of its size."""
        if level >= level_count(*self.image.size):
            raise InvalidInputError("the page has no such level")
        image, left, top = self._level(level), column * TILE, row * TILE
        if left >= image.width or top >= image.height:
            raise InvalidInputError("the page has no such tile")
        right, bottom = min(left + TILE, image.width), min(top + TILE, image.height)
        return _jpeg(image.crop((left, top, right, bottom)))

    def overview(self, side: int) -> bytes:
        """A JPEG of the whole page."""
        image = self._level(level_count(*self.image.size) - 1).copy()
        image.thumbnail((side, side))
        return _jpeg(image)

    def _level(self, level: int) -> Image.Image:
        if level not in self._levels:
            self._levels[level] = self.image.reduce(2**level)
        return self._levels[level]


class Scans:
    """The pages that were used last. Threads that want the same one decode it once."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, Scan] = OrderedDict()
        self._keeping = threading.Lock()
        self._making = [threading.Lock() for _ in range(LOCKS)]

    def original(self, source: Path | None, item: Item, max_pixels: int) -> Scan | None:
        """The page that an item lies on, as it was indexed. None if it has gone or changed."""

        def read() -> Picture | None:
            path, page = original_file(source, item), item.region.page
            try:
                return decode(path, page=page, max_pixels=max_pixels, whole=True) if path else None
            except ImageError:
                return None

        return self.kept((item.digest, item.region.page), read)

    def kept(self, key: Hashable, make: Callable[[], Picture | None]) -> Scan | None:
        """The page that is kept under `key`, or else the one that `make` gives."""
        with self._making[hash(key) % LOCKS]:
            if (scan := self._kept.get(key)) is None:
                with turn():
                    if (picture := make()) is None:
                        return None
                    scan = Scan(picture)
            with self._keeping:
                self._kept[key] = scan
                self._kept.move_to_end(key)
                held = sum(one.bytes for one in self._kept.values())
                while held > KEPT_BYTES and len(self._kept) > 1:
                    held -= self._kept.popitem(last=False)[1].bytes
        return scan


def inked_page(width: int, height: int, inks: Iterable[tuple[Box, np.ndarray]]) -> Picture:
    """A white page with each item's stored ink in the middle of its box."""
    page = Image.new("L", (width, height), 255)
    for (x, y, across, down), ink in inks:
        mask = Image.fromarray(coverage_of(ink))
        scale = min(across / mask.width, down / mask.height)
        mask = mask.resize((ceil(scale * mask.width), ceil(scale * mask.height)))
        page.paste(0, (x + (across - mask.width) // 2, y + (down - mask.height) // 2), mask)
    return Picture(np.asarray(page), width, height)


def _jpeg(image: Image.Image) -> bytes:
    if image.mode == "RGBA":
        ground = Image.new("RGB", image.size, GROUND)
        ground.paste(image, mask=image)
        image = ground
    quality, subsampling = (98, "4:4:4") if max(image.size) < MAGNIFIED_SIDE else (QUALITY, "4:2:0")
    image.save(content := io.BytesIO(), "JPEG", quality=quality, subsampling=subsampling)
    return content.getvalue()
