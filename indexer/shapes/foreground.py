"""The ink of a picture: which pixels are the drawing, and how fully it covers each."""

import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor
from numbers import Real
from typing import NamedTuple

import numpy as np

from indexer.errors import InvalidInputError, NoShapeError, check_choice, check_count
from indexer.shapes.dust import Drawing, without_dust
from indexer.shapes.levels import NOISE_REACH, Tones, coverage, tones_of
from indexer.shapes.paper import evenly_lit, inside_border, smoothed
from indexer.shapes.picture import Box, Picture
from indexer.shapes.polarity import CLEAR, darkness
from indexer.shapes.scale import shrink_ink, shrink_page
from indexer.shapes.tone import plane_of

POLARITIES = ("auto", "dark", "light")

_BLANK = "no shape found"
_WORK_SIDE = 512  # a page is searched at about this size, or at twice the detail,
_LARGEST_CELL = 8  # unless that would merge more pixels than this each way
_SHARP = 256  # a drawing found at fewer pixels is looked at again, closer
_PAGE_SIDE = 128  # smaller images are single glyphs, with no room for borders or shadows
_STROKE_SIDE = 8  # an image of one colour that is no wider than this may be all ink

_LEAST_CONTRAST = 10  # levels
_LOW_CONTRAST = 64  # below this, what looks like a drawing may be noise
_MOST_NOISE = 16.0
_GRAINY = 10  # a picture is smoothed if its contrast is below this many times its noise
_FAINTEST = 0.6  # strokes down to half this share of the ink's contrast are kept
_FAINTEST_OPACITY = 0.8  # stricter, so that drop shadows are not
_MIXED = 0.05  # a collection is mixed if more than this share is clearly of each polarity

_PACKED = struct.Struct("<HHB")
_BITS, _DEFLATED = 1, 2


@dataclass(frozen=True, eq=False)
class Foreground:
    """A picture's ink.

    ink: tightly cropped (h, w) uint8 coverage: background 0, ink 255, the edge at 127.5.
    box: where it lies, in the pixels of the picture's original.
    polarity: dark or light.
    """

    ink: np.ndarray
    box: Box
    polarity: str


class _Options(NamedTuple):
    detail: int
    polarity: str
    assumed: str | None
    threshold: float | None


class _Look(NamedTuple):
    """A drawing seen at 1/`cell` size, its bounds (left, top, right, bottom) at full size, and
    the log-odds of its being dark."""

    drawing: Drawing
    cell: int
    bounds: tuple[int, int, int, int]
    polarity: str
    evidence: float


def find_foreground(
    picture: Picture,
    *,
    detail: int,
    polarity: str = "auto",
    assumed: str | None = None,
    threshold: float | None = None,
) -> Foreground:
    """Separate the ink from its background, and reduce it to a long side of at most `detail`.

    polarity: the ink's colour, or auto.
    assumed: the collection's polarity, which decides where the picture is not clear by itself.
    threshold: where the ink's edge lies in the full range from black (0) to white (1).

    Raises NoShapeError if the picture is blank.
    """
    check_choice("polarity", polarity, POLARITIES)
    if assumed is not None:
        check_choice("the assumed polarity", assumed, POLARITIES[1:])
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise InvalidInputError(f"threshold must lie between 0 and 1, not {threshold!r}")
    options = _Options(check_count("detail", detail), polarity, assumed, threshold)
    return _find(picture, options)[0]


def choose_polarity(pictures: Iterable[Picture]) -> str | None:
    """The polarity of a collection, from a sample of it; None if it is mixed or shows neither."""
    options = _Options(_PAGE_SIDE, "auto", None, None)
    dark = light = 0
    lean = 0.0
    for picture in pictures:
        try:
            evidence = _find(picture, options)[1]
        except NoShapeError:
            continue
        finally:
            del picture  # or it would be held while the next is decoded
        dark, light, lean = dark + (evidence > CLEAR), light + (evidence < -CLEAR), lean + evidence
    if min(dark, light) > _MIXED * (dark + light) or not lean:
        return None
    return "dark" if (dark - light or lean) > 0 else "light"


