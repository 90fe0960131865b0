"""Fonts: one page for each character that has a visible glyph, in the order of code points.

fontTools lists the characters, and FreeType draws each alone, with no shaping and no other font.
"""

import hashlib
import io
import logging
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, Any, NamedTuple

from fontTools.ttLib import TTFont, TTLibError  # type: ignore[import-untyped]
from PIL import Image, ImageDraw, ImageFont

from indexer.errors import ImageError
from indexer.reading.causes import cut_off, damaged
from indexer.reading.formats import FORMATS, check_bytes
from indexer.reading.picture import Picture, grey_array
from indexer.reading.reader import Header, Reader

EM_PIXELS = 128
_MARGIN = 16  # pixels; wide enough that a solid block is not taken for a frame
_PIXEL_BYTES = 16
_FONTS_REMEMBERED = 4
_COLOUR_TABLES = ("COLR", "CBDT", "sbix")
_NO_CHARACTERS = ("Cc", "Cs")  # control codes and surrogates, which cannot serve as labels
_UNPACKED_SIZE = slice(16, 20)  # in the header of a WOFF or WOFF2 file


class _Face(NamedTuple):
    """How to draw a font, and the character and glyph name of each page."""

    size: int
    encoding: str
    coloured: bool
    glyphs: list[tuple[str, str]]


class FontReader(Reader):
    """A collection gives its first font, and a variable font its default instance."""

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(file, max_pixels)
        content = file.read()
        known = _known_faces(hashlib.sha256(content).digest())
        if not known:
            known.append(_list_glyphs(content))
        self._face = known[0]
        self._font = _load(content, self._face)
        self.pages = len(self._face.glyphs)

    def header(self, page: int) -> Header:
        left, top, right, bottom = _bounds(self._font, self._face, self._face.glyphs[page][0])
        width, height = right - left + 2 * _MARGIN, bottom - top + 2 * _MARGIN
        return Header(width, height, _PIXEL_BYTES * width * height)

    def read(self, page: int, whole: bool) -> Picture:
        (character, glyph), coloured = self._face.glyphs[page], self._face.coloured
        left, top, right, bottom = _bounds(self._font, self._face, character)
        size = right - left + 2 * _MARGIN, bottom - top + 2 * _MARGIN
        image = Image.new("RGBA", size) if coloured else Image.new("L", size, "white")
        origin = _MARGIN - left, _MARGIN - top
        ImageDraw.Draw(image).text(origin, character, "black", self._font, embedded_color=coloured)
        if coloured:  # drawing on clear black has multiplied each colour by its opacity
            image = Image.frombytes("RGBa", size, image.tobytes()).convert("RGBA")
        # A private-use icon has no name but the one that its font gives it.
        meta = {"code_point": f"U+{ord(character):04X}", "name": unicodedata.name(character, glyph)}
        pixels = image if coloured else grey_array(image)
        return Picture(pixels, *size, kind="glyph", label=character, meta=meta)


@lru_cache(_FONTS_REMEMBERED)
def _known_faces(digest: bytes) -> list[_Face]:
    """Where the listing of a file is kept: it takes long, and each task opens the file anew."""
    return []


def _list_glyphs(content: bytes) -> _Face:
    with _tables(content) as tables:
        names, encoding = _character_map(tables)
        coloured = any(table in tables for table in _COLOUR_TABLES)
        glyphs = [
            (chr(code), name)
            for code, name in sorted(names.items())
            if unicodedata.category(chr(code)) not in _NO_CHARACTERS
        ]
        face = _Face(_size(tables), encoding, coloured, glyphs)
    if len(glyphs) > FORMATS["font"].max_pages:
        return face  # to be refused, without a look at each
    font = _load(content, face)
    if visible := [glyph for glyph in glyphs if _is_visible(font, face, glyph[0])]:
        return face._replace(glyphs=visible)
    raise ImageError("the font has no glyph that can be drawn")


@contextmanager
def _tables(content: bytes) -> Iterator[Any]:
    """A font's tables, which are parsed on first use."""
    if content.startswith(b"wOF"):
        check_bytes(int.from_bytes(content[_UNPACKED_SIZE]), "font")
    # Without a handler, remarks on harmless flaws would be printed.
    log, silence = logging.getLogger("fontTools"), logging.NullHandler()
    log.addHandler(silence)
    try:
        tables = TTFont(io.BytesIO(content), fontNumber=0, lazy=True)
        ends = (entry.offset + entry.length for entry in tables.reader.tables.values())
        if tables.flavor != "woff2" and max(ends, default=0) > len(content):
            raise cut_off()
        yield tables
    except (TTLibError, AssertionError, KeyError) as error:
        raise damaged(f"the font's tables cannot be read: {error}".rstrip(": ")) from None
    finally:
        log.removeHandler(silence)


def _character_map(tables: Any) -> tuple[dict[int, str], str]:
    """The glyph name of each code point, and FreeType's name for their encoding."""
    if "cmap" in tables:
        if names := tables.getBestCmap():
            return names, "unic"
        if symbols := tables["cmap"].getcmap(3, 0):  # dingbats, in the private use area
            return symbols.cmap, "symb"
    raise ImageError("the font does not say which Unicode characters its glyphs stand for")


def _size(tables: Any) -> int:
    """Pixels an em. A font of bitmaps can be drawn only at the sizes that it holds."""
    sizes = [EM_PIXELS]
    if "sbix" in tables:
        sizes = list(tables["sbix"].strikes)
    elif "CBLC" in tables:
        sizes = [strike.bitmapSizeTable.ppemY for strike in tables["CBLC"].strikes]
    return min(sizes, key=lambda size: abs(size - EM_PIXELS))


def _load(content: bytes, face: _Face) -> ImageFont.FreeTypeFont:
    layout = ImageFont.Layout.BASIC  # shaping would put a dotted circle under a combining mark
    return ImageFont.FreeTypeFont(io.BytesIO(content), face.size, 0, face.encoding, layout)


def _bounds(font: ImageFont.FreeTypeFont, face: _Face, character: str) -> tuple[int, int, int, int]:
    left, top, right, bottom = font.getbbox(character, "RGBA" if face.coloured else "L")
    return int(left), int(top), int(right), int(bottom)


def _is_visible(font: ImageFont.FreeTypeFont, face: _Face, character: str) -> bool:
    try:
        _, top, _, bottom = _bounds(font, face, character)
    except OSError:
        return True  # a damaged glyph keeps its page, which will give the cause
    return top < bottom
