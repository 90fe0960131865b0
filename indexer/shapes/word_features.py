"""Points on a word, and the directions of the strokes round each.

The word is first levelled, set upright and scaled by its own ink, so that nothing depends on the
page that it came from or on its resolution.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from indexer.runtime.kernel import kernel, routine
from indexer.runtime.lanes import WIDTH
from indexer.shapes.blur import blurred

SPREAD = 6.5  # pixels from the middle line to the average ink, once a word is scaled
TALLEST = 1.5  # a word that is taller for its width is a column, and is scaled by its width
USUAL_LENGTH = 3.0  # in heights. Shorter words differ in finer details, so they are enlarged
ENLARGING = 0.2  # by this power of how much shorter they are
LEVELLING = 3.0  # a word this many times as long as it is high has half of its slope taken out
STEEPEST = 1.2  # the most slant that is taken out
DENSITY = 0.13  # the usual strokes a pixel along a scaled word; others are stretched half way to it
LONGEST = 600  # the longest side of a scaled word
MARGIN = 4
PADDING = 2  # round the ink, so that its outermost edges have gradients
BLUR = 0.55
CELL = 2  # pixels a side of the cells in which gradients are gathered
DIRECTIONS = 8
ROWS = 4  # of points, so that ascenders and accents get points of their own
BAND = 2 * SPREAD / CELL  # ink this far from the middle line draws half as many points
# Two grids of histograms lie round a point: their columns, rows, and spacing in cells.
GRIDS = (5, 5, 1.9), (4, 4, 5.0)
PLACE = 8  # the features that say where a point lies
FEATURES = PLACE + DIRECTIONS * sum(columns * rows for columns, rows, _ in GRIDS)


class WordPoints(NamedTuple):
    """n points of a word.

    places: (n, 2) in the ink's pixels.
    features: (n, FEATURES) float32. The first two columns are the position within the word.
    """

    places: np.ndarray
    features: np.ndarray


def word_points(ink: np.ndarray, n: int) -> WordPoints:
    """Cut the word's edges into n cells of equal mass, and describe the middle of each."""
    height, width = ink.shape
    image = np.zeros((height + 2 * PADDING, max(width + 2 * PADDING, WIDTH)), np.float32)
    image[PADDING:-PADDING, PADDING : PADDING + width] = ink
    matrix, width, height = _frame(image)
    (a, b, _), (c, d, _) = matrix.tolist()
    zooms = math.hypot(a, b), math.hypot(c, d)
    if min(zooms) < 1:  # blur by what is lost in reducing, so that thin strokes do not alias
        image = blurred(image, *(math.sqrt(max(zoom**-2 - 1, 0.01)) / 2 for zoom in zooms), 1)
    image = cv2.warpAffine(image, matrix, (max(width, WIDTH), height))
    cells = _gradient_cells(blurred(image, BLUR, BLUR, 1))
    places = _equal_cells(cells, n)
    features = np.empty((n, FEATURES), np.float32)
    _place_features(places, features)
    start = PLACE
    for columns, rows, step in GRIDS:
        pooled = blurred(cells.reshape(len(cells), -1), 0.42 * step, 0.42 * step, DIRECTIONS)
        _histograms(pooled.reshape(cells.shape), places, columns, rows, step, features, start)
        start += columns * rows * DIRECTIONS
    return WordPoints(_in_ink(places, matrix), features)


