"""The sides of a box that is not closed: one with gaps, of dashes or dots, or open on one side.

Seen from outside, a side is a straight row of thin marks, whatever lies between them. Finding such
rows takes microseconds, so it serves both as a sign of clutter and to place the box.
"""

from typing import NamedTuple

import numpy as np

from indexer.runtime.kernel import kernel, routine
from indexer.segmentation.dust import END, START, Y

_LEAST_SIDE = 30  # pixels
_LEAST_ARM = 0.2  # the length of a cell's arms, as a share of its base
_LEAST_MARKS = 8  # pixels along a side
_DOTTED = 0.2  # of a side's length is marked, at least
_STRAIGHT = 1.2  # pixels by which a side's edge may waver
_TRIALS = 24  # lines that are tried for each side
_SQUARE = 0.04  # radians by which the sides may disagree on how the box is turned
_CORNER = 0.12  # a side ends within this share of the box's size of its corner


class Side(NamedTuple):
    """A side whose outer edge is `offset + slope * t` pixels in from the picture's edge.

    t is the row for the left and right sides, and the column for the top and bottom. The side runs
    from t = `first` to `last`.
    """

    offset: float
    slope: float
    first: float
    last: float
    width: float


def sides_of_box(
    runs: np.ndarray, shape: tuple[int, ...], widest: int, steepest: float
) -> dict[int, Side]:
    """The three or four sides of a box round all else in a table of runs; empty if there is none.

    The left side is 0, the right 1, the top 2 and the bottom 3.
    """
    table = np.zeros((4, len(Side._fields)))
    work = np.zeros((3, 4, max(shape)), np.int32)
    if _fit_sides(runs, shape[0], shape[1], widest, steepest, work, table) < 3:
        return {}
    found = {at: Side(*row) for at, row in enumerate(table.tolist()) if row[-1]}
    # What is seen through an open side may pass for a fourth, so each is left out in turn.
    for missing in (None, *range(4)):
        sides = {at: side for at, side in found.items() if at != missing}
        if len(sides) >= 3 and _form_a_box(sides, shape):
            return sides
    return {}


def _form_a_box(sides: dict[int, Side], shape: tuple[int, ...]) -> bool:
    """Whether the sides are square, and end where they meet. A comb's base may run on."""
    turns = [side.slope * (1 if at in (0, 3) else -1) for at, side in sides.items()]
    lengths = {at: side.last - side.first for at, side in sides.items()}
    size = min(lengths[at] + lengths[at ^ 1] for at in sides if at ^ 1 in sides) / 2
    if max(turns) - min(turns) > _SQUARE + 2 / size:
        return False
    reach = _CORNER * max(lengths.values())
    for at, side in sides.items():
        is_base, extent = at ^ 1 not in sides, shape[at // 2]
        middle = side.offset + side.slope * (side.first + side.last) / 2
        place = shape[1 - at // 2] - 1 - middle if at % 2 else middle
        ends = {(at & 2) ^ 2: side.first, (at & 2) ^ 3: extent - 1 - side.last}
        corners = {
            to: sides[to].offset + sides[to].slope * place for to in ends.keys() & sides.keys()
        }
        for to, corner in corners.items():
            if ends[to] > corner + reach or (not is_base and ends[to] < corner - reach / 2):
                return False
        between = extent - sum(corners.values())
        if len(corners) == 2 and between < _LEAST_SIDE:
            return False
        if is_base and size < _LEAST_ARM * between:
            return False
        if not is_base and len(sides) == 3 and abs(lengths[at] - size) > reach / 2:
            return False
    return True


@kernel
def _fit_sides(
    runs: np.ndarray,
    height: int,
    width: int,
    widest: int,
    steepest: float,
    work: np.ndarray,
    table: np.ndarray,
) -> int:
    """Fill in the row of `table` for each side that is found, and count them."""
    # From each side, in each row or column: how far in the first mark lies, and how thick it is.
    depth, thick, places = work[0], work[1], work[2, 0]
    for run in range(len(runs)):
        y, start, end = runs[run, Y], runs[run, START], runs[run, END]
        if not thick[0, y]:
            depth[0, y], thick[0, y] = start, end - start
        depth[1, y], thick[1, y] = width - end, end - start
    found = 0
    for at in range(4):
        if found < at - 1:
            break
        for run in range(len(runs) if at == 2 else 0):
            y = runs[run, Y]
            for x in range(runs[run, START], runs[run, END]):
                if not thick[2, x]:
                    depth[2, x] = y
                thick[2, x] += y == depth[2, x] + thick[2, x]
                thick[3, x] = thick[3, x] + 1 if depth[3, x] == height - y else 1
                depth[3, x] = height - 1 - y
        count = 0
        for t in range(depth.shape[1]):
            # Through a gap, the opposite side is seen.
            beyond = (width if at < 2 else height) - depth[at, t] - depth[at ^ 1, t]
            nearer = beyond > thick[at, t] or depth[at, t] < depth[at ^ 1, t]
            if 0 < thick[at, t] <= widest and nearer:
                places[count] = t
                count += 1
        if count >= _LEAST_MARKS:
            found += _fit_side(depth[at], thick[at], places[:count], steepest, table[at])
    return found


@routine
def _fit_side(
    depth: np.ndarray, thick: np.ndarray, places: np.ndarray, steepest: float, side: np.ndarray
) -> bool:
    """Try lines through pairs of the marks at `places`, and fit `side` to those on the best."""
    count = len(places)
    most, offset, slope = 0, 0.0, 0.0
    for trial in range(_TRIALS):
        apart = count * (1 + trial % 3) // 4
        start = (count - apart) * trial // _TRIALS
        a, b = places[start], places[start + apart]
        rise = (depth[b] - depth[a]) / (b - a)
        if abs(rise) > steepest:
            continue
        near = 0
        for t in places:
            near += abs(depth[t] - depth[a] - rise * (t - a)) <= _STRAIGHT
        if near > most:
            most, offset, slope = near, depth[a] - rise * a, rise
    if most < _LEAST_MARKS:
        return False
    first, last, most = -1, -1, 0
    sum_t = sum_d = sum_tt = sum_td = widths = 0.0
    for t in places:
        if abs(depth[t] - offset - slope * t) <= _STRAIGHT:
            first, last, most = t if first < 0 else first, t, most + 1
            sum_t, sum_d, widths = sum_t + t, sum_d + depth[t], widths + thick[t]
            sum_tt, sum_td = sum_tt + t * t, sum_td + t * depth[t]
    if most < _DOTTED * (last - first):
        return False
    side[1] = (most * sum_td - sum_t * sum_d) / (most * sum_tt - sum_t * sum_t)
    side[0], side[2], side[3], side[4] = (
        (sum_d - side[1] * sum_t) / most,
        first,
        last,
        widths / most,
    )
    return True
