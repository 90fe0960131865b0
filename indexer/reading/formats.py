"""Which files count as images, and how large they may be. Importing this loads no image library."""

import re
from typing import NamedTuple

from indexer.errors import ImageError

# A 600 dpi scan of an A3 page has 70 million pixels.
MAX_PIXELS = 100_000_000


class Format(NamedTuple):
    """A format that is read: the prefix of its Pillow plugin's name, and its suffixes."""

    plugin: str
    suffixes: tuple[str, ...]


# By Pillow's name, in the order in which they are tried. All are decoded in this process.
FORMATS = {
    "PNG": Format("Png", (".png", ".apng")),
    "JPEG": Format("Jpeg", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo")),
    "GIF": Format("Gif", (".gif",)),
    "TIFF": Format("Tiff", (".tif", ".tiff")),
    "BMP": Format("Bmp", (".bmp",)),
    "WEBP": Format("WebP", (".webp",)),
    "PPM": Format("Ppm", (".pbm", ".pgm", ".ppm", ".pnm", ".pfm")),
    "JPEG2000": Format("Jpeg2K", (".jp2", ".j2k", ".jpx", ".jpf")),
    "AVIF": Format("Avif", (".avif",)),
    "QOI": Format("Qoi", (".qoi",)),
    "PCX": Format("Pcx", (".pcx",)),
    "TGA": Format("Tga", (".tga",)),
    "ICO": Format("Ico", (".ico",)),
}

# Formats that hold pictures and are not read.
UNREADABLE_FORMATS = {
    "SVG": (".svg", ".svgz"),
    "HEIC": (".heic", ".heif", ".hif"),
    "PDF": (".pdf", ".ai"),
    "PostScript": (".eps", ".ps"),
    "JPEG XL": (".jxl",),
    "DjVu": (".djvu", ".djv"),
    "Photoshop": (".psd", ".psb"),
    "GIMP": (".xcf",),
    "Windows metafile": (".wmf", ".emf"),
    "OpenEXR": (".exr",),
    "DICOM": (".dcm",),
    "camera raw": (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"),
}

IMAGE_SUFFIXES = frozenset(suffix for kind in FORMATS.values() for suffix in kind.suffixes)
UNREADABLE_SUFFIXES = frozenset(
    suffix for suffixes in UNREADABLE_FORMATS.values() for suffix in suffixes
)

_SIGNATURES = {
    "SVG": rb"(?s)(\xef\xbb\xbf)?\s*(<[?!].*)?<svg",
    "HEIC": rb"(?s)....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "PDF": rb"%PDF",
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "DjVu": rb"AT&TFORM",
    "Photoshop": rb"8BPS",
}


def unreadable_format(start: bytes, suffix: str) -> str | None:
    """The name of the unread format that a file's first bytes, or else its suffix, point to."""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return name
    return next((name for name, known in UNREADABLE_FORMATS.items() if suffix in known), None)


def check_size(width: int, height: int, max_pixels: int) -> None:
    """Refuse an image of more than `max_pixels`."""
    if width * height > max_pixels:
        raise too_large(f"{width}x{height}", max_pixels)


def too_large(size: str, max_pixels: int) -> ImageError:
    """The error for an image past the limit."""
    return ImageError(f"too many pixels ({size}; the limit is {max_pixels:,}): raise --max-pixels")
