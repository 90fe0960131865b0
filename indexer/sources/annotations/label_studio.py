"""Label Studio's exports as JSON, JSON-MIN and CSV. Coordinates are per cent of each side."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import unquote

from indexer.sources.annotations.annotation import (
    AnnotatedImage,
    Annotation,
    label_among,
    stated_size,
    texts_of,
)
from indexer.sources.annotations.files import HEAD_BYTES
from indexer.sources.annotations.geometry import (
    Ring,
    ellipse,
    no_area,
    number,
    paired_ring,
    rectangle,
    turned,
)
from indexer.sources.annotations.records import has_image, headings, records
from indexer.sources.sizes import Size

_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
_GEOMETRY = ("x", "y", "width", "height", "radiusX", "radiusY", "rotation", "points", "rle")
# An upload is stored under eight random digits; a local file is served through a query.
_SERVED = re.compile(r"/data/(upload/(?:\d+/)?|local-files/\?d=)((?:[0-9a-f]{8}-)?(.+))")
_REGION_CELL = re.compile(r'\[\{"".*""(original_width|\w+labels)""')


def recognises(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else data
    if not isinstance(first, dict):
        return False
    if "data" in first:
        return "annotations" in first or "completions" in first
    return "annotator" in first or "annotation_id" in first or bool(_flat_regions(first))


def recognises_csv(text: str) -> bool:
    named = {"annotation_id", "annotator", "lead_time"} <= set(headings(text))
    return named or bool(_REGION_CELL.search(text[:HEAD_BYTES]))


def read(data: Any, column: str | None) -> Iterator[AnnotatedImage]:
    tasks = data if isinstance(data, list) else [data]
    # Of several annotations of one task, the last is taken.
    for name, task in {_address(task.get("data", task)): task for task in tasks}.items():
        if not name:
            raise ValueError("a task names no image")
        regions, said = _nested(task) if "data" in task else _flat(task, name)
        sizes = (stated_size(r.get("original_width"), r.get("original_height")) for r in regions)
        size = next(filter(None, sizes), None)
        place = f"task {task.get('id', name)}"
        annotations = [
            _annotation(f"region {position} of {place}", region, size)
            for position, region in enumerate(regions, start=1)
        ]
        said = {key: value for key, value in said.items() if '{"' not in value}
        if said and not regions:
            annotations = [Annotation(place, label_among(said, column), None, said)]
        served = _SERVED.match(name)
        aliases = (unquote(served[2]), unquote(served[3])) if served else ()
        yield AnnotatedImage(
            name, annotations, size, unit="pixel" if size else "per cent", aliases=aliases
        )


def read_csv(text: str, column: str | None) -> Iterator[AnnotatedImage]:
    return read(list(records(text)), column)


def _address(fields: Any) -> str:
    for value in fields.values():
        if isinstance(value, str) and has_image(value):
            return value
    return str(fields.get("image") or fields.get("ocr") or "")


def _nested(task: Any) -> tuple[list[Any], dict[str, str]]:
    """A task's regions, and what is said of its whole image. A region's results share an id."""
    done = task.get("annotations") or task.get("completions") or ()
    done = [annotation for annotation in done if not annotation.get("was_cancelled")]
    regions: dict[object, Any] = {}
    said = {}
    for position, result in enumerate(done[-1]["result"] if done else ()):
        value = result.get("value", {})
        if any(key in value for key in _GEOMETRY):
            regions.setdefault(result.get("id", position), {}).update(result | value)
        else:
            said[result.get("from_name", "")] = _joined(value.get("choices") or value.get("text"))
    return list(regions.values()), texts_of(said)


def _flat(task: Any, address: str) -> tuple[list[Any], dict[str, str]]:
    """The same for a flat record, where a region recurs in the field of each control."""
    regions: dict[str, Any] = {}
    for value in _flat_regions(task):
        regions.setdefault(repr([value.get(key) for key in _GEOMETRY]), {}).update(value)
    fields = {k: v for k, v in task.items() if k not in _BOOKKEEPING and v != address}
    # Transcriptions are listed apart, in the order of the regions.
    for texts in fields.values():
        texts = [texts] if isinstance(texts, str) and "transcription" in fields else texts
        if isinstance(texts, list) and len(texts) == len(regions):
            for region, text in zip(regions.values(), texts, strict=True):
                if isinstance(text, str):
                    region["text"] = [text]
    said = {k: _joined(v.get("choices")) if isinstance(v, dict) else v for k, v in fields.items()}
    return list(regions.values()), texts_of(said)


def _flat_regions(task: Any) -> list[Any]:
    return [
        value
        for values in task.values()
        if isinstance(values, list)
        for value in values
        if isinstance(value, dict)
        and any(key in value for key in _GEOMETRY)
        and any(key == "original_width" or key.endswith("labels") for key in value)
    ]


def _joined(values: Any) -> str:
    return values if isinstance(values, str) else ", ".join(map(str, values or ()))


def _annotation(place: str, region: Any, size: Size | None) -> Annotation:
    label = next((_joined(v) for key, v in region.items() if key.endswith("labels") and v), None)
    meta = texts_of({key: _joined(region.get(key)) for key in ("text", "choices")})
    return Annotation(place, label or meta.get("text"), partial(_outline, region, size), meta)


def _outline(region: Any, size: Size | None) -> list[Ring]:
    """In pixels if the size is stated, since a turn is measured there; or else in per cent."""
    if region.get("image_rotation") or (region.get("rotation") and not size):
        raise ValueError("it was drawn on a turned image; export COCO in its place")
    if "rle" in region:
        raise ValueError("a brush mask is not read; draw a box or a polygon")
    if "points" in region:
        points = paired_ring(region["points"])
    elif "radiusX" in region:
        points = ellipse(*map(region.get, ("x", "y", "radiusX", "radiusY")))
    elif "height" in region:
        points = rectangle(*map(region.get, ("x", "y", "width", "height")))
    else:
        raise no_area("keypoint")
    across, down = (side / 100 for side in size or (100, 100))
    anchor = number(region.get("x", 0)) * across, number(region.get("y", 0)) * down
    return [turned([(x * across, y * down) for x, y in points], region.get("rotation"), anchor)]
