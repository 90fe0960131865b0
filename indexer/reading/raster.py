"""Formats of one page that Pillow decodes, and the base of those with modules of their own."""

import struct
from functools import cache
from importlib import import_module
from typing import IO, Any

from PIL import ExifTags, Image

from indexer.errors import ImageError
from indexer.reading.animation import check_frames, finished_frame, gif_frames
from indexer.reading.causes import UNSUPPORTED
from indexer.reading.density import UNKNOWN, Density
from indexer.reading.picture import Picture
from indexer.reading.pillow import (
    BAD_HEADER,
    SIDEWAYS,
    as_shown,
    open_header,
    pixel_bytes,
    pixel_limit,
    stored_pixels,
)
from indexer.reading.reader import Header, Reader

_FRAME_BYTES = 16  # a pixel, for the canvases on which an animation is composed


class PillowReader(Reader):
    """A still image or an animation.

    kind, plugin: the format's name in messages, and the prefix of Pillow's module and class.
    working: the bytes a pixel that the decoder holds beside the image.
    `benchmarks/memory.py` sets the estimates beside what is measured.
    """

    kind: str
    plugin: str
    working: float = 0

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(file, max_pixels)
        self._unread: Any = None

    def header(self, page: int) -> Header:
        image = self._unread = self._unread or self.open()
        (width, height), cost = image.size, pixel_bytes(image)
        if self.frames(image) > 1:
            cost += _FRAME_BYTES
        density = Density(*image.info["dpi"]) if "dpi" in image.info else UNKNOWN
        # Once the decoder is done, turning or stretching the picture takes a copy of it.
        copy = (1 if cost <= 3 else 4) * max(density.stretch) ** 2
        return Header(width, height, int(width * height * (cost + max(self.extra(image), copy))))

    def is_sideways(self, page: int) -> bool:
        """The PNG reader's own `getexif` would decode all the pixels."""
        self._unread = self._unread or self.open()
        return Image.Image.getexif(self._unread).get(ExifTags.Base.Orientation) in SIDEWAYS

    def read(self, page: int, whole: bool) -> Picture:
        image, self._unread = self._unread or self.open(), None
        if (frames := self.frames(image)) > 1:
            check_frames(frames, image.width * image.height, self.max_pixels)
            with pixel_limit(2 * image.width * image.height, self.max_pixels):
                image = finished_frame(image, frames, self.open)
                return as_shown(stored_pixels(image), image, self.max_pixels)
        return self.still(image, whole)

    def open(self) -> Any:
        """The file as a PIL image that is not yet decoded."""
        try:
            return open_header(_plugin_class(self.plugin), self.file, self.max_pixels)
        except BAD_HEADER as error:
            if UNSUPPORTED.search(str(error)):
                raise
            raise ImageError(f"the {self.kind} header is damaged or cut off") from error

    def frames(self, image: Any) -> int:
        """The number of frames in the animation; 1 for a still image."""
        return getattr(image, "n_frames", 1)

    def extra(self, image: Any) -> float:
        """`working`, for a format in which that depends on the header."""
        return self.working

    def still(self, image: Any, whole: bool) -> Picture:
        """Decode an image of one frame."""
        return as_shown(stored_pixels(image), image, self.max_pixels)


@cache
def _plugin_class(prefix: str) -> Any:
    return getattr(import_module(f"PIL.{prefix}ImagePlugin"), f"{prefix}ImageFile")


class GifReader(PillowReader):
    kind, plugin = "GIF", "Gif"

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(file, max_pixels)
        self._frames = gif_frames(file)

    def frames(self, image: Any) -> int:
        return self._frames


class WebpReader(PillowReader):
    kind, plugin, working = "WebP", "WebP", 13

    def header(self, page: int) -> Header:
        """The size is read here, since opening the file already allocates two canvases."""
        self.file.seek(12)
        chunk, data = struct.unpack("4s4x10s", self.file.read(18).ljust(18, b"\0"))
        cost = 4 + self.working
        if chunk == b"VP8X":
            width, height = (1 + int.from_bytes(data[at : at + 3], "little") for at in (4, 7))
            cost += 8 if data[0] & 2 else 0  # an animation
        elif chunk == b"VP8L":
            bits = int.from_bytes(data[1:5], "little")
            width, height = 1 + (bits & 0x3FFF), 1 + (bits >> 14 & 0x3FFF)
        else:
            width, height = (side & 0x3FFF for side in struct.unpack("<6xHH", data))
        return Header(width, height, int(width * height * cost))


class AvifReader(PillowReader):
    kind, plugin, working = "AVIF", "Avif", 14

    def still(self, image: Any, whole: bool) -> Picture:
        with pixel_limit(2 * image.width * image.height, self.max_pixels):
            image.load()  # its decoder takes only half of Pillow's limit
        return super().still(image, whole)


class TgaReader(PillowReader):
    kind, plugin = "TGA", "Tga"

    def still(self, image: Any, whole: bool) -> Picture:
        if image.mode == "RGBA" and not image.getextrema()[3][1]:
            image = image.convert("RGB")  # many programs leave a fourth byte of zero unused
        return super().still(image, whole)


class BmpReader(PillowReader):
    kind, plugin = "BMP", "Bmp"


class PnmReader(PillowReader):
    kind, plugin, working = "PNM", "Ppm", 8  # plain and deep files are gathered in Python


class QoiReader(PillowReader):
    kind, plugin, working = "QOI", "Qoi", 8


class PcxReader(PillowReader):
    kind, plugin = "PCX", "Pcx"


class IcoReader(PillowReader):
    kind, plugin = "ICO", "Ico"
