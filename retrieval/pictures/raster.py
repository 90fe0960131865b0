"""A Drawing as anti-aliased pixels."""

from math import ceil, floor

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont

from indexer.drawing.marks import PAPER, Area, Bitmap, Drawing, Inset, Strokes, Text, shortened
from indexer.drawing.printable import printable
from retrieval.pictures.fonts import runs

SUPERSAMPLING = 3
LONGEST_LINE = 400  # characters; no drawing has room for more
ANCHORS = {"start": 0.0, "middle": 0.5, "end": 1.0}


def to_image(drawing: Drawing, scale: int = 1) -> Image.Image:
    """The drawing as an RGB image, `scale` pixels to its unit.

    Pillow draws with hard edges, so geometry is drawn larger and reduced. An inset is rendered by
    itself, which keeps a large sheet of small figures within little memory.
    """
    geometric = any(isinstance(mark, Strokes | Area) for mark in drawing.marks)
    zoom = scale * SUPERSAMPLING if geometric else scale
    image = Image.new("RGB", (drawing.width * zoom, drawing.height * zoom), PAPER)
    for mark in drawing.marks:
        match mark:
            case Strokes():
                _strokes(image, mark, zoom)
            case Area():
                _area(image, mark, zoom)
            case Text():
                _text(image, mark, zoom)
            case Bitmap(x, y, width, height, bitmap):
                size = max(round(width * zoom), 1), max(round(height * zoom), 1)
                resized = bitmap.resize(size, Image.Resampling.BICUBIC)
                image.paste(resized, (round(x * zoom), round(y * zoom)))
            case Inset(x, y, inner):
                image.paste(to_image(inner, zoom), (x * zoom, y * zoom))
    return image.reduce(zoom // scale)


def _strokes(image: Image.Image, strokes: Strokes, zoom: int) -> None:
    canvas = ImageDraw.Draw(image)
    for start, end, width, colour in strokes.each():
        ends = [(x * zoom, y * zoom) for x, y in (start, end)]
        if start != end:
            canvas.line(ends, colour, max(round(width * zoom), 1))
        for centre in set(ends) if width else ():
            canvas.circle(centre, max(width * zoom / 2 - 0.5, 0.5), colour)


def _area(image: Image.Image, area: Area, zoom: int) -> None:
    inside = Image.new("1", image.size)
    for loop in area.loops:
        low, high = loop.min(axis=0) * zoom, loop.max(axis=0) * zoom
        box = (floor(low[0]), floor(low[1]), ceil(high[0]) + 1, ceil(high[1]) + 1)
        patch = Image.new("1", (box[2] - box[0], box[3] - box[1]))
        ImageDraw.Draw(patch).polygon((loop * zoom - np.array(box[:2])).ravel().tolist(), 1)
        inside.paste(ImageChops.logical_xor(inside.crop(box), patch), box)
    cover = inside.convert("L").point(lambda level: round(level * area.opacity))
    image.paste(area.colour, mask=cover)


def _text(image: Image.Image, mark: Text, zoom: int) -> None:
    whole, room = printable(mark.text), mark.room * zoom
    length = min(len(whole), LONGEST_LINE)
    while True:
        pieces = runs(shortened(whole, length), round(mark.size * zoom))
        widths = [font.getlength(piece) for piece, font in pieces]
        if sum(widths) <= room or length <= 1:
            break
        length = min(length - 1, ceil(length * room / sum(widths)))
    x, canvas = mark.x * zoom - ANCHORS[mark.anchor] * sum(widths), ImageDraw.Draw(image)
    for (piece, font), width in zip(pieces, widths, strict=True):
        direction = "ltr" if font.layout_engine == ImageFont.Layout.RAQM else None
        canvas.text((x, mark.y * zoom), piece, mark.colour, font, "ls", direction=direction)
        x += width
