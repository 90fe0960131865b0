"""Line drawings as solid shapes: what an outline encloses, through hatching and across small gaps.

Ink is taken for a line drawing if its strokes are thin beside the area that they enclose. Solid
shapes, rings and open strokes are not, and are left as they are.
"""

import numpy as np

GAP = 0.06  # the widest gap in an outline that is bridged, as a share of the longer side
THICKEST_STROKE = 0.05  # as a share of the root of the enclosed area
FINE_PEN, THICKEST_FINE_PEN = (
    3.5,
    0.085,
)  # a small picture's lines cannot be thinner than its pixels

LEAST_ENCLOSED = 0.08  # the share of a drawing's area that is paper
MOSTLY = 0.5  # the share of its ink that lies in or on what is enclosed
LOOSE_WALL = 0.3  # a pocket with this share of bare line for its wall lies within a broken outline
DEEP = 4  # a pocket's wall is this many times as long as its mouth; a corner's is not


def filled(ink: np.ndarray) -> np.ndarray:
    """The coverage within the middle of a line drawing's outer outline; any other ink itself."""
    lines = ink > 127
    stroke = stroke_width(lines)
    if not is_thin(stroke, ink.size):
        return ink
    reach = max(GAP * max(ink.shape) / 2, 3)
    pad = int(reach) + 3
    lines = np.pad(lines, pad)
    body = without_holes(lines)
    core = _opened(body, stroke + 1)
    # Small gaps and wide pockets go first, after which the shape's own slits have solid walls.
    for radius, narrow in ((reach / 2, False), (reach, False), (reach, True)):
        loose = body if narrow and _is_hatched(lines, body, stroke) else body & ~core
        if np.count_nonzero(loose) > stroke * reach:
            pockets = _pockets(body, loose, radius, narrow=narrow)
            if pockets.any():
                body = without_holes(body | pockets)
                core = _opened(body, stroke + 1)
    area, drawn = int(np.count_nonzero(body)), np.count_nonzero(lines)
    if (
        not is_thin(stroke, area)
        or area - drawn < LEAST_ENCLOSED * area
        or np.count_nonzero(lines & core) < MOSTLY * drawn
    ):
        return ink
    inside = depth(body)[pad:-pad, pad:-pad]
    whole = np.where((inside > 1) | (~lines & body)[pad:-pad, pad:-pad], np.uint8(255), ink)
    return (whole * np.clip(inside - (min(stroke, FINE_PEN) - 1) / 2, 0, 1)).astype(np.uint8)


def is_thin(stroke: float, area: int) -> bool:
    """Whether strokes of this width are lines of a drawing with this area."""
    return 0 < stroke < (THICKEST_FINE_PEN if stroke < FINE_PEN else THICKEST_STROKE) * area**0.5


def stroke_width(mask: np.ndarray) -> float:
    """Twice the area over the length of the edge, which for lines is their mean width."""
    pairs = np.count_nonzero(mask[1:] & mask[:-1]) + np.count_nonzero(mask[:, 1:] & mask[:, :-1])
    area = np.count_nonzero(mask)
    edge = (4 * area - 2 * pairs) * np.pi / 4  # the sides of pixels overstate a slanting edge
    return float(2 * area / edge) if area else 0.0


def without_holes(mask: np.ndarray) -> np.ndarray:
    """A bool mask with all that it encloses."""
    import cv2  # slow to import, and solid shapes never need it

    flooded = np.pad(mask.view(np.uint8), 1)
    cv2.floodFill(flooded, None, (0, 0), (2,))
    return flooded[1:-1, 1:-1] != 2


def depth(mask: np.ndarray) -> np.ndarray:
    """The distance from each pixel of a bool mask to the nearest one outside it."""
    import cv2

    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def _is_hatched(lines: np.ndarray, body: np.ndarray, stroke: float) -> bool:
    """If so, any slit is taken for the paper between two lines, laid open by a gap."""
    return bool((depth(body)[lines] > 2 * stroke).mean() > MOSTLY)


def _opened(mask: np.ndarray, radius: float) -> np.ndarray:
    """The parts of a mask that a disc of this radius reaches from within, or nearly so."""
    return mask & (depth(depth(mask) <= radius) <= radius + 2)


def _pockets(body: np.ndarray, loose: np.ndarray, reach: float, *, narrow: bool) -> np.ndarray:
    """The paper within a broken outline; with `narrow`, that between lines of hatching too.

    A disc of radius `reach` is rolled round the drawing. Where it cannot go are pockets, and also
    the shape's own corners and slits. Corners are shallow, and a slit's walls are not `loose` line.
    """
    import cv2

    clearance = depth(~body)
    outside = depth(without_holes(clearance <= reach)) <= reach
    outside &= ~body
    count, pockets = cv2.connectedComponents((~outside & ~body).view(np.uint8), connectivity=4)
    beside = cv2.dilate(pockets.astype(np.float32), np.ones((3, 3), np.uint8)).astype(np.int32)
    wall, bare, mouth, room = (
        np.bincount(beside[where], minlength=count)
        for where in (body, loose, outside, (clearance > reach) & ~outside)
    )
    within = (bare > LOOSE_WALL * wall) & (wall > DEEP * mouth if narrow else room > 0)
    within[0] = False
    return within[pockets]
