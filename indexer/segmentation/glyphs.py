"""The characters of a page: printed ones with their dots and accents, or the cells of a grid."""

import cv2
import numpy as np
from scipy import ndimage

from indexer.segmentation.page import Found, Page
from indexer.segmentation.text.grid import grid_cells
from indexer.segmentation.text.letters import printed_letters
from indexer.segmentation.text.lines import find_lines
from indexer.segmentation.text.writing import STRONG, Writing, resized

LONGEST = 256  # the longest side of a glyph's ink
_ROOM = 2  # working pixels round a glyph, which hold the soft edge of its strokes


def find_glyphs(page: Page) -> list[Found]:
    """The page's characters in reading order.

    Each one's ink is coverage at the page's full resolution, as `find_foreground` would give it.
    """
    if (writing := page.writing) is None:
        return []
    labels = grid_cells(writing)
    if labels is None:
        labels = printed_letters(writing, find_lines(writing))
    windows = enumerate(ndimage.find_objects(labels), 1)
    found = (_glyph(page, writing, labels, number, window) for number, window in windows if window)
    return [glyph for glyph in found if glyph]


def _glyph(
    page: Page, writing: Writing, labels: np.ndarray, number: int, window: tuple[slice, slice]
) -> Found | None:
    """The ink that bears `number` in `labels`, read again from the original."""
    rows, columns = (slice(max(side.start - _ROOM, 0), side.stop + _ROOM) for side in window)
    x, y, width, height = writing.in_original(columns.start, rows.start, columns.stop, rows.stop)
    grey, near = page.grey[y : y + height, x : x + width], labels[rows, columns]
    body = (near == number) & (writing.darkness[rows, columns] > STRONG // 2)
    others = (near != number) & (near > 0)
    mine = body | (cv2.dilate(body.view(np.uint8), None) > cv2.dilate(others.view(np.uint8), None))
    mine = cv2.resize(mine * np.uint8(255), grey.shape[::-1]) > 127
    levels = np.sort(grey[mine])
    if not len(levels):
        return None
    paper = float(np.sort(grey, axis=None)[grey.size * 9 // 10])
    # Thin strokes reach their full darkness in few pixels.
    contrast = max(paper - float(levels[len(levels) // 16]), 1)
    share = (paper - grey.astype(np.float32)) / contrast
    ink = ((share * 1.5 - 0.2).clip(0, 1) * 255 * mine).astype(np.uint8)
    left, top, width, height = cv2.boundingRect((ink > 127).view(np.uint8))
    if not width:
        return None
    ink = ink[top : top + height, left : left + width]
    scale = LONGEST / max(ink.shape)
    return Found(
        (x + left, y + top, width, height), resized(ink, scale) if scale < 1 else ink.copy()
    )
