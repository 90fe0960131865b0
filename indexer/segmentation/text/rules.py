"""The direction of a page's lines, and the long straight rules that run along and across them."""

import math

import cv2
import numpy as np

from indexer.runtime.kernel import kernel, routine

_SAMPLE = 12_000
_SPAN = 21  # bins of a profile, over which its lines are averaged away
_MOST_SKEW = 20  # degrees
_VERTICAL = 1.3  # columns must be this much clearer than rows, as a grid of characters has both
_CLEARER = 1.1  # and a skew this much clearer than none, which a few words cannot show
_SQUARE = math.radians(0.4)  # a rule that is skewed by less is found without turning the page


def direction_of(ink: np.ndarray) -> float:
    """The direction in which an (H, W) mask's ink lines up, in radians clockwise from x."""
    places = np.flatnonzero(ink)
    if not len(places):
        return 0.0
    generator = np.random.default_rng(0)
    places = generator.choice(places, min(len(places), _SAMPLE), replace=False)
    # The jitter keeps the pixel grid itself from lining up.
    y, x = np.divmod(places, ink.shape[1]) + generator.random((2, len(places)))
    bins = 500 / max(ink.shape)
    x, y, reach = x * bins, y * bins, math.ceil(math.hypot(*ink.shape) * bins) + 1

    def clarity(degrees: float) -> float:
        return _clarity(x, y, math.radians(degrees), reach)

    def clearest(about: float) -> float:
        rough = max(np.arange(-_MOST_SKEW, _MOST_SKEW + 1.0) + about, key=clarity)
        best = max(np.linspace(-0.6, 0.6, 7) + rough, key=clarity)
        return float(best) if clarity(best) > _CLEARER * clarity(about) else about

    rows, columns = clearest(0), clearest(90)
    return math.radians(columns if clarity(columns) > _VERTICAL * clarity(rows) else rows)


@kernel
def _clarity(x: np.ndarray, y: np.ndarray, turn: float, reach: int) -> float:
    """How sharply points within `reach` of the origin gather in lines of direction `turn`."""
    cos, sin, half = math.cos(turn), math.sin(turn), _SPAN // 2
    profile = np.zeros(2 * (reach + _SPAN))
    first, last = len(profile), 0
    for i in range(len(x)):
        at = int(y[i] * cos - x[i] * sin + reach + _SPAN)
        profile[at] += 1
        first, last = min(first, at), max(last, at)
    clarity, near = 0.0, profile[first : first + half].sum()
    for at in range(first, last + 1):
        near += profile[at + half] - profile[at - half - 1]
        # Relative to the mean, or the direction in which the page is longest would win.
        clarity += (profile[at] - near / _SPAN) ** 2 / (near / _SPAN + 1)
    return clarity


def skew_of(angle: float) -> float:
    """How far `angle` is from the nearest right angle."""
    return (angle + math.pi / 4) % (math.pi / 2) - math.pi / 4


def turning(shape: tuple[int, ...], angle: float) -> tuple[np.ndarray, tuple[int, int]]:
    """The affine map that lays lines at `angle` flat, and the width and height that it needs."""
    cos, sin = math.cos(angle), math.sin(angle)
    turn = np.array([[cos, sin], [-sin, cos]])
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (shape[1] - 1, shape[0] - 1) @ turn.T
    width, height = np.rint(np.ptp(corners, axis=0)).astype(int) + 1
    return np.column_stack([turn, -corners.min(0)]), (int(width), int(height))


def erase_rules(
    darkness: np.ndarray, level: int, angle: float, length: int, thickness: int
) -> np.ndarray:
    """Erase straight lines darker than `level` and longer than `length`, and return their mask.

    Strokes that cross a rule no thicker than `thickness` are kept whole.
    """
    skew = skew_of(angle)
    matrix, size = turning(darkness.shape, skew)
    flat = darkness if abs(skew) < _SQUARE else cv2.warpAffine(darkness, matrix, size)
    erased = np.zeros_like(darkness)
    for upright in (False, True):
        shade = _rule_shade(cv2.transpose(flat) if upright else flat, level, length)
        if shade is None:
            continue
        shade = cv2.transpose(shade) if upright else shade
        if flat is not darkness:
            shade = cv2.warpAffine(shade, matrix, darkness.shape[::-1], flags=cv2.WARP_INVERSE_MAP)
        # What is much darker than the rule is writing on top of it.
        rule = darkness >> 1 < shade
        rest = darkness * ~rule
        across = np.ones((1, thickness + 4 | 1) if upright else (thickness + 4 | 1, 1), np.uint8)
        np.minimum(darkness, cv2.morphologyEx(rest, cv2.MORPH_CLOSE, across), out=darkness)
        erased |= rule
    return erased


def _rule_shade(darkness: np.ndarray, level: int, length: int) -> np.ndarray | None:
    """The darkness of the horizontal rule at each pixel, or None if there are no rules."""
    core = _long_runs(darkness, level, length | 1)
    rows = np.flatnonzero(cv2.dilate(core.max(axis=1), np.ones((5, 1), np.uint8)))
    if not len(rows):
        return None

    def moved(down: int) -> np.ndarray:
        return darkness[(rows + down).clip(0, len(darkness) - 1)]

    # Writing that is joined up for as long has much ink beside the line of its joins.
    wide = np.maximum.reduce([moved(down) for down in (-1, 0, 1)])
    mean = cv2.blur(wide, (length | 1, 1))
    busy = cv2.blur(cv2.absdiff(wide, mean), (length | 1, 1))
    crowds = (cv2.blur((moved(d) > level) * np.uint8(255), (length | 1, 1)) for d in (-5, 5))
    plain = (core[rows] > 0) & ((np.minimum(*crowds) < 50) | (busy < mean // 8))
    shade = np.zeros_like(darkness)
    shade[rows] = cv2.dilate(mean * plain, np.ones((3, length + 8 | 1), np.uint8))
    return shade


@kernel
def _long_runs(darkness: np.ndarray, level: int, length: int) -> np.ndarray:
    """1 at the middle of each horizontal run of an odd `length` that is darker than `level`.

    A rule that is dark enough has no gaps, unlike a row of serifs.
    """
    height, width = darkness.shape
    core = np.zeros((height, width), np.uint8)
    for y in range(height):
        x = length - 1  # so long a run cannot lie between two looks
        while x < width:
            start = end = x
            while end < width and _darkest_near(darkness, y, end) > level:
                end += 1
            while end > x and start and _darkest_near(darkness, y, start - 1) > level:
                start -= 1
            if end - start >= length:
                core[y, start + length // 2 : end - length // 2] = 1
            x = end + length
    return core


@routine
def _darkest_near(darkness: np.ndarray, y: int, x: int) -> int:
    """A rule may wander by a pixel."""
    above, below = max(y - 1, 0), min(y + 1, len(darkness) - 1)
    return max(darkness[above, x], darkness[y, x], darkness[below, x])
