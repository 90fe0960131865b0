"""A scale bar with its caption, which stands beside the shape and is no part of it."""

import cv2
import numpy as np

from indexer.segmentation.sheet import LIGHTER, Sheet, grown, main_parts, parts_of, pen_of
from indexer.segmentation.signs import BAR_ASPECT, SHORTEST_BAR

_MOST_BARS = 8  # the longest candidates are tried
_PRINT = 0.3  # small print reaches this share of the ink's contrast
_CAPTION_HEIGHT = 0.5  # at most, as a share of the bar's length and of the shape's
_CAPTION_GAP = 1.5  # at most, in the caption's own heights
_CAPTION_ASPECT = 1.3  # a number and its unit are at least this much wider than high
_SIGNS = 3  # so many signs are writing, even if their strokes are as wide as the shape's


def without_scale_bar(sheet: Sheet) -> Sheet | None:
    """The sheet without a straight bar and the line of small print beside it; None if it has none.

    The caption is what tells a scale bar from a stroke of 三 or the bar over ā.
    """
    if not sheet.marks.any():
        return None
    full = 0 if sheet.is_mask else np.abs(sheet.colour_of(sheet.marks)).max()
    labels, table = parts_of(sheet.marks & (sheet.contrast > _PRINT * full))
    length, breadth = table[:, 2:4].max(axis=1), table[:, 2:4].min(axis=1)
    is_bar = (length >= SHORTEST_BAR) & (length >= BAR_ASPECT * breadth)
    for bar in sorted(np.flatnonzero(is_bar), key=lambda part: -length[part])[:_MOST_BARS]:
        x, y, width, height, _ = table[bar]
        own = labels[y : y + height, x : x + width] == bar
        if own.mean(axis=int(width > height)).max() < 0.75:
            continue
        others = np.where(np.arange(len(table)) == bar, 0, table[:, 4])
        shape = int(others.argmax())
        signs = _caption(table, int(bar), _CAPTION_HEIGHT * min(length[bar], length[shape]))
        if is_bar[shape] and 2 * breadth[bar] > breadth[shape] and len(signs) < _SIGNS:
            continue
        if not signs.size or shape in signs:
            continue
        caption = np.isin(labels, signs)
        group = caption | (labels == bar)
        rest = (labels > 0) & ~group
        rows, columns = (np.ptp(places) + 1 for places in np.nonzero(caption))
        if max(rows, columns) < _CAPTION_ASPECT * min(rows, columns):
            continue
        if len(signs) < _SIGNS and pen_of(caption) > LIGHTER * pen_of(rest):
            continue
        ys, xs = np.nonzero(group)
        area = np.zeros_like(group)
        area[ys.min() : ys.max() + 1, xs.min() : xs.max() + 1] = True
        ink = main_parts(rest)
        if ink.any() and not _amid(area, ink):
            erased = grown(area, 3) & ~grown(ink, 1)
            return sheet.repainted(erased).noting(area, "a scale bar with its caption")
    return None


def _amid(area: np.ndarray, ink: np.ndarray) -> bool:
    """Whether most of `area` lies within the ink's convex hull, as hatching does."""
    hull = cv2.convexHull(cv2.findNonZero(ink.view(np.uint8)))
    return bool(cv2.fillConvexPoly(np.zeros(ink.shape, np.uint8), hull, 1)[area].mean() > 0.5)


def _caption(table: np.ndarray, bar: int, tallest: float) -> np.ndarray:
    """The small parts that stand next to a bar, or next to such a part, as letters in a line do."""
    starts, ends = table[:, :2], table[:, :2] + table[:, 2:4]
    small = (table[:, 3] <= tallest) & (table[:, 4] > 2)
    small[bar] = False
    chosen = np.zeros(len(table), bool)
    newest = np.array([bar])
    while newest.size:
        gaps = np.maximum(starts[:, None] - ends[newest], starts[newest] - ends[:, None])
        if chosen.any():
            near = (gaps[..., 0] <= table[chosen, 3].max()) & (gaps[..., 1] < 0)
        else:
            near = gaps.max(axis=2) <= _CAPTION_GAP * table[:, 3:4] + 2
        newest = np.flatnonzero(near.any(axis=1) & small & ~chosen)
        chosen[newest] = True
    return np.flatnonzero(chosen)
