"""The annotation formats that are read, and those that are refused by name."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from indexer.sources.annotations import (
    alto,
    coco,
    cvat,
    label_studio,
    labelme,
    page_xml,
    tesseract,
    via,
    voc,
)
from indexer.sources.annotations.annotation import AnnotatedImage
from indexer.sources.annotations.files import Syntax


class AnnotationFormat(NamedTuple):
    """`recognises` and `read` take what `files.parse` gives; `read` also takes --label-column.

    sidecar: whether a file is about one image, and so is likely to be named after it.
    """

    name: str
    syntax: Syntax
    recognises: Callable[[Any], bool]
    read: Callable[[Any, str | None], Iterable[AnnotatedImage]]
    sidecar: bool = False


# Where a folder describes one image in two formats, the earlier is taken.
ANNOTATION_FORMATS = (
    AnnotationFormat("PAGE XML", "xml", page_xml.recognises, page_xml.read, sidecar=True),
    AnnotationFormat("ALTO", "xml", alto.recognises, alto.read, sidecar=True),
    AnnotationFormat("labelme", "json", labelme.recognises, labelme.read, sidecar=True),
    AnnotationFormat("COCO", "json", coco.recognises, coco.read),
    AnnotationFormat("CVAT", "xml", cvat.recognises, cvat.read),
    AnnotationFormat("Label Studio", "json", label_studio.recognises, label_studio.read),
    AnnotationFormat("VIA", "json", via.recognises, via.read),
    AnnotationFormat("Pascal VOC", "xml", voc.recognises, voc.read, sidecar=True),
    AnnotationFormat("VIA CSV", "text", via.recognises_csv, via.read_csv),
    AnnotationFormat(
        "Label Studio CSV", "text", label_studio.recognises_csv, label_studio.read_csv
    ),
    AnnotationFormat("Tesseract box", "text", tesseract.recognises, tesseract.read, sidecar=True),
)

# Its name, a pattern for the start of such a file, and what to export in its place.
_UNPARSED = (  # these look like XML or JSON, and need not be
    ("hOCR", r"<html\b.*\bocrx?[_-]", "ALTO or PAGE XML"),
    ("JSON Lines", r"\A\{[^\n]*\}\r?\n\{", "COCO"),
)
_REFUSED = (
    *_UNPARSED,
    ("ABBYY FineReader XML", r"<document\b[^>]*abbyy", "ALTO"),
    ("METS", r"<(\w+:)?mets\b", "the folder of its PAGE XML or ALTO files"),
    ("TEI", r"<TEI\b", "PAGE XML or ALTO"),
    ("CVAT for video", r"<annotations>\s*<version>", "'CVAT for images' or COCO"),
    ("MIT LabelMe XML", r"<annotation>", "COCO or Pascal VOC"),
    ("a list of COCO results", r'\A\s*\[\s*\{[^{]*"image_id"', "COCO with images and categories"),
    ("Create ML JSON", r'"annotations"\s*:.*"coordinates"', "COCO"),
    ("a VIA 3 project", r'\A\s*\{\s*"project"\s*:.*"(pid|vid_list)"', "COCO"),
    ("Supervisely JSON", r'"classTitle"', "COCO"),
    ("VoTT JSON", r'\A\s*\{\s*"assets?"\s*:', "Pascal VOC"),
    ("Datumaro JSON", r'"categories"\s*:\s*\{\s*"label"', "COCO"),
    ("GeoJSON", r'"type"\s*:\s*"Feature(Collection)?"', "COCO"),
    ("a Web Annotation list", r"w3\.org/ns/anno|iiif\.io/api", "COCO, PAGE XML or ALTO"),
    ("YOLO", r"\A\s*\d+(?=[^\n]*\.)( +[01](\.\d+)?(e-\d+)?){4,}\s*(\n|\Z)", "COCO or Pascal VOC"),
    ("a YOLO data set", r"(?m)\A(?=.*^names:)(?=.*^(train|val):)", "COCO or Pascal VOC"),
    ("Tesseract's TSV", r"\Alevel\tpage_num\t", "ALTO or a box file"),
    (
        "makesense's CSV without a header",
        r"\A[^,\n]*(,-?\d+){4},[^,\n]+\.\w+,\d+,\d+\s",
        "its CSV with a header, or Pascal VOC",
    ),
)


def format_of(content: Any, syntax: Syntax) -> AnnotationFormat | None:
    """The format of a parsed file."""
    fitting = (form for form in ANNOTATION_FORMATS if form.syntax == syntax)
    return next((form for form in fitting if form.recognises(content)), None)


def refusal(head: str, *, parsed: bool = True) -> str | None:
    """Why a file that starts so is not read, if its format is known."""
    for name, pattern, instead in _REFUSED if parsed else _UNPARSED:
        if re.search(pattern, head, re.DOTALL):
            return f"it is {name}, which is not read; export {instead} in its place"
    return None
