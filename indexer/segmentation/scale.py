"""Making pictures and ink smaller without losing thin lines."""

import numpy as np
from PIL import Image

from indexer.errors import NoShapeError
from indexer.reading.picture import grey_array
from indexer.runtime.kernel import kernel


def pool(plane: np.ndarray, cell: int) -> np.ndarray:
    """The least, mean and greatest level of every `cell` x `cell` block: (3, h, w) uint8."""
    height, width = plane.shape
    blocks = np.empty((3, -(-height // cell), -(-width // cell)), np.uint8)
    low, high = np.empty((2, 2, width + cell), np.uint8)
    _pool(plane, cell, low, high, np.empty((2, width + cell), np.uint32), blocks)
    return blocks


def shrink_page(plane: np.ndarray, cell: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """`plane` at 1/`cell` size, once for dark ink and once for light; and whether dark is likelier.

    A block takes its most inky level if it holds half of what a hairline across it would. A line
    therefore stays whole and at full strength, while a lone pixel fades.
    """
    low, mean, high = pool(plane, cell)
    below, above = mean - low, high - mean
    gain = np.uint16(2 * cell)
    dark = high - np.minimum(above * gain, high - low).astype(np.uint8)
    light = low + np.minimum(below * gain, high - low).astype(np.uint8)
    return dark, light, bool(below.sum(dtype=np.uint32) >= above.sum(dtype=np.uint32))


def shrink_ink(ink: np.ndarray, detail: int) -> np.ndarray:
    """Reduce coverage to a long side of `detail`. Lines that would fade are drawn a pixel wide."""
    height, width = ink.shape
    factor = max(height, width) / detail
    size = max(round(width / factor), 1), max(round(height / factor), 1)
    small = grey_array(Image.fromarray(ink).resize(size, Image.Resampling.HAMMING))
    touched, solid = small > min(64 / factor, 32, small.max() / 2), small > 127
    blocks = np.zeros_like(solid)
    square = solid[1:, 1:] & solid[:-1, 1:] & solid[1:, :-1] & solid[:-1, :-1]
    for rows in (slice(1, None), slice(-1)):
        for columns in (slice(1, None), slice(-1)):
            blocks[rows, columns] |= square
    near_thick = grown(blocks)
    thin = touched & ~near_thick
    if thin.any():
        around = np.zeros((size[1] + 2, size[0] + 2), np.uint8)
        around[1:-1, 1:-1] = small
        across_rows = np.maximum(around[:-2, 1:-1], around[2:, 1:-1])
        across_columns = np.maximum(around[1:-1, :-2], around[1:-1, 2:])
        line = thin & ((small >= across_rows) | (small >= across_columns))
        line |= touched & near_thick & grown(line)  # joins a line to the stroke that it leaves
        strength = small.copy()
        small[line] = 255
        _bridge_corners(small, strength)
    if small.max() <= 127:
        raise NoShapeError("no shape found")
    rows_used, columns_used = np.flatnonzero(small.any(axis=1)), np.flatnonzero(small.any(axis=0))
    return small[rows_used[0] : rows_used[-1] + 1, columns_used[0] : columns_used[-1] + 1].copy()


def grown(mask: np.ndarray) -> np.ndarray:
    """`mask` and its eight neighbours."""
    tall = mask.copy()
    tall[1:] |= mask[:-1]
    tall[:-1] |= mask[1:]
    wide = tall.copy()
    wide[:, 1:] |= tall[:, :-1]
    wide[:, :-1] |= tall[:, 1:]
    return wide


def _bridge_corners(ink: np.ndarray, strength: np.ndarray) -> None:
    """Where ink meets only at a corner, fill the stronger of the two pixels between."""
    width, levels, weight = ink.shape[1], ink.reshape(-1), strength.reshape(-1)
    for step in (1, -1):  # falling diagonals, then rising ones
        solid, count = levels > 127, max(ink.size - width - 1, 0)
        top, bottom = (step < 0), width + (step > 0)
        ends = solid[top : top + count] & solid[bottom : bottom + count]
        between = solid[top + step :][:count] | solid[bottom - step :][:count]
        corners = np.flatnonzero(ends > between)
        corners = corners[corners % width < width - 1]
        upper, lower = corners + top + step, corners + bottom - step
        levels[np.where(weight[upper] >= weight[lower], upper, lower)] = 255


@kernel
def _pool(
    plane: np.ndarray,
    cell: int,
    low: np.ndarray,
    high: np.ndarray,
    sums: np.ndarray,
    blocks: np.ndarray,
) -> None:
    """Row 0 of `low`, `high` and `sums` is for a block's rows merged, and row 1 for the `cell`
    columns from each one on. Merging every column vectorises, and is quicker than picking first."""
    height, width = plane.shape
    for row in range(blocks.shape[1]):
        top = row * cell
        rows = cell if top + cell <= height else height - top
        for x in range(low.shape[1]):
            low[0, x] = low[1, x] = 255
        for x in range(low.shape[1]):
            high[0, x] = high[1, x] = sums[0, x] = sums[1, x] = 0
        for y in range(top, top + rows):
            for x in range(width):
                level = plane[np.uint64(y), x]
                low[0, x] = level if level < low[0, x] else low[0, x]
                high[0, x] = level if level > high[0, x] else high[0, x]
                sums[0, x] += level
        for offset in range(cell):
            for x in range(width):
                at = np.uint64(x + offset)
                low[1, x] = low[0, at] if low[0, at] < low[1, x] else low[1, x]
            for x in range(width):
                at = np.uint64(x + offset)
                high[1, x] = high[0, at] if high[0, at] > high[1, x] else high[1, x]
            for x in range(width):
                sums[1, x] += sums[0, np.uint64(x + offset)]
        whole, last = 1 / (rows * cell), 1 / (rows * ((width - 1) % cell + 1))
        for column in range(blocks.shape[2]):
            at = np.uint64(column * cell)
            blocks[0, row, column], blocks[2, row, column] = low[1, at], high[1, at]
            share = whole if column + 1 < blocks.shape[2] else last
            blocks[1, row, column] = int(sums[1, at] * share + 0.5)
