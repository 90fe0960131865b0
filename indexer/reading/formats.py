"""The table of formats, and how large a file may be. Importing this loads no image library."""

import codecs
import os
import re
from functools import cache
from typing import NamedTuple

from indexer.errors import ImageError

# A 600 dpi scan of an A3 page has 70 million pixels.
MAX_PIXELS = 100_000_000
MAX_PAGES = 20_000
MAX_FRAMES = 10_000
MEGABYTE = 1_000_000
SIGNATURE_BYTES = 1024  # a PDF's header may lie this far into the file


class Format(NamedTuple):
    """A format that is read.

    reader: its Reader as "module.Class" in this package, imported when the format is first met.
    signature: a regular expression that the start of such a file matches.
    paged: whether a file may hold several pages.
    max_bytes: the limit on a file that is read whole, since no header tells what it holds.
    task_pages: how many pages make one task, where they are small and all cost about the same.
    """

    reader: str
    suffixes: tuple[str, ...]
    signature: bytes
    paged: bool = False
    max_pages: int = MAX_PAGES
    max_bytes: int | None = None
    task_pages: int | None = None


# TGA has no magic number. This is a header whose every field has a value that the format allows.
_TGA = (
    rb".(\0[\x02\x03\x0a\x0b]\0{4}.|\x01[\x01-\x03\x09-\x0b].{4}[\x0f\x10\x18\x20])"
    rb".{8}[\x01\x08\x0f\x10\x18\x20][\0-\x3f]"
)

# A licence may push the root element far into the file, so the reader has the last word.
_SVG = rb"\x1f\x8b\x08|\s*<(\?xml|!--|!DOCTYPE\s+svg|(\w+:)?svg[\s/>])"
_TPS = rb"(.*[\r\n])?[ \t]*(?i:LM3?|OUTLINES|CURVES)[ \t]*=[ \t]*\d"
# Text in which two lines in a row hold nothing but numbers.
_TABLE = rb'([^\0]*[\r\n])?([-+.,;|" \t]*+\d[-+.,;|" \t\deE]*+[\r\n]++){2}'

# The first signature that matches decides. All are decoded in this process.
FORMATS = {
    "PNG": Format("png.PngReader", (".png", ".apng"), rb"\x89PNG\r\n\x1a\n"),
    "JPEG": Format("jpeg.JpegReader", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), rb"\xff\xd8\xff"),
    "GIF": Format("raster.GifReader", (".gif",), rb"GIF8[79]a"),
    "TIFF": Format("tiff.TiffReader", (".tif", ".tiff"), rb"(II|MM)([*+]\0|\0[*+])", paged=True),
    "BMP": Format("raster.BmpReader", (".bmp",), rb"BM.{12}.\0\0\0"),
    "WebP": Format("raster.WebpReader", (".webp",), rb"RIFF....WEBP"),
    "PNM": Format("raster.PnmReader", (".pbm", ".pgm", ".ppm", ".pnm", ".pfm"), rb"P[1-6f]\s"),
    "JPEG 2000": Format(
        "jpeg.Jpeg2000Reader", (".jp2", ".j2k", ".jpx", ".jpf"), rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  "
    ),
    "AVIF": Format("raster.AvifReader", (".avif",), rb"....ftyp(m[is]f1(....){1,8})?avi[fs]"),
    "HEIC": Format(
        "heic.HeicReader", (".heic", ".heif", ".hif"), rb"....ftyp(he[iv][cxms]|m[is]f1)"
    ),
    "QOI": Format("raster.QoiReader", (".qoi",), rb"qoif"),
    "TGA": Format("raster.TgaReader", (".tga",), _TGA),
    "PCX": Format("raster.PcxReader", (".pcx",), rb"\x0a[\0\x02\x03\x05]"),
    "ICO": Format("raster.IcoReader", (".ico",), rb"\0\0\x01\0"),
    "PDF": Format("pdf.PdfReader", (".pdf", ".ai"), rb".*%PDF-\d", paged=True),
    "SVG": Format("svg.SvgReader", (".svg", ".svgz"), _SVG, max_bytes=32 * MEGABYTE),
    "font": Format(
        "font.FontReader",
        (".ttf", ".otf", ".ttc", ".otc", ".woff", ".woff2"),
        rb"(\0\x01\0\0|OTTO|true|ttcf)\0|wOF[F2]",
        paged=True,
        max_pages=100_000,  # a font has up to 65,535 glyphs, and characters may share one
        max_bytes=200 * MEGABYTE,
        task_pages=256,
    ),
    "TPS": Format(
        "tps.TpsReader",
        (".tps",),
        _TPS,
        paged=True,
        max_pages=100_000,
        max_bytes=64 * MEGABYTE,
        task_pages=128,
    ),
    "x,y table": Format("outline.TableReader", (), _TABLE, max_bytes=8 * MEGABYTE),
}

