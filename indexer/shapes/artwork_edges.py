"""Artwork on a canvas of one size: its colours, its edges, and points that share the edges out."""

from math import sqrt

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.segmentation.scale import shrink_ink

DETAIL = 48  # the long side of stored ink
SIDE, FILLED = 48, 44  # the canvas, and the long side of the artwork on it
PAINTS, CHANNELS = 4, 8
COVERAGE, EDGE = 0, 4
SATURATION = 0.3  # an edge of this contrast counts half, so that faint and strong ones are alike
FLAT_MASS = 0.03  # the mass of a covered pixel with no edge

# From stored ink to coverage, lightness about mid grey, red against green, and yellow against blue.
# About mid grey, black and white marks have edges of the same strength.
_TO_PAINTS = (
    np.array(
        [[1, -0.75, 0, 0], [0, 0.45, 1, 0.4], [0, 0.85, -1, 0.4], [0, 0.2, 0, -0.8]], np.float32
    )
    / 255
)


def paints_of(ink: np.ndarray) -> np.ndarray:
    """The (h, w, PAINTS) float32 form of any ink. Ink that is only coverage is black."""
    if ink.ndim == 2:
        ink = shrink_ink(ink, DETAIL) if max(ink.shape) > DETAIL else ink
        return ink[..., None] * _TO_PAINTS[0]
    return ink @ _TO_PAINTS


def placing(height: int, width: int) -> np.ndarray:
    """The (2, 3) map to the ink's pixels from (x, y, 1), counted from the canvas's centre.

    Half of the proportions are evened out, since styles differ in them.
    """
    long = max(height, width)
    across, down = sqrt(width * long) / FILLED, sqrt(height * long) / FILLED
    return np.array([[across, 0, (width - 1) / 2], [0, down, (height - 1) / 2]])


@kernel
def canvas_of(paints: np.ndarray, to_ink: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE, CHANNELS): the paints, the edges' strength and direction, and their contrast.

    Edges come from the structure tensor of all the paints. Their direction is a doubled angle, so
    it does not say on which side the ink lies: a filled shape and its outline have the same.
    """
    height, width = paints.shape[:2]
    padded = np.zeros((SIDE + 2, SIDE + 2, PAINTS), np.float32)
    for i in range(SIDE):
        for j in range(SIDE):
            u, v = j - (SIDE - 1) / 2, i - (SIDE - 1) / 2
            x = to_ink[0, 0] * u + to_ink[0, 1] * v + to_ink[0, 2]
            y = to_ink[1, 0] * u + to_ink[1, 1] * v + to_ink[1, 2]
            if -1 < x < width and -1 < y < height:
                for row in range(int(max(y, 0)), min(int(y + 1) + 1, height)):
                    for column in range(int(max(x, 0)), min(int(x + 1) + 1, width)):
                        share = np.float32((1 - abs(y - row)) * (1 - abs(x - column)))
                        for paint in range(PAINTS):
                            padded[i + 1, j + 1, paint] += share * paints[row, column, paint]
    canvas = np.empty((SIDE, SIDE, CHANNELS), np.float32)
    for i in range(SIDE):
        for j in range(SIDE):
            xx = yy = xy = np.float32(0)
            for paint in range(PAINTS):
                canvas[i, j, paint] = padded[i + 1, j + 1, paint]
                dx = padded[i + 1, j + 2, paint] - padded[i + 1, j, paint]
                dy = padded[i + 2, j + 1, paint] - padded[i, j + 1, paint]
                xx, yy, xy = xx + dx * dx, yy + dy * dy, xy + dx * dy
            contrast = np.sqrt(xx + yy + np.float32(1e-12))
            strength = contrast / (contrast + np.float32(SATURATION))
            canvas[i, j, EDGE] = strength
            canvas[i, j, EDGE + 1] = (xx - yy) * strength / contrast**2
            canvas[i, j, EDGE + 2] = (xy + xy) * strength / contrast**2
            canvas[i, j, EDGE + 3] = contrast
    return canvas


@kernel
def cells_of(canvas: np.ndarray, n: int) -> np.ndarray:
    """Cut the edges into columns, and those into n cells of equal mass in all.

    Returns (n, 2 + PAINTS): each cell's mean place, from the canvas's centre, and its mean paints.
    """
    mass, marginal = np.empty((SIDE, SIDE)), np.zeros(SIDE + 1)
    for x in range(SIDE):
        marginal[x + 1] = marginal[x]
        for y in range(SIDE):
            mass[x, y] = canvas[y, x, EDGE] + FLAT_MASS * canvas[y, x, COVERAGE]
            marginal[x + 1] += mass[x, y]
    each, columns = marginal[SIDE] / n, int(sqrt(n) + 0.5)
    cells, rows = np.zeros((n, 2 + PAINTS)), np.empty((SIDE, 2 + PAINTS))
    for column in range(columns):
        first, end = int(column * n / columns + 0.5), int((column + 1) * n / columns + 0.5)
        rows[:] = 0  # for each row of this column: its mass, then the moments of x and the paints
        for x in range(SIDE):
            inside = min(marginal[x + 1], end * each) - max(marginal[x], first * each)
            for y in range(SIDE if inside > 0 else 0):
                part = mass[x, y] * inside / (marginal[x + 1] - marginal[x])
                rows[y, 0] += part
                rows[y, 1] += part * (x - (SIDE - 1) / 2)
                for paint in range(PAINTS):
                    rows[y, 2 + paint] += part * canvas[y, x, paint]
        above = first * each
        for y in range(SIDE):
            below = above + rows[y, 0]
            for cell in range(max(int(above / each), first), min(int(below / each) + 1, end)):
                share = max(min(below, (cell + 1) * each) - max(above, cell * each), 0) / each
                cells[cell, 0] += share * rows[y, 1] / rows[y, 0]
                cells[cell, 1] += share * (y - (SIDE - 1) / 2)
                for paint in range(PAINTS):
                    cells[cell, 2 + paint] += share * rows[y, 2 + paint] / rows[y, 0]
            above = below
    return cells
