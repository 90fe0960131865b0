"""Which of the ink in a region is its own word's, and that ink in the form that is stored."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from indexer.runtime.kernel import kernel
from indexer.segmentation.text.growth import grow
from indexer.segmentation.text.punctuation import without_punctuation
from indexer.segmentation.text.writing import SIZE, STRONG, resized

GREYS = 8  # more would double the stored size and find no more words
LONGEST = 512  # the longest side of a word's ink
_MOST_PIXELS = 20_000  # of a word's ink; a heading is reduced to it

_NEARLY_ALL = 0.85  # a part with this much of its ink in the region is owned whole
_HALF = 0.5
_MAJOR = 0.25  # a part that lies mostly outside is still shared if it brings this much of the ink
_DOT = 4 * STRONG  # the least ink in a part that counts
_CARELESS = SIZE // 2  # pixels
_TIGHT = SIZE // 4  # the most room that a tight region leaves, along it or across
_STRAY = 0.45  # the most of a region's ink that may be the start of the next word
_NEARER = 1.6  # which it is if the gap on that side is narrower by this factor
_ACCENT = 5.0  # a mark above a word is its accent unless other ink is this many times nearer
_LEAST_GAP = SIZE // 3
_GAMMA = 0.75  # lifts hairlines
_OWN, _FOREIGN = 1, 2


def owned(darkness: np.ndarray, faint: int, region: np.ndarray, vertical: bool) -> np.ndarray:
    """The mask of the ink that belongs to `region`, a bool mask with room round it.

    Connected ink goes with the side that holds most of it. Where the word touches a neighbour, the
    two share the ink between the word's middle band and the region's edge.
    """
    ink = darkness > faint
    count, labels = cv2.connectedComponents(ink.view(np.uint8))
    part, level, within = labels[ink], darkness[ink], region[ink]
    total = np.bincount(part, level, count)
    inside = np.bincount(part, level * within, count)
    # A word may be fainter than the rest of its page.
    strong = min(STRONG, 0.6 * level[within].max(initial=0))
    inside *= (np.bincount(part[within & (level > strong)], minlength=count) > 0) & (total > _DOT)
    share = inside / np.maximum(total, 1)
    whole = share >= _NEARLY_ALL
    shared = ~whole & (share > 0) & ((share >= _HALF) | (inside >= _MAJOR * inside.sum()))
    mine = whole[labels]
    if shared.any():
        contested = shared[labels]
        band = middle_band(darkness * ((mine | contested) & region), vertical)
        seeds = np.where(region, band * np.int32(_OWN), np.int32(_FOREIGN))
        grow(seeds, contested)
        mine |= contested & (seeds == _OWN)
    mine &= region
    if _fits_tightly(region, mine):
        return mine
    if vertical:
        return _without_strays(darkness.T, mine.T).T.copy()
    mine = _without_strays(darkness, mine)
    # A region that takes in none of its neighbours' strokes was drawn round its own dots.
    if np.count_nonzero(region & ~mine & (darkness > STRONG)) < _CARELESS:
        return mine
    return _without_scraps(darkness, labels, mine)


def _fits_tightly(region: np.ndarray, mine: np.ndarray) -> bool:
    """Whether the region was drawn just round this ink, so that all of it was meant."""
    outer, inner = (cv2.boundingRect(mask.view(np.uint8)) for mask in (region, mine))
    return max(outer[2] - inner[2], outer[3] - inner[3]) <= _TIGHT


def _without_scraps(darkness: np.ndarray, labels: np.ndarray, mine: np.ndarray) -> np.ndarray:
    """`mine` less the dots and broken strokes that lie nearer to the line above or below."""
    band = middle_band(darkness * mine, False)
    central = np.bincount(labels[mine & band], minlength=labels.max() + 1) > 0
    main = mine & central[labels]
    loose, others = mine & ~main, (darkness > STRONG) & ~mine & ~band
    if not (loose.any() and others.any()):
        return mine
    nearest = np.full((2, len(central)), np.inf, np.float32)
    for least, ink in zip(nearest, (main, others), strict=True):
        distances = cv2.distanceTransform((~ink).view(np.uint8), cv2.DIST_L2, 3)
        np.minimum.at(least, labels[loose], distances[loose])
    above = np.bincount(labels[: band.argmax()].ravel(), minlength=len(central)) > 0
    scrap = nearest[0] > nearest[1] * np.where(above, _ACCENT, 1)
    return mine & ~scrap[labels]


def _without_strays(darkness: np.ndarray, mine: np.ndarray) -> np.ndarray:
    """`mine` less the letters at either end that lie much nearer to the next word on the line."""
    level = darkness * mine
    if not level.any():
        return mine
    body = (darkness > STRONG) & middle_band(level, False)
    own = np.flatnonzero((body & mine).any(0))
    others = np.flatnonzero((body & ~mine).any(0))
    if not len(own) or not len(others):
        return mine
    gaps, running = np.diff(own) - 1, level.sum(0).cumsum()
    before = running[(own[1:] + own[:-1]) // 2] / running[-1]
    first = own[0] - others[others <= own[0] + 2].max(initial=-LONGEST) - 1
    last = others[others >= own[-1] - 2].min(initial=own[-1] + LONGEST) - own[-1] - 1
    leading = gaps * ((before < _STRAY) & (gaps > _NEARER * first))
    trailing = gaps * ((before > 1 - _STRAY) & (gaps > _NEARER * last))
    seeds = (body & mine) * np.int32(_OWN)
    if leading.max(initial=0) >= _LEAST_GAP:
        seeds[:, : own[leading.argmax()] + 1] *= _FOREIGN
    if trailing.max(initial=0) >= _LEAST_GAP:
        seeds[:, own[trailing.argmax()] + 1 :] *= _FOREIGN
    if seeds.max() < _FOREIGN:
        return mine
    seeds = np.ascontiguousarray(seeds)
    grow(seeds, np.ascontiguousarray(mine))
    return mine & (seeds != _FOREIGN)


def uncut(darkness: np.ndarray, faint: int, vertical: bool) -> np.ndarray:
    """The mask of a cut-out word's own ink: all but the scraps that the picture's edge cuts."""
    ink = owned(darkness, faint, np.ones(darkness.shape, bool), vertical)
    count, labels = cv2.connectedComponents(ink.view(np.uint8))
    sides: list[Any] = [np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]]
    if sum(ink[side].any() for side in sides) == len(sides):  # cropped tightly
        return ink
    cut = np.zeros(count, bool)
    for side in sides:
        cut[labels[side][darkness[side] > STRONG]] = True
    mass = np.bincount(labels[ink], darkness[ink], count)
    band = middle_band(darkness * ink, vertical) & ink
    central = np.bincount(labels[band], darkness[band], count) > 0.1 * mass
    scrap = cut & (mass < np.where(central, 0.1, 0.4) * mass.sum())
    rest = ink & ~scrap[labels]
    return rest if rest.any() else ink


def middle_band(darkness: np.ndarray, vertical: bool) -> np.ndarray:
    """A mask, to be broadcast, of the rows (or columns) where a word's small letters lie."""
    profile = darkness.sum(axis=0 if vertical else 1, dtype=np.float32)
    smooth = cv2.GaussianBlur(profile[None], (0, 0), SIZE / 3, borderType=cv2.BORDER_CONSTANT)[0]
    band = (smooth > 0.7 * smooth.max()) | (
        np.abs(np.arange(len(smooth)) - smooth.argmax()) < SIZE / 2
    )
    return band[None] if vertical else band[:, None]


