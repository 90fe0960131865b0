"""The geometry of traced points. A ring is an (n, 2) array whose last point joins its first."""

from collections.abc import Sequence

import numpy as np

from indexer.errors import ImageError

SAMPLED_POINTS = 128  # of a ring, in which crossings are counted
SHAKY_HAND = 1 / 12  # the `tangle` that a few small loops give
_OPEN_SHARE = 0.5  # of a curve's length, between its ends; a half circle has 0.64
_LONG_STEP = 2  # times the longest of the other steps
_JOINT_SHARE = 0.05  # of an outline's length, between two of its curves
_SUBROWS = 8  # scan lines to a row of pixels
_MOST_CROSSINGS = 1_000_000  # of scan lines by one ring; a convex one has 8,000


def step_lengths(points: np.ndarray) -> np.ndarray:
    """The distance from each point to the next."""
    return np.hypot(*np.diff(points, axis=0).T)


def is_open(points: np.ndarray) -> bool:
    """Whether a curve's ends are too far apart for the gap to be one more side of a polygon."""
    steps, gap = step_lengths(points), np.hypot(*(points[-1] - points[0]))
    return bool(gap > max(_OPEN_SHARE * steps.sum(), _LONG_STEP * steps.max(initial=0)))


def tangle(ring: np.ndarray) -> float:
    """How often a ring crosses itself, for each of its points. Those of a long ring are sampled.

    An outline gives about 0, and n points in no order give about n / 9.
    """
    start = ring[:: -(-len(ring) // SAMPLED_POINTS)] - ring[0]
    start = np.concatenate([start, start[:1]])
    x, y = start.T
    dx, dy = np.diff(x)[:, None], np.diff(y)[:, None]
    side = np.sign(dx * (y - y[:-1, None]) - dy * (x - x[:-1, None]))  # of edge i, for point j
    straddles = side[:, :-1] * side[:, 1:] < 0
    return np.count_nonzero(straddles & straddles.T) / 2 / len(straddles)


def join_curves(curves: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The rings that curves of any order and direction form, when the nearest ends are joined.

    Curve i has the ends 2i and 2i + 1. What stays open is left out if it lies within the bounds
    of the rings, as a leaf's midrib does. Otherwise the curves form no outline, and none is given.
    """
    ends = np.concatenate([curve[[0, -1]] for curve in curves])
    first, second = np.triu_indices(len(ends), 1)
    partner: dict[int, int] = {}
    for pair in np.argsort(np.hypot(*(ends[first] - ends[second]).T), kind="stable"):
        a, b = int(first[pair]), int(second[pair])
        if a not in partner and b not in partner:
            partner[a], partner[b] = b, a
    rings: list[np.ndarray] = []
    loose: list[np.ndarray] = []
    unused = set(range(len(curves)))
    while unused:
        end, parts = 2 * min(unused), []
        while end // 2 in unused:
            unused.remove(end // 2)
            parts.append(curves[end // 2][:: -1 if end % 2 else 1])
            end = partner[end ^ 1]
        (rings if _closes(parts) else loose).append(np.concatenate(parts))
    if rings and loose:
        around, rest = np.concatenate(rings), np.concatenate(loose)
        if (rest < around.min(axis=0)).any() or (rest > around.max(axis=0)).any():
            return []
    return rings


def _closes(parts: Sequence[np.ndarray]) -> bool:
    """Whether curves, each of which leads to the next, go once round a shape."""
    ring = np.concatenate(parts)
    if len(parts) == 1:
        return len(ring) > 2 and not is_open(ring)
    steps = np.concatenate([step_lengths(part) for part in parts])
    gaps = [np.hypot(*(part[0] - parts[i - 1][-1])) for i, part in enumerate(parts)]
    # Each curve may stop a step short of the landmark at which they meet.
    widest = max(_JOINT_SHARE * steps.sum(), _LONG_STEP * steps.max(initial=0))
    return max(gaps) <= widest and tangle(ring) <= SHAKY_HAND


def coverage(ring: np.ndarray, width: int, height: int) -> np.ndarray:
    """The share of each pixel that lies within a ring, which must keep a pixel from the edge.

    Wherever the ring crosses a scan line, the winding number changes by one from there on. The
    changes are shared between two pixels, and summed along each row. Unlike the fill of a drawing
    library, this neither rounds the points nor widens the shape.
    """
    x, y = ring[:, 0], ring[:, 1] * _SUBROWS - 0.5
    dx, dy = np.roll(x, -1) - x, np.roll(y, -1) - y
    lines, next_lines = np.ceil(y).astype(int), np.ceil(np.roll(y, -1)).astype(int)
    counts = np.abs(next_lines - lines)
    if counts.sum() > _MOST_CROSSINGS:
        raise ImageError("the outline turns back and forth too often to be drawn")
    edge = np.repeat(np.arange(len(ring)), counts)
    line = np.arange(len(edge)) + (np.minimum(lines, next_lines) - counts.cumsum() + counts)[edge]
    column, within = np.divmod(x[edge] + (line - y[edge]) / dy[edge] * dx[edge], 1)
    pixel, change = line // _SUBROWS * width + column.astype(int), np.sign(dy[edge]) / _SUBROWS
    changes = np.zeros((height, width), np.float32)
    np.add.at(changes.ravel(), pixel, (change * (1 - within)).astype(np.float32))
    np.add.at(changes.ravel(), pixel + 1, (change * within).astype(np.float32))
    winding = changes.cumsum(axis=1, out=changes)
    return np.minimum(np.abs(winding, out=winding), 1, out=winding)
