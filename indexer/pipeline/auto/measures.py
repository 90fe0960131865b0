"""Measures of a picture that holds one thing. They need NumPy and Pillow alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from indexer.reading.picture import Picture
from indexer.segmentation.dust import AREA, PART, without_dust
from indexer.segmentation.foreground import Foreground

_MAIN_PART = 0.02  # of the ink: anything smaller is a speck
_PAINT_SIDE = 64
_PAPER, _TINT = 115, 70  # paper is this near to the tone of its margin, and its channels this close
_OFF_GROUND, _FLAT, _OTHER_COLOUR = 24, 3, 48  # differences, in levels of any channel


@dataclass(frozen=True, eq=False)
class Measures:
    """Each measure is taken when it is first asked for. None depends on the ink's polarity."""

    picture: Picture
    found: Foreground

    @cached_property
    def mask(self) -> np.ndarray:
        """Where the ink is, with a clear border of one pixel."""
        mask = np.zeros(np.add(self.found.ink.shape, 2), bool)
        mask[1:-1, 1:-1] = self.found.ink > 127
        return mask

    @cached_property
    def area(self) -> int:
        return max(int(np.count_nonzero(self.mask)), 1)

    @property
    def pixels(self) -> int:
        """The ink's long side in the original."""
        return max(self.found.box[2:])

    @property
    def aspect(self) -> float:
        """The ink's width over its height."""
        return self.found.box[2] / self.found.box[3]

    @cached_property
    def crossings(self) -> float:
        """How many strokes a level line crosses, in the busiest quarter of the rows."""
        counts = np.sort((self.mask[:, 1:] != self.mask[:, :-1]).sum(axis=1))
        return float(counts[len(counts) * 3 // 4] / 2)

    @cached_property
    def thickness(self) -> float:
        """The ink's greatest width, over the root of its area.

        A disc has 1.1, and a stroke that is n times as long as it is wide has 1 / sqrt(n).
        """
        core, depth = self.mask, 0
        while core.any():  # squares and crosses in turn wear the ink away as a disc would
            tall = core[:-2] & core[1:-1] & core[2:]
            beside = tall if depth % 2 else core[1:-1]
            core, depth = tall[:, 1:-1] & beside[:, :-2] & beside[:, 2:], depth + 1
        return (2 * depth - 1) / self.area**0.5

    @cached_property
    def pieces(self) -> tuple[int, int]:
        """The numbers of connected parts and of holes."""
        parts = without_dust(self.found.ink)
        if parts is None:
            return 0, 0
        areas = parts.runs[parts.runs[:, PART] == np.arange(len(parts.runs)), AREA]
        return int(np.count_nonzero(areas > _MAIN_PART * self.area)), parts.holes

    @cached_property
    def enclosed(self) -> float:
        """The area that has ink on all four sides, as a share of the ink's box."""
        inside = np.ones_like(self.mask)
        for axis in range(2):
            inside &= np.logical_or.accumulate(self.mask, axis)
            inside &= np.flip(np.logical_or.accumulate(np.flip(self.mask, axis), axis), axis)
        return np.count_nonzero(inside) / self.found.ink.size

    @cached_property
    def symmetry(self) -> float:
        """The share of the ink that falls on itself under the best flip or half turn."""
        rows, columns = np.flatnonzero(self.mask.any(1)), np.flatnonzero(self.mask.any(0))
        if not len(rows):
            return 0.0
        mask = self.mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        flips = [mask[::-1], mask[:, ::-1], mask[::-1, ::-1]]
        flips += [mask.T, mask.T[::-1, ::-1]] if len(mask) == len(mask.T) else []
        return max(np.count_nonzero(mask & flip) for flip in flips) / self.area

    @cached_property
    def span(self) -> float:
        """The share of the picture's long side that the ink spans."""
        return self.pixels / max(self.picture.width, self.picture.height)

    @cached_property
    def off_centre(self) -> float:
        """How far the ink's box lies from the picture's middle, as a share of the picture."""
        x, y, width, height = self.found.box
        across, down = (x + width / 2) / self.picture.width, (y + height / 2) / self.picture.height
        return max(abs(across - 0.5), abs(down - 0.5))


@dataclass(frozen=True)
class Paint:
    """The colours of all that differs from a picture's ground, away from its rim.

    cover: the share of the picture that it takes.
    flat: the share of it that is as its neighbours are. Photographs have little.
    varied: the share of it that is far from its usual colour.
    """

    cover: float = 0.0
    flat: float = 0.0
    varied: float = 0.0

    @classmethod
    def of(cls, image: Image.Image) -> "Paint":
        """Pixels are picked and not averaged, which would smooth away a photograph's grain."""
        size = [min(side, _PAINT_SIDE) for side in image.size]
        levels = np.asarray(image.resize((size[0], size[1]), Image.Resampling.NEAREST))
        planes = np.ascontiguousarray(levels.transpose(2, 0, 1), np.int16)
        colours = planes[:3]
        ground = _usual(np.hstack([colours[:, 0], colours[:, -1], colours[:, :, 0]]))
        if cut_out := len(planes) == 4 and planes[3].min() < 128:
            body = planes[3] > 127
        else:
            body = np.abs(colours - ground[..., None]).max(axis=0) > _OFF_GROUND
        inner = body[1:-1, 1:-1] & body[2:, 1:-1] & body[:-2, 1:-1]
        inner &= body[1:-1, 2:] & body[1:-1, :-2]
        if not inner.any():
            return cls()
        own = colours[:, 1:-1, 1:-1][:, inner]
        steps = np.abs(own - colours[:, 1:-1, 2:][:, inner]).max(axis=0)
        usual = _usual(own)
        if not cut_out and np.abs(usual - ground).max() < _PAPER and np.ptp(usual) < _TINT:
            return cls()  # a sheet of paper within a margin
        varied = np.abs(own - usual).max(axis=0) > _OTHER_COLOUR
        return cls(len(steps) / body.size, np.mean(steps <= _FLAT), varied.mean())


def _usual(colours: np.ndarray) -> np.ndarray:
    """The (3, 1) median of (3, n) colours."""
    return np.sort(colours, axis=1)[:, colours.shape[1] // 2, None]
