"""Patterns that run beneath the ink: rules, and the checkerboard that stands for transparency."""

from typing import NamedTuple

import cv2
import numpy as np

from indexer.segmentation.clutter import Certainty
from indexer.segmentation.sheet import (
    FINE,
    LIGHTER,
    RIPPLE,
    Sheet,
    commonest,
    cosine,
    greatest,
    grown,
    joined_to,
    main_parts,
    pen_of,
    rim_of,
    same_ink,
    slivers,
)
from indexer.segmentation.signs import RULING, STEEPEST_RULE, widest_rule

LONE_RULE = "a line across the page"

_UNBROKEN = 0.78  # a rule marks this share of its way across the page,
_IN_THE_OPEN = 0.08  # and for this share lies clear of the ink
_WHOLE = 0.92  # a line on its own marks this share of its way
_MOSTLY = 0.6  # or for this share, if the ink too reaches the picture's edge
_SAME_GREY = 0.98  # the cosine between two colours
_FRINGE = 0.04  # a row beside a rule is its edge if it holds this share as much
_SHORTEST = 3  # pixels: the piece of a skewed rule that cuts a corner
_END = 0.03  # of the page: a rule that stops this near its edge runs off it
_SLOPE_SAMPLE = 3000  # pixels
_FINER = 3  # a rule's cross-section is measured at this many places in each pixel
_DEEPER = 1.3  # a rule's contrast varies up to this much with the light
_GRAINY = 2.0  # levels of noise

_LEAST_SQUARES = 4  # along each side
_CHECKERED = 0.8  # the correlation of the two tones with a perfect board


class _Rules(NamedTuple):
    """Parallel rules: all that they touch, the ink that shows through, and their middle rows.

    run_off: whether they reach both edges of the page.
    in_open: the share of their length that lies clear of the ink.
    """

    band: np.ndarray
    spared: np.ndarray
    core: np.ndarray
    lines: int
    run_off: bool
    in_open: float


def without_rules(sheet: Sheet) -> Sheet | None:
    """The sheet without the thin, straight lines that cross its page; None if it has none."""
    found = [rules for turned in (False, True) if (rules := _rules(sheet, turned))]
    if not found:
        return None
    band = np.logical_or.reduce([rules.band for rules in found])
    spared = np.logical_and.reduce([rules.spared | ~rules.band for rules in found]) & band
    if len(found) == 2:  # where rules cross they may be twice as dark
        spared = joined_to(spared, ~(found[0].band & found[1].band))
    core = sheet.strong(np.logical_or.reduce([rules.core for rules in found]))
    cleaned = sheet.without_lines(band, max(pen_of(rules.band) for rules in found), spared)
    cleaned = cleaned.repainted(slivers(cleaned.marks))  # of rules that lie half off the picture
    ink = main_parts(cleaned.strong(~grown(~sheet.page, 2)))
    if not ink.any() or not core.any():
        return None
    width = pen_of(sheet.strong(joined_to(band & sheet.marks, core) & ~ink))
    run_off = all(rules.run_off for rules in found)
    alike = same_ink(sheet.colour_of(core), cleaned.colour_of(ink))
    if run_off and not rim_of(ink).any():
        certainty = Certainty.LIKELY if width < FINE * max(band.shape) else Certainty.DOUBTFUL
        certainty = certainty if alike else Certainty.SURE
    elif min(rules.in_open for rules in found) < _MOSTLY:
        return None  # the thin tips of a tightly cropped shape
    elif cosine(sheet.colour_of(core), cleaned.colour_of(ink)) < _SAME_GREY or (
        width < LIGHTER * pen_of(ink)
    ):
        certainty = Certainty.DOUBTFUL if alike else Certainty.LIKELY
    else:
        return None  # strokes that span a tightly cropped shape
    reason = "ruled lines" if len(found) == 1 else "squared paper"
    if len(found) == 1 and found[0].lines == 1:
        reason = LONE_RULE
    return cleaned.noting(band, reason, certainty)


def without_checkerboard(sheet: Sheet) -> Sheet | None:
    """The sheet with both tones of a checkerboard made one; None if it lies on none."""
    rim = rim_of(sheet.pixels)
    first = commonest(rim)
    others = rim[greatest((rim - first)[None])[0] > min(sheet.tolerance, 8)]
    if 5 * len(others) < len(rim):
        return None
    step = commonest(others) - first
    share = ((sheet.pixels - first) @ step / (step @ step)).clip(0, 1)
    remainder = sheet.pixels - first - share[..., None] * step
    board = greatest(remainder) <= sheet.tolerance
    # A checkerboard is one row of signs times one column of signs.
    signs = np.where(board, np.sign(share - 0.5), 0)
    across = signs[np.abs(signs).sum(axis=1).argmax()]
    down = np.sign(signs @ across)
    across = np.sign(down @ signs)
    squares = min(np.count_nonzero(np.diff(line[line != 0])) + 1 for line in (across, down))
    balanced = max(abs(across.mean()), abs(down.mean())) < 0.4
    if squares < _LEAST_SQUARES or not balanced or down @ signs @ across < _CHECKERED * board.sum():
        return None
    ink = main_parts(~board)
    if not ink.any():
        return None
    # The tone that is nearer to the ink becomes the paper, so that no square lies between them.
    paper = first + step * np.round(share[ink].mean())
    cleaned = sheet.repainted(board, paper).on_paper(paper)
    return cleaned.noting(board, "a checkerboard background")


