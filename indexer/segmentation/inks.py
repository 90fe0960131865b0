"""Marks that are paler than the main ink, or of another colour: more ink, or show-through.

What was put on this side of the paper has edges as sharp as the ink's. What shows through from
the reverse is blurred.
"""

from dataclasses import replace

import cv2
import numpy as np
from PIL import Image, ImageChops

from indexer.reading.picture import Picture, grey_array
from indexer.segmentation.sheet import (
    LIGHTER,
    RIPPLE,
    Sheet,
    cosine,
    grown,
    parts_of,
    pen_of,
    slivers,
)

_MAIN = 0.65  # of the main ink's depth: anything deeper is that ink
_DEEPEST = 0.98  # the quantile of the marks' contrast that the main ink reaches
_OTHER_HUE = 0.9  # the cosine between two colours
# The steepness of an edge, as a share of the main ink's. JPEG stores hue at half the resolution.
_SHARP, _SHARP_IN_HUE = 0.72, 0.4
_STEEPEST = 0.8  # the quantile of an outline's steps; the rest lie across two pixels
_SOFTNESS = 1.1  # a soft edge reaches this many pixels, over its steepness
_LEAST_SHARE = 0.02  # of the main ink's area
_BROAD = 6  # pixels
_BLOCK = 7  # pixels over which JPEG spreads an edge
_MOST_PARTS = 64
_FLAT = 0.45  # this share of a printed tint lies within a tenth of its depth
_PRINTED = 0.6  # the steepness of printed edges; a pen's are softer, and its depth varies
_ENCLOSING = 0.9  # a tint that holds this share of the ink's outline is the ground beneath it
_OPEN = 0.15  # a tint with less of its outline on the paper is the filling of an outline
_NEAR = np.ones((5, 5), np.uint8)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def in_one_ink(sheet: Sheet) -> Sheet | None:
    """The sheet with every ink in the main one's colour and no show-through; None if it is so."""
    if not sheet.marks.any():
        return None
    contrast = sheet.contrast
    colour = sheet.colour_of(contrast >= np.quantile(contrast[sheet.marks], _DEEPEST))
    depth = (sheet.pixels - sheet.paper) @ colour / max(colour @ colour, 1)
    main = depth > _MAIN
    if not main.any():
        return None
    # The main ink's own soft edge is wider the more the picture is blurred.
    sharpness = _steepness(depth, 1.0, depth > 0.5, main)
    fringe = grown(main, int(np.clip(_SOFTNESS / sharpness, 1, 8)))
    pale = sheet.marks & ~fringe
    labels, table = parts_of(pale & ~slivers(pale))
    tints, ghosts, blurred = (np.zeros_like(main) for _ in range(3))
    outline = grown(fringe, 1) & ~fringe
    traces = grown(sheet.painted, 2) | grown(fringe, _BLOCK)  # where JPEG leaves faint ripples
    for part in np.argsort(-table[:, 4])[:_MOST_PARTS]:
        if table[part, 4] < max(_LEAST_SHARE * main.sum(), 4):
            break
        where = labels == part
        own = sheet.colour_of(where)
        peak = np.maximum(cv2.dilate(contrast * where, _NEAR), max(np.abs(own).max() / 2, 1))
        body = where & (2 * contrast > peak)
        edge = grown(body, 1) & ~body
        if (edge & ~fringe).sum() < _OPEN * edge.sum() or where[outline].mean() > _ENCLOSING:
            continue
        other_hue = cosine(own, colour) < _OTHER_HUE
        steepness = _steepness(contrast, peak, body | fringe, body & ~grown(fringe, 1)) / sharpness
        flat = (contrast > 0.9 * peak)[where].mean()
        if steepness < (_SHARP_IN_HUE if other_hue else _SHARP):
            ghosts, blurred = ghosts | where, blurred | body
        elif np.abs(own).max() < 2 * RIPPLE and traces[where].mean() > _ENCLOSING:
            continue
        elif (flat > _FLAT and sharpness > _PRINTED) or (
            other_hue and np.abs(own).max() > 1.5 * RIPPLE
        ):
            tints |= body
    if pen_of(blurred) < LIGHTER * min(pen_of(depth > 0.5), _BROAD):
        ghosts[:] = False  # a pen's own hairlines are faint and soft too, but narrow
    if not (ghosts.any() or tints.any()):
        return None
    if tints.any():
        near = grown(tints, 3)
        cover = contrast / np.maximum(cv2.dilate(contrast * tints, _NEAR, iterations=2), 1)
        cover[tints & ~grown(~sheet.marks, 1)] = 1  # where two tints meet
        paint = sheet.paper + np.maximum(cover, depth).clip(0, 1)[..., None] * colour
        sheet = sheet.repainted(near & ~main, paint)
    if ghosts.any():
        erased = grown(ghosts, 2) & ~grown((depth > 0.5) & fringe | tints, 1)
        sheet = sheet.repainted(erased).noting(ghosts, "show-through or a shadow")
    return sheet


def as_two_tones(mask: Picture, background: np.ndarray) -> Picture:
    """A mask with one tone for all that is not its `background`."""
    pixels = mask.pixels
    image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    is_background = Image.new("L", image.size, 255)
    for band, level in zip(image.split(), np.rint(background), strict=False):
        matches = band.point([255 * (value == level) for value in range(256)])
        is_background = ImageChops.darker(is_background, matches)
    plane = grey_array(is_background)
    light = background.mean() >= 128
    return replace(mask, pixels=plane if light else ~plane, span=(0.0, 1.0), in_full=None)


def _steepness(
    level: np.ndarray, full: np.ndarray | float, inside: np.ndarray, where: np.ndarray
) -> float:
    """A steep step in `level` from one pixel to the next, as a share of `full`.

    It is taken on the outline of `inside`, near `where`.
    """
    edge = inside & cv2.dilate((~inside).view(np.uint8), _CROSS).view(bool) & grown(where, 1)
    steps = (level - cv2.erode(level, _CROSS)) / full
    return max(float(np.quantile(steps[edge], _STEEPEST)), 0.01) if edge.any() else 1.0
