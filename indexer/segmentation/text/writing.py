"""The writing on a page, with the paper divided out, at a scale where all hands are one size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from indexer.region import Box
from indexer.segmentation.text.rules import direction_of, erase_rules, turning

SIZE = 20  # the height of small letters, in pixels at the working scale
FULL = 200  # the level of the page's usual ink; darker ink goes up to 255
PALE = 130  # a mark that is nowhere darker may be no writing of this side's
STRONG = 90  # a stroke's body is darker than this

_PREVIEW_PIXELS = 700_000
_MOST_PIXELS = 40_000_000  # at the working scale
_MOST_ZOOM = 4.0
_LEAST_SIZE = 7  # writing that is smaller in a preview is measured again, closer
_FAINTEST = 0.09  # hairlines are kept down to this share of the ink's level, if the paper is clean
_GRAIN = 5.0  # ink stands this many median deviations clear of the paper's grain
_LEAST_CONTRAST = 18  # of 255: anything fainter is a stain, or shows through from the other side
_DARKEST_PAPER = 0.4  # of the usual paper: what is darker over a wide area is a border
_RULE = 11  # the shortest rule, in sizes; a Devanagari headline or an Arabic baseline is shorter


@dataclass(frozen=True, eq=False)
class Writing:
    """Ink at the working scale.

    darkness: (H, W) uint8, 0 on paper and FULL on the usual ink.
    faint: the level above which a pixel that joins strong ink is ink too.
    scale: working pixels to one of the original's, along x and along y.
    angle: the direction of the lines, in radians clockwise from the x axis.
    rules: (H, W) uint8, 1 where a long straight line was erased.
    """

    darkness: np.ndarray
    faint: int
    scale: tuple[float, float]
    angle: float
    rules: np.ndarray

    @property
    def vertical(self) -> bool:
        """Whether the lines run down the page."""
        return abs(self.angle) > math.pi / 4

    def in_original(self, left: float, top: float, right: float, bottom: float) -> Box:
        """Bounds in working pixels as a box in the original's, within the page."""
        (across, down), (height, width) = self.scale, self.darkness.shape
        x, y = int(max(left, 0) / across), int(max(top, 0) / down)
        end_x, end_y = round(min(right, width) / across), round(min(bottom, height) / down)
        return x, y, max(end_x - x, 1), max(end_y - y, 1)


def find_writing(grey: np.ndarray, *, one_word: bool = False) -> Writing | None:
    """The dark writing of an (H, W) uint8 picture, or None if it is blank.

    `one_word` says that the picture is a cut-out, in which no stroke is a rule or a border.
    """
    scale = min(math.sqrt(_PREVIEW_PIXELS / grey.size), 1.0)
    size, angle = _measure(resized(grey, scale), one_word)
    while size < _LEAST_SIZE and scale < (finest := min((_MOST_PIXELS / grey.size) ** 0.5, 1)):
        scale = min(2 * scale, finest)
        size, angle = _measure(resized(grey, scale), one_word)
    if not size:
        return None
    scale = min(SIZE * scale / size, _MOST_ZOOM, math.sqrt(_MOST_PIXELS / grey.size))
    small = resized(grey, scale)
    darkness, faint = _ink_levels(_divide_paper(small, 2 * SIZE + 1))
    if not faint:
        return None
    rules = np.zeros_like(darkness)
    if not one_word:
        rules = erase_rules(darkness, faint, angle, _RULE * SIZE, SIZE // 3)
    scales = small.shape[1] / grey.shape[1], small.shape[0] / grey.shape[0]
    return Writing(darkness, faint, scales, angle, rules)


def is_light_on_dark(grey: np.ndarray) -> bool:
    """Whether thin marks are lighter than what lies round them. Wide borders have no say."""
    small = resized(grey, min(math.sqrt(_PREVIEW_PIXELS / 4 / grey.size), 1.0))
    reach = min(max(max(small.shape) // 16, min(small.shape) // 2 * (small.size < 1e5), 1), 60)
    padded = cv2.copyMakeBorder(small, *[reach] * 4, cv2.BORDER_REFLECT)
    ground = cv2.medianBlur(padded, 2 * reach + 1)[reach:-reach, reach:-reach]
    lighter = small.astype(np.float32) - ground
    return bool(np.vdot(lighter, lighter * lighter) > 0)


def resized(image: np.ndarray, scale: float) -> np.ndarray:
    """`image` at `scale`, without aliasing."""
    size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        # OpenCV halves several times faster than it averages over other areas.
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """The value with half of the weight on each side."""
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(running, running[-1] / 2)]])


