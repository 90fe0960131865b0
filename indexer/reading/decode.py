"""Files, PIL images, arrays and Outlines as upright Pictures."""

import io
import os

import numpy as np
from PIL import Image

from indexer.errors import ImageError, InvalidInputError
from indexer.reading import libtiff
from indexer.reading.arrays import from_array
from indexer.reading.causes import raise_explained
from indexer.reading.document import Document, FileLike, check_page, open_document, open_regular
from indexer.reading.formats import MAX_PIXELS, check_size
from indexer.reading.outline import Outline, draw_outline
from indexer.reading.picture import Picture
from indexer.reading.pillow import from_pillow, quiet
from indexer.reading.plain_png import read_plain_png

ImageLike = FileLike | Image.Image | np.ndarray | Outline

_SMALL_FILE = 1 << 16  # bytes; a larger file is not read before its header has been checked


def decode(
    image: ImageLike, *, page: int | None = None, max_pixels: int = MAX_PIXELS, whole: bool = False
) -> Picture:
    """Read a path, a file's content, a PIL image, an (H, W) or (H, W, 1 to 4) array or an Outline.

    `page` counts from 1, and None means the first. A large JPEG is decoded at reduced size unless
    `whole` is set, as it should be when regions will be cut from it.

    Raises ImageError with the cause alone, and InvalidInputError for what is no image at all.
    """
    if not isinstance(image, str | bytes | os.PathLike | Image.Image | np.ndarray | Outline):
        raise InvalidInputError(
            "an image is a path, bytes, a PIL image, an array or an Outline,"
            f" not {type(image).__name__}"
        )
    try:
        if isinstance(image, bytes):
            return _from_content(image, "", page, max_pixels, whole)
        if isinstance(image, str | os.PathLike):
            return _from_path(os.fspath(image), page, max_pixels, whole)
        if page is not None:
            check_page(page, 1)
        if isinstance(image, Outline):
            return draw_outline([image.xy])
        if isinstance(image, np.ndarray):
            return from_array(image, max_pixels)
        with quiet(), libtiff.checked():
            check_size(*image.size, max_pixels)
            return from_pillow(image, max_pixels)
    except Exception as error:  # a PIL image may not have been decoded yet
        raise_explained(error, "image")


def pixel_count(path: str | os.PathLike[str]) -> int:
    """The number of pixels that the header of a file's first page states; 0 if it is unreadable."""
    try:
        with open_document(path) as document:
            width, height, _ = document.header()
    except ImageError:
        return 0
    return width * height


def _from_path(path: str, page: int | None, max_pixels: int, whole: bool) -> Picture:
    file, size = open_regular(path)
    with file:
        if size <= _SMALL_FILE:
            return _from_content(file.readall(), path, page, max_pixels, whole)
        with Document(io.BufferedReader(file), path, max_pixels) as document:
            return document.picture(1 if page is None else page, whole=whole)


def _from_content(
    content: bytes, name: str, page: int | None, max_pixels: int, whole: bool
) -> Picture:
    if page in (None, 1) and (picture := read_plain_png(content, max_pixels)):
        return picture
    with Document(io.BytesIO(content), name, max_pixels) as document:
        return document.picture(1 if page is None else page, whole=whole)
