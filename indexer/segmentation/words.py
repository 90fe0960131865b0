"""The words of a bare page: one best reading, and further candidates where a gap is doubtful."""

import math
from itertools import pairwise

import cv2
import numpy as np

from indexer.region import Box
from indexer.segmentation.page import Found, Page
from indexer.segmentation.text.lines import Lines, find_lines
from indexer.segmentation.text.ownership import word_ink
from indexer.segmentation.text.pieces import Pieces
from indexer.segmentation.text.slant import slant_of
from indexer.segmentation.text.writing import FULL, PALE, SIZE, STRONG, Writing

ALTERNATIVES_A_WORD = 0.7
_BAND = 0.5 * SIZE  # gaps are measured this far to each side of a line's middle
_JOINED = 0.5  # a gap that a hairline crosses counts for this much of its width
_SPACE = 0.22 * SIZE, 1.3 * SIZE  # the narrowest space of any page lies between these
_DOUBT = 0.25  # in log widths: how gradually a gap turns into a space
_UNLIKELY = 0.04
_MOST_PIECES = 40
_LEAST_INK = 0.1 * SIZE**2 * FULL  # less is a speck or a full stop
_LEAST_ALTERNATIVE = 0.7 * SIZE**2 * FULL  # a smaller piece of a word passes for many short words
_SOLID = 0.18  # no writing has this share of its ink deep inside its strokes
_SMALLEST_PAGE = 4 * SIZE  # a mark that is larger for its picture is a drawing
_MARGIN = 0.2  # of the distance between lines, at each end of a word's box
_HIGHEST = 2.9 * SIZE  # lines that are farther apart get boxes no roomier


def find_words(page: Page) -> list[Found]:
    """The page's words in reading order, each alternative after the word in which it starts.

    A word's box is as a reader would draw it: as high as its line, with a margin at each end.
    """
    if (writing := page.writing) is None:
        return []
    lines = find_lines(writing)
    seeds, gaps = _cut_at_gaps(lines, slant_of(writing), min(3 * writing.faint, STRONG))
    if not seeds.any() or _is_plate(writing, lines, seeds > 0):
        return []
    pieces = Pieces.grown(writing, lines, seeds)
    found, widths = [], gaps.tolist()
    for first, end, alternative in _spans(gaps, pieces.mass):
        left, top, darkness, darkest = pieces.span(writing.darkness, first, end)
        if darkest > PALE:
            window = np.s_[top : top + len(darkness), left : left + darkness.shape[1]]
            box = _roomy_box(writing, window, (widths[first], widths[end]), lines.pitch)
            ink = word_ink(darkness, writing.faint, writing.vertical)
            tight = writing.in_original(left, top, window[1].stop, window[0].stop)
            found.append(Found(box, ink, alternative, tight))
    return found


def _is_plate(writing: Writing, lines: Lines, core: np.ndarray) -> bool:
    """Whether what lies in the lines' `core` is one drawing, or solid things and not strokes."""
    depth = SIZE // 3 | 1
    deep = cv2.erode(writing.darkness, np.ones((depth, depth), np.uint8))
    solid = np.mean(deep.take(lines.y[core] * deep.shape[1] + lines.x[core]) > STRONG)
    return bool(solid > _SOLID or max(deep.shape) < _SMALLEST_PAGE)


def _cut_at_gaps(lines: Lines, slant: float, level: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the middle bands' runs of ink above `level` from 1; measure the gaps round them.

    There is one more gap than there are runs. Those at the ends of lines are infinite.
    """
    core = (lines.line >= 0) & (np.abs(lines.across) < _BAND) & (lines.level > level)
    seeds = np.zeros(len(core), np.int32)
    if not core.any():
        return seeds, np.full(1, np.inf)
    along = np.rint(lines.along[core] + slant * lines.across[core] + SIZE).astype(np.int64)
    stride = 2 * along.max() + 2
    places, sample, inverse = np.unique(
        lines.line[core] * stride + along, return_index=True, return_inverse=True
    )
    widths = np.diff(places) - 1.0
    seeds[core] = np.append(1, 1 + np.cumsum(widths > 0))[inverse]
    widths[np.diff(lines.part[core][sample]) == 0] *= _JOINED
    widths[np.diff(places // stride) > 0] = np.inf
    return seeds, np.concatenate([[np.inf], widths[widths > 0], [np.inf]])


def _narrowest_space(gaps: np.ndarray) -> float:
    """The width that best parts the page's gaps into those within words and those between them."""
    widths = np.sort(np.sqrt(gaps[gaps < 3 * SIZE]))
    if len(widths) < 12:
        return 0.6 * SIZE
    below = np.arange(1, len(widths))
    low = np.cumsum(widths)[:-1] / below
    high = (widths.sum() - low * below) / below[::-1]
    split = np.argmax(below * below[::-1] * (high - low) ** 2)  # Otsu's criterion
    return float(np.clip(((low[split] + high[split]) / 2) ** 2, *_SPACE))


def _spans(gaps: np.ndarray, mass: np.ndarray) -> list[tuple[int, int, bool]]:
    """The first piece, the end, and whether it is an alternative, of each likely word."""
    odds = np.log(gaps / _narrowest_space(gaps)) / _DOUBT
    space, no_space = -np.logaddexp(0, -odds), -np.logaddexp(0, odds.clip(max=50))
    inner, ink = np.cumsum(no_space), np.append(0, np.cumsum(mass))
    cuts = np.flatnonzero(odds > 0)
    best = [(a, b) for a, b in pairwise(cuts) if ink[b] - ink[a] > _LEAST_INK]
    first, length = np.mgrid[: len(mass), 1 : _MOST_PIECES + 1].reshape(2, -1)
    first, end = first[first + length <= len(mass)], (first + length)[first + length <= len(mass)]
    likelihood = space[first] + space[end] + inner[end - 1] - inner[first]
    spaces = np.cumsum(odds > 0)
    other = (odds[first] <= 0) | (odds[end] <= 0) | (spaces[end - 1] > spaces[first])
    other &= (likelihood > math.log(_UNLIKELY)) & (ink[end] - ink[first] > _LEAST_ALTERNATIVE)
    chosen = np.flatnonzero(other)[np.argsort(-likelihood[other], kind="stable")]
    chosen = chosen[: round(ALTERNATIVES_A_WORD * len(best))]
    spans = [(int(a), int(b), False) for a, b in best] + [
        (int(first[i]), int(end[i]), True) for i in chosen
    ]
    return sorted(spans, key=lambda span: (span[0], span[2], span[1]))


def _roomy_box(
    writing: Writing, window: tuple[slice, slice], gaps: tuple[float, float], pitch: float
) -> Box:
    """The box of the ink in `window`, reaching towards the middle of the gaps round it."""
    across, along = window[::-1] if writing.vertical else window
    pitch = min(pitch, _HIGHEST)
    before, after = (min(gap / 2, _MARGIN * pitch) for gap in gaps)
    room = max(0.8 * pitch - (across.stop - across.start), 0) / 2
    low, high = (
        (along.start - before, across.start - room),
        (along.stop + after, across.stop + room),
    )
    order = -1 if writing.vertical else 1
    return writing.in_original(*low[::order], *high[::order])
