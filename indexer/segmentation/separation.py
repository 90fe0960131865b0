"""Separate ink from paper in a plane of levels: clean it, decide its polarity, take the ink."""

from math import ceil
from typing import NamedTuple

import numpy as np

from indexer.segmentation.dust import Parts, without_dust
from indexer.segmentation.levels import MOST_NOISE, NOISE_REACH, Tones, coverage, tones_of
from indexer.segmentation.paper import evenly_lit, smoothed
from indexer.segmentation.polarity import CLEAR, darkness
from indexer.segmentation.scale import grown, shrink_page

_WORK_SIDE = 512  # a page is searched at about this size, or at twice the detail,
_LARGEST_CELL = 8  # unless that would merge more pixels than this each way
_PAGE_SIDE = 128  # a smaller image is a single glyph, much of it soft edges
_PLAIN_PAGE, _PLAIN_GLYPH = 0.95, 0.4  # the light is even if this share lies on the two tones
_STROKE_SIDE = 8  # an image of one colour that is no wider than this may be all ink

_LEAST_CONTRAST = 10  # levels
_LOW_CONTRAST = 64  # below this, what looks like a drawing may be noise
_HAIRLINE = 0.4  # the least share of a line that falls in one pixel across it
_GRAINY = 10  # a picture is smoothed if its contrast is below this many times its noise


class InkOptions(NamedTuple):
    """The arguments of `find_foreground`, and the factor by which the decoder shrank the page."""

    detail: int
    polarity: str
    assumed: str | None
    threshold: float | None
    draft: float = 1.0


class Separation(NamedTuple):
    """A drawing seen at 1/`cell` size, its bounds (left, top, right, bottom) at full size, and
    the log-odds of its being dark.

    The rest is how it was found, at that size: the plane, its number of levels, the plane under
    even light, the levels of paper, ink and noise there, and the coverage with its dust.
    """

    drawing: Parts
    cell: int
    bounds: tuple[int, int, int, int]
    polarity: str
    evidence: float
    plane: np.ndarray
    levels: int
    even: np.ndarray
    paper: int
    ink: int
    noise: float
    covered: np.ndarray


