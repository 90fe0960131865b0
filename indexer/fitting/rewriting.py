"""A word's ink as the same hand might have written it another time."""

import cv2
import numpy as np

BORDER = 6
KNOTS = 14, 12  # pixels across and down between the places that move independently
# Spreads of the movements: in pixels, or in pixels for each pixel from the middle.
TREMOR, SPACING, BASELINE = 0.66, 1.1, 0.5
LEAN, SLANT, SIZE, SLOPE, REACH = 0.03, 0.06, 0.03, 0.018, 0.07
SMALL_LETTERS = 8  # pixels from the middle, beyond which ascenders and descenders vary in reach
STRETCH = 0.1
FADING = 20  # grey levels
SCRAPS = 0.2  # the share of words that get a piece of a neighbour's stroke


def rewritten(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`ink` with a wobble, from a finer or a heavier pen, faded in places and stretched."""
    moved = _wobbled(cv2.copyMakeBorder(ink, *[BORDER] * 4, cv2.BORDER_CONSTANT), rng)
    height, width = moved.shape
    pen = (cv2.erode, cv2.dilate)[rng.integers(2)](moved, np.ones((2, 2), np.uint8))
    share = rng.uniform(0, 0.9)
    fading = rng.normal(0, FADING, _knots(moved)).clip(0).astype(np.uint8)
    written = cv2.addWeighted(moved, 1 - share, pen, share, 0)
    written = cv2.subtract(written, cv2.resize(fading, (width, height)))
    if not written.any():
        return ink
    if rng.random() < SCRAPS:
        start, axis = rng.random(2) * (width, height), rng.integers(2)
        start[axis] = rng.choice([2, (width, height)[axis] - 2])
        stroke = (start + rng.normal(0, 4, (3, 2)).cumsum(0)).astype(np.int32)
        cv2.polylines(written, [stroke], False, int(rng.integers(100, 256)), 2, cv2.LINE_AA)
    return cv2.resize(written, (round(width * np.exp(rng.normal(0, STRETCH))), height))


def _knots(ink: np.ndarray) -> tuple[int, int]:
    return ink.shape[0] // KNOTS[1] + 2, ink.shape[1] // KNOTS[0] + 2


def _wobbled(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    (height, width), (rows, columns) = ink.shape, _knots(ink)
    y = (np.arange(rows)[:, None] / (rows - 1) - 0.5) * height
    x = (np.arange(columns) / (columns - 1) - 0.5) * min(width, 80)
    spacing, lean, baseline, size = rng.standard_normal((4, columns))
    slant, slope, reach = rng.standard_normal(3)
    outer = y - y.clip(-SMALL_LETTERS, SMALL_LETTERS)
    moves = TREMOR * rng.standard_normal((rows, columns, 2), np.float32)
    moves[..., 0] += SPACING * spacing + y * (LEAN * lean + SLANT * slant)
    moves[..., 1] += (
        BASELINE * baseline + SIZE * size * y + SLOPE * slope * x + REACH * reach * outer
    )
    places = cv2.resize(moves, (width, height), interpolation=cv2.INTER_CUBIC)
    places[..., 0] += np.arange(width, dtype=np.float32)
    places[..., 1] += np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(ink, places, None, cv2.INTER_LINEAR)
