"""PAGE XML, in every version of its schema."""

from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element

from indexer.sources.annotations.annotation import (
    AnnotatedImage,
    Annotation,
    choose_level,
    stated_size,
)
from indexer.sources.annotations.geometry import Ring, ring

_TAGS = {"word": "Word", "glyph": "Glyph", "line": "TextLine", "region": "Region"}


def recognises(root: Element) -> bool:
    return root.tag.casefold() == "pcgts"


def read(root: Element, column: str | None) -> Iterator[AnnotatedImage]:
    for page in root.findall("Page"):
        level, annotations = choose_level(partial(_annotations, page), column)
        size = stated_size(page.get("imageWidth"), page.get("imageHeight"))
        yield AnnotatedImage(page.get("imageFilename", ""), annotations, size, level=level)


def _annotations(page: Element, level: str) -> list[Annotation]:
    found = (element for element in page.iter() if element.tag.endswith(_TAGS[level]))
    return [
        Annotation(
            f"{element.tag} {element.get('id', position)}",
            element.get("type", element.tag) if level == "region" else _transcription(element),
            partial(_outline, element),
        )
        for position, element in enumerate(found, start=1)
    ]


def _transcription(element: Element) -> str | None:
    """Of several readings, the one with the lowest index is the main one."""
    readings = element.findall("TextEquiv")
    if not readings:
        return None
    main = min(readings, key=lambda reading: int(reading.get("index") or 0))
    return main.findtext("Unicode") or main.findtext("PlainText")


def _outline(element: Element) -> list[Ring]:
    if (coords := element.find("Coords")) is None:
        raise ValueError("it has no Coords")
    # Until 2013, each point was an element.
    points = [point.get(axis) for point in coords.findall("Point") for axis in "xy"]
    return [ring(coords.get("points") or points)]
