"""Blobs: the connected things that stand out from a sheet's ground, without their shadows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from indexer.segmentation.line_drawing import filled, is_thin, stroke_width, without_holes
from indexer.segmentation.objects_ground import Ground

LEAST_AREA = 12  # pixels
CLEAR = 2.0  # a blob's contrast reaches this many times the ground's floor
LEVELS, LEVEL_STEP = (0.14, 0.62), 1.2  # the contours that are tried, as shares of the top contrast
HALO = 0.35  # a pixel with less than this share of a neighbour's contrast lies outside the edge
NEARLY_SHARPEST = 0.88
SOFTEST, SHARP = 0.06, 0.2  # the rise in one pixel at an object's edge, as a share of the whole
EDGE_REACH = 12  # pixels, within which that whole rise is looked for
LINE_GAP = 0.012  # lines that are this share of the sheet apart may belong to one drawing


@dataclass(frozen=True, eq=False)
class Blob:
    """A tight bool mask with its corner on the sheet, and the contrast at its edge.

    pen: the mean width of its lines, if it is a line drawing that has been filled.
    """

    left: int
    top: int
    mask: np.ndarray
    level: float
    pen: float | None = None

    @property
    def place(self) -> tuple[slice, slice]:
        """Its rows and columns on the sheet."""
        height, width = self.mask.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def thickness(self) -> float:
        """The width of a stroke, or the radius of a disc."""
        return stroke_width(self.mask)

    @cached_property
    def outline(self) -> np.ndarray:
        """The longest outer contour, as OpenCV has it."""
        mask = self.mask.astype(np.uint8)
        return max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)

    @cached_property
    def hull_area(self) -> float:
        """The area of the convex hull of its pixels' centres."""
        return cv2.contourArea(cv2.convexHull(self.outline))

    @cached_property
    def solidity(self) -> float:
        """The share of its convex hull that lies within its outline."""
        return cv2.contourArea(self.outline) / max(self.hull_area, 1)

    @cached_property
    def sides(self) -> tuple[float, float]:
        """The short and the long side of the least rectangle round its pixels' centres."""
        sides = cv2.minAreaRect(self.outline)[1]
        return min(sides), max(sides)

    def parts(self, mask: np.ndarray, least: int = 1) -> Iterator["Blob"]:
        """The connected parts of a bool mask that lies where this one does, from `least` pixels."""
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
        for label, (x, y, width, height, area) in enumerate(stats.tolist()):
            if label and area >= least:
                part = labels[y : y + height, x : x + width] == label
                yield replace(self, left=self.left + x, top=self.top + y, mask=part)


def find_blobs(ground: Ground) -> list[Blob]:
    """Everything that has a sharp edge. Line drawings are not yet filled."""
    contrast = ground.contrast
    slope = cv2.magnitude(*(cv2.Sobel(contrast, -1, *way) for way in ((1, 0), (0, 1)))) / 8
    rise = cv2.dilate(contrast, np.ones((2 * EDGE_REACH + 1,) * 2, np.uint8))
    slope = cv2.dilate(slope, np.ones((3, 3), np.uint8))  # the foot of a sharp edge is sharp too
    sharpness = np.minimum(slope / np.maximum(rise, CLEAR * ground.floor), SHARP)
    halo = contrast < HALO * cv2.dilate(contrast, np.ones((5, 5), np.uint8))
    blobs = []
    sheet = Blob(0, 0, contrast > ground.floor, ground.floor)
    for patch in sheet.parts(sheet.mask, least=3):
        own = contrast[patch.place] * patch.mask
        if own.max() > CLEAR * ground.floor:
            level = _edge_level(own, sharpness[patch.place], ground.floor)
            blobs += [
                blob
                for blob in replace(patch, level=level).parts((own > level) & ~halo[patch.place])
                if sharpness[blob.place][_edge(blob.mask)].mean() > SOFTEST
                and np.quantile(contrast[blob.place][blob.mask], 0.75) > CLEAR * ground.floor
            ]
    return blobs


def with_drawings_filled(blobs: list[Blob], shape: tuple[int, ...]) -> list[Blob]:
    """The blobs, with the lines of each drawing made into one solid blob."""
    lines, levels = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    gap = max(round(LINE_GAP * max(shape)), 3)
    for blob in blobs:
        if blob.thickness < gap / 3 or is_thin(blob.thickness, blob.mask.size):
            lines[blob.place] |= blob.mask
            levels[blob.place][blob.mask] = blob.level
    sheet = Blob(0, 0, cv2.dilate(lines, np.ones((gap, gap), np.uint8)) > 0, 0.0)
    drawings: list[Blob] = []
    taken = np.zeros(shape, bool)
    for group in sheet.parts(without_holes(sheet.mask), least=(3 * gap) ** 2):
        drawn = group.mask & (lines[group.place] > 0)
        ink = drawn * np.uint8(255)
        if (solid := filled(ink)) is not ink:
            level = float(np.median(levels[group.place][drawn]))
            body = (solid > 0) | drawn
            drawings += replace(group, level=level, pen=stroke_width(drawn)).parts(body)
            taken[group.place] |= body
    kept = [blob for blob in blobs if not taken[blob.place][blob.mask].all()]
    return [blob for blob in kept + drawings if blob.area >= LEAST_AREA]


def _edge_level(contrast: np.ndarray, sharpness: np.ndarray, floor: float) -> float:
    """The lowest contour that is about as sharp as any. Lower ones run through soft shadow."""
    top = np.quantile(contrast[contrast > 0], 0.98)
    low, high = (max(share * top, floor) for share in LEVELS)
    levels = np.geomspace(low, high, int(np.log(high / low) / np.log(LEVEL_STEP)) + 1)
    scores = np.array([sharpness[_edge(contrast > level)].mean() for level in levels])
    return float(levels[np.argmax(scores >= NEARLY_SHARPEST * scores.max())])


def _edge(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the pixels on a mask's outer contours."""
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    columns, rows = np.concatenate(contours)[:, 0].T
    return rows, columns
