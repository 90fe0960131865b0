"""The VGG Image Annotator, versions 1 and 2: its projects, and its exports as JSON or CSV."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from indexer.sources.annotations.annotation import (
    AnnotatedImage,
    Annotation,
    label_among,
    texts_of,
)
from indexer.sources.annotations.geometry import (
    Ring,
    ellipse,
    no_area,
    number,
    paired_ring,
    rectangle,
    turned,
)
from indexer.sources.annotations.records import headings, records


def recognises(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    first = next(iter(data.values()), None)
    return "_via_img_metadata" in data or (
        isinstance(first, dict) and "filename" in first and "regions" in first
    )


def recognises_csv(text: str) -> bool:
    return {"filename", "region_shape_attributes", "region_attributes"} <= set(headings(text))


def read(data: Any, column: str | None) -> Iterator[AnnotatedImage]:
    for image in data.get("_via_img_metadata", data).values():
        regions = image["regions"]
        annotations = []
        for n, region in enumerate(regions.values() if isinstance(regions, dict) else regions, 1):
            said = _attributes(region.get("region_attributes"))
            outline = partial(_outline, region["shape_attributes"])
            place = f"region {n} of {image['filename']!r}"
            annotations.append(Annotation(place, label_among(said, column), outline, said))
        if not annotations and (said := _attributes(image.get("file_attributes"))):
            annotations = [Annotation(image["filename"], label_among(said, column), None, said)]
        yield AnnotatedImage(image["filename"], annotations)


def read_csv(text: str, column: str | None) -> Iterator[AnnotatedImage]:
    images: dict[str, Any] = defaultdict(lambda: {"regions": []})
    for row in records(text):
        image = images[row["filename"]]
        image |= {"filename": row["filename"], "file_attributes": row.get("file_attributes")}
        if shape := row["region_shape_attributes"]:
            image["regions"].append(row | {"shape_attributes": shape})
    return read(images, column)


def _attributes(values: Any) -> dict[str, str]:
    """A group of check boxes is an object, whose keys are the ones that were ticked."""
    return texts_of(
        {
            key: ", ".join(filter(value.get, value)) if isinstance(value, dict) else value
            for key, value in (values or {}).items()
        }
    )


def _outline(shape: Any) -> list[Ring]:
    kind = shape["name"]
    if kind == "rect":
        return [rectangle(*map(shape.get, ("x", "y", "width", "height")))]
    if kind == "polygon":
        return [paired_ring(list(zip(shape["all_points_x"], shape["all_points_y"], strict=True)))]
    if kind == "circle":
        return [ellipse(*map(shape.get, ("cx", "cy", "r", "r")))]
    if kind == "ellipse":
        upright = ellipse(*map(shape.get, ("cx", "cy", "rx", "ry")))
        return [turned(upright, math.degrees(number(shape.get("theta", 0))))]
    raise no_area(kind)
