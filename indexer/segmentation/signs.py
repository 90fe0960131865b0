"""Quick tests for whether a picture may hold anything but one ink on bare paper.

They cost a few microseconds, so that clean pictures pay next to nothing for the search for
clutter. They decide nothing: a false alarm only wastes that search.
"""

from typing import Any

import numpy as np

from indexer.runtime.kernel import kernel, routine
from indexer.segmentation.dust import BOTTOM, END, LEFT, PART, RIGHT, START, Y
from indexer.segmentation.levels import NOISE_REACH
from indexer.segmentation.separation import Separation
from indexer.segmentation.sides import Side, sides_of_box
from indexer.segmentation.tone import Plane

STEEPEST_RULE = 0.12  # a slope of 7 degrees
RULING = 3  # so many lines are rules even if they stop short of the page's edges
SHORTEST_BAR, BAR_ASPECT = 12, 3
MASK_LEVELS = 32  # at most

LEAST_SIDE = 40  # a smaller picture has no room for clutter
_GLYPH_SIDE = 160
_PROBES = 16  # along a line
_ROWS = 20  # that are sampled
_PALE = 0.05  # of the ink's contrast: anything fainter is no mark
_GHOST = 0.22  # and anything blurred and fainter than this is never taken for ink
_FAINTEST_RULE = 12  # levels


def widest_rule(side: int) -> int:
    """The greatest width of a rule in a picture of this size, in pixels."""
    return 2 + side // 40


def broken_box(runs: np.ndarray, shape: tuple[int, ...]) -> dict[int, Side]:
    """The sides of a box, closed or not, whose lines are as thin and as level as rules."""
    return sides_of_box(runs, shape, widest_rule(max(shape)), STEEPEST_RULE)


def is_mask(seen: Plane, found: Separation | None) -> bool:
    """Whether a plane, at full size, is a few exact levels in solid regions with hard edges."""
    if found is None:
        return False
    _, top, _, bottom = found.bounds
    rows = seen.levels[max(top - 1, 0) : bottom + 1]
    if not 2 < found.levels <= MASK_LEVELS:
        return found.levels <= 2
    return _has_ids(rows, found.paper, found.ink)


