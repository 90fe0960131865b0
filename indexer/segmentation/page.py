"""A page: a picture that holds many things, from which regions are taken with their own ink."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from indexer.choices import POLARITIES
from indexer.errors import InvalidInputError, NoShapeError, check_choice
from indexer.reading.picture import Picture
from indexer.region import Box
from indexer.segmentation.text.isolation import isolate
from indexer.segmentation.text.ownership import owned, uncut, word_ink
from indexer.segmentation.text.writing import SIZE, Writing, find_writing, is_light_on_dark

Polygon = tuple[tuple[float, float], ...]

_SURROUNDINGS = 3 * SIZE  # how far round a region its neighbours' ink is followed
_LEAST_REACH = 16


@dataclass(frozen=True, eq=False)
class Found:
    """Something on a page.

    box: where it lies, in the pixels of the original.
    ink: tightly cropped (h, w) uint8, 0 on paper and 255 on full ink.
    alternative: whether it is a further candidate, which shares ink with the page's best reading.
    ink_box: where its ink lies, if `box` leaves room round that.
    """

    box: Box
    ink: np.ndarray
    alternative: bool = False
    ink_box: Box | None = None


@dataclass(frozen=True, eq=False)
class Page:
    """A picture at full resolution. It is analysed once, when a region first needs it."""

    picture: Picture
    polarity: str

    @classmethod
    def of(cls, picture: Picture, *, polarity: str = "auto") -> "Page":
        """The page in `picture`. `polarity` is the ink's colour, or auto."""
        check_choice("polarity", polarity, POLARITIES)
        return cls(picture.in_full() if picture.in_full else picture, polarity)

    @cached_property
    def grey(self) -> np.ndarray:
        """The page as (H, W) uint8 levels, in which the writing is dark."""
        return ~self._tones if self.ink_colour == "light" else self._tones

    @cached_property
    def ink_colour(self) -> str:
        """Dark or light."""
        if self.polarity != "auto":
            return self.polarity
        return "light" if is_light_on_dark(self._tones) else "dark"

    @cached_property
    def _tones(self) -> np.ndarray:
        pixels = self.picture.pixels
        return _brightness(pixels) if isinstance(pixels, Image.Image) else pixels

    @cached_property
    def writing(self) -> Writing | None:
        """The page's writing, or None if it is blank."""
        return find_writing(self.grey)

    def word(self, box: Box, polygon: Polygon | None = None) -> Found:
        """The word in a region, without its neighbours' ink, and its tight box.

        Raises NoShapeError if the region is blank.
        """
        outline = self._outline(box, polygon)
        if (writing := self.writing) is None:
            raise NoShapeError("no shape found")
        corners = outline * writing.scale
        left, top = np.maximum(corners.min(0).astype(int) - _SURROUNDINGS, 0)
        right, bottom = corners.max(0).astype(int) + _SURROUNDINGS
        darkness = writing.darkness[top:bottom, left:right]
        region = _filled(corners - (left, top), darkness.shape)
        mine = owned(darkness, writing.faint, region, writing.vertical)
        return _word(writing, darkness, mine, (left, top))

    def isolated(self, box: Box, polygon: Polygon | None = None) -> Picture:
        """A region at full resolution, with its neighbours' ink and all outside it painted out.

        The result has an even margin of background round the box, as clipped to the page, so that a
        solid shape in a tight box still has one. A box that cuts a shape keeps the part inside it.
        """
        outline = self._outline(box, polygon)
        x, y, width, height = self.clipped(box)
        reach = max(width, height, _LEAST_REACH)
        left, top = max(x - reach, 0), max(y - reach, 0)
        around = self.picture.crop((left, top, x - left + width + reach, y - top + height + reach))
        pixels = _levels(around.pixels)
        region = _filled(outline - (left, top), pixels.shape)
        if not region.any():
            raise NoShapeError("no shape found")
        ground, kept = isolate(pixels, region, self._ground)
        within = np.s_[y - top : y - top + height, x - left : x - left + width]
        margin = 2 + max(width, height) // 16
        painted = np.tile(ground, (height + 2 * margin, width + 2 * margin, 1))
        inner = painted[margin:-margin, margin:-margin]
        np.copyto(inner, pixels[within], where=kept[within][..., None])
        image = painted[..., 0] if painted.shape[2] == 1 else Image.fromarray(painted)
        return Picture(image, painted.shape[1], painted.shape[0], self.picture.span)

    @cached_property
    def _ground(self) -> np.ndarray:
        """The commonest colour, among the lighter half if the ink is dark and so on."""
        pixels, step = self.picture.pixels, 1 + max(self.picture.width, self.picture.height) // 200
        sample = _levels(pixels)[::step, ::step]
        colours = sample.reshape(-1, sample.shape[2])
        if self.polarity != "auto":
            tone = colours[:, :3].mean(1) * (1 if self.polarity == "dark" else -1)
            colours = colours[tone >= tone.mean() - 1e-6]
        kinds = (colours >> 5) @ 8 ** np.arange(colours.shape[1])
        return np.median(colours[kinds == np.bincount(kinds).argmax()], axis=0).astype(np.uint8)

    def clipped(self, box: Box) -> Box:
        """The part of a box that lies on the page."""
        part = self.picture.crop(box)  # which checks the box
        return max(box[0], 0), max(box[1], 0), part.width, part.height

    def _outline(self, box: Box, polygon: Polygon | None) -> np.ndarray:
        """The (n, 2) corners of a region, within its box and the page."""
        left, top, width, height = self.clipped(box)
        right, bottom = left + width, top + height
        if polygon is None:
            return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)
        corners = np.array(polygon, float)
        if corners.shape[1:] != (2,) or len(corners) < 3 or not np.isfinite(corners).all():
            raise InvalidInputError("a polygon is three or more corners, each an x and a y")
        return corners.clip((left, top), (right, bottom))


