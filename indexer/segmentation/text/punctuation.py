"""The punctuation that follows a word, which a search for that word should not see."""

import cv2
import numpy as np

from indexer.runtime.kernel import kernel, routine
from indexer.segmentation.text.slant import gradient_products
from indexer.segmentation.text.writing import SIZE, STRONG

_MARK = 0.4 * SIZE**2  # the most pixels in a mark of punctuation
_SHARE = 0.3  # and the most that it has of all the ink
_APART = 0.3 * SIZE
_UPRIGHT, _LEANING = 0.13, 0.22


def without_punctuation(ink: np.ndarray) -> np.ndarray:
    """A word's darkness, less a stop, comma, colon, dash or oblique at its right end."""
    count, labels = cv2.connectedComponents((ink > STRONG).view(np.uint8))
    if count < 3:
        return ink
    ink = np.ascontiguousarray(ink)
    parts = _extents(labels, count)
    last = parts[2].argmax()
    mark = parts[5] >= (parts[0, last] - 1) * parts[4]
    if parts[4] @ mark > min(_MARK, _SHARE * parts[4].sum()):
        return ink
    end, oblique = _final_mark(ink, labels, parts, last, mark, np.zeros(ink.shape[1], bool))
    if not end or (oblique and not _is_upright(ink, end)):
        return ink
    near = np.ones((5, 5), np.uint8)
    marked, kept = (
        cv2.dilate(np.append(0, m).astype(np.uint8).take(labels), near) for m in (mark, ~mark)
    )
    marked[:, end:] = 1
    return ink * (kept >= marked)


@kernel
def _extents(labels: np.ndarray, count: int) -> np.ndarray:
    """Rows of the left, top, right, bottom, area and sum of x of the parts numbered from 1."""
    parts = np.zeros((6, count - 1), np.int64)
    for i in range(count - 1):
        parts[0, i] = parts[1, i] = labels.size
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            i = labels[y, x] - 1
            if i >= 0:
                parts[0, i], parts[1, i] = min(parts[0, i], x), min(parts[1, i], y)
                parts[2, i], parts[3, i] = max(parts[2, i], x + 1), y + 1
                parts[4, i] += 1
                parts[5, i] += x
    return parts


@kernel
def _final_mark(
    ink: np.ndarray,
    labels: np.ndarray,
    parts: np.ndarray,
    last: int,
    mark: np.ndarray,
    covered: np.ndarray,
) -> tuple[int, bool]:
    """Narrow `mark`, the parts from the `last` one on, to punctuation. `covered` is room for a row.

    Returns the column at which the rest ends, or 0 if there is no punctuation; and whether it is
    an oblique, which counts only after upright writing.
    """
    left, top, right, bottom = parts[0], parts[1], parts[2], parts[3]
    start, highest, lowest, end = left[last], top[last], 0, 0
    for i in range(len(mark)):
        if mark[i]:
            start, highest, lowest = (
                min(start, left[i]),
                min(highest, top[i]),
                max(lowest, bottom[i]),
            )
        else:
            end = max(end, right[i])
            for x in range(left[i], right[i]):
                covered[x] = True
    upper, middle = _row_at(ink, end, 0.25), _row_at(ink, end, 0.5)
    any_low = False
    for i in range(len(mark)):
        any_low |= mark[i] and top[i] > middle
    if any_low and _is_dot(parts, last, middle, end):
        for i in range(len(mark)):
            mark[i] &= _is_dot(parts, i, middle, end)
        return end, False
    gap, width, height = start - end, right[last] - left[last], bottom[last] - top[last]
    apart = gap > 2 * max(_APART, _widest_gap(covered)) and width < 0.7 * SIZE
    dash = gap >= 0 and highest >= upper and 3 * height < width
    if lowest < middle:  # an accent
        return 0, False
    if apart or dash:
        return end, False
    return end if _leans(labels, last + 1, left[last], right[last]) else 0, True


@routine
def _is_dot(parts: np.ndarray, i: int, middle: int, end: int) -> bool:
    """Whether a marked part is a stop or a comma, or the dot that makes one a colon."""
    left, top, bottom = parts[0, i], parts[1, i], parts[3, i]
    return top > middle or (left >= end and bottom - top < SIZE / 2)


@routine
def _row_at(ink: np.ndarray, end: int, share: float) -> int:
    """The row by which `share` of the ink before column `end` has been passed."""
    total = above = 0
    for y in range(len(ink)):
        for x in range(end):
            total += ink[y, x]
    for y in range(len(ink)):
        for x in range(end):
            above += ink[y, x]
        if above >= share * total:
            return y
    return len(ink)


@routine
def _widest_gap(covered: np.ndarray) -> int:
    widest, previous = 0, len(covered)
    for x in range(len(covered)):
        if covered[x]:
            widest, previous = max(widest, x - previous - 1), x
    return widest


@routine
def _leans(labels: np.ndarray, part: int, left: int, right: int) -> bool:
    """Whether a part is straight and leans to the right."""
    area = sum_x = sum_y = xx = xy = yy = 0.0
    for y in range(len(labels)):
        for x in range(left, right):
            if labels[y, x] == part:
                area, sum_x, sum_y = area + 1, sum_x + x, sum_y + y
                xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
    xx, xy, yy = xx - sum_x**2 / area, xy - sum_x * sum_y / area, yy - sum_y**2 / area
    return -xy > _LEANING * yy and xy**2 >= 0.6 * xx * yy


def _is_upright(ink: np.ndarray, end: int) -> bool:
    xx, xy, _ = gradient_products(ink, end)
    return abs(xy) < _UPRIGHT * xx
