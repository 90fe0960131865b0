"""Text for a PNG, in fonts of this system that have its letters."""

import unicodedata
from functools import cache, lru_cache
from typing import cast

from PIL import ImageFont, features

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
BUILT_IN = ""  # Pillow's own font, which has little but ASCII
UNASSIGNED = "\U0010ffff"  # no font has it, so it shows a font's box for what it lacks
PROBE_SIZE = 16


def runs(text: str, size: int) -> list[tuple[str, Font]]:
    """`text` in pieces from left to right, each with a font that has all its letters.

    A letter that no font can show is spelled as U+XXXX, never left as a box.
    """
    # Without a shaping engine, a word that is read from the right would come out backwards.
    unshaped = not features.check("raqm") and sum(map(_right_to_left, text)) > 1
    pieces: list[list[str]] = []
    for letter in text:
        names = [pieces[-1][1]] if pieces else []
        names += [*GENERAL, BUILT_IN, f"NotoSans{_script(letter)}-Regular.ttf"]
        name = next((name for name in names if _has(name, letter)), None)
        if name is None or (unshaped and _right_to_left(letter)):
            letter = f"[U+{ord(letter):04X}]"
            name = next(name for name in names if all(_has(name, part) for part in letter))
        # A slash stands alone, or a right-to-left folder would change places with its file.
        if pieces and pieces[-1][1] == name and "/" not in (letter, pieces[-1][0]):
            pieces[-1][0] += letter
        else:
            pieces.append([letter, name])
    return [(piece, _font(name, size)) for piece, name in pieces]


def _script(letter: str) -> str:
    return unicodedata.name(letter, "?").split()[0].title()


def _right_to_left(letter: str) -> bool:
    return unicodedata.bidirectional(letter) in ("R", "AL")


@lru_cache(maxsize=8192)
def _has(name: str, letter: str) -> bool:
    if not (font := _probe(name)):
        return False
    own, box = (font.getmask(text) for text in (letter, UNASSIGNED))
    return letter == " " or (own.size, bytes(own)) != (box.size, bytes(box))


@cache
def _probe(name: str) -> Font | None:
    """The font without shaping, which would put a dotted circle under a mark; None if absent."""
    try:
        return _font(name, PROBE_SIZE, ImageFont.Layout.BASIC)
    except OSError:
        return None


@cache
def _font(name: str, size: int, layout: ImageFont.Layout | None = None) -> Font:
    if name == BUILT_IN:
        return cast(Font, ImageFont.load_default(size))
    return ImageFont.truetype(name, size, layout_engine=layout)
