"""Where an item's ink lies on its page. The catalogue keeps the ink, but only a box round it."""

import numpy as np

from indexer.reading.picture import Picture
from indexer.region import Box
from indexer.segmentation.channels import coverage_of

SIDE = 128  # the side of a square with as many pixels as are searched
MARGIN = 3  # pixels of background round the ink, without which a solid block matches anywhere
SHARES = 0.93 ** np.arange(20)  # of the largest size at which the ink fits its box
FINE_STEPS = (0.965, 0.98, 0.99, 1.01, 1.02, 1.035)
LEAST_CORRELATION = 0.4


def fills(ink: np.ndarray, box: Box) -> bool:
    """Whether the ink has the proportions of the box, to within a pixel or two of either."""
    height, width = ink.shape[:2]
    scale = max(box[2:]) / max(width, height)
    return max(abs(width * scale - box[2]), abs(height * scale - box[3])) <= 1 + 1.5 * scale


def find_ink(page: Picture, ink: np.ndarray, within: Box) -> np.ndarray | None:
    """The x, y, width and height at which the ink best matches the page; None if it nowhere does.

    A box may be drawn loosely, or hold punctuation that the ink leaves out.
    """
    import cv2

    x, y, width, height = within
    left, top = max(x, 0), max(y, 0)
    crop = page.crop(within)
    longest = round(SIDE * max(width / height, height / width) ** 0.5)
    grey = np.asarray(crop.preview(longest).convert("L"))
    zoom, cover = max(grey.shape) / max(crop.width, crop.height), coverage_of(ink)
    largest = min(np.divide(grey.shape, cover.shape))
    grey = np.pad(grey, MARGIN, "median")

    def attempt(share: float) -> tuple[float, float, tuple[int, ...]]:
        down, across = np.maximum(np.rint(np.multiply(cover.shape, largest * share)), 1).astype(int)
        template = np.pad(cv2.resize(cover, (across, down), interpolation=cv2.INTER_AREA), MARGIN)
        scores = np.abs(cv2.matchTemplate(grey, template, cv2.TM_CCOEFF_NORMED))  # either polarity
        _, best, _, corner = cv2.minMaxLoc(scores)
        return best, share, (*corner, across, down)

    coarse = max(map(attempt, SHARES))
    score, _, box = max(coarse, *(attempt(min(coarse[1] * step, 1)) for step in FINE_STEPS))
    return np.add(np.divide(box, zoom), (left, top, 0, 0)) if score >= LEAST_CORRELATION else None
