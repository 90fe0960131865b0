"""The levels of paper and ink in a plane, and each pixel's coverage between them."""

from typing import Any, NamedTuple

import numpy as np

from indexer.runtime.kernel import kernel

NOISE_REACH = 4  # noise stays within this many standard deviations
MOST_NOISE = 16.0  # levels of an 8-bit picture; more variation than this is drawing
_INK_QUANTILE = 0.7  # of contrast, weighted by contrast: neither specks nor fringes set the tone
_NOISE_LAG = 3  # pixels this far apart have independent noise, even after JPEG or smoothing
_NOISE_QUANTILE, _STEP_PER_SIGMA = 1 / 3, 0.61  # that quantile of |a - b| for Gaussian a and b
_NOISE_PIXELS = 24 * 24  # in fewer, strokes cannot be told from noise
_ON_TONE = 4
_PEAK_RADIUS = 2


class Tones(NamedTuple):
    """A plane's two main levels, which are equal if it is blank.

    noise: the standard deviation about them.
    plain: the share of pixels that lie on either.
    levels: how many different levels there are.
    """

    dark: int
    light: int
    noise: float
    plain: float
    levels: int

    @property
    def exact(self) -> bool:
        """Whether there are no other levels at all."""
        return self.levels <= 2

    @property
    def contrast(self) -> int:
        return self.light - self.dark

    @property
    def split(self) -> int:
        """The least level that is nearer to light than to dark."""
        return (self.dark + self.light) // 2 + 1


def tones_of(plane: np.ndarray, most_noise: float) -> Tones:
    """Measure a plane. Variation beyond `most_noise` is taken for drawing, however dense."""
    return Tones(*_tones(plane, most_noise, np.zeros((5, 256), np.int64)))


def coverage(
    plane: np.ndarray, paper: float, ink: float, noise: float, faintest: float
) -> np.ndarray:
    """Map level `paper` to 0 and level `ink` to 255, and noise about the paper to 0.

    A stroke that is fainter than the ink is measured against its own peak, so that its edge lies
    at half its own height, down to a peak of `faintest` times the ink's contrast.
    """
    full = abs(ink - paper)
    quiet = min(NOISE_REACH * noise, full / 4)
    least_peak = min(max(faintest * full, 2 * (NOISE_REACH + 1) * noise), full)
    result = np.empty_like(plane)
    ends = np.empty((2, plane.shape[1] + 2 * _PEAK_RADIUS), np.uint8)
    _cover(plane, float(paper), 1 / (ink - paper), quiet / full, least_peak / full, ends, result)
    return result


@kernel
def _tones(
    plane: np.ndarray, most_noise: float, work: np.ndarray
) -> tuple[int, int, float, float, int]:
    height, width = plane.shape
    for y in range(height):
        for x in range(width):  # four tallies, so that equal neighbours do not wait on each other
            work[x & 3, plane[y, x]] += 1
    kinds, lowest, highest, common, seen = 0, 255, 0, 0, 0
    for level in range(256):
        work[0, level] += work[1, level] + work[2, level] + work[3, level]
        if work[0, level]:
            kinds, lowest, highest = kinds + 1, level if kinds == 0 else lowest, level
            common = level if 2 * seen < plane.size else common
            seen += work[0, level]
    if kinds <= 2:
        return lowest, highest, 0.0, 1.0, kinds

    noise, pairs = 0.0, 0
    if plane.size >= _NOISE_PIXELS:
        for y in range(0, height, 1 + height // 48):
            for x in range(_NOISE_LAG, width):
                work[4, abs(np.int64(plane[y, x]) - np.int64(plane[y, x - _NOISE_LAG]))] += 1
                pairs += 1
        step, wanted = 0, pairs * _NOISE_QUANTILE
        while work[4, step] < wanted:
            wanted -= work[4, step]
            step += 1
        if step:
            noise = (step - 0.5 + wanted / work[4, step]) / _STEP_PER_SIGMA
            noise = noise if noise < most_noise else most_noise

    # The median lies on one tone. The other is on the side that departs from it most.
    balance = 0
    for level in range(256):
        if abs(level - common) > NOISE_REACH * noise:
            balance += work[0, level] * (level - common)
    way, end = (1, highest) if balance > 0 else (-1, lowest)
    mass = 0.0
    for offset in range(int(NOISE_REACH * noise) + 1, abs(end - common) + 1):
        mass += work[0, common + way * offset] * offset
    if mass == 0:
        return common, common, noise, 0.0, kinds
    rare, beyond = end, work[0, end] * abs(end - common)
    while beyond < (1 - _INK_QUANTILE) * mass:
        rare -= way
        beyond += work[0, rare] * abs(rare - common)
    # The other tone drew the median towards itself: take it again on its own side.
    own = 0
    for level in range(256):
        own += work[0, level] if abs(level - common) < abs(level - rare) else 0
    common, seen = lowest + highest - end - way, 0
    while 2 * seen < own:
        common += way
        seen += work[0, common]
    on_tone = 0
    for level in range(256):
        if abs(level - common) <= _ON_TONE or abs(level - rare) <= _ON_TONE:
            on_tone += work[0, level]
    dark, light = (common, rare) if way > 0 else (rare, common)
    return dark, light, noise, on_tone / plane.size, kinds


@kernel
def _cover(
    plane: np.ndarray,
    paper: float,
    gain: float,
    quiet: float,
    least_peak: float,
    ends: np.ndarray,
    out: np.ndarray,
) -> None:
    """`ends` is room for each column's least and greatest level near the current row."""
    height, width = plane.shape
    for y in range(height):
        partial: Any = 0
        for x in range(width):  # free of branches, and all that most rows need
            share = (np.float32(plane[y, x]) - np.float32(paper)) * np.float32(gain)
            inked, full = share > np.float32(quiet), share >= np.float32(0.998)
            out[y, x] = 255 if full else 1 if inked else 0
            partial |= inked ^ full
        if not partial:
            continue
        for x in range(ends.shape[1]):
            ends[0, x], ends[1, x] = 255, 0
        for v in range(y - _PEAK_RADIUS, y + _PEAK_RADIUS + 1):
            for x in range(width if 0 <= v < height else 0):
                level, at = plane[np.uint64(v), x], x + _PEAK_RADIUS
                ends[0, at] = level if level < ends[0, at] else ends[0, at]
                ends[1, at] = level if level > ends[1, at] else ends[1, at]
        for x in range(width):
            if out[y, x] != 1:
                continue
            low, high = ends[0, x], ends[1, x]
            for step in range(1, 2 * _PEAK_RADIUS + 1):
                low = ends[0, x + step] if ends[0, x + step] < low else low
                high = ends[1, x + step] if ends[1, x + step] > high else high
            peak = ((high if gain > 0 else low) - paper) * gain
            peak = 1.0 if peak > 1 else least_peak if peak < least_peak else peak
            inside = 2 * ((low if gain > 0 else high) - paper) * gain > peak
            out[y, x] = 255 if inside else int((plane[y, x] - paper) * gain / peak * 255 + 0.5)