def pack_ink(ink: np.ndarray) -> bytes:
    """Ink as bytes, without loss: a bit a pixel if it has no greys, deflated where that pays."""
    data, flags = ink.tobytes(), 0
    if not data.translate(None, b"\0\xff"):
        data, flags = np.packbits(ink).tobytes(), _BITS
    if len(data) > 256:
        packer = zlib.compressobj(wbits=-9, memLevel=5, strategy=zlib.Z_RLE)
        data, flags = packer.compress(data) + packer.flush(), flags | _DEFLATED
    return _PACKED.pack(*ink.shape, flags) + data


def unpack_ink(packed: bytes) -> np.ndarray:
    """The ink that `pack_ink` stored."""
    height, width, flags = _PACKED.unpack_from(packed)
    data = packed[_PACKED.size :]
    values = np.frombuffer(zlib.decompress(data, -15) if flags & _DEFLATED else data, np.uint8)
    ink = np.unpackbits(values, count=height * width) * 255 if flags & _BITS else values.copy()
    return ink.reshape(height, width)


def _find(picture: Picture, options: _Options) -> tuple[Foreground, float]:
    """The foreground, and the picture's own evidence that it is dark."""
    brightness = options.threshold is not None
    plane, cutout = plane_of(picture.pixels, options.polarity, brightness=brightness)
    span, faintest = ((0.0, 1.0), _FAINTEST_OPACITY) if cutout else (picture.span, _FAINTEST)
    asked = options._replace(polarity="light", assumed=None) if cutout else options
    look = _look(plane, span, faintest, asked, whole_page=True)
    height, width = plane.shape
    scale_x, scale_y = picture.width / width, picture.height / height
    if look and _only_specks(look.drawing, look.cell * scale_x, max(picture.width, picture.height)):
        look = None
    if picture.in_full and (not look or _length(look) < min(options.detail, _SHARP)):
        return _find(picture.in_full(), options)
    if not look:
        raise NoShapeError(_BLANK)

    evidence, x, y = look.evidence, 0, 0
    if look.cell > 1 and max(look.drawing.ink.shape) < max(options.detail, _SHARP):
        margin = 2 * look.cell + _length(look) // 8
        left, top, right, bottom = look.bounds
        left, top = max(left - margin, 0), max(top - margin, 0)
        part = np.ascontiguousarray(plane[top : bottom + margin, left : right + margin])
        asked = asked._replace(polarity=look.polarity)
        if closer := _look(part, span, faintest, asked, whole_page=False):
            look, x, y = closer, left, top

    ink = look.drawing.ink
    if max(ink.shape) > options.detail:
        ink = shrink_ink(ink, options.detail)
    left, top, right, bottom = look.bounds
    left, top = floor((x + left) * scale_x), floor((y + top) * scale_y)
    right = min(ceil((x + right) * scale_x), picture.width)
    bottom = min(ceil((y + bottom) * scale_y), picture.height)
    box = (left, top, right - left, bottom - top)
    return Foreground(ink, box, cutout or look.polarity), evidence


