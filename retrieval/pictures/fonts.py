"""A font for each line of a PNG, from those on this system."""

import unicodedata
from functools import cache, lru_cache

from PIL import ImageFont

Font = ImageFont.FreeTypeFont

# Fonts of wide coverage on Linux, macOS and Windows. Pillow looks for them by file name.
GENERAL = (
    "NotoSans-Regular.ttf",
    "DejaVuSans.ttf",
    "Arial Unicode.ttf",
    "segoeui.ttf",
    "NotoSansCJK-Regular.ttc",
    "wqy-microhei.ttc",
    "DroidSansFallbackFull.ttf",
    "msyh.ttc",
    "malgun.ttf",
    "Nirmala.ttf",
)
UNASSIGNED = "\U0010ffff"  # no font has it, so it shows a font's box for what it lacks
PROBE_SIZE = 16


def legible(text: str, size: int) -> tuple[str, Font]:
    """`text` and the font that shows most of it. What that cannot show is spelled as U+XXXX."""
    letters = set(text)
    scripts = sorted({unicodedata.name(c, "?").split()[0].title() for c in letters if c > "~"})
    best, lacking = None, _lacking(None, letters)
    for name in (*GENERAL, *(f"NotoSans{script}-Regular.ttf" for script in scripts)):
        if not lacking:
            break
        if _font(name, PROBE_SIZE) and len(missing := _lacking(name, letters)) < len(lacking):
            best, lacking = name, missing
    font = _font(best, size)
    assert font is not None
    backwards = [c for c in text if unicodedata.bidirectional(c) in ("R", "AL")]
    if len(backwards) > 1 and font.layout_engine != ImageFont.Layout.RAQM:
        lacking |= set(backwards)  # the basic layout would run them from left to right
    return "".join(f"U+{ord(c):04X} " if c in lacking else c for c in text).rstrip(), font


def _lacking(name: str | None, letters: set[str]) -> set[str]:
    box = _glyph(name, UNASSIGNED)
    return {c for c in letters if c > "~" and _glyph(name, c) == box}


@lru_cache(maxsize=4096)
def _glyph(name: str | None, letter: str) -> bytes:
    font = _font(name, PROBE_SIZE, ImageFont.Layout.BASIC)
    return bytes(font.getmask(letter)) if font else b""


@cache
def _font(name: str | None, size: int, layout: ImageFont.Layout | None = None) -> Font | None:
    """The font of that file name, if it is installed; Pillow's own for no name."""
    try:
        font = ImageFont.truetype(name, size, layout_engine=layout) if name else None
    except OSError:
        return None
    return font or ImageFont.load_default(size)  # type: ignore[return-value]
