"""What every format is read into: images, each with its annotations in the file's own units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from indexer.errors import LabelFileError
from indexer.sources.annotations.geometry import Ring, number
from indexer.sources.label_headings import HEADINGS, plain_heading
from indexer.sources.sizes import Size

# The levels of a page's layout, in the order in which they are taken.
LEVELS = ("word", "glyph", "line", "region")
# What reading raises where a file lacks a value, or has one of the wrong type.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


class Annotation(NamedTuple):
    """One marked thing. `place` names it in a message.

    outline: gives the ring round each of its parts, or raises one of MALFORMED. It is called only
        if the image is in the source. None stands for the whole image.
    box: the corners of a box that the file states beside the outline.
    """

    place: str
    label: str | None
    outline: Callable[[], list[Ring]] | None
    meta: Mapping[str, str] = {}
    box: Ring | None = None


@dataclass(frozen=True)
class AnnotatedImage:
    """An image as an annotation file describes it.

    name: its path as the file gives it; empty if it gives none.
    size: its width and height, if stated, in the unit of the coordinates.
    unit: "pixel"; a unit of length, which needs a `size`; or "per cent" of each side.
    upward: whether y counts from the bottom.
    level: which of LEVELS the annotations are, in a format that has levels.
    aliases: other paths that the image may have, with any folders in front.
    """

    name: str
    annotations: Sequence[Annotation]
    size: Size | None = None
    page: int | None = None
    unit: str = "pixel"
    upward: bool = False
    level: str | None = None
    aliases: tuple[str, ...] = ()


def stated_size(width: Any, height: Any) -> Size | None:
    """A size, unless it is missing or zero, as tools write it when they do not know."""
    size = number(width or 0), number(height or 0)
    return size if min(size) > 0 else None


def text_of(value: Any) -> str | None:
    """A JSON value as text, if it is text or a number."""
    return str(value) if isinstance(value, str | int | float) and value != "" else None


def texts_of(values: Mapping[str, Any]) -> dict[str, str]:
    """Those of an object's values that are text or numbers."""
    return {key: text for key, value in values.items() if (text := text_of(value))}


def value_for(field: str, attributes: Mapping[str, str]) -> str | None:
    """The attribute that a table would take for its "label" or "group" column."""
    plain = {plain_heading(key): value for key, value in attributes.items()}
    return next((plain[w] for line in HEADINGS[field] for w in line.split() if w in plain), None)


def label_among(attributes: Mapping[str, str], column: str | None) -> str | None:
    """The label among attributes that the user named: one with a usual name, or the only one."""
    if label := value_for("label", attributes):
        return label
    if len(attributes) > 1 and column is None:
        raise LabelFileError(
            f"cannot tell which of {', '.join(map(repr, attributes))} is the label; "
            "choose it with --label-column"
        )
    return next(iter(attributes.values())) if len(attributes) == 1 else None


def choose_level(
    read: Callable[[str], list[Annotation]], column: str | None
) -> tuple[str, list[Annotation]]:
    """The level that `column` names, else the first that is transcribed, else the first present."""
    if column is not None:
        level = column.casefold().removesuffix("s")
        if level not in LEVELS:
            raise LabelFileError(
                f"--label-column must be one of {', '.join(LEVELS)}, not {column!r}"
            )
        return level, read(level)
    present: list[tuple[str, list[Annotation]]] = []
    for level in LEVELS[:-1]:  # a paragraph is not one shape, so regions must be asked for
        if found := read(level):
            if any(annotation.label for annotation in found):
                return level, found
            present.append((level, found))
    return present[0] if present else (LEVELS[0], [])
