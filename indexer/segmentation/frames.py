"""Frames: whatever lies outside a straight-sided piece of paper that holds the ink.

A margin of another colour, a scanner's border, the wedges left by turning and a form's box are
all found as the outside of such a page. A box that is not closed encloses no paper, so its page is
what lies between its sides.
"""

from collections.abc import Iterator
from copy import copy

import cv2
import numpy as np

from indexer.segmentation.clutter import Certainty
from indexer.segmentation.dust import without_dust
from indexer.segmentation.sheet import (
    FINE,
    LIGHTER,
    Sheet,
    commonest,
    cosine,
    greatest,
    grown,
    joined_to,
    main_parts,
    parts_of,
    pen_of,
    rim_of,
    same_ink,
    slivers,
)
from indexer.segmentation.signs import broken_box

_LEAST_SIDE = 20  # pixels
_STRAIGHT = 0.012  # a side strays from a straight line by less than this share of the page
_RECTANGULAR, _IN_PERSPECTIVE = 0.975, 0.8  # the share of its enclosing rectangle that a page fills
_SQUARE = 0.88  # how well its sides agree in direction, but for right angles
_FOLLOWED = 0.75  # of a page's edge has paper along it
_LEAST_PAGE = 0.45  # of the picture, for a page that runs off it
_LEAST_PAPER = 0.35  # of the page
_LEAST_RIM = 0.15  # of the picture's rim, for a surround
_RAGGED = 0.04  # how far a frame's edge may reach into the page, as a share of its side
_HOLES = 0.2  # of the ink
_GRAZING = 0.1  # ink that meets less of a hairline border than this merely touches it
_EVEN = 0.7  # the least of a ring's four widths, over the greatest
_LINED = 0.7  # of each side of a rectangle
_SNUG = 0.7  # ink that spans this share of its frame was drawn to fill it
_HEAVIER = 1.8  # a border of so many times the pen's width was not drawn with that pen
_SPARSE = 0.13  # of a page; more ink than this fills a character
_PAGE_SIDE = 128  # pixels; a smaller picture may be one character, however little ink it has
_WIDEST_BOX = 0.2  # the width of a box's line, as a share of its side
_BESIDE_BOX = 0.5  # more ink outside than this share of the box's own makes it a detail
_SNUG_IN_CELL = 0.6  # as `_SNUG`, between three sides: the strokes within 冈 and 区 leave more room
_SOFT = 2  # pixels: the soft edge of a line
_CLEAR = 0.5  # the strip within a box's line has less than this share as many marks as the line


def pages(sheet: Sheet) -> Iterator[Sheet]:
    """Each way to see the sheet as a page within a surround, by the colour taken for paper."""
    colours = sheet.pixels[sheet.marks]
    for trial in (sheet, *([sheet.on_paper(commonest(colours))] if len(colours) else [])):
        # Soft edges between two other colours pass through the paper's, in lines a pixel wide.
        paper = ~grown(trial.marks, 1)
        labels, table = parts_of(paper)
        paper = (table[:, 4] > table[:, 4].max() / 50)[labels]
        page = _page(grown(paper, 1))
        if page is None or (~trial.marks)[page].mean() < _LEAST_PAPER:
            continue
        if (~rim_of(page)).mean() >= _LEAST_RIM:
            trial = copy(trial)
            trial.page = page
            yield trial


def without_surround(sheet: Sheet, expected: str) -> Sheet | None:
    """One of the `pages` with its surround painted over; None if that is part of the shape.

    expected: the polarity of the collection's ink.
    """
    page = sheet.page
    content, ink = _content(sheet, page)
    surround = sheet.strong(~page)
    if not ink.any() or not surround.any():
        return None
    side = np.sqrt(page.sum())
    depth = (~page).sum() / (~rim_of(page)).sum()
    colour, own = np.median((sheet.pixels - sheet.paper)[surround], axis=0), sheet.colour_of(ink)
    # What has the surround's very colour may be holes in a shape, and not ink on a page.
    holes = greatest(sheet.pixels - sheet.paper - colour)[ink] <= sheet.tolerance
    own = colour if holes.mean() > _HOLES else own
    weight, fine = depth / pen_of(ink), depth < FINE * side
    if cosine(colour, own) > 0:  # the surround may be a side or the margin of a cropped shape
        contact = grown(ink, 3)[page & grown(~page, 1)].mean()
        hairline = fine and weight < LIGHTER and not rim_of(page).any() and contact < _GRAZING
        if ((contact or rim_of(ink).any()) and not hairline) or _concentric(ink, page):
            return None
    certainty = Certainty.LIKELY if same_ink(colour, own) else Certainty.SURE
    if certainty is Certainty.LIKELY and not fine:
        like_glyph = min(page.shape) < _PAGE_SIDE or ink.sum() > _SPARSE * page.sum()
        like_stroke = like_glyph and LIGHTER < weight < _HEAVIER
        like_plate = (own.sum() > 0) == (expected == "dark")  # the page has the ink's usual tone
        if like_stroke or like_plate or page.mean() < _LEAST_PAGE:
            if _span(ink, page) > _SNUG:
                return None
            certainty = Certainty.DOUBTFUL
    outside = ~page | (grown(~page, 2) | sheet.marks) & ~grown(content, 1)
    outside = grown(outside, 1) & ~grown(content, 1) | ~page
    cleaned = sheet.repainted(outside).noting(~page, "a border round the page", certainty)
    cleaned.page = np.ones_like(page)
    return cleaned