def may_hold_more(seen: Plane, found: Separation | None) -> bool:
    """Whether a picture that was read as clean shows any sign that it is not."""
    if found is None:  # a fine pattern passes for noise, and drowns the ink
        return min(seen.levels.shape) >= LEAST_SIDE
    plane, drawing = found.plane, found.drawing
    if seen.partial or (found.levels > 2 and is_mask(seen, found)):
        return True
    if min(plane.shape) < LEAST_SIDE:
        return False
    # Each test is a kernel of its own, so that one that no picture calls for is never compiled.
    covered, runs, pieces = found.covered, drawing.runs, drawing.parts + drawing.holes
    contrast = found.ink - found.paper if found.levels > 2 else 0
    noise, widest = (NOISE_REACH + 1) * found.noise, widest_rule(max(plane.shape))
    stride = min(1 + len(plane) // _ROWS, 3 + len(drawing.ink) // 8)
    # The strokes of a tightly cropped glyph span it as a rule does.
    cropped = drawing.ink.shape == plane.shape and max(plane.shape) < _GLYPH_SIDE
    return bool(
        (pieces > 1 and _ink_lines_the_rim(covered, runs, pieces))
        or ((drawing.holes or contrast) and _ink_is_a_rectangle(covered, runs))
        or (drawing.parts > 2 and not cropped and _has_captioned_bar(runs))
        or _has_rules(plane, widest, float(max(noise, _FAINTEST_RULE)), 2 if cropped else 1)
        or (
            contrast
            and _has_pale_marks(plane, found.even, covered, found.paper, contrast, noise, stride)
        )
        or broken_box(runs, plane.shape)
    )


@kernel
def _has_ids(plane: np.ndarray, paper: int, ink: int) -> bool:
    """Whether levels besides these two form regions of their own.

    In a soft edge they are blends of their neighbours, and in JPEG's ripples they stand alone.
    """
    solid = loose = 0
    for y in range(1, plane.shape[0] - 1, 1 + plane.shape[0] // (2 * _ROWS)):
        for x in range(1, plane.shape[1] - 1):
            level = np.int32(plane[y, x])
            if level in (paper, ink):
                continue
            left, up = level - plane[y, x - 1], level - plane[y - 1, x]
            blend = left * (plane[y, x + 1] - level) > 0 or up * (plane[y + 1, x] - level) > 0
            equal = 0
            for near in range(9):
                equal += plane[y + near // 3 - 1, x + near % 3 - 1] == level
            loose += blend or equal < 3
            solid += not blend and 3 <= equal < 9
        if loose > 20 + solid:
            return False
    return solid > 4 + 5 * loose


@kernel
def _ink_lines_the_rim(covered: np.ndarray, runs: np.ndarray, pieces: int) -> bool:
    """Whether ink holds much of the picture's rim, and more lies within, as a surround's would."""
    height, width = covered.shape
    rim = 0
    for x in range(width):
        rim += (covered[0, x] > 127) + (covered[height - 1, x] > 127)
    for y in range(height):
        rim += (covered[y, 0] > 127) + (covered[y, width - 1] > 127)
    if rim < 0.3 * (width + height):
        return False
    area = 0
    cornered = covered[0, 0] | covered[0, -1] | covered[-1, 0] | covered[-1, -1] > 127
    for run in range(len(runs)):
        area += runs[run, END] - runs[run, START]
        within = runs[run, Y] > 0 and runs[run, LEFT] > 0 and runs[run, RIGHT] < width
        if runs[run, PART] == run and cornered and within and runs[run, BOTTOM] < height:
            return True
    # A page or a board may have been taken for the ink, or the ink may touch its frame.
    roomy = min(height, width) >= 2 * LEAST_SIDE or pieces > 4 or area > 0.65 * covered.size
    return roomy and (area > 0.4 * covered.size or rim > width + height)


@kernel
def _ink_is_a_rectangle(covered: np.ndarray, runs: np.ndarray) -> bool:
    """Whether the widest part has straight sides between its four farthest corners."""
    part = room = 0
    for run in range(len(runs)):
        size = (runs[run, RIGHT] - runs[run, LEFT]) * (runs[run, BOTTOM] - runs[run, Y])
        if runs[run, PART] == run and size > room:
            part, room = run, size
    if room < LEAST_SIDE**2 // 2:
        return False
    height, width = covered.shape
    slack = 1 + int(room**0.5 / 24)  # round corners lie within the sides
    wobble = 1 + int(room**0.5 / 100)
    x = y = missed = 0
    for corner in range(5):
        way_x, way_y = 1 if corner & 3 in (1, 2) else -1, 1 if corner & 2 else -1
        last_x, last_y, farthest = x, y, -(1 << 30)
        for run in range(part, len(runs)):
            end = runs[run, END] - 1 if way_x > 0 else runs[run, START]
            if runs[run, PART] == part and way_x * end + way_y * runs[run, Y] > farthest:
                farthest, x, y = way_x * end + way_y * runs[run, Y], end, runs[run, Y]
        length = ((x - last_x) ** 2 + (y - last_y) ** 2) ** 0.5 + 1e-9
        if corner and length < LEAST_SIDE / 2:
            return False
        usual = slack + 1
        for probe in range(2, 10 if corner else 0):
            outermost = -slack - 1
            for out in range(-slack, slack + 2):
                u = int(last_x + (x - last_x) * probe / 11 + out * (y - last_y) / length + 0.5)
                v = int(last_y + (y - last_y) * probe / 11 - out * (x - last_x) / length + 0.5)
                if 0 <= u < width and 0 <= v < height and covered[v, u] > 127:
                    outermost = out
            usual = outermost if abs(usual) > slack else usual
            missed += abs(outermost) > slack or abs(outermost - usual) > wobble
        if missed > 3:
            return False
    # An empty rectangle frames nothing.
    middle_x, middle_y = runs[part, LEFT] + runs[part, RIGHT], runs[part, Y] + runs[part, BOTTOM]
    wide, tall = runs[part, RIGHT] - runs[part, LEFT], runs[part, BOTTOM] - runs[part, Y]
    for run in range(part, len(runs)):
        off_x = max(2 * runs[run, START] - middle_x, middle_x - 2 * runs[run, END])
        if off_x < 0.7 * wide and abs(2 * runs[run, Y] - middle_y) < 0.7 * tall:
            return True
    return False


@kernel
def _has_captioned_bar(runs: np.ndarray) -> bool:
    """Whether a long, level, even part has two small ones on one side of it."""
    for bar in range(len(runs)):
        wide, tall = runs[bar, RIGHT] - runs[bar, LEFT], runs[bar, BOTTOM] - runs[bar, Y]
        length, breadth = max(wide, tall), min(wide, tall)
        if runs[bar, PART] != bar or length < max(SHORTEST_BAR, BAR_ASPECT * breadth):
            continue
        area = spanning = before = after = 0
        for run in range(len(runs)):
            if runs[run, PART] == bar:
                span = runs[run, END] - runs[run, START]
                area, spanning = area + span, spanning + span * (span >= wide - wide // 16)
            elif runs[run, PART] == run:
                high = runs[run, BOTTOM] - runs[run, Y]
                gap_x = max(runs[run, LEFT] - runs[bar, RIGHT], runs[bar, LEFT] - runs[run, RIGHT])
                gap_y = max(runs[run, Y] - runs[bar, BOTTOM], runs[bar, Y] - runs[run, BOTTOM])
                sign = 2 < high <= length // 2 and gap_x <= 4 * high and gap_y <= 2 * high + 2
                first = run < bar if wide > tall else runs[run, LEFT] < runs[bar, LEFT]
                before, after = before + (sign and first), after + (sign and not first)
        if max(before, after) > 1 and (2 * spanning > area if wide > tall else spanning == area):
            return True
    return False


@routine
def _ridge(plane: np.ndarray, along: int, across: int, widest: int, turned: bool) -> int:
    """How far a pixel stands out from both sides of a line through it; below 0 if it is darker."""
    last = plane.shape[1 if turned else 0] - 1
    low, high = max(across - widest, 0), min(across + widest, last)
    level = np.int64(plane[along, across] if turned else plane[across, along])
    above = level - np.int64(plane[along, low] if turned else plane[low, along])
    below = level - np.int64(plane[along, high] if turned else plane[high, along])
    lesser: Any = min(above, below)
    greater: Any = max(above, below)
    return max(lesser, 0) + min(greater, 0)


@routine
def _tapers(
    plane: np.ndarray, end: int, inner: int, across: int, widest: int, turned: bool
) -> bool:
    """Whether a line holds less at its end than further in, as the tip of a stroke does."""
    outer_sum = inner_sum = 0
    for at in range(
        max(across - widest, 0), min(across + widest + 1, plane.shape[1 if turned else 0])
    ):
        outer_sum += _ridge(plane, end, at, widest + 1, turned)
        inner_sum += _ridge(plane, inner, at, widest + 1, turned)
    return 4 * abs(inner_sum - outer_sum) > abs(outer_sum)


@kernel
def _has_rules(plane: np.ndarray, widest: int, faintest: float, fewest: int) -> bool:
    """Whether `fewest` thin lines cross the whole picture, or several cross most of it."""
    for way in range(4):
        turned, whole = way & 1 == 1, way < 2
        length, breadth = plane.shape[0 if turned else 1], plane.shape[1 if turned else 0]
        first = 0 if whole else length // 8
        found = start = 0
        while start < breadth:
            if abs(_ridge(plane, first, start, widest, turned)) > faintest and _starts_rule(
                plane, first, length - 1 - first, start, widest, turned
            ):
                found, start = found + 1, start + 2 * widest
            start += 1
        fewest -= found * whole
        if fewest <= 0 or found >= RULING:
            return True
    return False


@routine
def _starts_rule(
    plane: np.ndarray, first: int, last: int, start: int, widest: int, turned: bool
) -> bool:
    """Whether a thin, straight line runs from row `start` of column `first` to column `last`."""
    if _tapers(plane, first, first + 3, start, widest, turned):
        return False
    own = _ridge(plane, first, start, widest, turned)
    level = np.int64(plane[first, start] if turned else plane[start, first])
    breadth = plane.shape[1 if turned else 0]
    reach = int(STEEPEST_RULE * (last - first))
    for end in range(max(start - reach, 0), min(start + reach + 1, breadth)):
        if 2 * _ridge(plane, last, end, widest, turned) * own < own * own:
            continue
        seen = hidden = 0
        for probe in range(1, _PROBES):
            along = first + probe * (last - first) // _PROBES
            across = int(start + (end - start) * probe / _PROBES + 0.5)
            here = np.int64(plane[along, across] if turned else plane[across, along])
            on_line = 2 * _ridge(plane, along, across, widest, turned) * own > own * own
            seen += on_line
            hidden += not on_line and 2 * (here - level) * own > -own * own  # beneath the ink
        if seen > 2 and seen + hidden >= _PROBES - 2:
            return not _tapers(plane, last, last - 3, end, widest, turned)
    return False


@kernel
def _has_pale_marks(
    plane: np.ndarray,
    even: np.ndarray,
    covered: np.ndarray,
    paper: int,
    contrast: int,
    noise: float,
    stride: int,
) -> bool:
    """Whether, away from the full ink, there are broad pale marks or crisp pale edges.

    The soft edges and faint hairlines of a pen are neither. `contrast` is the ink's level less the
    paper's, and the rows that are looked at lie `stride` apart.
    """
    height, width = plane.shape
    faintest = max(max(noise, _PALE * abs(contrast)), 8.0)
    full, way = 0.6 * abs(contrast), 1 if contrast > 0 else -1
    ghost = _GHOST * abs(contrast)
    inked = strokes = broad = crisp = 0
    for y in range(3, height - 3, stride):
        was_ink = False
        for x in range(3, width - 3):
            depth: Any = abs(np.int64(even[y, x]) - paper)
            is_ink = depth > full and covered[y, x] > 0
            inked, strokes, was_ink = inked + is_ink, strokes + (is_ink and not was_ink), is_ink
            level: Any = np.int64(plane[y, x])
            step: Any = max(abs(level - plane[y, x - 1]), abs(level - plane[y - 1, x]))
            if is_ink or (step <= faintest and depth <= max(faintest, ghost)):
                continue
            across = max(way * (even[y, x - 2] - paper), way * (even[y, x + 2] - paper))
            down = max(way * (even[y - 2, x] - paper), way * (even[y + 2, x] - paper))
            if max(across, down) > full:
                continue  # a quick way past the soft edge of a stroke
            deepest, shallowest, low, high, flat = depth, depth, level, level, 0
            for v in range(y - 2, y + 3):
                for u in range(x - 2, x + 3):
                    other, near = abs(np.int64(even[v, u]) - paper), np.int64(plane[v, u])
                    deepest = max(deepest, other if covered[v, u] else 0)
                    if abs(v - y) + abs(u - x) < 2:
                        shallowest = min(shallowest, other)
                    low, high = min(low, near), max(high, near)
                    flat += 8 * abs(near - level) < step
            if deepest <= full:
                broad += depth > faintest and 3 * shallowest > 2 * depth and 3 * depth > 2 * deepest
                crisp += step > faintest and 4 * step > 3 * (high - low) and flat > 5
    return broad > 3 + inked // 16 or crisp > 2 + strokes // 4
