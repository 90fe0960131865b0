"""The ground that artwork lies on: a picture's background, or a tile or disc behind a mark.

A ground is a colour that may change evenly across the picture. It is given as a (3, 3) array:
the red, green and blue of the first pixel, and their change a pixel to the right and a pixel down.
"""

import numpy as np

from indexer.runtime.kernel import kernel

NOISE = 14  # levels: paper's grain, and what JPEG leaves on a plain ground
FAINTEST = 28  # levels: a colour this far from the ground is wholly artwork
REACH = 2  # pixels within which a fringe finds the colour that it is the edge of
# JPEG rings round strong edges. That is paler than this share of the strongest colour, and paints
# fewer than this many of the pixels within reach.
PALE, SPARSE = 0.25, 10
MOSTLY = 0.85  # the share of a border or a tile's rim that must show the ground

RAYS = 32
SQUARENESS = 1.2  # a tile's long side over its short side, at most
LEAST_TILE = 16  # pixels
ROUNDNESS, SYMMETRY = 0.92, 0.06  # a tile's least radius, and how far like radii may differ
RIM = (0.86, 0.93)  # of the radius: where a tile shows only its own colour


def border_ground(pixels: np.ndarray) -> tuple[np.ndarray | None, bool]:
    """The ground that an opaque picture's border shows, and whether that is of one flat colour.

    The ground is None if the artwork fills the picture.
    """
    height, width = pixels.shape[:2]
    x, y = np.arange(width), np.arange(height)
    across = np.concatenate([x, x, np.zeros_like(y), np.full_like(y, width - 1)])
    down = np.concatenate([np.zeros_like(x), np.full_like(x, height - 1), y, y])
    ground, plain = _fitted(across, down, pixels[down, across, :3])
    if ground is not None:
        return ground, plain
    # The artwork was cropped so tightly that its ground is left only in the corners.
    corners = pixels[[0, 0, -1, -1], [0, -1, 0, -1], :3].astype(float)
    agreeing = (np.abs(corners[:, None] - corners).max(axis=2) <= NOISE).sum(axis=1)
    white = corners.min(axis=1) >= 255 - NOISE
    if not (white.any() or agreeing.max() >= 3):
        return None, False
    return _even(corners[white.argmax() if white.any() else agreeing.argmax()]), False


def without_tile(ink: np.ndarray) -> np.ndarray | None:
    """The RGBA pixels of what lies on a disc or a rounded square; None if `ink` shows neither."""
    height, width = ink.shape[:2]
    if not max(height / SQUARENESS, width / SQUARENESS, LEAST_TILE) <= min(height, width):
        return None
    angles = 2 * np.pi * np.arange(RAYS) / RAYS

    def along_rays(radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns at these radii, 1 being the middle of a side."""
        down = (1 + radii * np.sin(angles)) * height / 2
        across = (1 + radii * np.cos(angles)) * width / 2
        return down.astype(int).clip(0, height - 1), across.astype(int).clip(0, width - 1)

    steps = np.linspace(0, 1, max(height, width))[:, None]
    steps = steps / np.maximum(np.abs(np.sin(angles)), np.abs(np.cos(angles)))
    radii = (steps * (ink[*along_rays(steps), 0] > 127)).max(axis=0)
    if radii.min() < ROUNDNESS or np.ptp(radii.reshape(4, -1), axis=0).max() > SYMMETRY:
        return None
    down, across = (axis.ravel() for axis in along_rays(np.outer(RIM, radii)))
    rim = ink[down, across]
    ground, _ = _fitted(across, down, rim[:, 1:])
    if ground is None or np.mean(rim[:, 0] > 255 - NOISE) < MOSTLY:
        return None

    # A mark that is cut out of its tile is given a colour that stands out from the tile's.
    behind = 255 if np.median(rim[:, 1:]) < 128 else 0
    pixels = np.full(ink.shape, 255, np.uint8)
    pixels[..., :3] = np.minimum(ink[..., 1:] + behind * (1 - ink[..., :1] / 255), 255)
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    edge = np.interp(np.arctan2(y, x), angles, radii, period=2 * np.pi)
    mark = lifted(pixels, ground)
    mark[np.hypot(x, y) > RIM[0] * edge] = 0
    return mark if mark[..., 3].max() == 255 else None


def _even(colour: np.ndarray) -> np.ndarray:
    return np.vstack([colour, np.zeros((2, 3))])


def _fitted(
    across: np.ndarray, down: np.ndarray, colours: np.ndarray
) -> tuple[np.ndarray | None, bool]:
    """The ground that most of these pixels show, if any, and whether they show one flat colour."""
    places = np.column_stack([np.ones(len(across)), across, down])

    def shown(ground: np.ndarray, tolerance: float) -> bool:
        return bool(np.mean(np.abs(places @ ground - colours).max(axis=1) <= tolerance) >= MOSTLY)

    even = _even(np.median(colours, axis=0))
    if shown(even, NOISE / 2):
        return even, True
    sloping = np.linalg.lstsq(places, colours)[0]
    return next((ground for ground in (sloping, even) if shown(ground, NOISE)), None), False


@kernel
def lifted(pixels: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """RGBA pixels that would give the opaque `pixels` if they were laid on `ground`.

    Next to the ground, a pixel is as opaque as it is near to the strongest colour around it.
    """
    height, width = pixels.shape[:2]
    contrast = np.zeros((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            for c in range(3):
                below = ground[0, c] + x * ground[1, c] + y * ground[2, c]
                contrast[y, x] = max(contrast[y, x], abs(pixels[y, x, c] - below))
    result, pale = np.zeros((height, width, 4), np.uint8), PALE * contrast.max()
    for y in range(height):
        for x in range(width):
            if contrast[y, x] <= NOISE or pixels[y, x, 3] < 128:
                continue
            painted, most = 0, contrast[y, x]
            for i in range(max(y - REACH, 0), min(y + REACH + 1, height)):
                for j in range(max(x - REACH, 0), min(x + REACH + 1, width)):
                    painted, most = painted + (contrast[i, j] > NOISE), max(most, contrast[i, j])
            if most < pale and painted < SPARSE:
                continue
            opacity = min((contrast[y, x] - NOISE) / (FAINTEST - NOISE), 1.0)
            if painted < (2 * REACH + 1) ** 2:
                opacity *= contrast[y, x] / most
            for c in range(3):
                below = ground[0, c] + x * ground[1, c] + y * ground[2, c]
                result[y, x, c] = min(max(below + (pixels[y, x, c] - below) / opacity, 0), 255)
            result[y, x, 3] = 255 * opacity + 0.5
    return result