def _look(
    plane: np.ndarray,
    span: tuple[float, float],
    faintest: float,
    options: _Options,
    *,
    whole_page: bool,
) -> _Look | None:
    """Find the drawing in `plane`, at reduced size if that is large."""
    cell = min(-(-max(plane.shape) // max(_WORK_SIDE, 2 * options.detail)), _LARGEST_CELL)
    if cell == 1:
        return _separate(plane, 1, span, faintest, options, whole_page)
    dark, light, likely_dark = shrink_page(plane, cell)
    if options.polarity != "auto":
        likely_dark = options.polarity == "dark"
    look = _separate(dark if likely_dark else light, cell, span, faintest, options, whole_page)
    if not look or (look.polarity == "dark") == likely_dark:
        return look
    options = options._replace(polarity=look.polarity)
    again = _separate(light if likely_dark else dark, cell, span, faintest, options, whole_page)
    return again and again._replace(evidence=look.evidence)


def _separate(
    plane: np.ndarray,
    cell: int,
    span: tuple[float, float],
    faintest: float,
    options: _Options,
    whole_page: bool,
) -> _Look | None:
    """Find the drawing in a plane of working size."""
    _, polarity, assumed, threshold = options
    unit = span[1] - span[0]  # a level here, in levels of an 8-bit original
    tones, x, y = tones_of(plane, _MOST_NOISE / unit), 0, 0
    if tones.exact and not tones.contrast:
        return _all_ink(plane, cell, span, options)
    if threshold is None:
        may_have_border = whole_page and "light" not in (polarity, assumed)
        if may_have_border and min(plane.shape) >= _PAGE_SIDE:
            if page := inside_border(plane, tones.split):
                plane, x, y = np.ascontiguousarray(plane[page]), page[1].start, page[0].start
                tones = tones_of(plane, _MOST_NOISE / unit)
        if not tones.exact:
            plane, tones = _cleaned(plane, tones, _MOST_NOISE / unit)
        if _is_blank(tones, unit):
            return None
        split = tones.split
    else:
        edge = (threshold - span[0]) / unit * 255
        split = min(max(ceil(edge), 0), 255)

    evidence = 0.0
    if polarity == "auto":
        evidence = darkness(plane, split)
        own = "dark" if evidence >= 0 else "light"
        polarity = own if abs(evidence) > CLEAR else assumed or own
    paper, ink = (tones.light, tones.dark) if polarity == "dark" else (tones.dark, tones.light)
    if threshold is None:
        drawing = without_dust(coverage(plane, paper, ink, tones.noise, faintest))
    else:
        ramp = max(min(edge - tones.dark, tones.light - edge), 0.5)
        ramp = ramp if polarity == "dark" else -ramp
        drawing = without_dust(coverage(plane, edge + ramp, edge - ramp, 0.0, 1.0))
    if not drawing:
        return None
    speckled = drawing.parts > 20 and drawing.area < 8 * drawing.parts
    if (
        speckled
        and 8 * drawing.longest < max(plane.shape)
        and tones.contrast * unit < _LOW_CONTRAST
    ):
        return None
    left, top, (height, width) = x + drawing.left, y + drawing.top, drawing.ink.shape
    bounds = (left * cell, top * cell, (left + width) * cell, (top + height) * cell)
    return _Look(drawing, cell, bounds, polarity, evidence)


def _cleaned(plane: np.ndarray, tones: Tones, most_noise: float) -> tuple[np.ndarray, Tones]:
    """Even out the light and smooth the grain, where there is reason to."""
    if min(plane.shape) < 24:
        return plane, tones
    if tones.plain < (0.95 if max(plane.shape) >= _PAGE_SIDE else 0.4):
        even = evenly_lit(plane)
        if even is not plane:
            plane, tones = even, tones_of(even, most_noise)
    for _ in range(2 if min(plane.shape) >= 48 else 0):
        if tones.contrast >= _GRAINY * tones.noise:
            break
        plane = smoothed(plane)
        tones = tones_of(plane, most_noise)
    return plane, tones


def _is_blank(tones: Tones, unit: float) -> bool:
    if tones.contrast * unit < _LOW_CONTRAST and tones.contrast <= (NOISE_REACH + 1) * tones.noise:
        return True
    mask = tones.dark == 0 and not tones.noise  # zeros, and small numbers for the shape
    return tones.contrast < (1 if mask else _LEAST_CONTRAST)


def _all_ink(
    plane: np.ndarray, cell: int, span: tuple[float, float], options: _Options
) -> _Look | None:
    """An image of one colour is blank, unless it is a dot or a bar in the ink's colour."""
    height, width = plane.shape
    level = span[0] + int(plane[0, 0]) / 255 * (span[1] - span[0])
    colour = (
        "dark" if level < (0.5 if options.threshold is None else options.threshold) else "light"
    )
    expected = (options.assumed or "dark") if options.polarity == "auto" else options.polarity
    if colour != expected or min(height, width) * cell > _STROKE_SIDE or plane.size == 1:
        return None
    drawing = Drawing(np.full_like(plane, 255), 0, 0, 1, plane.size, max(height, width))
    return _Look(drawing, cell, (0, 0, width * cell, height * cell), colour, 0.0)


def _only_specks(drawing: Drawing, scale: float, page: int) -> bool:
    """Whether every part is tiny for the page, and they are too few or sparse to be a drawing."""
    tiny = (drawing.longest - 1) * scale + 1 <= min(page / 40, max(page / 400, 4))
    return tiny and (drawing.parts <= 3 or 100 * drawing.area < drawing.ink.size)


def _length(look: _Look) -> int:
    return max(look.drawing.ink.shape) * look.cell
