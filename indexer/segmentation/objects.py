"""The specimens on a scan or photograph, each with its own outline.

They are found on a reduced copy of the sheet. Each one's edge is then taken from the original.
"""

from dataclasses import replace

import cv2
import numpy as np

from indexer.reading.picture import Picture
from indexer.segmentation.line_drawing import depth, without_holes
from indexer.segmentation.objects_aids import is_rectangle, specimens_among
from indexer.segmentation.objects_blobs import Blob, find_blobs, with_drawings_filled
from indexer.segmentation.objects_ground import Ground
from indexer.segmentation.objects_touching import parted
from indexer.segmentation.page import Found, Page

WORKING_SIDE = 1400  # pixels along the sheet
SHARPEST_INK = 768  # pixels along one object
EDGE_BAND = 2  # in the working copy's pixels: how far the true edge may lie from the one found
TRACED = 0.7  # an edge that keeps less of the area is too faint, and the one found stands

INNER_SHEET = 0.3  # a rectangle that covers this share of the picture is a sheet or a frame,
INSET = 0.012  # which is searched from this share of its length within its edge
CUT_OUT = 0.9  # a picture that is opaque over less than this share has its objects cut out

# A hole that shows the ground is real from this share of the object's area. Highlights are white.
LEAST_HOLE, LEAST_WHITE_HOLE, WHITE = 0.02, 0.12, 225
MOST_HOLES = 6  # more are hatching or mottling


def find_objects(page: Page) -> list[Found]:
    """Each specimen on the page, in reading order, with its coverage."""
    pixels = _levels(page.picture)
    sheet = _reduced(pixels, WORKING_SIDE)
    ground, blobs = _specimens(sheet, np.ones(sheet.shape[:2], bool), page.polarity)
    blobs = [_without_highlights(blob, ground) for blob in blobs]
    taken = np.zeros(sheet.shape[:2], bool)
    for blob in blobs:
        taken[blob.place] |= blob.mask
    return _in_reading_order([_found(blob, ground, pixels, taken) for blob in blobs])


def _levels(picture: Picture) -> np.ndarray:
    """The picture as a grey or RGB array, or its opacity if that is what shows the objects."""
    image = picture.pixels
    if isinstance(image, np.ndarray):
        return image
    if image.mode == "RGBA" and (alpha := np.asarray(image.getchannel("A"))).mean() < CUT_OUT * 255:
        return ~alpha
    return np.asarray(image)[..., :3]


