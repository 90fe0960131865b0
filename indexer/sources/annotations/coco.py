"""COCO's object detection and segmentation files."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from indexer.errors import LabelFileError
from indexer.sources.annotations.annotation import (
    MALFORMED,
    AnnotatedImage,
    Annotation,
    stated_size,
    text_of,
    texts_of,
)
from indexer.sources.annotations.geometry import Ring, paired_ring, rectangle, ring, turned
from indexer.sources.sizes import Size

_BOOKKEEPING = {"id", "image_id", "category_id", "area", "iscrowd", "ignore", "width", "height"}
_WHOLE = "whole_image"  # our exports mark the annotation of an item that has no box


def recognises(data: Any) -> bool:
    return isinstance(data, dict) and "images" in data and "annotations" in data


def read(data: Any, column: str | None) -> Iterator[AnnotatedImage]:
    # Ids are compared as text, since tools write 1 in one list and "1" in another.
    categories = {str(category["id"]): category for category in data.get("categories", ())}
    images = {str(image["id"]): image for image in data["images"]}
    if len(images) < len(data["images"]) or len(categories) < len(data.get("categories", ())):
        raise LabelFileError("two of its images, or of its categories, have the same id")
    found: dict[str, list[tuple[int, Any]]] = defaultdict(list)
    for position, item in enumerate(data["annotations"], start=1):
        if "segments_info" in item or "caption" in item:
            raise LabelFileError(
                "it holds COCO captions or panoptic segments; export COCO instances in its place"
            )
        found[str(item["image_id"])].append((position, item))
    for key, items in found.items():
        image = images.get(key, {"file_name": f"image_id {key}"})
        masks = (item.get("segmentation") for _, item in items)
        size = stated_size(image.get("width"), image.get("height")) or next(
            (stated_size(*mask["size"][::-1]) for mask in masks if mask and "size" in mask), None
        )
        annotations = [_annotation(n, item, categories, size) for n, item in items]
        yield AnnotatedImage(image["file_name"], annotations, size, _page(image))


def _page(image: Any) -> int | None:
    """Our exports give the page of a file that has several."""
    return image["page"] if type(image.get("page")) is int else None


def _annotation(
    position: int, item: Any, categories: dict[str, Any], size: Size | None
) -> Annotation:
    key = item.get("category_id")
    category = categories.get(str(key), {"name": key})
    meta = {name: text for name, text in texts_of(item).items() if name not in _BOOKKEEPING}
    meta.pop(_WHOLE, None)
    if isinstance(attributes := item.get("attributes"), dict):
        meta |= texts_of(attributes)
    if kind := text_of(category.get("supercategory")):
        meta["supercategory"] = kind
    if item.get("iscrowd") in (1, "1"):
        meta["iscrowd"] = "1"
    outline = None if item.get(_WHOLE) else partial(_outline, item, size, meta.get("rotation"))
    place = f"annotation {item.get('id', position)}"
    return Annotation(place, text_of(category.get("name")), outline, meta, _stated_box(item))


def _stated_box(item: Any) -> Ring | None:
    if not item.get("segmentation"):
        return None
    try:
        return rectangle(*item["bbox"])
    except MALFORMED:  # the segmentation is enough
        return None


def _outline(item: Any, size: Size | None, rotation: str | None) -> list[Ring]:
    parts = item.get("segmentation") or []
    if isinstance(parts, dict):
        from indexer.sources.annotations.masks import run_outlines

        height, width = map(int, parts["size"])
        if (width, height) != size:
            raise ValueError(f"its mask is {width}x{height}, which is not the image's size")
        rings = run_outlines(parts["counts"], width, height)
    else:
        if parts and not isinstance(parts[0], list):  # one polygon, without the list round it
            parts = [parts]
        rings = [
            paired_ring(part) if isinstance(part[0], list) else ring(part)
            for part in parts
            if len(part) >= 6 or (len(part) >= 3 and isinstance(part[0], list))
        ]
    if rings:
        return rings
    if len(box := item.get("bbox") or ()) != 4:
        raise ValueError("it has neither a segmentation nor a bbox of four numbers")
    return [turned(rectangle(*box), rotation)]
