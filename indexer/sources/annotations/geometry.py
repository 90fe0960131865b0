"""Outlines as rings of points, and the Region that they enclose.

Coordinates run along the edges of pixels: the ring from (0, 0) to (2, 2) encloses four pixels.
"""

import math
import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from indexer.region import Polygon, Region

Ring = list[tuple[float, float]]

ELLIPSE_CORNERS = 48
MAX_COORDINATE = 1e9
MAX_PARTS = 1000
_SLACK = 1e-6  # of a pixel: converting units must not push an edge into the next pixel


def number(value: Any) -> float:
    """A coordinate, from a number or its text."""
    if value is None:
        raise ValueError("a coordinate is missing")
    try:
        if abs(found := float(value)) <= MAX_COORDINATE:
            return found
    except (ValueError, TypeError, OverflowError):
        pass
    raise ValueError(f"{str(value)[:20]!r} is not a coordinate")


def ring(coordinates: str | Sequence[Any]) -> Ring:
    """The polygon of x, y, x, y and so on, as a list or as text with any usual separators."""
    if isinstance(coordinates, str):
        coordinates = re.findall(r"[^\s,;()]+", coordinates)
    values = [number(value) for value in coordinates]
    if len(values) % 2 or len(values) < 6:
        raise ValueError("its polygon needs three or more pairs of x and y")
    return list(zip(values[::2], values[1::2], strict=True))


def paired_ring(points: Sequence[Sequence[Any]]) -> Ring:
    """The polygon of pairs of x and y."""
    return ring([value for x, y in points for value in (x, y)])


def between(left: Any, top: Any, right: Any, bottom: Any) -> Ring:
    """The rectangle between two opposite corners."""
    return ring([left, top, right, top, right, bottom, left, bottom])


def rectangle(x: Any, y: Any, width: Any, height: Any) -> Ring:
    """The rectangle of a size, from its top left corner."""
    if min(number(width), number(height)) <= 0:
        raise ValueError("its box is empty")
    return between(x, y, number(x) + number(width), number(y) + number(height))


def ellipse(x: Any, y: Any, across: Any, down: Any) -> Ring:
    """The ellipse with a centre and two radii."""
    x, y, across, down = map(number, (x, y, across, down))
    angles = (math.tau * step / ELLIPSE_CORNERS for step in range(ELLIPSE_CORNERS))
    return [(x + across * math.cos(angle), y + down * math.sin(angle)) for angle in angles]


def turned(points: Ring, degrees: Any, about: tuple[float, float] | None = None) -> Ring:
    """A ring turned clockwise about a point, by default its centre."""
    if not (angle := math.radians(number(degrees or 0))):
        return points
    left, top, right, bottom = bounds(points)
    a, b = about or ((left + right) / 2, (top + bottom) / 2)
    cos, sin = math.cos(angle), math.sin(angle)
    return [
        (a + (x - a) * cos - (y - b) * sin, b + (x - a) * sin + (y - b) * cos) for x, y in points
    ]


def no_area(kind: object) -> ValueError:
    """The error for a point, a line, or a shape that is not known."""
    return ValueError(f"a {kind!r} marks no area that can be read; draw a box or a polygon")


def bounds(points: Sequence[tuple[float, float]]) -> tuple[float, float, float, float]:
    """Left, top, right and bottom."""
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def enclosed(
    rings: list[Ring], stated: Ring, size: tuple[int, int] | None, page: int | None
) -> Region | None:
    """The region within rings of pixels, cut to the image; None if it lies outside the image.

    Its box also covers the points of `stated`.
    """
    left, top, right, bottom = bounds([point for part in rings for point in part])
    if right - left < 1 - _SLACK or bottom - top < 1 - _SLACK or max(right, bottom) <= 1:
        raise ValueError("it is no more than a pixel; give pixels, not fractions")
    if len(rings) > MAX_PARTS:
        raise ValueError(f"it has more than {MAX_PARTS:,} parts")
    left, top, right, bottom = bounds([(left, top), (right, bottom), *stated])
    x, y = max(math.floor(left + _SLACK), 0), max(math.floor(top + _SLACK), 0)
    far_x, far_y = math.ceil(right - _SLACK), math.ceil(bottom - _SLACK)
    if size:
        far_x, far_y = min(far_x, size[0]), min(far_y, size[1])
    if far_x <= x or far_y <= y:
        return None
    box = x, y, far_x - x, far_y - y
    corners = {(left, top), (right, top), (right, bottom), (left, bottom)}
    if len(rings) == 1 and set(rings[0]) == corners:
        return Region(page, box)
    rings = [_cut(part, (x, y, far_x, far_y)) for part in rings]
    parts = [_whole_pixels(part) for part in rings if part]
    if not parts:
        return None
    if any(_touch(a, b) for a, b in combinations(map(bounds, parts), 2)):
        from indexer.sources.annotations.masks import union

        parts = [_whole_pixels(part) for part in union(parts, box)]
    polygon = _joined(parts)
    return Region(page, box, polygon if len(set(polygon)) > 2 else None)


def _cut(points: Ring, limits: tuple[int, int, int, int]) -> Ring:
    """The part of a ring within a rectangle, by Sutherland and Hodgman's clipping."""
    for side, (limit, reach) in enumerate(zip(limits, bounds(points), strict=True)):
        axis, inward = side % 2, 1 if side < 2 else -1
        if (reach - limit) * inward >= 0:
            continue
        kept: Ring = []
        for a, b in zip(points, points[1:] + points[:1], strict=True):
            from_a, from_b = (a[axis] - limit) * inward, (b[axis] - limit) * inward
            if from_a >= 0:
                kept.append(a)
            if from_a * from_b < 0:
                share = from_a / (from_a - from_b)
                kept.append((a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])))
        points = kept
    return points


def _whole_pixels(points: Ring) -> Polygon:
    rounded = [(round(x), round(y)) for x, y in points]
    distinct = [a for a, b in zip(rounded, rounded[1:] + rounded[:1], strict=True) if a != b]
    return tuple(distinct or rounded[:1])


def _touch(a: Sequence[float], b: Sequence[float]) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _joined(parts: list[Polygon]) -> Polygon:
    """One polygon for separate parts: it crosses to each and returns the same way."""
    there, back = list(parts[0]), []
    if len(parts) > 1:
        there = []
        aim = parts[1][0]
        for part in parts:
            gaps = [math.dist(point, aim) for point in part]
            start = gaps.index(min(gaps))
            there += part[start:] + part[: start + 1]
            back.append(aim := part[start])
    return tuple(there + back[-2:0:-1])