def separate(
    plane: np.ndarray,
    span: tuple[float, float],
    faintest: float,
    options: InkOptions,
) -> Separation | None:
    """Find the drawing in `plane`, at reduced size if that is large.

    None if it is blank, or is a draft that does not show the whole drawing.
    `span` is the Picture's. Strokes count down to half of `faintest` times the ink's contrast.
    """
    cell = min(-(-max(plane.shape) // max(_WORK_SIDE, 2 * options.detail)), _LARGEST_CELL)
    if cell == 1:
        return _separate(plane, 1, span, faintest, options)
    dark, light, likely_dark = shrink_page(plane, cell)
    if options.polarity != "auto":
        likely_dark = options.polarity == "dark"
    separation = _separate(dark if likely_dark else light, cell, span, faintest, options)
    if not separation or (separation.polarity == "dark") == likely_dark:
        return separation
    options = options._replace(polarity=separation.polarity)
    again = _separate(light if likely_dark else dark, cell, span, faintest, options)
    return again and again._replace(evidence=separation.evidence)


def _separate(
    plane: np.ndarray,
    cell: int,
    span: tuple[float, float],
    faintest: float,
    options: InkOptions,
) -> Separation | None:
    """Find the drawing in a plane of working size."""
    _, polarity, assumed, threshold, draft = options
    unit = span[1] - span[0]  # a level here, in levels of an 8-bit original
    tones = tones_of(plane, MOST_NOISE / unit)
    given, levels = plane, tones.levels
    if tones.exact and not tones.contrast:
        return _all_ink(plane, cell, span, options)
    if threshold is None:
        if not tones.exact:
            plane, tones = _cleaned(plane, tones, MOST_NOISE / unit)
        if _is_blank(tones, unit):
            return None
        split = tones.split
    else:
        edge = (threshold - span[0]) / unit * 255
        split = min(max(ceil(edge), 0), 255)

    evidence = 0.0
    if polarity == "auto":
        evidence = darkness(plane, split)
        own = "dark" if evidence >= 0 else "light"
        polarity = own if abs(evidence) > CLEAR else assumed or own
    paper, ink = (tones.light, tones.dark) if polarity == "dark" else (tones.dark, tones.light)
    if threshold is None:
        covered = coverage(plane, paper, ink, tones.noise, faintest)
    else:
        ramp = max(min(edge - tones.dark, tones.light - edge), 0.5)
        ramp = ramp if polarity == "dark" else -ramp
        covered = coverage(plane, edge + ramp, edge - ramp, 0.0, 1.0)
    if draft > 1 and _has_faded_lines(plane, covered, paper, ink, tones.noise, draft):
        return None
    if not (drawing := without_dust(covered)):
        return None
    speckled = drawing.parts > 20 and drawing.area < 8 * drawing.parts
    if (
        speckled
        and 8 * drawing.longest < max(plane.shape)
        and tones.contrast * unit < _LOW_CONTRAST
    ):
        return None
    left, top, (height, width) = drawing.left, drawing.top, drawing.ink.shape
    bounds = (left * cell, top * cell, (left + width) * cell, (top + height) * cell)
    working = given, levels, plane, paper, ink, tones.noise, covered
    return Separation(drawing, cell, bounds, polarity, evidence, *working)


def _cleaned(plane: np.ndarray, tones: Tones, most_noise: float) -> tuple[np.ndarray, Tones]:
    """Even out the light and smooth the grain, where there is reason to."""
    if min(plane.shape) < 24:
        return plane, tones
    clean_glyph = max(plane.shape) < _PAGE_SIDE and not tones.noise
    if tones.plain < (_PLAIN_GLYPH if clean_glyph else _PLAIN_PAGE):
        even = evenly_lit(plane)
        if even is not plane:
            plane, tones = even, tones_of(even, most_noise)
    for _ in range(2 if min(plane.shape) >= 48 else 0):
        if tones.contrast >= _GRAINY * tones.noise:
            break
        plane = smoothed(plane)
        tones = tones_of(plane, most_noise)
    return plane, tones


def _has_faded_lines(
    plane: np.ndarray, covered: np.ndarray, paper: int, ink: int, noise: float, draft: float
) -> bool:
    """Whether marks as faint as hairlines shrunk by `draft` lie away from the ink found."""
    contrast = int(max(_HAIRLINE / draft * abs(ink - paper), (NOISE_REACH + 1) * noise))
    marked = plane < paper - contrast if ink < paper else plane > paper + contrast
    apart = marked & ~grown(grown(grown(covered > 127)))
    return bool(np.count_nonzero(apart) > max(plane.shape) / 8)


def _is_blank(tones: Tones, unit: float) -> bool:
    if tones.contrast * unit < _LOW_CONTRAST and tones.contrast <= (NOISE_REACH + 1) * tones.noise:
        return True
    mask = tones.dark == 0 and not tones.noise  # zeros, and small numbers for the shape
    return tones.contrast < (1 if mask else _LEAST_CONTRAST)


def _all_ink(
    plane: np.ndarray, cell: int, span: tuple[float, float], options: InkOptions
) -> Separation | None:
    """An image of one colour is blank, unless it is a dot or a bar in the ink's colour."""
    height, width = plane.shape
    level = span[0] + int(plane[0, 0]) / 255 * (span[1] - span[0])
    colour = (
        "dark" if level < (0.5 if options.threshold is None else options.threshold) else "light"
    )
    expected = (options.assumed or "dark") if options.polarity == "auto" else options.polarity
    if colour != expected or min(height, width) * cell > _STROKE_SIDE or plane.size == 1:
        return None
    covered = np.full_like(plane, 255)
    drawing, bounds = without_dust(covered), (0, 0, width * cell, height * cell)
    working = plane, 1, plane, 0, 0, 0.0, covered
    return drawing and Separation(drawing, cell, bounds, colour, 0.0, *working)