def without_box(sheet: Sheet) -> Sheet | None:
    """The sheet without a box that is drawn round its ink; None if there is none."""
    labels, table = parts_of(~grown(sheet.strong(sheet.page) | _lines(sheet), 1))
    table[rim_of(labels)] = 0
    inside = int((table[:, 2] * table[:, 3]).argmax())
    page = _page(grown(labels == inside, 1)) if inside else None
    if page is None:
        return None
    away = np.ceil(cv2.distanceTransform((~page).view(np.uint8), cv2.DIST_C, 3)).astype(int)
    marked = np.bincount(away.ravel(), sheet.marks.ravel()) / np.bincount(away.ravel())
    clear = np.flatnonzero(marked[2:] < 0.3)
    if not clear.size or (reach := int(clear[0]) + 2) > _WIDEST_BOX * np.sqrt(page.sum()):
        return None
    return _unboxed(sheet, page, (away <= reach) & ~page, reach)


def without_broken_box(sheet: Sheet) -> Sheet | None:
    """The sheet without a box that has gaps, is dashed or dotted, or lacks a side."""
    lines = sheet.strong(sheet.page) | _lines(sheet)
    drawing = without_dust(lines * np.uint8(255))
    if not drawing or not (sides := broken_box(drawing.runs, lines.shape)):
        return None
    if all(side.offset < 1 for side in sides.values()):
        return None  # a border, or a cropped shape's margin, which is judged as a surround
    y, x = np.ogrid[: lines.shape[0], : lines.shape[1]]
    page, band, within = np.ones_like(lines), np.zeros_like(lines), np.zeros_like(lines)
    cell = page.copy()
    for at, side in sides.items():
        along, inward = ((y, x), (y, x[:, ::-1]), (x, y), (x, y[::-1]))[at]
        depth = inward - side.offset - side.slope * along
        beside = (side.first - _SOFT <= along) & (along <= side.last + _SOFT)
        page &= depth > side.width
        band |= beside & (depth > -_SOFT) & (depth <= side.width)
        within |= beside & (depth > side.width + 1) & (depth <= 2 * side.width + 1 + _SOFT)
        cell &= beside | (len(sides) == 4)
    if lines[within & page].sum() > _CLEAR * lines[band].sum():
        return None  # the outermost of many specks or strokes
    content, ink = _content(sheet, page)
    if not (ink & cell).any():
        return None
    band |= page & sheet.marks & ~content & grown(band, 2 + int(_RAGGED * np.sqrt(page.sum())))
    reach = round(max(side.width for side in sides.values())) + _SOFT
    return _unboxed(sheet, page, band, reach, is_open=len(sides) == 3)


