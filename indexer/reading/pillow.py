"""Pillow's images as upright Pictures, and Pillow's settings while one is read."""

import re
import struct
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from indexer.errors import InvalidInputError
from indexer.reading.arrays import from_deep
from indexer.reading.density import UNKNOWN, Density, with_density
from indexer.reading.formats import too_large
from indexer.reading.picture import Picture, grey_array, shared_grey

# What a reader raises for a header that it cannot follow.
BAD_HEADER = (SyntaxError, IndexError, TypeError, struct.error)

_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)  # the orientations that exchange width and height
_CAMERA_FIELDS = ExifTags.IFD.Exif
_OF_A_LENS = {ExifTags.Base.FNumber, ExifTags.Base.FocalLength}
_IGNORE_PILLOW = ("ignore", None, Warning, re.compile(r"PIL\."), 0)
_limit_lock = threading.RLock()


def from_pillow(image: Image.Image, max_pixels: int) -> Picture:
    """An image's current frame, upright and with square pixels."""
    return as_shown(stored_pixels(image), image, max_pixels)


def as_shown(picture: Picture, image: Image.Image, max_pixels: int) -> Picture:
    """Apply the orientation and density that `image` states to its stored pixels."""
    orientation, density = orientation_of(image), density_of(image)
    if orientation in SIDEWAYS:
        density = density.turned()
    return with_density(upright(picture, orientation), density, max_pixels)


def stored_pixels(image: Image.Image) -> Picture:
    """An image's current frame as grey, RGB or RGBA, whatever its metadata says."""
    image.load()
    if not image.width or not image.height:
        raise InvalidInputError("the image has no pixels")
    if image.mode in _DEEP_MODES:
        return from_deep(image)
    if image.has_transparency_data:
        mode = "RGBA"
        if image.mode == "La":
            image = image.convert("LA")
    elif image.mode == "P":
        palette, mode = bytes(image.getpalette() or []), "RGB"
        if palette[0::3] == palette[1::3] == palette[2::3]:  # `convert` would take thrice as long
            levels = bytearray(image.tobytes()).translate(palette[0::3].ljust(256, b"\0"))
            return Picture(np.frombuffer(levels, np.uint8).reshape(image.size[::-1]), *image.size)
    else:
        mode = image.mode if image.mode in ("1", "L") else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    if mode in ("1", "L"):
        return Picture(grey_array(image), *image.size)
    return Picture(image._new(image.im), *image.size)  # the pixels, without their decoder's memory


def load_shared(image: Any, size: tuple[int, int]) -> Picture:
    """Decode a PNG or TIFF whose stored size is `size`. A grey one is spared its copy."""
    if image.mode not in ("1", "L") or image.has_transparency_data:
        return stored_pixels(image)
    pixels, storage = shared_grey(*size)
    image.im = storage
    image.load()
    return Picture(pixels, *size) if image.im is storage else stored_pixels(image)


def upright(picture: Picture, orientation: int) -> Picture:
    """Apply an EXIF orientation."""
    if (turn := _TURNS.get(orientation)) is None:
        return picture
    if isinstance(pixels := picture.pixels, np.ndarray):
        pixels = grey_array(Image.fromarray(pixels).transpose(turn))
    else:
        pixels = pixels.transpose(turn)
    if orientation in SIDEWAYS:
        return replace(picture, pixels=pixels, width=picture.height, height=picture.width)
    return replace(picture, pixels=pixels)


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation; upright if there is none or it is damaged."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # the pixels are sound, whatever is wrong with the metadata
        return 1


def density_of(image: Image.Image) -> Density:
    """The stated density, unless it is a camera's, which knows nothing of distance."""
    if "dpi" not in image.info or image.format == "PCX":  # which often holds a screen's size there
        return UNKNOWN
    try:
        x, y = map(float, image.info["dpi"])
    except Exception:  # as above
        return UNKNOWN
    return UNKNOWN if is_photograph(image) else Density(x, y)


def is_photograph(image: Image.Image) -> bool:
    """Whether the EXIF data tells of a lens."""
    try:
        exif = image.getexif()
        return _CAMERA_FIELDS in exif and not _OF_A_LENS.isdisjoint(exif.get_ifd(_CAMERA_FIELDS))
    except Exception:  # as above
        return False


def pixel_bytes(image: Image.Image) -> int:
    """The most bytes a pixel that an image takes on its way to a Picture, turning it aside."""
    clear = image.has_transparency_data
    if image.mode in _DEEP_MODES:
        return (3 if ";16" in image.mode else 5) + (11 if clear else 0)
    if image.mode in ("1", "L", "P"):
        return 5 if clear or image.mode == "P" else 2
    return 4 if image.mode == ("RGBA" if clear else "RGB") else 8


def open_header(plugin: Callable[..., Any], file: IO[bytes], max_pixels: int) -> Any:
    """Open a file with one of Pillow's readers, admitting at least `max_pixels`.

    Unlike `Image.open`, this cannot reach a reader that starts another program.
    """
    try:
        file.seek(0)
        return plugin(file, "")
    except Image.DecompressionBombError:  # some refuse more than twice Pillow's limit
        file.seek(0)
    with pixel_limit(-(-max_pixels // 2), max_pixels):
        return plugin(file, "")


@contextmanager
def pixel_limit(least: int, max_pixels: int) -> Iterator[None]:
    """Pillow's limit is the whole process's: it is raised only while one file needs that."""
    try:
        with _limit_lock:
            before = Image.MAX_IMAGE_PIXELS
            if before is not None and before < least:
                Image.MAX_IMAGE_PIXELS = least
                try:
                    yield
                finally:
                    Image.MAX_IMAGE_PIXELS = before
                return
        yield
    except Image.DecompressionBombError as error:
        stated = re.search(r"(\d+) pixels", str(error))
        raise too_large(f"{int(stated[1]):,}" if stated else "more", max_pixels) from None


@contextmanager
def quiet() -> Iterator[None]:
    """Ignore Pillow's warnings.

    `catch_warnings` swaps the whole list of filters, which goes wrong when threads overlap. Here
    each caller adds one entry and takes one away.
    """
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE_PILLOW)
    try:
        yield
    finally:
        if _IGNORE_PILLOW in filters:
            filters.remove(_IGNORE_PILLOW)
