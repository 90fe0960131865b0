"""The direction of a page's lines, and the long straight rules that run along and across them."""

import math

import cv2
import numpy as np

_SAMPLE = 12_000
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
    bin_width, span = max(ink.shape) / 500, 21

    def clarity(degrees: float) -> float:
        turn = math.radians(degrees)
        across = (y * math.cos(turn) - x * math.sin(turn)) / bin_width
        profile = np.bincount((across - across.min()).astype(np.intp)).astype(float)
        smooth = np.convolve(profile, np.full(span, 1 / span))[span // 2 : -(span // 2)]
        # Relative to the mean, or the direction in which the page is longest would win.
        return float(((profile - smooth) ** 2 / (smooth + 1)).sum())

    def clearest(about: float) -> float:
        rough = max(np.arange(-_MOST_SKEW, _MOST_SKEW + 1.0) + about, key=clarity)
        best = max(np.linspace(-0.6, 0.6, 7) + rough, key=clarity)
        return float(best) if clarity(best) > _CLEARER * clarity(about) else about

    rows, columns = clearest(0), clearest(90)
    return math.radians(columns if clarity(columns) > _VERTICAL * clarity(rows) else rows)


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
        rule = (shade > 0) & (darkness // 2 < shade)
        rest = darkness * ~rule
        across = np.ones((1, thickness + 4 | 1) if upright else (thickness + 4 | 1, 1), np.uint8)
        np.minimum(darkness, cv2.morphologyEx(rest, cv2.MORPH_CLOSE, across), out=darkness)
        erased |= rule
    return erased


def _rule_shade(darkness: np.ndarray, level: int, length: int) -> np.ndarray | None:
    """The darkness of the horizontal rule at each pixel, or None if there are no rules."""
    ink = (darkness > level).view(np.uint8)
    run = np.ones((1, length | 1), np.uint8)
    # A rule may wander by a pixel. One that is dark enough has no gaps, unlike a row of serifs.
    wide = cv2.dilate(darkness, np.ones((3, 1), np.uint8))
    core = cv2.erode(wide, run, borderValue=0)
    core *= core > level
    if not core.any():
        return None
    # Writing that is joined up for as long has much ink beside the line of its joins.
    rows = np.flatnonzero(cv2.dilate(core.max(axis=1), np.ones((5, 1), np.uint8)))
    mean = cv2.blur(wide[rows], (length | 1, 1))
    busy = cv2.blur(cv2.absdiff(wide[rows], mean), (length | 1, 1))
    crowd = cv2.blur(ink * np.uint8(255), (length | 1, 1))
    beside = np.minimum(crowd[(rows - 5).clip(0)], crowd[(rows + 5).clip(0, len(ink) - 1)])
    plain = (core[rows] > 0) & ((beside < 50) | (busy < mean // 8))
    shade = np.zeros_like(darkness)
    shade[rows] = cv2.dilate(mean * plain, np.ones((3, length + 8 | 1), np.uint8))
    return shade