def whole_word(picture: Picture, *, polarity: str = "auto") -> Found:
    """A picture of one word, at any resolution, as `Page.word` would give it from its page.

    Raises NoShapeError if the picture is blank.
    """
    writing = find_writing(Page.of(picture, polarity=polarity).grey, one_word=True)
    if writing is None:
        raise NoShapeError("no shape found")
    mine = uncut(writing.darkness, writing.faint, writing.vertical)
    return _word(writing, writing.darkness, mine, (0, 0))


def _word(writing: Writing, darkness: np.ndarray, mine: np.ndarray, at: tuple[int, int]) -> Found:
    """The word that `mine` marks in `darkness`, the part of the writing that starts `at`."""
    x, y, width, height = cv2.boundingRect(mine.view(np.uint8))
    if not width:
        raise NoShapeError("no shape found")
    box = writing.in_original(at[0] + x, at[1] + y, at[0] + x + width, at[1] + y + height)
    return Found(box, word_ink(darkness * mine, writing.faint, writing.vertical))


def _filled(corners: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The bool mask of a polygon whose coordinates are those of pixels' edges."""
    mask = np.zeros(shape[:2], np.uint8)
    low = np.floor(corners.min(0))
    last = np.maximum(np.ceil(corners.max(0)) - 1, low)
    cv2.fillPoly(mask, [np.floor(corners).clip(low, last).astype(np.int32)], 1)
    return mask.view(bool)


def _levels(pixels: np.ndarray | Image.Image) -> np.ndarray:
    """(H, W, channels) levels, in which all that is transparent is one colour."""
    levels = np.atleast_3d(np.asarray(pixels))
    return levels * (levels[..., 3:] > 0) if levels.shape[2] == 4 else levels


def _brightness(image: Image.Image) -> np.ndarray:
    """Grey levels; what is transparent takes the tone that is farthest from the rest."""
    grey = np.asarray(image.convert("L"))
    if image.mode != "RGBA" or (alpha := np.asarray(image.getchannel("A"))).min() == 255:
        return grey
    opaque = alpha > alpha.max() // 2
    # A sheet with a clear margin keeps its own paper, and bare ink gets a ground that shows it.
    tone = float(np.median(grey[opaque])) if opaque.any() else 0.0
    ground = tone if opaque.mean() > 0.5 else 255.0 * (tone < 128)
    return np.rint(ground + (grey - np.float32(ground)) * alpha / 255).astype(np.uint8)
