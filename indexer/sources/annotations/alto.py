"""ALTO, in every version of its schema."""

from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element

from indexer.sources.annotations.annotation import (
    AnnotatedImage,
    Annotation,
    choose_level,
    stated_size,
    texts_of,
)
from indexer.sources.annotations.geometry import Ring, ellipse, number, rectangle, ring, turned

_TAGS = {
    "word": ("String",),
    "glyph": ("Glyph",),
    "line": ("TextLine",),
    "region": ("TextBlock", "Illustration", "GraphicalElement"),
}
_BOX = ("HPOS", "VPOS", "WIDTH", "HEIGHT")
_DEFAULT_UNIT = "mm10"


def recognises(root: Element) -> bool:
    return root.tag.casefold() == "alto"


def read(root: Element, column: str | None) -> Iterator[AnnotatedImage]:
    name = root.findtext("Description/sourceImageInformation/fileName", "").strip()
    unit = root.findtext("Description/MeasurementUnit", "").strip().lower() or _DEFAULT_UNIT
    pages = root.findall("Layout/Page")
    numbers = [int(number(page.get("PHYSICAL_IMG_NR") or n)) for n, page in enumerate(pages, 1)]
    shift = 0 in numbers  # Tesseract counts from 0
    for page, stated in zip(pages, numbers, strict=True):
        level, annotations = choose_level(partial(_annotations, page), column)
        size = stated_size(page.get("WIDTH"), page.get("HEIGHT"))
        yield AnnotatedImage(name, annotations, size, stated + shift, unit, level=level)


def _annotations(page: Element, level: str) -> list[Annotation]:
    # Where only lines were transcribed, each holds one String and has the better outline.
    outlined_by = {
        strings[0]: line
        for line in page.iter("TextLine")
        if len(strings := line.findall("String")) == 1
        and strings[0].find("Shape") is None
        and all(strings[0].get(key) in (None, line.get(key)) for key in _BOX)
    }
    # Some engines write the space between two words as a String.
    found = (e for e in page.iter() if e.tag in _TAGS[level] and e.get("CONTENT") != " ")
    return [
        Annotation(
            f"{element.tag} {element.get('ID', position)}",
            element.get("TYPE", element.tag) if level == "region" else _transcription(element),
            partial(_outline, outlined_by.get(element, element)),
            texts_of({"confidence": element.get("WC") or element.get("GC")}),
        )
        for position, element in enumerate(found, start=1)
    ]


def _transcription(element: Element) -> str | None:
    """What is written there. The half of a hyphenated word is not labelled with the whole."""
    if element.tag != "TextLine":
        return element.get("CONTENT")
    pieces = (" " * (part.tag == "String") + part.get("CONTENT", "") for part in element)
    return "".join(pieces).strip()


def _outline(element: Element) -> list[Ring]:
    if (shape := element.find("Shape/Polygon")) is not None and shape.get("POINTS"):
        return [ring(shape.attrib["POINTS"])]
    if (shape := element.find("Shape/Circle")) is not None:
        return [ellipse(*map(shape.get, ("HPOS", "VPOS", "RADIUS", "RADIUS")))]
    if (shape := element.find("Shape/Ellipse")) is not None:
        across, down = (number(shape.get(key)) / 2 for key in ("HLENGTH", "VLENGTH"))
        upright = ellipse(shape.get("HPOS"), shape.get("VPOS"), across, down)
        return [turned(upright, -number(shape.get("ROTATION", 0)))]
    return [rectangle(*map(element.get, _BOX))]