def _rules(sheet: Sheet, turned: bool) -> _Rules | None:
    """The rules that run across the sheet, or down it if `turned`."""

    def lying(array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(array.swapaxes(0, 1)) if turned else array

    contrast, page, marks = lying(sheet.contrast), lying(sheet.page), lying(sheet.marks)
    if sheet.noise > _GRAINY:  # a pale rule stands out from grain only along its length
        smooth = cv2.blur(lying(sheet.pixels - sheet.paper), (7, 1))
        marks = greatest(np.atleast_3d(smooth)) > sheet.tolerance / 2
    marks = marks & page
    height, width = marks.shape
    across = np.ones((widest_rule(max(height, width)) // 2 * 2 + 3, 1), np.uint8)
    thin = cv2.morphologyEx(marks.view(np.uint8), cv2.MORPH_TOPHAT, across, borderValue=0) > 0
    if thin.sum() < _IN_THE_OPEN * width:
        return None

    # Pixels are numbered by the sloping row that they lie in.
    slope = _slope(thin)
    drop = np.rint(slope * np.arange(width)).astype(np.intp)
    rows = np.arange(height)[:, None] + (drop.max() - drop)
    count = int(rows.max()) + 1

    def tally(where: np.ndarray) -> np.ndarray:
        return np.bincount(rows[where], minlength=count)

    # A sloping line a pixel wide wavers between two rows.
    wavering = marks | np.roll(marks, 1, axis=0) | np.roll(marks, -1, axis=0)
    length, in_open = tally(page), tally(thin)
    unbroken = tally(wavering & page) / np.maximum(length, 1)
    is_core = (unbroken >= _UNBROKEN) & (tally(marks) >= 0.4 * length)
    is_core &= (in_open >= _IN_THE_OPEN * length) & (length > _SHORTEST)
    long = length > length.max() / 2
    bare_rows = np.flatnonzero(long & (tally(marks) < length / 2))
    # A line along the very edge may be a shape's margin, so there must be one with paper beyond.
    inner = slice(bare_rows[0], bare_rows[-1]) if bare_rows.size else slice(0)
    if not (is_core & long)[inner].any():
        return None
    beside = np.convolve(is_core, np.ones(3), "same") > 0
    is_band = is_core | beside & (in_open > _FRINGE * length)
    band, core = is_band[rows] & page, is_core[rows] & thin

    # Ink shows through a rule wherever it is deeper than the rule's own cross-section.
    y, x = np.nonzero(band)
    offsets = np.rint(_FINER * (y - slope * x + width)).astype(np.intp)
    bare = (thin | ~marks)[band]
    profile = _typical(contrast[band][bare], offsets[bare], offsets.max() + 1)
    spared = np.zeros_like(band)
    spared[band] = contrast[band] > _DEEPER * profile[offsets] + sheet.tolerance
    # It shows, too, where its hue is not the rule's.
    departure = lying(sheet.pixels - sheet.paper)[band]
    hue = np.median(lying(sheet.pixels - sheet.paper)[core], axis=0)
    beside_hue = departure - (departure @ hue / max(hue @ hue, 1))[:, None] * hue
    spared[band] |= np.abs(beside_hue).max(axis=1) > max(sheet.tolerance, RIPPLE)

    spanned = np.flatnonzero((is_core[rows] & marks).any(axis=0))
    run_off = np.ptp(spanned) >= (1 - _END) * np.ptp(np.flatnonzero(page.any(axis=0)))
    lines = np.count_nonzero((np.diff(is_core, prepend=False) & is_core)[inner])
    if lines < RULING and not (run_off and unbroken[is_core & long].max() >= _WHOLE):
        return None
    share = in_open[is_core].sum() / tally(marks)[is_core].sum()
    return _Rules(lying(band), lying(spared), lying(core), int(lines), bool(run_off), share)


def _typical(values: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """The value that two thirds stay under at each of `count` places, or beside it if more."""
    sizes = np.bincount(places, minlength=count)
    ordered = np.append(values[np.lexsort((values, places))], 0)
    typical = np.pad(ordered[sizes.cumsum() - sizes + 2 * sizes // 3] * (sizes > 0), 1)
    return np.maximum.reduce([typical[:-2], typical[1:-1], typical[2:]])


def _slope(thin: np.ndarray) -> float:
    """The slope along which most of these pixels fall into the same few rows."""
    y, x = np.nonzero(thin)
    chosen = np.random.default_rng(0).permutation(len(y))[:_SLOPE_SAMPLE]
    y, x, width = y[chosen] + thin.shape[1], x[chosen], thin.shape[1]

    def best(slopes: np.ndarray) -> float:
        rows = y - np.rint(slopes[:, None] * x).astype(np.intp)
        return float(slopes[np.argmax([np.square(np.bincount(row)).sum() for row in rows])])

    steps = int(STEEPEST_RULE * width)
    rough = best(np.array(sorted(range(-steps, steps + 1), key=abs)) / width)
    return best(rough + np.array([0, -1, 1, -2, 2, -3, 3]) / (4 * width))