def word_ink(darkness: np.ndarray, faint: int, vertical: bool = False) -> np.ndarray:
    """A word's darkness as it is stored: without punctuation, tightly cropped, in a few greys."""
    ink = cropped(darkness)
    if not vertical:
        ink = cropped(without_punctuation(ink))
    full = max(_full_level(np.ascontiguousarray(ink)), faint + 1)
    scale = min((_MOST_PIXELS / ink.size) ** 0.5, LONGEST / max(ink.shape))
    if scale < 1:
        ink = resized(ink, scale)
    return cv2.LUT(ink, _greys(faint, full))


@kernel
def _full_level(ink: np.ndarray) -> int:
    """The level that nine tenths of the ink do not exceed."""
    counts = np.zeros(256, np.int64)
    for level in ink.ravel():
        if level:
            counts[level] += 1
    full, below, total = 1, counts[1], counts.sum()
    while below < 0.9 * total:
        full, below = full + 1, below + counts[full + 1]
    return full


def cropped(ink: np.ndarray) -> np.ndarray:
    """The part of a uint8 array that is not all 0."""
    x, y, width, height = cv2.boundingRect(ink)
    return ink[y : y + height, x : x + width]


@lru_cache(maxsize=1024)
def _greys(faint: int, full: int) -> np.ndarray:
    share = ((np.arange(256) - faint / 2) / (full - faint / 2)).clip(0, 1) ** _GAMMA
    return (np.rint(share * (GREYS - 1)) * 255 // (GREYS - 1)).astype(np.uint8)
