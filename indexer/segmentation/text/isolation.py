"""A region of any picture with all that is not its own painted out."""

import cv2
import numpy as np

from indexer.segmentation.text.writing import resized

_DETAIL = 160  # the region's long side when its ink is shared out
_ALIKE = 24  # levels within which a pixel is taken for the background
_PLAIN = 0.7  # a rim with this share of one colour is background, whatever the page's is
_FAINT = 0.5  # of Otsu's threshold: paler pixels join nothing
_ENOUGH = 0.3  # if whole parts hold this much of a region's ink, it was not drawn to cut one
_MAJOR = 0.25
_THICKEST_RULE = 1 / 8  # of the region's size


def isolate(
    pixels: np.ndarray, region: np.ndarray, page_ground: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The background's colour round `region`, and the bool mask of the pixels to keep.

    pixels: (H, W, channels) uint8 levels of the region and its surroundings.
    page_ground: the page's commonest colour, which decides where the surroundings are mixed.
    """
    _, _, width, height = cv2.boundingRect(region.view(np.uint8))
    scale = min(_DETAIL / max(width, height), 1.0)
    small = np.atleast_3d(resized(pixels, scale))
    inside = resized(region * np.uint8(255), scale) > 0
    ground = _ground(small, inside, page_ground)
    contrast = np.abs(small - ground.astype(np.int16)).max(2).astype(np.uint8)
    edge, _ = cv2.threshold(contrast[inside], 0, 1, cv2.THRESH_OTSU)
    # Inside a solid shape Otsu's threshold would part its own tones.
    ink = contrast > max(_FAINT * min(edge, int(contrast[inside].max()) / 2 + _ALIKE), _ALIKE / 2)
    own = _own_parts(ink & ~_rules(ink, inside), contrast, inside)
    near = np.ones((5, 5), np.uint8)
    foreign = cv2.dilate((ink & ~own).view(np.uint8), near) > cv2.dilate(own.view(np.uint8), near)
    foreign |= ink & ~own
    painted = cv2.resize(foreign * np.uint8(255), region.shape[::-1]) > 127
    return ground, region & ~painted


def _ground(pixels: np.ndarray, inside: np.ndarray, page_ground: np.ndarray) -> np.ndarray:
    rim = pixels[(cv2.dilate(inside.view(np.uint8), np.ones((9, 9), np.uint8)) > 0) & ~inside]
    if not len(rim):
        return page_ground
    ground = np.median(rim, axis=0)
    if (np.abs(rim - ground).max(1) < _ALIKE).mean() < _PLAIN:
        unlike = np.abs(rim - page_ground.astype(np.int16)).max(1)
        ground = np.median(rim[unlike <= np.percentile(unlike, 10) + _ALIKE], axis=0)
    return np.rint(ground).astype(np.uint8)


def _rules(ink: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The thin straight lines that run on well past the region, less the strokes across them."""
    _, _, width, height = cv2.boundingRect(inside.view(np.uint8))
    length, thickest = 2 * max(width, height) + 1, int(_THICKEST_RULE * min(width, height)) | 1

    def opened(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        line = np.ones(shape, np.uint8)
        return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, line, borderValue=0) > 0

    def spread(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return cv2.dilate(mask.view(np.uint8), np.ones(shape, np.uint8)) > 0

    straight = []
    for order in (1, -1):
        wandering, along, across = (s[::order] for s in ((3, 1), (1, length), (thickest + 4, 1)))
        lines = opened(spread(ink, wandering), along)
        straight.append((lines & ~opened(lines, across), across))
    rules = straight[0][0] | straight[1][0]
    rest = (ink & ~rules).view(np.uint8)
    for lines, across in straight:
        crossing = cv2.morphologyEx(rest, cv2.MORPH_CLOSE, np.ones(across, np.uint8), borderValue=0)
        rules &= ~(lines & (crossing > 0))
    return rules


def _own_parts(ink: np.ndarray, contrast: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The connected parts that lie mostly inside, or else those that the region is drawn to cut."""
    count, labels = cv2.connectedComponents(ink.view(np.uint8))
    total = np.bincount(labels[ink], contrast[ink], count)
    held = np.bincount(labels[ink & inside], contrast[ink & inside], count)
    own = 2 * held > total
    # What a region is drawn round reaches its middle, and an intruder keeps to its edge.
    depth = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L1, 3)[1:-1, 1:-1]
    central = np.bincount(labels[ink], (contrast * depth)[ink], count)
    if central[own].sum() < _ENOUGH * central.sum():
        own |= central >= min(_MAJOR * central.sum(), central.max())
    own[0] = False
    return own[labels]
