"""A folder of images, one for each item, in a folder for each label."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from indexer.pipeline.open_index import OpenIndex
from indexer.pipeline.parts import PageParts
from indexer.reading.density import MM_AN_INCH
from indexer.sources.scan import LABEL_FILE
from retrieval.export.stored import StoredItem
from retrieval.pictures.files import file_stems, plain_stem
from retrieval.pictures.originals import original_file, original_page

INK_MARGIN = 8  # pixels


def crop_files(index: OpenIndex, items: Iterable[StoredItem]) -> Iterator[tuple[str, bytes]]:
    """The relative path and content of each file. Items without a label lie at the top.

    A folder whose name cannot be its label holds the label in a hidden file, which a scan reads.
    """
    source, snapshot, parts = index.source, index.snapshot, None
    folders, begun = file_stems(snapshot.labels), set()
    for stored in items:
        member, item, label = stored.member, stored.item, stored.member.label
        if label is not None and label not in begun and folders[label] != label:
            begun.add(label)
            yield f"{folders[label]}/{LABEL_FILE}", label.encode()
        path = PurePosixPath(member.path)
        stem = "" if label is None else f"{folders[label]}/"
        stem += f"{plain_stem(path.stem)}-{member.id}"
        if not (member.box or member.page) and (file := original_file(source, item)):
            yield stem + path.suffix, Path(file).read_bytes()
        elif page := original_page(source, item, snapshot.options.max_pixels):
            if parts is None or parts.picture is not page:
                parts = PageParts(page, snapshot.settings)
            corners = stored.polygon(snapshot.settings)
            polygon = None if corners is None else tuple(map(tuple, corners.tolist()))
            cut_out = parts.cut_out(item.region._replace(polygon=polygon))
            yield f"{stem}.png", _png(cut_out.pixels, page.resolution)
        else:
            yield f"{stem}.png", _png(255 - np.pad(stored.ink, INK_MARGIN), None)


def _png(pixels: np.ndarray | Image.Image, resolution: float | None) -> bytes:
    image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    dpi = (resolution * MM_AN_INCH,) * 2 if resolution else None
    image.save(content := io.BytesIO(), "PNG", dpi=dpi)
    return content.getvalue()
