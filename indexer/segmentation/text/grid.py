"""The cells of a grid of samples, ruled or not."""

import cv2
import numpy as np

from indexer.segmentation.text.rules import direction_of, erase_rules, skew_of, turning
from indexer.segmentation.text.writing import SIZE, STRONG, Writing

_STRAY = 0.15  # this share of the rows may reach into a gutter, as a title does
_REGULAR = 0.2  # most steps from cell to cell are within this share of a whole number of pitches
_WIDEST = 2.5  # a column that is wider, for the height of a row, holds words
_SQUARE = 1.25  # strokes with a narrow gap that together are no wider than this are one sample
_SPECK = 0.004 * SIZE**2


def grid_cells(writing: Writing) -> np.ndarray | None:
    """(H, W) int32: at each sample's ink, its cell's number from 1. None if there is no grid.

    Each connected part goes whole to the cell that holds its centre.
    """
    darkness = writing.darkness.copy()
    skew = skew_of(direction_of((darkness > STRONG) | writing.rules.view(bool)))
    _, _, width, height = cv2.boundingRect((darkness > STRONG).view(np.uint8))
    # A small grid's rules are too short to have been erased with the page's.
    length = max(min(width, height) // 2, 4 * SIZE)
    rules = writing.rules | erase_rules(darkness, writing.faint, skew, length, SIZE // 3)
    ink = darkness > writing.faint
    count, labels, stats, centres = cv2.connectedComponentsWithStats(ink.view(np.uint8))
    solid = np.bincount(labels[darkness > STRONG], minlength=count) > _SPECK
    touching = labels[(cv2.dilate(rules, np.ones((3, 3), np.uint8)) > 0) & ink]
    solid &= 2 * np.bincount(touching, minlength=count) < stats[:, cv2.CC_STAT_AREA]
    if solid.sum() < 4:
        return None
    # A few samples may seem to line up askew by chance.
    for angle in skew, 0.0:
        matrix, size = turning(ink.shape, angle)
        flat, ruled = (
            cv2.warpAffine(mask, matrix, size, flags=cv2.INTER_NEAREST)
            for mask in (solid[labels].view(np.uint8), rules)
        )
        rows, columns = _rows_and_columns(flat, ruled.sum(1) > length, ruled.sum(0) > length)
        if _is_grid(rows, columns):
            break
    else:
        return None
    x, y = (centres @ matrix[:, :2].T + matrix[:, 2]).T
    row, column = (
        np.searchsorted((bands[1:, 0] + bands[:-1, 1]) / 2, at)
        for bands, at in ((rows, y), (columns, x))
    )
    return ((row * len(columns) + column + 1) * solid).astype(np.int32)[labels]


def _rows_and_columns(
    ink: np.ndarray, across: np.ndarray, down: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The bands between the rules that run `across` and `down`, or else between the gutters."""
    rows, columns = _between(across), _between(down)
    if min(len(rows), len(columns)) < 2:
        rows = _bands(ink.any(1) & ~across, 0)
        columns = _bands(_crowded(ink, rows) & ~down, np.median(np.diff(rows)))
        rows = _bands(_crowded(ink.T, columns) & ~across, np.median(np.diff(columns)))
    return rows, columns


def _crowded(ink: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each column of pixels, whether more than a few of the rows have ink in it."""
    filled = np.zeros(ink.shape[1])
    for top, bottom in rows:
        filled += ink[top:bottom].any(0)
    return filled > int(_STRAY * len(rows))


def _runs(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _between(ruled: np.ndarray) -> np.ndarray:
    """The (n, 2) starts and ends of the spaces between rules that could hold a sample."""
    spaces = _runs(ruled).ravel()[1:-1].reshape(-1, 2)
    return spaces[spaces[:, 1] - spaces[:, 0] > SIZE / 2]


def _bands(filled: np.ndarray, other: float) -> np.ndarray:
    """The (n, 2) starts and ends of runs, joined across gaps that lie within one sample.

    `other` is a sample's size the other way. With nothing filled, there is one band.
    """
    bands = _runs(filled | ~filled.any())
    while len(bands) > 1:
        widths, gaps = bands[:, 1] - bands[:, 0], bands[1:, 0] - bands[:-1, 1]
        joined = bands[1:, 1] - bands[:-1, 0]
        room = np.percentile(widths, 80) + np.percentile(gaps, 70) / 2
        square = (joined < _SQUARE * other) & (gaps < 0.75 * np.percentile(gaps, 80))
        within = np.flatnonzero((joined <= room) | square)
        if not len(within):
            break
        at = within[joined[within].argmin()]
        bands[at, 1] = bands[at + 1, 1]
        bands = np.delete(bands, at + 1, axis=0)
    return bands


def _is_grid(rows: np.ndarray, columns: np.ndarray) -> bool:
    """Whether the columns are evenly spaced, and each about as wide as a row is high."""
    if len(columns) < 2 or len(rows) * len(columns) < 4:
        return False
    widths, height = np.diff(columns).ravel(), np.median(np.diff(rows))
    steps = np.diff(columns.mean(1))
    pitch = np.median(steps)
    even = np.abs(steps / pitch - np.maximum(np.rint(steps / pitch), 1)) < _REGULAR
    # The letters of a line or two of print may line up by chance, but they stand close together.
    spaced = len(rows) > 3 or pitch > height
    return bool(spaced and even.mean() >= 0.8 and widths.max() < _WIDEST * height)
