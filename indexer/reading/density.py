"""What a file's stated pixels an inch mean: a true resolution, or pixels that are not square."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from indexer.reading.formats import check_size
from indexer.reading.picture import Picture, grey_array

MM_AN_INCH = 25.4
_SCREEN_DPI = (72, 96, 144)  # what programs write when they know nothing; 144 in screenshots
_LEAST_DPI = 50  # no scanner or fax is coarser, and lower values are placeholders such as 1
_SQUARE, _MOST_OBLONG = 1.01, 4.5  # a fax's pixels reach 408 by 98 an inch


class Density(NamedTuple):
    """Pixels an inch across and down. Unless `absolute`, only their ratio has a meaning."""

    x: float
    y: float
    absolute: bool = True

    @property
    def stretch(self) -> tuple[float, float]:
        """The factors across and down that make the pixels square. Neither is below 1."""
        if self.x == self.y:
            return 1, 1
        coarse, fine = sorted(self[:2])
        if not (coarse >= _LEAST_DPI and _SQUARE < fine / coarse <= _MOST_OBLONG):
            return 1, 1
        return fine / self.x, fine / self.y

    @property
    def resolution(self) -> float | None:
        """Pixels a millimetre once they are square, or None if that was never measured."""
        coarse, fine = sorted(self[:2])
        if not (self.absolute and _LEAST_DPI <= coarse <= fine < _MOST_OBLONG * coarse):
            return None
        return None if round(fine) in _SCREEN_DPI else fine / MM_AN_INCH

    def turned(self) -> "Density":
        """The density after a quarter turn."""
        return Density(self.y, self.x, self.absolute)

    def square_size(self, width: int, height: int) -> tuple[int, int]:
        """An image's size once its pixels are square."""
        across, down = self.stretch
        return round(width * across), round(height * down)


UNKNOWN = Density(1, 1, absolute=False)


def with_density(picture: Picture, density: Density, max_pixels: int) -> Picture:
    """The picture with square pixels and its resolution. The coarser direction is stretched."""
    if density is UNKNOWN:
        return picture
    if density.x == density.y:
        resolution = density.resolution
        return replace(picture, resolution=resolution) if resolution else picture
    width, height = size = density.square_size(picture.width, picture.height)
    pixels = picture.pixels
    if size != (picture.width, picture.height):
        check_size(width, height, max_pixels)
        if isinstance(pixels, np.ndarray):
            pixels = grey_array(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))
        else:
            pixels = pixels.resize(size, Image.Resampling.BILINEAR)
    return Picture(pixels, width, height, picture.span, resolution=density.resolution)
