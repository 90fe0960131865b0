"""PNG files, with what Pillow alone gets wrong: long metadata, and the low bytes of deep colour."""

import io
import os
import struct
from collections.abc import Callable
from typing import IO, Any, TypeVar

import numpy as np

from indexer.errors import ImageError
from indexer.reading.arrays import from_samples
from indexer.reading.causes import unsupported
from indexer.reading.picture import Picture
from indexer.reading.pillow import as_shown, load_shared
from indexer.reading.raster import PillowReader
from indexer.reading.reader import Header

_Result = TypeVar("_Result")
_CHUNK = struct.Struct(">I4s")
_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"iCCP")
_DIM = 64  # high bytes that all lie below this belong to data of 14 bits or fewer
_DEEP_BYTES = {"RGB": 14, "RGBA": 22}  # a pixel, while both bytes of each sample are joined
# For Pillow's raw modes that keep only high bytes: the raw mode that finds the low ones, and the
# channels that then hold the high and the low bytes.
_LOW_BYTES = {
    "RGB;16B": ("RGB;16L", [0, 1, 2], [0, 1, 2]),
    "RGBA;16B": ("RGBA;16L", [0, 1, 2, 3], [0, 1, 2, 3]),
    "LA;16B": ("RGBA", [0, 3], [1, 3]),
}


class PngReader(PillowReader):
    kind, plugin = "PNG", "Png"

    def header(self, page: int) -> Header:
        self.file.seek(12)
        if self.file.read(4) == b"CgBI":
            raise unsupported("PNG", "optimised for iOS apps")
        return self._despite_metadata(super().header, page)

    def read(self, page: int, whole: bool) -> Picture:
        return self._despite_metadata(super().read, page, whole)

    def extra(self, image: Any) -> float:
        return _DEEP_BYTES[image.mode] if image.png.im_rawmode in _LOW_BYTES else 0

    def still(self, image: Any, whole: bool) -> Picture:
        deep = _LOW_BYTES.get(image.png.im_rawmode)
        if deep and max(top for _, top in image.getextrema()[:3]) < _DIM:
            picture = from_samples(self._both_bytes(image, *deep))
        else:
            picture = load_shared(image, image.size)
        return as_shown(picture, image, self.max_pixels)

    def _both_bytes(self, image: Any, rawmode: str, high: list[int], low: list[int]) -> np.ndarray:
        """The 16-bit samples of `image`, by decoding it again for the bytes that Pillow drops."""
        again = self.open()
        args = (tile := again.tile[0]).args
        again.tile = [
            tile._replace(args=rawmode if isinstance(args, str) else (rawmode, *args[1:]))
        ]
        clear = image.info.get("transparency")
        samples = np.empty((image.height, image.width, len(high) + bool(clear)), np.uint16)
        for channel, (upper, lower) in enumerate(zip(high, low, strict=True)):
            samples[..., channel] = image.getchannel(upper)
            samples[..., channel] <<= 8
            samples[..., channel] |= np.asarray(again.getchannel(lower))
        if clear:
            samples[..., 3] = (samples[..., :3] != clear).any(axis=2) * np.uint16(65535)
        return samples

    def _despite_metadata(self, step: Callable[..., _Result], *arguments: Any) -> _Result:
        """Pillow refuses a file for text or a profile that is long or broken. Neither is needed."""
        try:
            return step(*arguments)
        except (ValueError, SyntaxError, ImageError):
            if (bare := _without_metadata(self.file)) is None:
                raise
        self.file = bare
        return step(*arguments)


def _without_metadata(file: IO[bytes]) -> IO[bytes] | None:
    """A copy of a PNG without its text and colour profile; None if it has neither."""
    size, bare, found = file.seek(0, os.SEEK_END), io.BytesIO(), False
    file.seek(0)
    bare.write(file.read(8))
    while len(start := file.read(_CHUNK.size)) == _CHUNK.size:
        length, name = _CHUNK.unpack(start)
        if name in _METADATA:
            file.seek(length + 4, os.SEEK_CUR)
            found = True
        else:
            bare.write(start + file.read(min(length + 4, size)))
    return bare if found else None
