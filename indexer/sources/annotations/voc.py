"""Pascal VOC's XML files, one for each image."""

from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element

from indexer.sources.annotations.annotation import AnnotatedImage, Annotation, stated_size
from indexer.sources.annotations.geometry import Ring, between, number


def recognises(root: Element) -> bool:
    # MIT's LabelMe has the same root.
    return root.tag == "annotation" and root.find("object/polygon/pt") is None


def read(root: Element, column: str | None) -> Iterator[AnnotatedImage]:
    annotations = [
        Annotation(f"object {position}", element.findtext("name"), partial(_outline, element))
        for position, element in enumerate(root.findall("object"), start=1)
    ]
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    yield AnnotatedImage(root.findtext("filename", "").strip(), annotations, size)


def _outline(element: Element) -> list[Ring]:
    """The box names its first and last pixels, counted from 1."""
    keys = ("xmin", "ymin", "xmax", "ymax")
    left, top, right, bottom = (number(element.findtext(f"bndbox/{key}")) for key in keys)
    return [between(left - 1, top - 1, right, bottom)]
