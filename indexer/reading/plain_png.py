"""A short cut for small grey PNG files, where Pillow spends far longer setting up than decoding."""

import struct
from typing import Any

import numpy as np
from zlib_ng import zlib_ng

from indexer.reading.density import MM_AN_INCH, UNKNOWN, Density, with_density
from indexer.reading.picture import Picture
from indexer.runtime.kernel import kernel

_SIGNATURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_HEADER = struct.Struct(">IIBBBBB")
_CHUNK = struct.Struct(">I4s")
_DENSITY = struct.Struct(">IIB")
_INCH = MM_AN_INCH / 1000  # in metres
_MOST_PIXELS = 256 * 256
_WITHOUT_EFFECT = frozenset({b"bKGD", b"cHRM", b"gAMA", b"iCCP", b"sRGB", b"tIME"})
_SUB, _UP, _AVERAGE, _PAETH = 1, 2, 3, 4


def read_plain_png(content: bytes, max_pixels: int) -> Picture | None:
    """Read a small, sound, grey, opaque PNG; None for any other file."""
    if not content.startswith(_SIGNATURE):
        return None
    try:
        width, height, depth, *variant = _HEADER.unpack_from(content, len(_SIGNATURE))
        if any(variant) or depth not in (1, 2, 4, 8):
            return None
        if not 0 < width * height <= min(_MOST_PIXELS, max_pixels):
            return None
        at, parts, density = 8, [], UNKNOWN
        while True:
            length, name = _CHUNK.unpack_from(content, at)
            end = at + 8 + length
            if name == b"IEND":
                break
            if zlib_ng.crc32(content[at + 4 : end]) != int.from_bytes(content[end : end + 4]):
                return None
            if name == b"IDAT":
                parts.append(content[at + 8 : end])
            elif name == b"pHYs":
                x, y, in_metres = _DENSITY.unpack_from(content, at + 8)
                density = Density(x * _INCH, y * _INCH) if in_metres else UNKNOWN
            elif at > 8 and name not in _WITHOUT_EFFECT:
                return None
            at = end + 4
        size = height * (1 + (width * depth + 7) // 8)
        rows = bytearray(zlib_ng.decompressobj().decompress(b"".join(parts), size))
    except (struct.error, zlib_ng.error):  # type: ignore[misc]  # its stub says an instance
        return None
    pixels = np.empty((height, width), np.uint8)
    if len(rows) == size and _unfilter(np.frombuffer(rows, np.uint8), depth, pixels):
        return with_density(Picture(pixels, width, height), density, max_pixels)
    return None


@kernel
def _unfilter(rows: np.ndarray, depth: int, pixels: np.ndarray) -> bool:
    """Undo each row's prediction in place and unpack its bits. False for an unknown predictor."""
    height, width = pixels.shape
    stride, full = len(rows) // height, (1 << depth) - 1
    gain = 255 // full
    for y in range(height):
        start = y * stride + 1
        predictor = rows[start - 1]
        if predictor > _PAETH:
            return False
        left = corner = 0
        for at in range(start, start + stride - 1):
            above: Any = np.int64(rows[at - stride]) if y else 0
            guess = 0
            if predictor == _SUB:
                guess = left
            elif predictor == _UP:
                guess = above
            elif predictor == _AVERAGE:
                guess = (left + above) >> 1
            elif predictor == _PAETH:
                off_left, off_above = abs(above - corner), abs(left - corner)
                off_corner = abs(left + above - 2 * corner)
                guess = above if off_above <= off_corner else corner
                guess = left if (off_left <= off_above) & (off_left <= off_corner) else guess
            left, corner = (rows[at] + guess) & 255, above
            rows[at] = left
        for x in range(width):
            bit = x * depth
            pixels[y, x] = (rows[start + (bit >> 3)] >> (8 - depth - (bit & 7)) & full) * gain
    return True
