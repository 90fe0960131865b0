"""Measures of a picture that is large enough to hold many things: writing, or specimens."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from indexer.reading.picture import Picture
from indexer.segmentation.text.grid import grid_cells
from indexer.segmentation.text.writing import find_writing, resized, weighted_median
from indexer.segmentation.tone import plane_of

SIDE = 900  # pixels along the copy that is measured
_PEN = 13  # no stroke on a page is wider than this in the copy
_LEAST_CONTRAST = 16  # levels
_SMALLEST_MARK, _LARGEST_MARK = 4, SIDE // 4
_RULE = 12  # a mark that is so many times as long as it is wide is no letter
_SHORTEST_RULE = 81
_FRAME, _RECTANGULAR, _INSET = 0.3, 0.9, 0.06  # shares of the picture, its own box, and its side
_SMALLEST_BLOB = 14  # pixels of area
_MINOR_BLOB = 0.2  # of the usual area
_MEASURED_BLOBS = 24
_GROUND_SIDE = 48
_LEAST_GROUND = 0.2  # of the picture
_BLACK, _LIGHT = 50, 190

_Y, _X = np.mgrid[-1 : 1 : _GROUND_SIDE * 1j, -1 : 1 : _GROUND_SIDE * 1j].reshape(2, -1)
_TERMS = np.array([_X**0, _X, _Y, _X * _X, _X * _Y, _Y * _Y])  # of the ground's surface
_AT_BORDER = np.maximum(abs(_X), abs(_Y)) > 0.85


class Marks(NamedTuple):
    """The thin marks of a picture.

    number: how many are of the size of letters or words.
    share: their share of all the thin ink, and of the rims of whatever is solid.
    in_lines: from 0 if they lie alike in all directions, to 1 if they run in parallel lines.
    """

    number: int = 0
    share: float = 0.0
    in_lines: float = 0.0


class Blobs(NamedTuple):
    """The things that stand apart on the ground, with their holes filled. Each measure is a median.

    number: how many are not much smaller than the usual one.
    packed: the share of their common hull that they fill.
    length: the long side, in pixels.
    thickness: the ink's greatest width over the root of its area.
    convexity: area over that of the convex hull.
    inked: the share of the area that was ink before the holes were filled.
    grain: how far the levels within one stray from their median, as a share of the contrast.
    cut: the share of the rim that is the picture's edge.
    """

    number: int = 0
    packed: float = 0.0
    length: float = 0.0
    thickness: float = 0.0
    convexity: float = 0.0
    inked: float = 0.0
    grain: float = 0.0
    cut: float = 0.0


class _Things(NamedTuple):
    """The outer rims of all that differs from the ground, its mask, and by how much it differs."""

    rims: list[np.ndarray]
    ink: np.ndarray
    contrast: np.ndarray


@dataclass(frozen=True, eq=False)
class Arrangement:
    """A reduced copy of a picture, as (H, W) uint8 `levels`."""

    levels: np.ndarray

    @classmethod
    def of(cls, picture: Picture) -> "Arrangement":
        pixels = picture.pixels
        if isinstance(pixels, Image.Image):
            pixels = pixels.reduce(max(max(pixels.size) // SIDE, 1))
        levels = plane_of(pixels, "auto", brightness=False).levels
        return cls(resized(levels, min(SIDE / max(levels.shape), 1)))

    def within_frame(self) -> "Arrangement":
        """The inside of a frame, or of a sheet that lies on a table; else the whole picture."""
        rim = max(self._things.rims, key=cv2.contourArea, default=None)
        if rim is None or (area := cv2.contourArea(rim)) < _FRAME * self.levels.size:
            return self
        if area < _RECTANGULAR * np.prod(cv2.minAreaRect(rim)[1]):
            return self
        x, y, width, height = cv2.boundingRect(rim)
        inset = round(_INSET * min(width, height))
        inside = self.levels[y + inset : y + height - inset, x + inset : x + width - inset]
        return Arrangement(np.ascontiguousarray(inside))

    @cached_property
    def _thin(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Masks of all thin ink and of that away from solid things, and the area of their rims.

        Ink is judged against the paper beside it, so borders and stains have no say.
        """
        pen = np.ones((_PEN, _PEN), np.uint8)
        local = cv2.blur(self.levels, (2 * _PEN, 2 * _PEN))
        relief = self.levels[::2, ::2] - local[::2, ::2].astype(np.float32)
        skew = np.sum(relief * relief * relief)
        paper = cv2.morphologyEx(self.levels, cv2.MORPH_OPEN if skew > 0 else cv2.MORPH_CLOSE, pen)
        contrast = cv2.absdiff(self.levels, paper)
        ink = _above_otsu(contrast)
        # Where the paper itself takes a step, a thin mark is only the fringe of something solid.
        steps = cv2.morphologyEx(paper, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        steps = (steps > cv2.mean(contrast, ink)[0] / 4).view(np.uint8)
        return ink, ink & (1 - cv2.dilate(steps, pen)), int(np.count_nonzero(steps))

    @property
    def most_marked(self) -> float:
        """An upper bound on the share of `marks`, at half the cost."""
        _, apart, rims = self._thin
        area = int(np.count_nonzero(apart))
        return area / max(area + rims, 1)

    @cached_property
    def marks(self) -> Marks:
        thin, apart, rims = self._thin
        ink = apart & (1 - _rules(thin))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
        short, long = np.sort(stats[:, 2:4], axis=1).T
        kept = (long >= _SMALLEST_MARK) & (long < _LARGEST_MARK) & (long < _RULE * short)
        kept[0] = False
        if not kept.any():
            return Marks()
        areas = stats[kept, cv2.CC_STAT_AREA]
        size = weighted_median(short[kept], np.sqrt(areas))
        # Blurred by half their size, the letters of a line run together while the lines stay apart.
        scale = min(4 / size, 1)
        small = resized((kept * np.uint8(255)).take(labels), scale).astype(np.float32)
        small = cv2.GaussianBlur(small, (0, 0), size * scale / 2)
        slopes = cv2.Sobel(small, -1, 1, 0) + 1j * cv2.Sobel(small, -1, 0, 1)
        in_lines = abs(np.sum(slopes**2)) / max(np.sum(np.abs(slopes) ** 2), 1)
        number = int(np.count_nonzero(long[kept] >= size / 2))
        return Marks(number, areas.sum() / (np.count_nonzero(ink) + rims), float(in_lines))

    @cached_property
    def _things(self) -> _Things:
        contrast = cv2.absdiff(cv2.blur(self.levels, (3, 3)), self._ground())
        ink = cv2.morphologyEx(_above_otsu(contrast), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        rims = cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        return _Things(
            [rim for rim in rims if cv2.contourArea(rim) >= _SMALLEST_BLOB], ink, contrast
        )

    @cached_property
    def blobs(self) -> Blobs:
        """A ruling counts as one thing, with all that lies within it."""
        rims, ink, contrast = self._things
        if not rims:
            return Blobs()
        areas = np.array([cv2.contourArea(rim) for rim in rims])
        usual = weighted_median(areas, areas**0.75)
        main = np.flatnonzero(areas >= _MINOR_BLOB * usual)
        some = main[:: len(main) // _MEASURED_BLOBS + 1]
        measured = np.array([_blob(rims[at], ink, contrast) for at in some])
        medians = (weighted_median(each, areas[some] ** 0.5) for each in measured.T)
        hull = cv2.convexHull(np.vstack([rims[at] for at in main]))
        return Blobs(len(main), areas[main].sum() / cv2.contourArea(hull), *medians)

    @property
    def on_paper(self) -> bool:
        """Whether the ground is light or black, as that of writing is."""
        return not _BLACK < np.median(self.levels[::4, ::4]) < _LIGHT

    def cells(self) -> int:
        """How many cells are filled, if the picture is a grid of written samples; else 0."""
        light_ground = np.median(self.levels[::4, ::4]) >= self.levels.mean()
        writing = find_writing(self.levels if light_ground else ~self.levels)
        labels = grid_cells(writing) if writing else None
        return 0 if labels is None else int(np.count_nonzero(np.bincount(labels.ravel())[1:]))

    def _ground(self) -> np.ndarray:
        """The ground's level everywhere: a smooth surface, fitted to what is like the border."""
        small = cv2.resize(self.levels, (_GROUND_SIDE,) * 2, interpolation=cv2.INTER_NEAREST)
        levels = small.ravel()
        surface = np.median(levels[_AT_BORDER])
        for _ in range(4):
            misses = np.abs(levels - surface)
            near = misses <= _LEAST_CONTRAST / 2
            if np.count_nonzero(near) < _LEAST_GROUND * len(near):
                near = misses <= np.quantile(misses, _LEAST_GROUND)
            kept = _TERMS * near
            surface = np.linalg.lstsq(kept @ _TERMS.T, kept @ levels, rcond=1e-12)[0] @ _TERMS
        ground = np.reshape(surface, small.shape).clip(0, 255).astype(np.uint8)
        return cv2.resize(ground, self.levels.shape[::-1])


def _above_otsu(contrast: np.ndarray) -> np.ndarray:
    level = cv2.threshold(contrast, 0, 1, cv2.THRESH_OTSU)[0]
    return (contrast > max(level, _LEAST_CONTRAST)).view(np.uint8)


def _rules(ink: np.ndarray) -> np.ndarray:
    """Long level and upright lines, which would join all that is written on them into one mark."""
    line = np.ones((1, _SHORTEST_RULE), np.uint8)
    level, upright = (cv2.morphologyEx(ink, cv2.MORPH_OPEN, way) for way in (line, line.T))
    return level | upright


def _blob(rim: np.ndarray, ink: np.ndarray, contrast: np.ndarray) -> tuple[float, ...]:
    """The measures of `Blobs` for what lies within one rim."""
    x, y, width, height = cv2.boundingRect(rim)
    mask = np.zeros((height + 2, width + 2), np.uint8)
    cv2.drawContours(mask, [rim], 0, 1, cv2.FILLED, offset=(1 - x, 1 - y))
    place, filled = np.s_[y : y + height, x : x + width], np.count_nonzero(mask)
    mask[1:-1, 1:-1] &= ink[place]
    depth, area = cv2.distanceTransform(mask, cv2.DIST_L2, 3)[1:-1, 1:-1], np.count_nonzero(mask)
    core = contrast[place][depth >= depth.max() / 2]
    return (
        max(width, height),
        (2 * depth.max() - 1) / area**0.5,
        cv2.contourArea(rim) / cv2.contourArea(cv2.convexHull(rim)),
        area / filled,
        core.std() / max(core.mean(), 1),
        np.mean((rim == 0) | (rim == np.subtract(ink.shape[::-1], 1))) * 2,  # by x or by y
    )