def _unboxed(
    sheet: Sheet, page: np.ndarray, band: np.ndarray, reach: int, *, is_open: bool = False
) -> Sheet | None:
    """The sheet without the box in `band`, `reach` pixels wide; None if it is part of the shape."""
    content, ink = _content(sheet, page)
    box, side = sheet.strong(band), np.sqrt(page.sum())
    if not ink.any() or not box.any():
        return None
    width = pen_of(box)
    lighter, fine = width < LIGHTER * pen_of(ink), width < FINE * side
    snug = _span(ink, page) > (_SNUG_IN_CELL if is_open else _SNUG)
    drawn_to_fit = snug or (grown(ink, 2) & ~page).any()
    alike = same_ink(sheet.colour_of(box), sheet.colour_of(ink))
    if alike and not (lighter or fine) and (drawn_to_fit or _concentric(ink, page)):
        return None
    if is_open and alike and not lighter and (drawn_to_fit or not fine):
        return None  # many characters have three straight sides, and few cells are so heavy
    certainty = Certainty.LIKELY if fine and (lighter or not alike) else Certainty.DOUBTFUL
    band |= page & grown(~page, 2) & ~content
    cleaned = sheet.without_lines(band, reach + 1, np.zeros_like(band))
    kept = joined_to(cleaned.marks, content)  # with the strokes that leave the box
    stray = cleaned.marks & ~page & ~kept
    if (stray & sheet.strong(sheet.page)).sum() > _BESIDE_BOX * box.sum():
        return None
    return cleaned.repainted(grown(stray, 1) & ~kept).noting(box, "a box round the ink", certainty)


def _lines(sheet: Sheet) -> np.ndarray:
    """Marks without their soft edges, however pale they are beside the ink."""
    peak = cv2.dilate(sheet.contrast, np.ones((5, 5), np.uint8))
    return sheet.marks & (2 * sheet.contrast >= peak)


def _page(paper: np.ndarray) -> np.ndarray | None:
    """The convex hull of `paper`, if it has the shape of a page."""
    outlines, _ = cv2.findContours(paper.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    hull = cv2.convexHull(np.concatenate(outlines))
    area, sides = cv2.contourArea(hull), cv2.minAreaRect(hull)[1]
    if min(sides) < _LEAST_SIDE:
        return None
    page = cv2.fillConvexPoly(np.zeros(paper.shape, np.uint8), hull, 1).view(bool)
    edge = page & grown(~page, 1)
    if edge.any() and grown(paper, 1 + int(_RAGGED * np.sqrt(area) / 2))[edge].mean() < _FOLLOWED:
        return None
    corners = cv2.approxPolyDP(hull, 1 + _STRAIGHT * np.sqrt(area), True)[:, 0]
    if area >= (_IN_PERSPECTIVE if len(corners) == 4 else _RECTANGULAR) * sides[0] * sides[1]:
        return page
    # The picture may cut off a turned page. The sides that are its own still meet at right angles.
    starts, ends = hull[:, 0], np.roll(hull[:, 0], 1, axis=0)
    middles = (starts + ends) / 2
    own = ((middles > 1) & (middles < np.array(paper.shape[::-1]) - 2)).all(axis=1)
    ways = (ends - starts)[own] @ (1, 1j)
    square = abs(np.abs(ways) @ np.exp(4j * np.angle(ways))) >= _SQUARE * np.abs(ways).sum()
    cut_off = rim_of(page).any() and page.mean() >= _LEAST_PAGE
    return page if cut_off and square else None


def _content(sheet: Sheet, page: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The marks on a page, less those that cling to its edge; and the main strokes among them."""
    marks = sheet.marks & ~grown(~page, 1)
    deep = ~grown(~page, 2 + int(_RAGGED * np.sqrt(page.sum())))
    content = joined_to(marks, deep) | marks & ~joined_to(marks, grown(~page, 2))
    if sheet.marks[:: len(page) - 1, :: page.shape[1] - 1].sum() > 2:
        # Of the wedges in the corners, some may be too thin to bend the page's outline.
        content &= ~slivers(marks)
    return content, main_parts(sheet.strong(content))


def _concentric(ink: np.ndarray, page: np.ndarray) -> bool:
    """Whether the ink's outline repeats the page's at an even distance, as in 回.

    Then what lies between the two is a stroke, or a gap between strokes, of one shape.
    """
    (x, y, width, height), outer = (cv2.boundingRect(mask.view(np.uint8)) for mask in (ink, page))
    gaps = np.subtract((x, y), outer[:2])
    gaps = np.append(gaps, np.subtract(outer[2:], (width, height)) - gaps)
    filled = grown(ink, 1 + min(width, height) // 25)[y : y + height, x : x + width]
    sides = filled[0], filled[-1], filled[:, 0], filled[:, -1]
    rectangular = all(side[0] and side[-1] and side.mean() >= _LINED for side in sides)
    return bool(rectangular and gaps.min() + 1 >= _EVEN * gaps.max())


def _span(ink: np.ndarray, page: np.ndarray) -> float:
    """The share of the page's width or height that the ink spans, whichever is more."""
    inner, outer = (cv2.boundingRect(mask.view(np.uint8))[2:] for mask in (ink, page))
    return float(np.divide(inner, outer).max())