def _reduced(pixels: np.ndarray, side: int) -> np.ndarray:
    """RGB pixels, no more than `side` along."""
    if (shrink := side / max(pixels.shape[:2])) < 1:
        size = [max(round(length * shrink), 1) for length in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def _specimens(sheet: np.ndarray, within: np.ndarray, polarity: str) -> tuple[Ground, list[Blob]]:
    """The ground and the specimens of the part of a sheet that `within` marks."""
    ground = Ground.of(sheet, within, polarity)
    blobs = find_blobs(ground)
    for blob in blobs:
        if blob.hull_area > INNER_SHEET * within.size and is_rectangle(blob):
            inset = INSET * blob.sides[1] + 2
            inner = np.zeros_like(within)
            inner[blob.place] = depth(np.pad(without_holes(blob.mask), 1))[1:-1, 1:-1] > inset
            if inner.mean() > INNER_SHEET / 2 and (found := _specimens(sheet, inner, polarity))[1]:
                return found
    return ground, parted(specimens_among(with_drawings_filled(blobs, within.shape), within))


def _without_highlights(blob: Blob, ground: Ground) -> Blob:
    """The blob with its holes filled, but for those through which the ground is plainly seen."""
    solid = without_holes(blob.mask)
    share = LEAST_WHITE_HOLE if ground.colours.mean() > WHITE else LEAST_HOLE
    holes = list(blob.parts(solid & ~blob.mask, least=4))
    for hole in holes if len(holes) <= MOST_HOLES else ():
        large = hole.area > share * np.count_nonzero(solid)
        if large and np.median(ground.contrast[hole.place][hole.mask]) < ground.floor:
            within = replace(hole, left=hole.left - blob.left, top=hole.top - blob.top)
            solid[within.place] &= ~hole.mask
    return replace(blob, mask=solid)


def _found(blob: Blob, ground: Ground, pixels: np.ndarray, taken: np.ndarray) -> Found:
    """A blob's coverage and box in the original `pixels`. `taken` marks every specimen."""
    zoom = np.divide(pixels.shape[:2], taken.shape)
    start = np.maximum(np.subtract((blob.top, blob.left), EDGE_BAND), 0)
    end = np.minimum(np.add((blob.top, blob.left), blob.mask.shape) + EDGE_BAND, taken.shape)
    (top, left), (bottom, right) = np.rint([start * zoom, end * zoom]).astype(int)
    crop = _reduced(pixels[top:bottom, left:right], SHARPEST_INK)
    contrast = ground.contrast_in((*start[::-1], *(end - start)[::-1]), crop)

    own = np.zeros(end - start, bool)
    own[replace(blob, left=blob.left - start[1], top=blob.top - start[0]).place] = blob.mask
    others = taken[start[0] : end[0], start[1] : end[1]] & ~own
    ink = _ink(contrast, blob.level, own, others)
    x, y, width, height = cv2.boundingRect(ink)
    across, down = (right - left) / crop.shape[1], (bottom - top) / len(crop)
    box = (left + x * across, top + y * down, width * across, height * down)
    tight = np.ascontiguousarray(ink[y : y + height, x : x + width])
    return Found((int(box[0]), int(box[1]), round(box[2]), round(box[3])), tight)


def _ink(contrast: np.ndarray, level: float, own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The coverage of what `own` marks among `others`, at the finer scale of `contrast`."""

    def enlarged(mask: np.ndarray) -> np.ndarray:
        return cv2.resize(mask * np.uint8(255), contrast.shape[::-1])

    clearance, holes = depth(~own), without_holes(own) & ~own
    allowed = enlarged(clearance <= np.minimum(depth(~others), EDGE_BAND)) > 127
    ink = _coverage(contrast, level, 2 * round(EDGE_BAND * len(contrast) / len(own)) + 3) * allowed
    ink[enlarged(depth(np.pad(own, 1))[1:-1, 1:-1] > EDGE_BAND - 0.5) > 127] = 255
    # Hatching and highlights that reach into the edge's band are filled as well.
    ink[(depth(without_holes(ink > 127)) > 1.5) & (enlarged(own & (depth(~holes) > 1.5)) > 127)] = (
        255
    )
    parts = Blob(0, 0, allowed, level).parts(ink > 127)
    body = max(parts, key=lambda part: part.area, default=None)
    if body is None or body.area < TRACED * own.mean() * ink.size:
        return enlarged(own)
    kept = np.zeros_like(ink)
    kept[body.place] = body.mask
    return ink * cv2.dilate(kept, np.ones((3, 3), np.uint8))


def _coverage(contrast: np.ndarray, level: float, reach: int) -> np.ndarray:
    """Coverage whose edge lies at half of the nearby contrast, but not below `level`."""
    full = np.maximum(cv2.dilate(contrast, np.ones((reach, reach), np.uint8)), 1.2 * level)
    edge = np.maximum(full / 2, level)
    share = 0.5 + 0.6 * (contrast - edge) / (full - edge)  # steep enough to clip the grain
    return (255 * share.clip(0, 1)).astype(np.uint8)


def _in_reading_order(found: list[Found]) -> list[Found]:
    """Rows from the top, and each from the left. A row ends below the foot of its first object."""
    rows: list[list[Found]] = []
    for one in sorted(found, key=lambda one: one.box[1] + one.box[3] / 2):
        if not rows or one.box[1] + one.box[3] / 2 > rows[-1][0].box[1] + rows[-1][0].box[3]:
            rows.append([])
        rows[-1].append(one)
    return [one for row in rows for one in sorted(row, key=lambda one: one.box[0] + one.box[2] / 2)]
