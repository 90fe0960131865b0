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
    _pool(plane, cell, np.empty((2, width), np.uint8), np.empty(width, np.uint32), blocks)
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
    for view, weight in ((ink, strength), (ink[:, ::-1], strength[:, ::-1])):
        solid = view > 127
        gap = solid[:-1, :-1] & solid[1:, 1:] & ~solid[:-1, 1:] & ~solid[1:, :-1]
        upper = weight[:-1, 1:] >= weight[1:, :-1]
        view[:-1, 1:][gap & upper] = 255
        view[1:, :-1][gap & ~upper] = 255


@kernel
def _pool(
    plane: np.ndarray, cell: int, ends: np.ndarray, sums: np.ndarray, blocks: np.ndarray
) -> None:
    """Rows are merged first, which vectorises and leaves 1/`cell` of the work for the columns."""
    height, width = plane.shape
    for row in range(blocks.shape[1]):
        top = row * cell
        rows = cell if top + cell <= height else height - top
        for x in range(width):
            ends[0, x], ends[1, x], sums[x] = 255, 0, 0
        for y in range(top, top + rows):
            for x in range(width):
                level = plane[np.uint64(y), x]
                ends[0, x] = level if level < ends[0, x] else ends[0, x]
                ends[1, x] = level if level > ends[1, x] else ends[1, x]
                sums[x] += level
        whole, last = 1 / (rows * cell), 1 / (rows * ((width - 1) % cell + 1))
        for column in range(blocks.shape[2]):
            left = column * cell
            columns = cell if left + cell <= width else width - left
            low, high, total = np.uint8(255), np.uint8(0), 0
            for offset in range(columns):
                at = np.uint64(left + offset)
                low = ends[0, at] if ends[0, at] < low else low
                high = ends[1, at] if ends[1, at] > high else high
                total += sums[at]
            blocks[0, row, column], blocks[2, row, column] = low, high
            blocks[1, row, column] = int(total * (whole if columns == cell else last) + 0.5)
