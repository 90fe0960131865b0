"""The punctuation that follows a word, which a search for that word should not see."""

import cv2
import numpy as np

from indexer.segmentation.text.writing import SIZE, STRONG

_MARK = 0.4 * SIZE**2  # the most pixels in a mark of punctuation
_SHARE = 0.3  # and the most that it has of all the ink
_APART = 0.3 * SIZE
_UPRIGHT, _LEANING = 0.13, 0.22


def without_punctuation(ink: np.ndarray) -> np.ndarray:
    """A word's darkness, less a stop, comma, colon, dash or oblique at its right end."""
    count, labels, stats, centres = cv2.connectedComponentsWithStats((ink > STRONG).view(np.uint8))
    if count < 3:
        return ink
    left, top, width, height, area = stats[1:].T
    right = left + width
    last = right.argmax()
    mark = centres[1:, 0] >= left[last] - 1
    if area[mark].sum() > min(_MARK, _SHARE * area.sum()):
        return ink
    rest = ink[:, : right[~mark].max()]
    rows = np.cumsum(rest.sum(1))
    upper, middle = np.searchsorted(rows, np.array([0.25, 0.5]) * rows[-1])
    gap = left[mark].min() - rest.shape[1]
    order = np.argsort(left[~mark])
    gaps = left[~mark][order][1:] - np.maximum.accumulate(right[~mark][order])[:-1]
    low, dot = mark & (top > middle), (left >= rest.shape[1]) & (height < SIZE / 2)
    if low.any() and (low | dot)[last]:  # a stop or a comma, and the dot that makes it a colon
        mark &= low | dot
    elif (top + height)[mark].max() < middle or not (
        (gap > max(_APART, 2 * gaps.max(initial=_APART)) and width[last] < 0.7 * SIZE)
        or (gap >= 0 and top[mark].min() >= upper and 3 * height[last] < width[last])
        or _is_oblique(labels == last + 1, rest)
    ):  # an accent
        return ink
    near = np.ones((5, 5), np.uint8)
    marked, kept = (
        cv2.dilate(np.append(0, m).astype(np.uint8)[labels], near) for m in (mark, ~mark)
    )
    marked[:, rest.shape[1] :] = 1
    return ink * (kept >= marked)


def _is_oblique(stroke: np.ndarray, word: np.ndarray) -> bool:
    """Whether `stroke` is straight and leans, though the word before it is upright."""
    moments = cv2.moments(stroke.view(np.uint8), binaryImage=True)
    xx, xy, yy = moments["mu20"], moments["mu11"], moments["mu02"]
    if -xy <= _LEANING * yy or xy**2 < 0.6 * xx * yy:
        return False
    gx, gy = (g.ravel().astype(np.float32) for g in cv2.spatialGradient(word))
    return bool(abs(gx @ gy) < _UPRIGHT * (gx @ gx))
