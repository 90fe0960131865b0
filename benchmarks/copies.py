"""Poorer copies of a silhouette: small, pixelated, traced by few points, or drawn as an outline."""

import cv2
import numpy as np
from PIL import Image

from indexer.reading.outline import draw_outline
from indexer.segmentation.foreground import find_foreground
from indexer.shapes.contours import sample, trace
from indexer.shapes.silhouette import SILHOUETTE


def small(ink, side):
    image = Image.fromarray(ink)
    size = [max(round(length * side / max(image.size)), 2) for length in image.size]
    return np.array(image.resize(size, Image.Resampling.BOX))


def two_tone(ink, side):
    coarse = small(ink, side)
    return np.uint8(255) * (coarse > coarse.max() // 2)


def pixelated(ink, side):
    """Black and white at `side` pixels, then enlarged again."""
    return cv2.resize(two_tone(ink, side), ink.shape[::-1], interpolation=cv2.INTER_NEAREST)


def traced(ink, points):
    """The ink that a file of so many points round the largest part gives."""
    outline = trace(ink, side=max(ink.shape), blur=0.6)
    areas = outline.measures()[1]
    ring = sample(outline.only(np.arange(len(areas)) == areas.argmax()), points).positions
    return find_foreground(draw_outline([ring]), detail=SILHOUETTE.detail).ink


def outlined(ink, width, gaps=0):
    """A picture of every contour as a dark line, which is broken in `gaps` places."""
    mask = np.pad(ink > 127, 16).view(np.uint8)
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    picture = cv2.drawContours(np.full_like(mask, 255), contours, -1, 0, width)
    longest = max(contours, key=len)[:, 0]
    for gap in range(gaps):
        place = longest[int((gap + 0.4) * len(longest) / gaps)]
        cv2.circle(picture, place.tolist(), max(max(ink.shape) // 100, width), 255, -1)
    return picture
