"""The ink of a picture: which pixels are the drawing, and how fully it covers each."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import ceil, floor
from numbers import Real

import numpy as np
from zlib_ng import zlib_ng

from indexer.choices import INK_COLOURS, POLARITIES
from indexer.errors import InvalidInputError, NoShapeError, check_choice, check_count
from indexer.reading.picture import Picture
from indexer.region import Box
from indexer.segmentation.dust import Parts
from indexer.segmentation.polarity import CLEAR
from indexer.segmentation.scale import shrink_ink
from indexer.segmentation.separation import InkOptions, separate
from indexer.segmentation.tone import plane_of

_SHARP = 256  # a drawing found at fewer pixels is looked at again, closer
_FAINTEST = 0.6  # strokes down to half this share of the ink's contrast are kept
_FAINTEST_OPACITY = 0.8  # stricter, so that drop shadows are not
_MIXED = 0.05  # a collection is mixed if more than this share is clearly of each polarity

_PACKED = struct.Struct("<HHB")
_BITS, _DEFLATED = 1, 2
_BARE = -15  # as `wbits`: a deflate stream with no header or checksum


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
        check_choice("the assumed polarity", assumed, INK_COLOURS)
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise InvalidInputError(f"threshold must lie between 0 and 1, not {threshold!r}")
    options = InkOptions(check_count("detail", detail), polarity, assumed, threshold)
    return _find(picture, options)[0]


def choose_polarity(pictures: Iterable[Picture]) -> str | None:
    """The polarity of a collection, from a sample of it; None if it is mixed or shows neither."""
    options = InkOptions(128, "auto", None, None)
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
        data, flags = zlib_ng.compress(data, 1, _BARE), flags | _DEFLATED
    return _PACKED.pack(*ink.shape, flags) + data


def unpack_ink(packed: bytes) -> np.ndarray:
    """The ink that `pack_ink` stored."""
    height, width, flags = _PACKED.unpack_from(packed)
    data = packed[_PACKED.size :]
    data = zlib_ng.decompress(data, _BARE) if flags & _DEFLATED else data
    values = np.frombuffer(data, np.uint8)
    ink = np.unpackbits(values, count=height * width) * 255 if flags & _BITS else values.copy()
    return ink.reshape(height, width)


def _find(
    picture: Picture, options: InkOptions, whole_page: bool = True
) -> tuple[Foreground, float]:
    """The foreground, and the picture's own evidence that it is dark."""
    brightness = options.threshold is not None
    plane, cutout = plane_of(picture.pixels, options.polarity, brightness=brightness)
    span, faintest = ((0.0, 1.0), _FAINTEST_OPACITY) if cutout else (picture.span, _FAINTEST)
    asked = options._replace(polarity="light", assumed=None) if cutout else options
    scale_x, scale_y = picture.width / plane.shape[1], picture.height / plane.shape[0]
    if picture.in_full:
        asked = asked._replace(draft=scale_x)
    separation = separate(plane, span, faintest, asked, whole_page=whole_page)
    page = max(picture.width, picture.height)
    if not separation or _only_specks(separation.drawing, separation.cell * scale_x, page):
        if picture.in_full:
            return _find(picture.in_full(), options)
        raise NoShapeError("no shape found")

    evidence, x, y = separation.evidence, 0, 0
    length = max(separation.drawing.ink.shape)
    margin = (2 + length // 8) * separation.cell
    left, top, right, bottom = separation.bounds
    around = (max(left - margin, 0), max(top - margin, 0), right + margin, bottom + margin)
    if picture.in_full and length * separation.cell < min(options.detail, _SHARP):
        x, y, width, height = _in_original(around, scale_x, scale_y, picture)
        region = picture.crop((x, y, width, height))
        found, _ = _find(region, options._replace(polarity=separation.polarity), whole_page=False)
        left, top, width, height = found.box
        return replace(found, box=(x + left, y + top, width, height)), evidence
    if separation.cell > 1 and length < max(options.detail, _SHARP):
        part = np.ascontiguousarray(plane[around[1] : around[3], around[0] : around[2]])
        asked = asked._replace(polarity=separation.polarity, draft=1.0)
        if closer := separate(part, span, faintest, asked, whole_page=False):
            separation, (x, y) = closer, around[:2]

    ink = separation.drawing.ink
    if max(ink.shape) > options.detail:
        ink = shrink_ink(ink, options.detail)
    left, top, right, bottom = separation.bounds
    box = _in_original((x + left, y + top, x + right, y + bottom), scale_x, scale_y, picture)
    return Foreground(ink, box, cutout or separation.polarity), evidence


def _in_original(
    bounds: tuple[int, int, int, int], scale_x: float, scale_y: float, picture: Picture
) -> Box:
    """Bounds (left, top, right, bottom) in the decoded pixels as a box in the original's."""
    left, top = floor(bounds[0] * scale_x), floor(bounds[1] * scale_y)
    right = min(ceil(bounds[2] * scale_x), picture.width)
    bottom = min(ceil(bounds[3] * scale_y), picture.height)
    return left, top, right - left, bottom - top


def _only_specks(drawing: Parts, scale: float, page: int) -> bool:
    """Whether every part is tiny for the page, and they are too few or sparse to be a drawing."""
    tiny = (drawing.longest - 1) * scale + 1 <= min(page / 40, max(page / 400, 4))
    return tiny and (drawing.parts <= 3 or 100 * drawing.area < drawing.ink.size)