@kernel
def _in_ink(places: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Places in cells as places in the ink, which `matrix` took to the frame."""
    a, b, c, d = matrix[0, 0], matrix[0, 1], matrix[1, 0], matrix[1, 1]
    found, middle = np.empty(places.shape), (CELL - 1) / 2
    for i in range(len(places)):
        u = places[i, 0] * CELL + middle - matrix[0, 2]
        v = places[i, 1] * CELL + middle - matrix[1, 2]
        found[i, 0] = (d * u - b * v) / (a * d - b * c) - PADDING
        found[i, 1] = (a * v - c * u) / (a * d - b * c) - PADDING
    return found


@kernel
def _frame(ink: np.ndarray) -> tuple[np.ndarray, int, int]:
    """The affine map that makes a word level, upright and of one size; and the size it needs."""
    height, width = ink.shape
    mid_x, mid_y, slope = _middle_line(ink)
    xx = xy = edges = mass = off_x = off_y = 1e-9
    for y in range(1, height - 1):
        above, row, below = ink[y - 1, 1:], ink[y], ink[y + 1, 1:]
        for x in range(width - 2):
            gx, gy, level = row[x + 2] - row[x], below[x] - above[x], row[x + 1]
            xx, xy, edges, mass = xx + gx * gx, xy + gx * gy, edges + abs(gx), mass + level
            off_x += level * abs(x + 1 - mid_x)
            off_y += level * abs(y - mid_y - slope * (x + 1 - mid_x))
    slant = min(max(xy / xx, -STEEPEST), STEEPEST)
    off_x, off_y = off_x / mass + 0.25, off_y / mass + 0.25  # a quarter of the width and height
    size = min(off_y, TALLEST * off_x)
    zoom_y = SPREAD / size * (USUAL_LENGTH * size / off_x) ** ENLARGING
    density = edges / (2 * 255) / (16 * off_x * off_y) / zoom_y
    zoom_x = zoom_y * min(max(math.sqrt(density / DENSITY), 0.5), 2.0)
    a, b, c, d = zoom_x * (1 - slant * slope), zoom_x * slant, -zoom_y * slope, zoom_y

    left = right = a * mid_x + b * mid_y
    top = bottom = c * mid_x + d * mid_y
    for y in range(height):
        first, last = 0, width - 1
        while first < width and not ink[y, first]:
            first += 1
        if first < width:
            while not ink[y, last]:
                last -= 1
            for x in (first, last):
                u, v = a * x + b * y, c * x + d * y
                left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
    shrink = min(LONGEST / max(right - left, bottom - top, 1.0), 1.0)
    margin = MARGIN + min(zoom_y * shrink, 2.0 * MARGIN)  # an enlarged pixel spreads
    matrix = np.array([[a, b, margin / shrink - left], [c, d, margin / shrink - top]]) * shrink
    across, down = (right - left) * shrink + 2 * margin, (bottom - top) * shrink + 2 * margin
    return matrix, int(across) + 1, int(down) + 1


@routine
def _middle_line(ink: np.ndarray) -> tuple[float, float, float]:
    """The centre of the ink, and the slope of a line through it, which a short word hardly has."""
    mass = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 1e-9
    for y in range(ink.shape[0]):
        for x in range(ink.shape[1]):
            level = float(ink[y, x])
            mass, sum_x, sum_y = mass + level, sum_x + level * x, sum_y + level * y
            sum_xx, sum_xy = sum_xx + level * x * x, sum_xy + level * x * y
            sum_yy += level * y * y
    mid_x, mid_y = sum_x / mass, sum_y / mass
    var_x, var_y = sum_xx / mass - mid_x**2 + 0.1, sum_yy / mass - mid_y**2 + 0.1
    return mid_x, mid_y, (sum_xy / mass - mid_x * mid_y) / (var_x + LEVELLING**2 * var_y)


@kernel
def _gradient_cells(image: np.ndarray) -> np.ndarray:
    """The gradient in each cell, split between the two of eight directions that enclose it."""
    height, width = image.shape
    cells = np.zeros((height // CELL + 1, width // CELL + 1, DIRECTIONS), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            gx, gy = image[y, x + 1] - image[y, x - 1], image[y + 1, x] - image[y - 1, x]
            a, b = abs(gx), abs(gy)
            if a + b > 2:
                axis = (0 if gx > 0 else 4) if a > b else (2 if gy > 0 else 6)
                diagonal = (1 if gx > 0 else 3) if gy > 0 else (7 if gx > 0 else 5)
                cells[y // CELL, x // CELL, axis] += abs(a - b)
                cells[y // CELL, x // CELL, diagonal] += math.sqrt(2) * min(a, b)
    return cells


@kernel
def _equal_cells(cells: np.ndarray, n: int) -> np.ndarray:
    """The (n, 2) centres of equal shares of the gradient: strips across the word, cut in ROWS."""
    height, width, _ = cells.shape
    mass, total, middle = np.empty((height, width)), 0.0, 0.0
    for y in range(height):
        for x in range(width):
            mass[y, x] = 1e-6
            for k in range(DIRECTIONS):
                mass[y, x] += cells[y, x, k]
            total, middle = total + mass[y, x], middle + y * mass[y, x]
    tall = height > 2 * width
    if tall:
        mass, height, width = mass.T.copy(), width, height
    else:
        for y in range(height):
            for x in range(width):
                mass[y, x] /= 1 + ((y - middle / total) / BAND) ** 2
    along = np.zeros(width)
    for y in range(height):
        for x in range(width):
            along[x] += mass[y, x]
    share, places = along.sum() / n, np.zeros((n, 2), np.float32)
    strip, moment = np.empty(height), np.empty(height)
    start, passed = 0, 0.0
    for first in range(0, n, ROWS):
        count = min(ROWS, n - first)
        while start < width - 1 and passed + along[start] < first * share:
            start, passed = start + 1, passed + along[start]
        strip[:], moment[:], before = 0.0, 0.0, passed
        for x in range(start, width):
            if before > (first + count) * share:
                break
            part = _overlap(before, along[x], first * share, count * share) / along[x]
            before += along[x]
            if part > 0:
                for y in range(height):
                    strip[y] += part * mass[y, x]
                    moment[y] += part * mass[y, x] * x
        before = 0.0
        for y in range(height):
            for row in range(count):
                part = _overlap(before, strip[y], row * share, share) / share
                places[first + row, int(tall)] += part * moment[y] / strip[y]
                places[first + row, 1 - int(tall)] += part * y
            before += strip[y]
    return places


@routine
def _overlap(start: float, length: float, other: float, other_length: float) -> float:
    return max(min(start + length, other + other_length) - max(start, other), 0.0)


@kernel
def _place_features(places: np.ndarray, features: np.ndarray) -> None:
    """Where each point lies in the word, how near its ends, and the word's proportions."""
    unit = SPREAD / CELL
    for axis in range(2):
        values = places[:, axis]
        middle, low, high, spread = values.mean(), values.min(), values.max(), values.std() + 0.5
        for i in range(len(places)):
            features[i, axis] = (values[i] - middle) / spread
            features[i, 2 + axis] = math.log(spread / unit)
            features[i, 4 + axis] = 2 * math.exp((low - values[i]) / (3 * unit))
            features[i, 6 + axis] = 2 * math.exp((values[i] - high) / (3 * unit))


@kernel
def _histograms(
    cells: np.ndarray,
    places: np.ndarray,
    columns: int,
    rows: int,
    step: float,
    features: np.ndarray,
    start: int,
) -> None:
    """From column `start`, the roots of the shares of gradient on a grid round each point."""
    height, width, _ = cells.shape
    size = columns * rows * DIRECTIONS
    flat, found = cells.ravel(), np.empty(size, np.float32)
    for i in range(len(places)):
        found[:] = 0
        for row in range(rows):
            y = places[i, 1] + (row - (rows - 1) / 2) * step
            for column in range(columns):
                x = places[i, 0] + (column - (columns - 1) / 2) * step
                if not (0 <= x < width - 1 and 0 <= y < height - 1):
                    continue
                right, down = np.float32(x - int(x)), np.float32(y - int(y))
                # Unsigned places spare the compiler a test for negative ones.
                above = np.uint64((int(y) * width + int(x)) * DIRECTIONS)
                below, beside = above + np.uint64(width * DIRECTIONS), np.uint64(DIRECTIONS)
                to = np.uint64((row * columns + column) * DIRECTIONS)
                for k in range(beside):
                    upper = flat[above + k] + right * (flat[above + beside + k] - flat[above + k])
                    lower = flat[below + k] + right * (flat[below + beside + k] - flat[below + k])
                    found[to + k] = upper + down * (lower - upper)
        scale, out = np.float32(size / (found.sum() + 1)), features[i, start : start + size]
        for k in range(size):
            out[k] = np.sqrt(abs(found[k]) * scale)
