"""A folder of images, one for each item, in a folder for each label."""

import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from indexer.pipeline.open_index import OpenIndex
from indexer.pipeline.parts import PageParts
from indexer.reading.density import MM_AN_INCH
from indexer.sources.scan import LABEL_FILE
from retrieval.export.stored import StoredItem
from retrieval.pictures.originals import original_file, original_page

LONGEST_NAME = 50  # characters, of up to four bytes each
INK_MARGIN = 8  # pixels

# What some file system refuses, or a scan would pass over: signs, the ends of a name, whole names.
_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]|^[. ]|[. ]$|^(?=__MACOSX$)_'
    r"|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).",
    re.IGNORECASE,
)


def crop_files(index: OpenIndex, items: Iterable[StoredItem]) -> Iterator[tuple[str, bytes]]:
    """The relative path and content of each file. Items without a label lie at the top.

    A folder whose name cannot be its label holds the label in a hidden file, which a scan reads.
    """
    folders: dict[str | None, str] = {None: ""}
    taken: set[str] = set()
    source, snapshot, parts = index.source, index.snapshot, None
    for stored in items:
        member, item = stored.member, stored.item
        if member.label not in folders and member.label is not None:
            folders[member.label] = (name := _free_name(member.label, taken)) + "/"
            if name != member.label:
                yield f"{name}/{LABEL_FILE}", member.label.encode()
        path = PurePosixPath(member.path)
        stem = f"{folders[member.label]}{_safe(path.stem)}-{member.id}"
        if not (member.box or member.page) and (file := original_file(source, item)):
            yield stem + path.suffix, Path(file).read_bytes()
        elif page := original_page(source, item, snapshot.options.max_pixels):
            if parts is None or parts.picture is not page:
                parts = PageParts(page, snapshot.settings)
            yield f"{stem}.png", _png(parts.cut_out(item.region).pixels, page.resolution)
        else:
            yield f"{stem}.png", _png(255 - np.pad(stored.ink, INK_MARGIN), None)


def _safe(name: str) -> str:
    return _UNSAFE.sub("_", name[:LONGEST_NAME])


def _free_name(label: str, taken: set[str]) -> str:
    """A folder's name that differs from all others, even where letter case does not count."""
    name, number = _safe(label), 1
    while (folded := unicodedata.normalize("NFKC", name).casefold()) in taken:
        name = f"{_safe(label)} ({(number := number + 1)})"
    taken.add(folded)
    return name


def _png(pixels: np.ndarray | Image.Image, resolution: float | None) -> bytes:
    image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    dpi = (resolution * MM_AN_INCH,) * 2 if resolution else None
    image.save(content := io.BytesIO(), "PNG", dpi=dpi)
    return content.getvalue()
