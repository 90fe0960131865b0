"""Tesseract's box files: a symbol, its left, bottom, right and top, and its page from 0."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from indexer.errors import LabelFileError
from indexer.sources.annotations.annotation import AnnotatedImage, Annotation
from indexer.sources.annotations.geometry import Ring, between
from indexer.sources.label_paths import has_image_suffix

_CORNERS = r"((?:[ \t]++-?\d{1,9}){4})"
_TEXT = r"(?:[ \t]++#(.*))?[ \t]*+"
# A symbol that is a space or a tab marks the end of a word or of a line.
_SYMBOL = r"([ \t]*+[^ \t]++|[ \t])"
_PAGED = re.compile(rf"{_SYMBOL}{_CORNERS}[ \t]++(\d{{1,9}}){_TEXT}")
_UNPAGED = re.compile(rf"{_SYMBOL}{_CORNERS}(){_TEXT}")  # as before Tesseract 3


class _Symbol(NamedTuple):
    line: int
    text: str
    page: int
    corners: tuple[str, ...]


def recognises(text: str) -> bool:
    first = text.lstrip("\n")[:1000].partition("\n")[0]
    match = _PAGED.fullmatch(first) or _UNPAGED.fullmatch(first)
    return match is not None and not has_image_suffix(match[1])


def read(text: str, column: str | None) -> Iterator[AnnotatedImage]:
    pages: dict[int, list[Annotation]] = defaultdict(list)
    # Files for the LSTM engine give each symbol the box of its whole line.
    for (page, corners), run in groupby(_symbols(text), lambda s: (s.page, s.corners)):
        symbols = list(run)
        if label := "".join(symbol.text for symbol in symbols).strip():
            outline = partial(_outline, corners)
            pages[page].append(Annotation(f"line {symbols[0].line}", label, outline))
    for page, annotations in pages.items():
        yield AnnotatedImage("", annotations, page=page + 1, upward=True)


def _symbols(text: str) -> Iterator[_Symbol]:
    form = None
    for position, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        form = form or (_PAGED if _PAGED.fullmatch(line) else _UNPAGED)
        match = form.fullmatch(line)
        if match is None or (match[1].strip() == "WordStr") != (match[4] is not None):
            raise LabelFileError(
                f"line {position} is half written, or is not a symbol and its box: {line[:40]!r}"
            )
        symbol = match[4] if match[4] is not None else match[1].strip() or " "
        yield _Symbol(position, symbol, int(match[3] or 0), tuple(match[2].split()))


def _outline(corners: tuple[str, ...]) -> list[Ring]:
    return [between(*corners)]
