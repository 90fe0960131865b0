"""The ink of a picture: which pixels are the drawing, and how fully it covers each.

A picture is paper, ink, and clutter that is neither. It is first read as ink on bare paper. If
that shows a sign of anything else, the clutter is painted over with paper and it is read again.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import ceil, floor
from numbers import Real
from typing import NamedTuple

import numpy as np
from zlib_ng import zlib_ng

from indexer.choices import FRAMES, INK_COLOURS, POLARITIES
from indexer.errors import InvalidInputError, NoShapeError, check_choice, check_count
from indexer.reading.picture import Picture
from indexer.region import Box
from indexer.segmentation.clutter import Certainty, Clutter
from indexer.segmentation.dither import undithered
from indexer.segmentation.dust import Parts
from indexer.segmentation.scale import shrink_ink
from indexer.segmentation.separation import InkOptions, Separation, separate
from indexer.segmentation.signs import is_mask, may_hold_more
from indexer.segmentation.tone import Plane, plane_of

_SHARP = 256  # a drawing found at fewer pixels is looked at again, closer
_FAINTEST = 0.6  # strokes down to half this share of the ink's contrast are kept
_FAINTEST_OPACITY = 0.8  # stricter, so that drop shadows are not

_PACKED = struct.Struct("<HHB")
_BITS, _DEFLATED, _COLOURED = 1, 2, 4
_BARE = -15  # as `wbits`: a deflate stream with no header or checksum
_WORTH_DEFLATING = 512  # bytes: fewer would save little, and setting up takes as long as for many


@dataclass(frozen=True, eq=False)
class Foreground:
    """A picture's ink.

    ink: tightly cropped (h, w) uint8 coverage: background 0, ink 255, the edge at 127.5.
        Artwork's has colours too: see `channels`.
    box: where it lies, in the pixels of the picture's original.
    polarity: dark or light.
    clutter: what was set aside.
    evidence: the picture's own log-odds that its ink is dark; 0 if it was not asked.
    """

    ink: np.ndarray
    box: Box
    polarity: str
    clutter: tuple[Clutter, ...] = ()
    evidence: float = 0.0
    _other: Callable[[], "Foreground | None"] | None = field(default=None, repr=False)

    @cached_property
    def other(self) -> "Foreground | None":
        """The picture's second reading, if a frame or rule may or may not belong to the shape."""
        return self._other() if self._other else None

    def shifted(self, across: int, down: int) -> "Foreground":
        """The same, with its box and its clutter's counted from another corner."""

        def moved(box: Box) -> Box:
            return box[0] + across, box[1] + down, box[2], box[3]

        clutter = tuple(replace(each, box=moved(each.box)) for each in self.clutter)
        return replace(self, box=moved(self.box), clutter=clutter)


def find_foreground(
    picture: Picture,
    *,
    detail: int,
    polarity: str = "auto",
    assumed: str | None = None,
    threshold: float | None = None,
    frames: str = "keep",
) -> Foreground:
    """Separate the ink from its background, and reduce it to a long side of at most `detail`.

    polarity: the ink's colour, or auto.
    assumed: the collection's polarity, which decides where the picture is not clear by itself.
    threshold: where the ink's edge lies in the full range from black (0) to white (1).
    frames: whether to keep or drop a frame or rule that may belong to the shape.

    Raises NoShapeError if the picture is blank.
    """
    check_choice("polarity", polarity, POLARITIES)
    check_choice("frames", frames, FRAMES)
    if assumed is not None:
        check_choice("the assumed polarity", assumed, INK_COLOURS)
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise InvalidInputError(f"threshold must lie between 0 and 1, not {threshold!r}")
    options = InkOptions(check_count("detail", detail), polarity, assumed, threshold)
    if threshold is None:
        picture = undithered(picture)
    reading = _read(picture, options)
    if reading.look and may_hold_more(*reading.look):
        reading = _read_cluttered(picture, options, frames, reading, is_mask(*reading.look))
    if not reading.foreground:
        raise NoShapeError("no shape found")
    return reading.foreground


def pack_ink(ink: np.ndarray) -> bytes:
    """Ink as bytes, without loss: a bit a pixel if it has no greys, deflated where that pays."""
    data, flags = ink.tobytes(), 0 if ink.ndim == 2 else _COLOURED
    if not flags and not data.translate(None, b"\0\xff"):
        data, flags = np.packbits(ink).tobytes(), _BITS
    if len(data) > _WORTH_DEFLATING:
        data, flags = zlib_ng.compress(data, 1, _BARE), flags | _DEFLATED
    return _PACKED.pack(*ink.shape[:2], flags) + data


