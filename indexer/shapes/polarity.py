"""Whether the dark or the light part of a picture is its ink."""

import numpy as np

from indexer.kernel import kernel

CLEAR = 5.0  # evidence beyond this, either way, outweighs the collection's polarity

# What each sign adds, in log-odds, to the case for the tone that shows it. The weights are those
# of a logistic regression on handwriting, type and silhouettes, with and without margins.
_BORDER = -9.0  # holding the image's border
_WHOLE_BORDER = -5.0  # holding all of it
_CORNERS = -2.5
_AREA = -2.5
_NEARLY_ALL = -12.0  # covering nearly all of an image that is too large to be one cropped stroke
_ALL_SIDES = 7.5  # touching all four sides, as ink does in a tight crop
_LINES = 6.0  # filling whole rows and columns; a tight crop has no blank ones
_ISLANDS = -3.0  # having more parts clear of the border than holes
_STROKE_SIDE = 24


def darkness(plane: np.ndarray, split: int) -> float:
    """The log-odds that the ink is what lies below `split`. A negative gives the opposite."""
    return _darkness(plane, np.uint8(split), np.zeros(plane.shape[1], np.int32))  # type: ignore[no-any-return]


@kernel
def _darkness(plane: np.ndarray, split: int, columns: np.ndarray) -> float:
    height, width = plane.shape
    area = dark_rows = light_rows = turns = top = bottom = 0
    for y in range(height):
        dark = 0
        for x in range(width):
            columns[x] += plane[y, x] < split
            dark += plane[y, x] < split
        area, top, bottom = area + dark, top if y else dark, dark
        dark_rows, light_rows = dark_rows + (dark == width), light_rows + (dark == 0)
    # An outline turns one way at a 2 x 2 block with one dark pixel and back at one with three.
    for y in range(height - 1):
        for x in range(width - 1):
            block = np.uint8(plane[y, x] < split) + np.uint8(plane[y, x + 1] < split)
            block += np.uint8(plane[y + 1, x] < split) + np.uint8(plane[y + 1, x + 1] < split)
            turns += np.int32(block == 1) - np.int32(block == 3)
    dark_columns = light_columns = 0
    for x in range(width):
        dark_columns += columns[x] == height
        light_columns += columns[x] == 0
    left, right = columns[0], columns[width - 1]
    corners = 0
    for y in (0, height - 1):
        for x in (0, width - 1):
            corners += plane[y, x] < split

    # Each sign runs from -1 if light shows it to 1 if dark does.
    rim = top + bottom + left + right
    whole_border = (rim == 2 * (width + height)) - (rim == 0)
    dark_sides = (top > 0) & (bottom > 0) & (left > 0) & (right > 0)
    light_sides = (top < width) & (bottom < width) & (left < height) & (right < height)
    share = 2 * area / plane.size - 1
    lines = (dark_rows - light_rows) / height + (dark_columns - light_columns) / width
    evidence = (
        _BORDER * (((top + bottom) / width + (left + right) / height) / 2 - 1)
        + _WHOLE_BORDER * whole_border
        + _CORNERS * (corners / 2 - 1)
        + _AREA * share
        + _NEARLY_ALL * share**5 * ((height >= _STROKE_SIDE) & (width >= _STROKE_SIDE))
        + _ALL_SIDES * (np.int64(dark_sides) - np.int64(light_sides))
        + _LINES * lines
        + _ISLANDS * (1.0 if turns > 4 else -1.0 if turns < -4 else turns / 4)
    )
    # A rectangle in a thin margin is also a tightly cropped frame.
    inner = area if whole_border < 0 else plane.size - area
    rows = height - (light_rows if whole_border < 0 else dark_rows)
    box = rows * (width - (light_columns if whole_border < 0 else dark_columns))
    return evidence / 10 if whole_border and inner == box and 2 * box > plane.size else evidence
