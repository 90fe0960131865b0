"""A one-bit scan whose greys are patterns of dots, read as the greys that they stand for."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageFilter

from indexer.reading.picture import Picture, grey_array
from indexer.runtime.kernel import kernel

_LEAST_SIDE = 128  # in a smaller picture, single pixels are the drawing's own
_ROWS = 48  # that are sampled
_LEAST_DOTS = 60  # in those rows; fewer are dust
_BLUR = 1.2  # pixels, after reducing
_REDUCED_SIDE, _LARGEST_CELL = 400, 3


def undithered(picture: Picture) -> Picture:
    """The picture in greys, and perhaps smaller, if it is dithered; otherwise itself."""
    pixels = picture.pixels
    if min(picture.width, picture.height) < _LEAST_SIDE:
        return picture
    if not isinstance(pixels, np.ndarray):
        if pixels.mode != "RGB" or not pixels.getcolors(2):
            return picture
        pixels = grey_array(pixels.convert("L"))
    if not _is_dithered(pixels):
        return picture
    cell = min(max(min(pixels.shape) // _REDUCED_SIDE, 1), _LARGEST_CELL)
    grey = Image.fromarray(pixels).reduce(cell).filter(ImageFilter.GaussianBlur(_BLUR))
    return replace(picture, pixels=grey_array(grey), in_full=None)


@kernel
def _is_dithered(plane: np.ndarray) -> bool:
    """Whether there are two levels, and a good share of the edges belong to single dots.

    A slanting hairline is single pixels too, but each has just two neighbours, at its corners.
    """
    height, width = plane.shape
    first = second = plane[0, 0]
    edges = dots = 0
    for y in range(1, height - 1, 1 + height // _ROWS):
        changes = 0
        for x in range(1, width):  # free of branches, and all that most rows need
            changes += plane[y, x] != plane[y, x - 1]
        edges += changes
        for x in range(1, width - 1 if changes > 4 else 0):
            level = plane[y, x]
            if level == plane[y, x - 1]:
                continue
            second = level if second == first else second
            if level != first and level != second:
                return False
            if level != plane[y, x + 1] and level != plane[y - 1, x] and level != plane[y + 1, x]:
                falling = (level == plane[y - 1, x - 1]) + (level == plane[y + 1, x + 1])
                rising = (level == plane[y + 1, x - 1]) + (level == plane[y - 1, x + 1])
                dots += falling + rising == 0 or (falling > 0 and rising > 0)
    return dots >= _LEAST_DOTS and 10 * dots > edges