def unpack_ink(packed: bytes) -> np.ndarray:
    """The ink that `pack_ink` stored."""
    height, width, flags = _PACKED.unpack_from(packed)
    data = packed[_PACKED.size :]
    data = zlib_ng.decompress(data, _BARE) if flags & _DEFLATED else data
    values = np.frombuffer(data, np.uint8)
    ink = np.unpackbits(values, count=height * width) * 255 if flags & _BITS else values.copy()
    return ink.reshape((height, width, -1) if flags & _COLOURED else (height, width))


class _Plain(NamedTuple):
    """A picture read as ink on bare paper.

    look: its plane, and what a look at the whole of that found; None if it can hold no clutter.
    """

    foreground: Foreground | None
    look: tuple[Plane, Separation | None] | None


def _read_cluttered(
    picture: Picture, options: InkOptions, frames: str, plain: _Plain, mask: bool
) -> _Plain:
    """The reading that `frames` asks for, with the other if anything may belong to the shape."""
    from indexer.segmentation.cleaning import Cleaner

    expected = (options.assumed or "dark") if options.polarity == "auto" else options.polarity
    cleaner = Cleaner(picture, is_mask=mask, expected=expected)

    def keeping(*kept: Certainty) -> _Plain:
        if not (cleaned := cleaner.cleaned(kept)):
            return plain
        reading = _read(cleaned[0], options)
        found = reading.foreground and replace(reading.foreground, clutter=cleaned[1])
        return reading._replace(foreground=found)

    def paired(first: _Plain, second: Callable[[], _Plain]) -> _Plain:
        found = first.foreground and replace(first.foreground, _other=lambda: second().foreground)
        return first._replace(foreground=found)

    bare = keeping()
    if not bare.foreground or not (plain.foreground or bare.foreground.clutter or mask):
        return plain
    certainties = {clutter.certainty for clutter in bare.foreground.clutter}
    if frames == "keep" and Certainty.DOUBTFUL in certainties:
        return paired(keeping(Certainty.DOUBTFUL), lambda: bare)
    for kept in (Certainty.DOUBTFUL, Certainty.LIKELY):
        if kept in certainties:
            return paired(bare, partial(keeping, kept))
    return bare


def _read(picture: Picture, options: InkOptions) -> _Plain:
    """Take everything that is not paper or dust for ink."""
    brightness = options.threshold is not None
    seen = plane_of(picture.pixels, options.polarity, brightness=brightness)
    plane, cutout, _ = seen
    span, faintest = ((0.0, 1.0), _FAINTEST_OPACITY) if cutout else (picture.span, _FAINTEST)
    asked = options._replace(polarity="light", assumed=None) if cutout else options
    scale_x, scale_y = picture.width / plane.shape[1], picture.height / plane.shape[0]
    if picture.in_full:
        asked = asked._replace(draft=scale_x)
    separation = separate(plane, span, faintest, asked)
    # Transparency or a threshold says outright what is ink.
    look = None if cutout or brightness else (seen, separation)
    page = max(picture.width, picture.height)
    if not separation or _only_specks(separation.drawing, separation.cell * scale_x, page):
        return _read(picture.in_full(), options) if picture.in_full else _Plain(None, look)

    evidence, x, y = separation.evidence, 0, 0
    length = max(separation.drawing.ink.shape)
    margin = (2 + length // 8) * separation.cell
    left, top, right, bottom = separation.bounds
    around = (max(left - margin, 0), max(top - margin, 0), right + margin, bottom + margin)
    if picture.in_full and length * separation.cell < min(options.detail, _SHARP):
        x, y, width, height = _in_original(around, scale_x, scale_y, picture)
        region = picture.crop((x, y, width, height))
        if found := _read(region, options._replace(polarity=separation.polarity)).foreground:
            left, top, width, height = found.box
            found = replace(found, box=(x + left, y + top, width, height), evidence=evidence)
        return _Plain(found, look)
    if separation.cell > 1 and length < max(options.detail, _SHARP):
        part = np.ascontiguousarray(plane[around[1] : around[3], around[0] : around[2]])
        asked = asked._replace(polarity=separation.polarity, draft=1.0)
        if closer := separate(part, span, faintest, asked):
            separation, (x, y) = closer, around[:2]

    ink = separation.drawing.ink
    if max(ink.shape) > options.detail:
        ink = shrink_ink(ink, options.detail)
    left, top, right, bottom = separation.bounds
    box = _in_original((x + left, y + top, x + right, y + bottom), scale_x, scale_y, picture)
    return _Plain(Foreground(ink, box, cutout or separation.polarity, (), evidence), look)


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
