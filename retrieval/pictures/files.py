"""Writing pictures and pages, and never over an image of the user's."""

import hashlib
import io
import os
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from PIL import PngImagePlugin

from indexer.drawing.marks import Drawing
from indexer.drawing.svg import OPENING, to_svg
from indexer.errors import InvalidInputError, ShapemoverError
from indexer.reading.decode import pixel_count
from indexer.reading.formats import IMAGE_SUFFIXES, UNREADABLE_SUFFIXES
from indexer.runtime.filesystem import identity
from indexer.store.folder import PathLike, user_path
from retrieval.pictures.raster import to_image

MAKER = "shapemover"
SIGNATURE = b"tEXtSoftware\0" + MAKER.encode()  # the chunk that follows our PNG files' header
PAGE_SUFFIXES = (".html", ".htm")
# How a report starts. Those of 0.1.0 name no generator, and are known by their title and icon.
REPORT_START = re.compile(
    rb'<!doctype html>.*(<meta name="generator" content="shapemover">'
    rb'| \xc2\xb7 shapemover</title>\s<link rel="icon" href="data:,">)',
    re.DOTALL,
)
REPORT_HEAD = 4096  # bytes
LONGEST_STEM = 40  # characters, of up to four bytes each
RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d|__MACOSX", re.IGNORECASE)
SHARP_AREA = 4_000_000  # a drawing up to this size gets two pixels to its unit


class Viewable(ABC):
    """A result that has a picture. A notebook shows it."""

    @abstractmethod
    def drawing(self) -> Drawing: ...

    def inputs(self) -> Iterable[object]:
        """What the picture was made from. Any file among these is safe from `save`."""
        return ()

    def svg(self) -> str:
        """The picture as SVG."""
        return to_svg(self.drawing())

    def png(self) -> bytes:
        """The picture as the content of a PNG file."""
        drawing, notes, content = self.drawing(), PngImagePlugin.PngInfo(), io.BytesIO()
        notes.add_text("Software", MAKER)
        scale = 2 if drawing.width * drawing.height <= SHARP_AREA else 1
        to_image(drawing, scale).save(content, "PNG", pnginfo=notes)
        return content.getvalue()

    def save(self, path: PathLike) -> Path:
        """Write the picture as PNG or SVG, by the name's suffix."""
        target = picture_path(path, self.inputs())
        return write(target, self.png() if target.suffix.lower() == ".png" else self.svg())

    def _repr_svg_(self) -> str:
        return self.svg()


def picture_path(path: PathLike, inputs: Iterable[object] = ()) -> Path:
    """`path`, if a picture may be written there."""
    if Path(path).suffix.lower() not in (".png", ".svg"):
        raise InvalidInputError(f"a picture is written as .png or .svg, and {path} is neither")
    return free_path(path, inputs)


def page_path(path: PathLike, inputs: Iterable[object] = ()) -> Path:
    """`path`, if a page may be written there: nothing is, or an earlier report."""
    if Path(path).suffix.lower() in IMAGE_SUFFIXES:
        raise InvalidInputError(f"{path} is the name of an image: a page's name ends in .html")
    target = free_path(path, inputs)
    real = Path(os.path.realpath(target))
    if real.is_file():
        with real.open("rb") as file:
            start = file.read(REPORT_HEAD)
        if start and not REPORT_START.match(start):
            raise InvalidInputError(
                f"{path} exists and is not a shapemover report: name another file, or delete it"
            )
    return target


def free_path(path: PathLike, inputs: Iterable[object] = ()) -> Path:
    """`path`, unless it leads to a folder, one of `inputs`, or an image that we did not draw.

    A file that cannot be written, as while a spreadsheet holds it on Windows, is refused too.
    """
    target = user_path(path)
    real = Path(os.path.realpath(target))  # `new/../a.png` is `a.png` once `new` has been made
    if real.is_dir():
        raise InvalidInputError(f"{path} is a folder: name a file to write")
    if not real.is_file():
        return target
    for given in inputs:
        with suppress(OSError):
            if isinstance(given, str | os.PathLike) and identity(real) == identity(given):
                raise InvalidInputError(f"{path} is one of the inputs: name another file to write")
    with real.open("rb") as file:
        start = file.read(64)
    ours = not start or SIGNATURE in start or start.startswith(OPENING.encode())
    if not ours and (
        real.suffix.lower() in IMAGE_SUFFIXES | UNREADABLE_SUFFIXES or pixel_count(real)
    ):
        raise InvalidInputError(
            f"{path} is an image that shapemover did not draw: name another file, or delete it"
        )
    try:
        real.open("r+b").close()
    except PermissionError:
        raise ShapemoverError(
            f"cannot write {path}: it is read-only, or another program has it open"
        ) from None
    return target


def write(target: Path, content: bytes | str) -> Path:
    """Write to a path that has been checked, making its folder if need be."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content.encode() if isinstance(content, str) else content)
    return target


def file_stems(labels: Iterable[str]) -> dict[str, str]:
    """For each label, a name for a folder, or the start of a file's, that is safe and distinct.

    A label that had to change, or that some system might take for another name, gains a hash.
    """

    def folded(text: str) -> str:
        return unicodedata.normalize("NFKC", text.upper()).casefold()

    stems = {label: plain_stem(label) for label in labels}
    uses = Counter(map(folded, stems.values()))
    return {
        label: stem
        if stem == label and uses[folded(stem)] == 1 and not RESERVED.fullmatch(stem)
        else f"{stem}~{hashlib.sha256(ascii(label).encode()).hexdigest()[:10]}"
        for label, stem in stems.items()
    }


def plain_stem(text: str) -> str:
    """The start of some text, with nothing in it but letters, digits, hyphens and underscores."""
    kept = (c if unicodedata.category(c)[0] in "LMN" or c == "-" else "_" for c in text)
    return "".join(kept)[:LONGEST_STEM].lstrip("-") or "_"
