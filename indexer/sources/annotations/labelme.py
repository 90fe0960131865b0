"""labelme's JSON files, one for each image."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from indexer.sources.annotations.annotation import (
    AnnotatedImage,
    Annotation,
    stated_size,
    text_of,
    texts_of,
)
from indexer.sources.annotations.geometry import (
    Ring,
    between,
    ellipse,
    no_area,
    number,
    paired_ring,
)

_POINTS_AND_LINES = ("point", "points", "line", "linestrip")


def recognises(data: Any) -> bool:
    return isinstance(data, dict) and "shapes" in data and "imagePath" in data


def read(data: Any, column: str | None) -> Iterator[AnnotatedImage]:
    # Shapes with the same label and group_id are the parts of one object.
    objects: dict[object, tuple[int, list[Any]]] = {}
    for position, shape in enumerate(data["shapes"], start=1):
        alone = shape.get("group_id") is None or shape.get("shape_type") in _POINTS_AND_LINES
        key = position if alone else (shape.get("label"), shape["group_id"])
        objects.setdefault(key, (position, []))[1].append(shape)
    annotations = [
        Annotation(
            f"shape {position}",
            text_of(shapes[0].get("label")),
            partial(_outline, shapes),
            texts_of({"description": shapes[0].get("description")} | _flags(shapes[0])),
        )
        for position, shapes in objects.values()
    ]
    if not annotations:  # flags alone classify the whole image
        annotations = [Annotation("flags", flag, None) for flag in _flags(data)]
    size = stated_size(data.get("imageWidth"), data.get("imageHeight"))
    yield AnnotatedImage(data["imagePath"] or "", annotations, size)


def _flags(owner: Any) -> dict[str, str]:
    return {name: "true" for name, is_set in (owner.get("flags") or {}).items() if is_set}


def _outline(shapes: list[Any]) -> list[Ring]:
    return [_ring(shape.get("shape_type") or "polygon", shape["points"]) for shape in shapes]


def _ring(kind: str, points: Any) -> Ring:
    if kind == "rectangle" and len(points) == 2:
        return between(*points[0], *points[1])
    if kind == "circle":
        centre, rim = ([number(value) for value in point] for point in points)
        radius = math.dist(centre, rim)
        return ellipse(centre[0], centre[1], radius, radius)
    if kind == "mask":  # its points are the first and last pixel of the mask's box
        (left, top), (right, bottom) = points
        return between(left, top, number(right) + 1, number(bottom) + 1)
    if kind in ("polygon", "rectangle", "oriented_rectangle", "rotation"):
        return paired_ring(points)
    raise no_area(kind)
