"""JPEG, which can be decoded at reduced size, and JPEG 2000."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

from indexer.reading.document import open_document
from indexer.reading.picture import Picture
from indexer.reading.pillow import SIDEWAYS, density_of, orientation_of
from indexer.reading.raster import PillowReader

_DRAFT_SIDE = 900  # a JPEG is decoded at 1/2 or 1/4 if that leaves its long side this long


class JpegReader(PillowReader):
    kind, plugin = "JPEG", "Jpeg"

    def extra(self, image: Any) -> float:
        """A progressive file is held as coefficients of two bytes until its last scan."""
        return 2 * image.layers if image.info.get("progressive") else 0

    def still(self, image: Any, whole: bool) -> Picture:
        width, height = image.size
        shrink = min(max(width, height) // _DRAFT_SIDE, min(width, height), 4)
        if whole or shrink < 2 or density_of(image).stretch != (1, 1):
            return super().still(image, whole)
        image.draft(None, (width // shrink, height // shrink))
        draft = super().still(image, whole)
        if orientation_of(image) in SIDEWAYS:
            width, height = height, width
        self.file.seek(0)
        in_full = cache(partial(_in_full, self.file.read(), self.max_pixels))
        return replace(draft, width=width, height=height, in_full=in_full)


def _in_full(content: bytes, max_pixels: int) -> Picture:
    with open_document(content, max_pixels=max_pixels) as document:
        return document.picture(whole=True)


class Jpeg2000Reader(PillowReader):
    kind, plugin = "JPEG 2000", "Jpeg2K"

    def extra(self, image: Any) -> float:
        """OpenJPEG holds each sample as four bytes, and hands over a copy of one or two."""
        return 6 * len(image.getbands())
