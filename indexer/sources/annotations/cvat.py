"""CVAT's XML for images."""

from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element

from indexer.sources.annotations.annotation import (
    AnnotatedImage,
    Annotation,
    stated_size,
    texts_of,
)
from indexer.sources.annotations.geometry import (
    Ring,
    between,
    ellipse,
    no_area,
    rectangle,
    ring,
    turned,
)


def recognises(root: Element) -> bool:
    return root.tag == "annotations" and root.find("image") is not None


def read(root: Element, column: str | None) -> Iterator[AnnotatedImage]:
    for image in root.findall("image"):
        shapes = [shape for shape in image if shape.tag != "tag"] or list(image)
        annotations = [
            Annotation(
                f"{shape.tag} {position} of image {image.get('id')}",
                shape.get("label"),
                None if shape.tag == "tag" else partial(_outline, shape),
                texts_of({a.attrib["name"]: a.text for a in shape.findall("attribute")}),
            )
            for position, shape in enumerate(shapes, start=1)
        ]
        size = stated_size(image.get("width"), image.get("height"))
        yield AnnotatedImage(image.attrib["name"], annotations, size)


def _outline(shape: Element) -> list[Ring]:
    if shape.tag == "polygon":
        return [ring(shape.get("points", ""))]
    if shape.tag == "mask":
        return [rectangle(*map(shape.get, ("left", "top", "width", "height")))]
    if shape.tag == "box":
        upright = between(*map(shape.get, ("xtl", "ytl", "xbr", "ybr")))
    elif shape.tag == "ellipse":
        upright = ellipse(*map(shape.get, ("cx", "cy", "rx", "ry")))
    else:
        raise no_area(shape.tag)
    return [turned(upright, shape.get("rotation"))]
