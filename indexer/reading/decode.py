"""Files, PIL images and arrays as upright Pictures."""

import io
import os
import re
import stat
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from indexer.errors import ImageError, InvalidInputError, ShapemoverError
from indexer.reading import libtiff
from indexer.reading.arrays import from_array, from_deep
from indexer.reading.formats import (
    FORMATS,
    MAX_PIXELS,
    UNREADABLE_FORMATS,
    check_size,
    too_large,
    unreadable_format,
)
from indexer.reading.picture import Picture, grey_array, shared_grey
from indexer.reading.png import read_plain_png

ImageLike = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

_SMALL_FILE = 1 << 16  # bytes; a larger file is not read before its header has been checked
_DRAFT_SIDE = 900  # a JPEG is decoded at 1/2 or 1/4 if that leaves its long side this long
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
_IGNORE_PILLOW = ("ignore", None, Warning, re.compile(r"PIL\."), 0)
_limit_lock = threading.Lock()


def decode(image: ImageLike, *, max_pixels: int = MAX_PIXELS, whole: bool = False) -> Picture:
    """Read a path, a file's content, a PIL image or an (H, W) or (H, W, 1 to 4) array.

    A large JPEG is decoded at reduced size unless `whole` is set, as it should be when regions
    will be cut from it. A file of several frames gives its first.

    Raises ImageError with the cause alone, and InvalidInputError for what is no image at all.
    """
    if isinstance(image, np.ndarray):
        return from_array(image, max_pixels)
    if not isinstance(image, str | bytes | os.PathLike | Image.Image):
        raise InvalidInputError(
            f"an image is a path, bytes, a PIL image or an array, not {type(image).__name__}"
        )
    try:
        if isinstance(image, bytes):
            return _from_content(image, "", max_pixels, whole)
        if isinstance(image, Image.Image):
            with _quiet():
                check_size(*image.size, max_pixels)
                return _from_pillow(image)
        return _from_path(os.fspath(image), max_pixels, whole)
    except ShapemoverError:
        raise
    except Exception as error:  # Pillow's decoders raise nearly every kind on a damaged file
        raise ImageError(_cause(error)) from error


def pixel_count(path: str | os.PathLike[str], most: int = MAX_PIXELS) -> int:
    """The number of pixels that a file's header states, up to `most`; 0 if it is unreadable."""
    try:
        if not Path(path).is_file():
            return 0
        with Path(path).open("rb") as file, _quiet():
            width, height = _open(file, os.fspath(path), most).size
    except Image.DecompressionBombError:
        return most
    except Exception:  # `decode` will name the cause
        return 0
    return min(width * height, most)


def _from_path(path: str, max_pixels: int, whole: bool) -> Picture:
    status = os.stat(path)  # noqa: PTH116 - making a Path takes longer than reading a small file
    if not stat.S_ISREG(status.st_mode):  # opening a named pipe would wait for ever
        raise ImageError("a folder, not an image" if stat.S_ISDIR(status.st_mode) else "not a file")
    with io.FileIO(path) as file:
        if status.st_size <= _SMALL_FILE:
            return _from_content(file.readall(), path, max_pixels, whole)
        with io.BufferedReader(file) as buffered:
            return _from_stream(buffered, path, max_pixels, whole)


def _from_content(content: bytes, name: str, max_pixels: int, whole: bool) -> Picture:
    pixels = read_plain_png(content, max_pixels)
    if pixels is None:
        return _from_stream(io.BytesIO(content), name, max_pixels, whole)
    return Picture(pixels, pixels.shape[1], pixels.shape[0])