# Most files with these suffixes hold no outline: ask `coordinates.holds_outline` about each.
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xy"})

# Formats that hold pictures and are not read.
UNREADABLE_FORMATS = {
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
_PAGED_SUFFIXES = tuple(
    suffix for kind in FORMATS.values() if kind.paged for suffix in kind.suffixes
)

_UNREADABLE_SIGNATURES = {
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "DjVu": rb"AT&TFORM",
    "Photoshop": rb"8BPS",
    "PAM": rb"P7\n",
    "colour PFM": rb"PF\n",
}


def may_have_pages(name: str | os.PathLike[str]) -> bool:
    """Whether a file's name is that of a format with pages. The file is not opened."""
    return os.fspath(name).lower().endswith(_PAGED_SUFFIXES)


def task_pages(name: str) -> int | None:
    """The `task_pages` of the format that a file's name suggests."""
    name = name.lower()
    return next(
        (kind.task_pages for kind in FORMATS.values() if name.endswith(kind.suffixes)), None
    )


def as_utf8(content: bytes) -> bytes:
    """Text without its byte order mark, recoded if that says UTF-16. Other content is unchanged."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace").encode()
    return content.removeprefix(codecs.BOM_UTF8)


def identify(start: bytes, name: str) -> str:
    """The key in FORMATS of a file that begins with `start`. Raises ImageError if it has none."""
    if not start:
        raise ImageError("empty file")
    name, start = name.lower(), as_utf8(start)
    found = ""
    # Camera raw files are TIFF files whose first frame is a thumbnail.
    if not name.endswith(UNREADABLE_FORMATS["camera raw"]):
        found = next((kind for kind, signature in _signatures() if signature.match(start)), "")
    if found and found != "x,y table":  # other formats hold lines of numbers too
        return found
    foreign = [
        *(kind for kind, mark in _UNREADABLE_SIGNATURES.items() if re.match(mark, start, re.S)),
        *(kind for kind, suffixes in UNREADABLE_FORMATS.items() if name.endswith(suffixes)),
    ]
    if foreign:
        raise ImageError(f"{foreign[0]} is not a format that can be read; convert it to PNG")
    if not found:
        raise ImageError("not an image")
    return found


@cache
def _signatures() -> list[tuple[str, re.Pattern[bytes]]]:
    return [(kind, re.compile(known.signature, re.DOTALL)) for kind, known in FORMATS.items()]


def check_size(width: int, height: int, max_pixels: int) -> None:
    """Refuse an image of more than `max_pixels`."""
    if width * height > max_pixels:
        raise too_large(f"{width}x{height}", max_pixels)


def check_bytes(size: int, kind: str) -> None:
    """Refuse content of the format `kind` that is longer than its `max_bytes`."""
    if (limit := FORMATS[kind].max_bytes) and size > limit:
        raise ImageError(f"too large (the limit for {kind} files is {limit // MEGABYTE} MB)")


def too_large(size: str, max_pixels: int) -> ImageError:
    """The error for an image past the limit."""
    return ImageError(f"too many pixels ({size}; the limit is {max_pixels:,}): raise --max-pixels")
