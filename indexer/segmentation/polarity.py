"""Whether the dark or the light part of a picture is its ink."""

import numpy as np

from indexer.runtime.kernel import kernel

CLEAR = 4.0  # evidence beyond this, either way, outweighs the collection's polarity

_MARGIN = 20.0  # for a tone that the other surrounds
_THIN_MARGIN = 2.0  # the same, where it might be the hole in a tightly cropped frame or dot
_DOT_SIDE = 8

# Where both tones reach the border: what each sign adds, in log-odds, to the case for the tone
# that shows it. The weights are from a logistic regression on handwriting, type and silhouettes,
# cropped tightly, cropped on some sides, and strewn with specks.
_BORDER = -8.5  # holding the border
_CORNERS = -2.3
_AREA = -4.5
_ALL_SIDES = 2.8  # touching all four sides, as ink does in a tight crop
_LINES = 6.4  # filling whole rows and columns; a tight crop has no blank ones
_ISLANDS = -3.5  # having more parts clear of the border than holes
# These two count only in an image that is too wide to be one cropped stroke.
_NEARLY_ALL_BORDER, _NEARLY_ALL_AREA = -3.0, -3.4
_STROKE_SIDE = 24


def darkness(plane: np.ndarray, split: int) -> float:
    """The log-odds that the ink is what lies below `split`. A negative gives the opposite."""
    return float(_darkness(plane, split, np.zeros(plane.shape[1], np.int32)))


@kernel
def _darkness(plane: np.ndarray, split: int, columns: np.ndarray) -> float:
    height, width = plane.shape
    limit = np.uint8(split)
    area = dark_rows = light_rows = top = bottom = 0
    for y in range(height):
        dark = 0
        for x in range(width):
            columns[x] += plane[y, x] < limit
            dark += plane[y, x] < limit
        area, top, bottom = area + dark, top if y else dark, dark
        dark_rows, light_rows = dark_rows + (dark == width), light_rows + (dark == 0)
    dark_columns = light_columns = 0
    for x in range(width):
        dark_columns += columns[x] == height
        light_columns += columns[x] == 0
    left, right = columns[0], columns[width - 1]

    rim = top + bottom + left + right
    if rim == 0 or rim == 2 * (width + height):
        inner = plane.size - area if rim else area
        rows = height - (dark_rows if rim else light_rows)
        box = rows * (width - (dark_columns if rim else light_columns))
        frame = inner == box and 2 * box > plane.size
        weight = _THIN_MARGIN if frame or (height < _DOT_SIDE and width < _DOT_SIDE) else _MARGIN
        return -weight if rim else weight

    # An outline turns one way at a 2 x 2 block with one dark pixel and back at one with three.
    turns = 0
    for y in range(height - 1):
        for x in range(width - 1):
            block = (plane[y, x] < limit) + (plane[y, x + 1] < limit)
            block += (plane[y + 1, x] < limit) + (plane[y + 1, x + 1] < limit)
            turns += (block == 1) - (block == 3)
    corners = (plane[0, 0] < limit) + (plane[0, width - 1] < limit)
    corners += (plane[height - 1, 0] < limit) + (plane[height - 1, width - 1] < limit)
    dark_sides = (top > 0) & (bottom > 0) & (left > 0) & (right > 0)
    light_sides = (top < width) & (bottom < width) & (left < height) & (right < height)

    # Each sign runs from -1 if light shows it to 1 if dark does.
    border = ((top + bottom) / width + (left + right) / height) / 2 - 1
    share = 2 * area / plane.size - 1
    wide = (height >= _STROKE_SIDE) & (width >= _STROKE_SIDE)
    return (
        _BORDER * border
        + _CORNERS * (corners / 2 - 1)
        + _AREA * share
        + _ALL_SIDES * (dark_sides - light_sides)
        + _LINES * ((dark_rows - light_rows) / height + (dark_columns - light_columns) / width)
        + _ISLANDS * (1.0 if turns > 4 else -1.0 if turns < -4 else turns / 4)
        + wide * (_NEARLY_ALL_BORDER * border**5 + _NEARLY_ALL_AREA * share**3)
    )
