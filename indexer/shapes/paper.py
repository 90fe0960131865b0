"""Faults of the background: a scanner's dark border, uneven light and grain."""

import numpy as np
from PIL import Image, ImageFilter

from indexer.kernel import kernel
from indexer.shapes.picture import grey_array
from indexer.shapes.scale import pool

_BORDER_DEPTH = 0.2  # of the side
_SOLID_SIDE = 0.95
_STRAY = 0.02  # a line with no more dark than this is paper
_PAGE_INK = (0.0002, 0.15)  # the share of a page within a border that is ink

_GRID = 48  # the light is measured in this many cells along the longer side
_EDGE = 0.25  # a cell holds an edge if its range is this share of that of the strong edges
_UNEVEN = 0.1  # light is evened out if it varies by this share of that range
_UNSEEN, _QUEUED, _DONE = 0, 1, 2


def inside_border(plane: np.ndarray, split: int) -> tuple[slice, slice] | None:
    """The rows and columns of the page within a dark border, if there is one.

    A border runs the whole of at least one side, starts from a corner on every side that it
    touches, and is parted by clean paper from sparse ink. A tightly cropped glyph is not so.
    """
    sides = (plane[0], plane[-1], plane[:, 0], plane[:, -1])
    shares = [np.count_nonzero(side < split) / len(side) for side in sides]
    if max(shares) < _SOLID_SIDE:
        return None
    pairs = zip(sides, shares, strict=True)
    if any(share > _STRAY and min(side[0], side[-1]) >= split for side, share in pairs):
        return None
    dark, (height, width) = plane < split, plane.shape
    depths = [0, 0, 0, 0]
    while True:
        page = dark[depths[0] : height - depths[1], depths[2] : width - depths[3]]
        rims = (page[0], page[-1], page[:, 0], page[:, -1])
        shares = [np.count_nonzero(rim) / len(rim) for rim in rims]
        worst = shares.index(max(shares))
        if shares[worst] <= _STRAY:
            break
        length = plane.shape[worst // 2]
        depths[worst] += 1 + length // 256
        if depths[worst] > _BORDER_DEPTH * length:
            return None
    # A little more takes the border's soft edge and the tips of its wedges.
    top, bottom, left, right = (d + 2 + min(plane.shape) // 64 if d else 0 for d in depths)
    inside = slice(top, height - bottom), slice(left, width - right)
    page = dark[inside]
    return inside if _PAGE_INK[0] < np.count_nonzero(page) / page.size < _PAGE_INK[1] else None


def evenly_lit(plane: np.ndarray) -> np.ndarray:
    """`plane` as it would be under even light; itself if the light is even.

    The background is followed from the rim for as long as it changes smoothly, and carried on
    beneath whatever lies behind an edge. No window is involved, so a shape may be of any size.
    """
    cell = max(max(plane.shape) // _GRID, 4)
    low, mean, high = pool(plane, cell)
    ranges = high - low
    ordered = np.sort(ranges, axis=None)
    calm = 2.5 * int(ordered[ordered.size // 4]) + 6
    edges = ordered[ordered > calm]
    strong = int(edges[edges.size * 9 // 10]) if edges.size else 0
    tolerance = max(calm, _EDGE * strong)
    smooth = ranges <= tolerance
    rim = smooth.copy()
    rim[1:-1, 1:-1] = False
    seeds = np.flatnonzero(rim)
    if not seeds.size:
        return plane
    seed = seeds[np.argsort(mean.flat[seeds], kind="stable")[seeds.size // 2]]
    light = np.empty(mean.shape, np.float32)
    state, queue = np.zeros(mean.shape, np.uint8), np.empty(2 * mean.size + 1, np.int64)
    _follow_background(mean, smooth, int(seed), float(tolerance), state, queue, light)
    if light.max() - light.min() <= max(_UNEVEN * strong, 2):
        return plane

    height, width = plane.shape
    # One more cell all round continues the slope to the very edge.
    padded = Image.fromarray(np.pad(light, 1, "reflect", reflect_type="odd").clip(1, None))
    covered = (1, 1, 1 + width / cell, 1 + height / cell)
    field = np.asarray(padded.resize((width, height), Image.Resampling.BILINEAR, covered))
    usual = float(np.median(light))
    if (mean - light).sum() < 0 and usual > 64:  # on paper, shade dims the contrast too
        even = np.divide(plane, field)
        even *= usual
    else:
        even = np.subtract(plane, field)
        even += usual
    return np.rint(even, out=even).clip(0, 255, out=even).astype(np.uint8)


def smoothed(plane: np.ndarray) -> np.ndarray:
    """The mean of each pixel's 3 x 3 neighbourhood."""
    return grey_array(Image.fromarray(plane).filter(ImageFilter.BoxBlur(1)))


@kernel
def _follow_background(
    mean: np.ndarray,
    smooth: np.ndarray,
    seed: int,
    tolerance: float,
    state: np.ndarray,
    queue: np.ndarray,
    light: np.ndarray,
) -> None:
    """Fill `light` outwards from `seed`.

    A smooth cell that agrees with its finished neighbours is background and keeps its level; any
    other takes theirs. Cells beside background go to the front of the queue, so all that can be
    reached without crossing ink is known before anything is guessed from afar.
    """
    height, width = mean.shape
    front = mean.size
    back, queue[front] = front + 1, seed
    while front < back:
        y, x = queue[front] // width, queue[front] % width
        front += 1
        total, known = 0.0, 0
        for v in range(y - 1, y + 2):
            for u in range(x - 1, x + 2):
                if 0 <= v < height and 0 <= u < width and state[v, u] == _DONE:
                    total, known = total + light[v, u], known + 1
        expected = total / known if known else np.float64(mean[y, x])
        background = smooth[y, x] and abs(mean[y, x] - expected) <= tolerance
        light[y, x] = mean[y, x] if background else expected
        state[y, x] = _DONE
        for v in range(y - 1, y + 2):
            for u in range(x - 1, x + 2):
                if 0 <= v < height and 0 <= u < width and state[v, u] == _UNSEEN:
                    state[v, u] = _QUEUED
                    if background and smooth[v, u] and abs(mean[v, u] - light[y, x]) <= tolerance:
                        front -= 1
                        queue[front] = v * width + u
                    else:
                        queue[back] = v * width + u
                        back += 1