def _divide_paper(grey: np.ndarray, window: int) -> np.ndarray:
    """The share, of 255, of the paper's light that each pixel takes away.

    The paper is what is left when marks narrower than `window` are closed over, so stains, shadows
    and wide borders count as paper.
    """
    square = np.ones((window, window), np.uint8)
    paper = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_CLOSE, square)
    paper = cv2.min(paper, cv2.blur(paper, (window, window)))
    darkness = cv2.divide(cv2.subtract(paper, grey), paper, scale=255)
    border = (paper < _DARKEST_PAPER * np.percentile(paper[::8, ::8], 90)).view(np.uint8)
    darkness[cv2.dilate(border, np.ones((7, 7), np.uint8)).view(bool)] = 0
    return darkness


def _ink_levels(darkness: np.ndarray) -> tuple[np.ndarray, int]:
    """`darkness` stretched to run from paper to ink, and its faint level: 0 if there is no ink."""
    step = 1 + math.isqrt(darkness.size // _PREVIEW_PIXELS)
    sample = np.ascontiguousarray(darkness[::step, ::step])
    _, ink = cv2.threshold(sample, 0, 1, cv2.THRESH_OTSU)
    if not ink.any():
        return darkness, 0
    level = float(np.percentile(sample[ink.view(bool)], 75))
    # The grain that matters is that beside the writing, where the other side shows through.
    near = cv2.dilate(ink, np.ones((15, 15), np.uint8)) > cv2.dilate(ink, np.ones((3, 3), np.uint8))
    beside = sample[near] if near.any() else np.zeros(1)
    paper = float(np.median(beside))
    grain = _GRAIN * float(np.median(np.abs(beside - paper)))
    contrast = level - paper
    if contrast < max(_LEAST_CONTRAST, 1.5 * grain):
        return darkness, 0
    table = np.rint((np.arange(256) - paper) * FULL / contrast).clip(0, 255).astype(np.uint8)
    faint = min(round(FULL * max(_FAINTEST, grain / contrast)), STRONG - 20)
    return cv2.LUT(darkness, table), faint


def _measure(grey: np.ndarray, one_word: bool) -> tuple[float, float]:
    """The size of the writing in pixels (0 if there is none), and the direction of its lines."""
    window = max(grey.shape) // 24 if not one_word else min(grey.shape)
    darkness, faint = _ink_levels(_divide_paper(grey, max(window, 15) | 1))
    if not faint:
        return 0.0, 0.0
    if one_word:
        angle = math.pi / 2 * (grey.shape[0] > 2 * grey.shape[1])
    else:
        # Rules would join all the writing into one part, and set its direction.
        length = max(max(grey.shape) // 6, 100)
        erase_rules(darkness, STRONG, direction_of(darkness > STRONG), length, 3)
        angle = direction_of(darkness > STRONG)
    ink = (darkness > STRONG).view(np.uint8)
    count, labels = cv2.connectedComponents(ink)
    if count == 1:
        return 0.0, 0.0
    x, y = cv2.findNonZero(ink).reshape(-1, 2).T
    part, across = labels[y, x] - 1, y * math.cos(angle) - x * math.sin(angle)
    area = np.bincount(part)
    deviation = np.abs(across - (np.bincount(part, across) / area)[part])
    heights = 4 * np.bincount(part, deviation) / area  # exact for an even band of ink
    # A picture or a blot may hold more ink than the text, so no part has more say than a long word.
    say = np.minimum(area, 4 * weighted_median(area, np.sqrt(area)))
    size = max(weighted_median(heights, say), 1.0)
    return _band_height(np.append(False, heights < 5 * size).take(labels), angle, size), angle


def _band_height(ink: np.ndarray, angle: float, rough: float) -> float:
    """The height of the band of small letters, from how far the ink's rows resemble each other.

    The heights of connected parts give only a `rough` size: they grow as letters are joined up.
    """
    matrix, size = turning(ink.shape, angle)
    flat = cv2.warpAffine(ink * np.uint8(255), matrix, size)
    strips = max(round(size[0] / (4 * rough)), 1)
    profiles = cv2.resize(flat, (strips, size[1]), interpolation=cv2.INTER_AREA).astype(np.float32)
    lags = np.arange(round(2.5 * rough) + 2)
    profiles = np.pad(profiles, ((0, len(lags)), (0, 0)))
    likeness = np.array([np.vdot(profiles[: size[1]], profiles[lag:][: size[1]]) for lag in lags])
    likeness = np.minimum.accumulate(likeness)
    # For an even band, the likeness falls in a straight line and reaches its floor at the height.
    lag = np.interp(-0.4 * likeness[0] - 0.6 * likeness[-1], -likeness, lags)
    height = np.clip(lag / 0.6, rough / 2, rough * 1.5)
    # A flat, sprawling hand counts as larger, by the distance from one stroke to the next.
    starts = np.flatnonzero((flat[:, 1:] > 127) & (flat[:, :-1] <= 127))
    steps = np.diff(starts)
    near = steps[steps < 3 * height]
    return float(np.clip(near.mean() if len(near) else 0, height, 1.5 * height))
