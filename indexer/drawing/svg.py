"""A Drawing as SVG that stands alone or inline: it has no ids, styles, scripts or links."""

import io
import unicodedata
from base64 import b64encode
from collections import defaultdict
from html import escape

from PIL import Image

from indexer.drawing.marks import (
    PAPER,
    Area,
    Bitmap,
    Drawing,
    Inset,
    Mark,
    Strokes,
    Text,
    shortened,
)
from indexer.drawing.printable import printable

OPENING = '<svg xmlns="http://www.w3.org/2000/svg" data-maker="shapemover"'
JPEG_QUALITY = 80
LETTER_WIDTH = 0.58  # of the font's size; the viewer chooses the font, so this is an estimate


def to_svg(drawing: Drawing) -> str:
    """The drawing as one `<svg>` element."""
    size = f'width="{drawing.width}" height="{drawing.height}"'
    title = drawing.title and f"<title>{escape(printable(drawing.title))}</title>"
    return (
        f'{OPENING} {size} role="img" stroke-linecap="round" '
        f'viewBox="0 0 {drawing.width} {drawing.height}" font-family="system-ui, sans-serif">'
        f'{title}<rect {size} fill="{PAPER}"/>{"".join(map(_element, drawing.marks))}</svg>'
    )


def png_bytes(image: Image.Image) -> bytes:
    """An image as the content of a PNG file."""
    content = io.BytesIO()
    image.save(content, "PNG")
    return content.getvalue()


def jpeg_bytes(image: Image.Image) -> bytes:
    """An image as the content of a JPEG file: a scan takes ten times the room as a PNG."""
    content = io.BytesIO()
    image.save(content, "JPEG", quality=JPEG_QUALITY, subsampling=0, optimize=True)
    return content.getvalue()


def data_uri(content: bytes, kind: str = "png") -> str:
    """An image file as the `src` of an image that needs none."""
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def _element(mark: Mark) -> str:
    match mark:
        case Strokes():
            return _strokes(mark)
        case Area(loops, colour, opacity):
            outlines = (" ".join(f"{x:.1f} {y:.1f}" for x, y in loop.tolist()) for loop in loops)
            path = "".join(f"M{outline}z" for outline in outlines)
            return f'<path d="{path}" fill="{colour}" opacity="{opacity:g}" fill-rule="evenodd"/>'
        case Text():
            return _text(mark)
        case Bitmap(x, y, width, height, image, lossy):
            source = data_uri(jpeg_bytes(image), "jpeg") if lossy else data_uri(png_bytes(image))
            return (
                f'<image x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
                f'preserveAspectRatio="none" href="{source}"/>'
            )
        case Inset(x, y, drawing):
            return f'<g transform="translate({x} {y})">{"".join(map(_element, drawing.marks))}</g>'


def _strokes(strokes: Strokes) -> str:
    """Strokes of one pen share a path, which keeps a page of hundreds of plans small."""
    pens = defaultdict(list)
    for (x, y), (to_x, to_y), width, colour in strokes.each():
        step = "h0" if (x, y) == (to_x, to_y) else f"l{to_x - x:.1f} {to_y - y:.1f}"
        pens[colour, round(width, 1)].append(f"M{x:.1f} {y:.1f}{step}")
    return "".join(
        f'<path d="{"".join(steps)}" stroke="{colour}" stroke-width="{width:g}"/>'
        for (colour, width), steps in pens.items()
    )


def _text(mark: Text) -> str:
    whole = printable(mark.text)
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in whole)
    width = mark.size * (wide + LETTER_WIDTH * (len(whole) - wide))
    shown = whole if width <= mark.room else shortened(whole, int(len(whole) * mark.room / width))
    tip = "" if shown == whole else f"<title>{escape(whole)}</title>"
    if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in shown):
        shown = shown.replace("/", "\N{LRM}/")  # or a folder would change places with its file
    return (
        f'<text x="{mark.x:g}" y="{mark.y:g}" font-size="{mark.size:g}" fill="{mark.colour}" '
        f'text-anchor="{mark.anchor}">{escape(shown)}{tip}</text>'
    )