def _from_stream(file: IO[bytes], name: str, max_pixels: int, whole: bool) -> Picture:
    with _quiet():
        try:
            image = _open(file, name, max_pixels)
        except Image.DecompressionBombError as error:
            stated = re.search(r"(\d+) pixels", str(error))
            raise too_large(f"{int(stated[1]):,}" if stated else "more", max_pixels) from None
        width, height = image.size
        check_size(width, height, max_pixels)
        if image.format in ("PNG", "TIFF"):
            return _from_scan(image)
        if image.format == "AVIF":  # its decoder takes only half of Pillow's limit
            with _pillow_limit(2 * width * height):
                image.load()
        shrink = min(max(width, height) // _DRAFT_SIDE, min(width, height), 4)
        if whole or shrink < 2 or image.format not in ("JPEG", "MPO"):
            return _from_pillow(image)
        image.draft(None, (width // shrink, height // shrink))
        draft = _from_pillow(image)
    if (draft.width, draft.height) != image.size:
        width, height = height, width
    file.seek(0)
    in_full = cache(partial(decode, file.read(), max_pixels=max_pixels, whole=True))
    return Picture(draft.pixels, width, height, in_full=in_full)


def _from_scan(image: Any) -> Picture:
    """Decode a PNG or TIFF into memory of ours.

    That spares a grey page its copy, and keeps the TIFF reader from applying Pillow's own limit
    on size. It takes the size as stored, before the reader turns it upright.
    """
    size = (image.tag_v2[256], image.tag_v2[257]) if image.format == "TIFF" else image.size
    if image.mode not in ("1", "L") or image.has_transparency_data:
        if image.format == "TIFF":
            image.im = Image.new(image.mode, size).im
        return _from_pillow(image)
    pixels, storage = shared_grey(*size)
    image.im = storage
    image.load()
    if image.im is storage and _orientation(image) not in _TURNS:
        return Picture(pixels, *size)
    return _from_pillow(image)


def _open(file: IO[bytes], name: str, max_pixels: int) -> Any:
    """Read the header, choosing the format by content.

    Unlike `Image.open`, this admits at least `max_pixels`, imports only the readers that it tries,
    and cannot reach one that starts another program.
    """
    start = file.read(512)
    if not start:
        raise ImageError("empty file")
    suffix, cause = Path(name).suffix.lower(), "not an image"
    # Camera raw files are TIFF files whose first frame is a thumbnail.
    for kind in () if suffix in UNREADABLE_FORMATS["camera raw"] else FORMATS:
        import_module(f"PIL.{FORMATS[kind].plugin}ImagePlugin")
        reader, accepts = Image.OPEN[kind]
        if (accepts(start[:16]) is True) if accepts else (suffix in FORMATS[kind].suffixes):
            try:
                return _header(reader, file, max_pixels)
            except (SyntaxError, IndexError, TypeError, struct.error):
                cause = f"the {kind} header is damaged or cut off"
    if foreign := unreadable_format(start, suffix):
        cause = f"{foreign} is not a format that can be read; convert it to PNG"
    raise ImageError(cause)


def _header(reader: Any, file: IO[bytes], max_pixels: int) -> Any:
    """Some readers refuse a header that states more than twice Pillow's limit."""
    with suppress(Image.DecompressionBombError):
        file.seek(0)
        return reader(file, "")
    file.seek(0)
    with _pillow_limit(-(-max_pixels // 2)):
        return reader(file, "")


@contextmanager
def _pillow_limit(least: int) -> Iterator[None]:
    """Pillow's limit is the whole process's: it is raised only while one file needs that."""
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


def _from_pillow(image: Image.Image) -> Picture:
    image.load()
    if not image.width or not image.height:
        raise InvalidInputError("the image has no pixels")
    if (turn := _TURNS.get(_orientation(image))) is not None:
        image = image.transpose(turn)
    if image.mode in _DEEP_MODES:
        return from_deep(image)
    if image.has_transparency_data:
        mode = "RGBA"
        if image.mode == "La":
            image = image.convert("LA")
    elif image.mode == "P":
        palette = image.getpalette() or []
        mode = "L" if palette[0::3] == palette[1::3] == palette[2::3] else "RGB"
    else:
        mode = image.mode if image.mode in ("1", "L") else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    return Picture(grey_array(image) if mode in ("1", "L") else image, *image.size)


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation; upright if there is none or it is damaged."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # the pixels are sound, whatever is wrong with the metadata
        return 1


def _cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file"
    if isinstance(error, OSError) and error.errno and error.strerror:
        return error.strerror.lower()
    if isinstance(error, MemoryError):
        return "not enough memory to decode it"
    if isinstance(error, Image.DecompressionBombError):
        return "too many pixels for its format; convert it to PNG or TIFF and raise --max-pixels"
    detail = " ".join(str(error).split()) or type(error).__name__
    return "the file is cut off" if "truncated" in detail.lower() else f"damaged file ({detail})"


@contextmanager
def _quiet() -> Iterator[None]:
    """Ignore Pillow's warnings, and catch libtiff's errors.

    `catch_warnings` swaps the whole list of filters, which goes wrong when threads overlap. Here
    each caller adds one entry and takes one away.
    """
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE_PILLOW)
    try:
        with libtiff.checked():
            yield
    finally:
        if _IGNORE_PILLOW in filters:
            filters.remove(_IGNORE_PILLOW)
