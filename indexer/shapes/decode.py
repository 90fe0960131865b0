"""Files, PIL images and arrays as upright Pictures."""

import io
import os
import re
import stat
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from indexer.errors import ImageError, InvalidInputError, ShapemoverError
from indexer.shapes.formats import FORMATS, MAX_PIXELS, UNREADABLE_FORMATS, unreadable_format
from indexer.shapes.picture import Box, Picture, grey_array
from indexer.shapes.png import read_plain_png

__all__ = ["Box", "ImageLike", "Picture", "decode", "pixel_count"]

ImageLike = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

_SMALL_FILE = 1 << 16  # bytes; a larger file is not read before its header has been checked
_DRAFT_SIDE = 900  # a JPEG is decoded at 1/2 or 1/4 if that leaves its long side this long
_STRIP = 1 << 18  # deep data is converted this many values at a time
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


def decode(image: ImageLike, *, max_pixels: int = MAX_PIXELS, whole: bool = False) -> Picture:
    """Read a path, a file's content, a PIL image or an (H, W) or (H, W, 1 to 4) array.

    A large JPEG is decoded at reduced size unless `whole` is set, as it should be when regions
    will be cut from it. A file of several frames gives its first.

    Raises ImageError with the cause alone, and InvalidInputError for what is no image at all.
    """
    if isinstance(image, np.ndarray):
        return _from_array(image, max_pixels)
    if not isinstance(image, str | bytes | os.PathLike | Image.Image):
        raise InvalidInputError(
            f"an image is a path, bytes, a PIL image or an array, not {type(image).__name__}"
        )
    try:
        if isinstance(image, bytes):
            return _from_content(image, "", max_pixels, whole)
        if isinstance(image, Image.Image):
            with _quiet():
                _check_size(*image.size, max_pixels)
                return _from_pillow(image)
        return _from_path(os.fspath(image), max_pixels, whole)
    except ShapemoverError:
        raise
    except Exception as error:  # Pillow's decoders raise nearly every kind on a damaged file
        raise ImageError(_cause(error)) from error


def pixel_count(path: str | os.PathLike[str]) -> int:
    """The number of pixels that a file's header states; 0 if it is unreadable."""
    try:
        if not Path(path).is_file():
            return 0
        with Path(path).open("rb") as file, _quiet():
            width, height = _open(file, os.fspath(path)).size
    except Exception:  # `decode` will name the cause
        return 0
    return width * height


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
        image = _open(file, name)
        width, height = image.size
        _check_size(width, height, max_pixels)
        if image.format == "TIFF" and width * height > MAX_PIXELS:
            # Given its memory, the TIFF reader does not apply Pillow's own limit on size.
            image.im = Image.new(image.mode, (image.tag_v2[256], image.tag_v2[257])).im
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


def _open(file: IO[bytes], name: str) -> Any:
    """Read the header, choosing the format by content.

    Unlike `Image.open`, this leaves the limit on size to the caller, imports only the readers
    that it tries, and cannot reach one that starts another program.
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
            file.seek(0)
            try:
                return reader(file, "")
            except (SyntaxError, IndexError, TypeError, struct.error):
                cause = f"the {kind} header is damaged or cut off"
    if foreign := unreadable_format(start, suffix):
        cause = f"{foreign} is not a format that can be read; convert it to PNG"
    raise ImageError(cause)


def _from_pillow(image: Image.Image) -> Picture:
    image.load()
    if not image.width or not image.height:
        raise InvalidInputError("the image has no pixels")
    if (turn := _TURNS.get(_orientation(image))) is not None:
        image = image.transpose(turn)
    if image.mode in _DEEP_MODES:
        return _from_deep(image)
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


def _from_deep(image: Image.Image) -> Picture:
    """Stretch 16-bit, 32-bit or float data, which Pillow's conversions would clip."""
    width, height = image.size
    rows = max(_STRIP // width, 1)
    strips = [
        np.asarray(image.crop((0, top, width, min(top + rows, height))))
        for top in range(0, height, rows)
    ]
    try:
        pixels, span = _stretch(strips)
    except InvalidInputError as error:
        raise ImageError(str(error)) from None
    if (clear := image.info.get("transparency")) is None:
        return Picture(pixels, width, height, span)
    alpha = np.concatenate([strip != clear for strip in strips]) * np.uint8(255)
    return Picture(Image.fromarray(np.dstack([pixels, alpha])).convert("RGBA"), width, height, span)


def _from_array(array: np.ndarray, max_pixels: int) -> Picture:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or not array.size or channels > 4:
        raise InvalidInputError(
            f"an image array is (H, W) or (H, W, 1 to 4) and not empty, not of shape {array.shape}"
        )
    if array.dtype.kind not in "biuf":
        raise InvalidInputError(f"an image array holds real numbers, not {array.dtype}")
    height, width = array.shape[:2]
    _check_size(width, height, max_pixels)
    array = np.asarray(array).reshape(height, width, channels)
    colours = 1 if channels < 3 else 3
    pixels, span = _as_bytes(array[..., :colours])
    if channels == 1:
        return Picture(pixels.reshape(height, width), width, height, span)
    if channels > colours:
        alpha, (low, high) = _as_bytes(array[..., colours:])
        levels = (np.linspace(low, high, 256).clip(0, 1) * 255).round().astype(np.uint8)
        pixels = np.dstack([pixels, levels[alpha]])
    image = Image.fromarray(pixels)
    return Picture(image.convert("RGBA") if channels == 2 else image, width, height, span)


def _as_bytes(array: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]:
    if array.dtype == np.uint8:
        return array.copy(), (0.0, 1.0)
    rows = max(_STRIP // array[0].size, 1)
    return _stretch([array[top : top + rows] for top in range(0, len(array), rows)])


def _stretch(strips: list[np.ndarray]) -> tuple[np.ndarray, tuple[float, float]]:
    """Join strips into uint8 that runs from their least value to their greatest; give its span."""
    ends = np.array([(strip.min(), strip.max()) for strip in strips], float)
    low, high = float(ends.min()), float(ends.max())
    if not np.isfinite(high - low):
        raise InvalidInputError("the image holds NaN or infinite values")
    kind = strips[0].dtype
    usual = (65535,) if kind.kind == "u" and kind.itemsize == 2 else (1, 255, 65535)
    black, white = next(((0, top) for top in usual if low >= 0 and high <= top), (low, high))
    if low == high:
        low, high = (black, white) if black < white else (low, low + max(abs(low), 1))
        black, white = low, high
    pixels = np.empty((sum(map(len, strips)), *strips[0].shape[1:]), np.uint8)
    exact, top = np.float32 if kind.itemsize <= 2 else np.float64, 0
    for strip in strips:
        levels = (strip.astype(exact) - low) / (high - low) * 255
        pixels[top : top + len(strip)] = np.rint(levels, out=levels)
        top += len(strip)
    return pixels, ((low - black) / (white - black), (high - black) / (white - black))


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation; upright if there is none or it is damaged."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # the pixels are sound, whatever is wrong with the metadata
        return 1


def _check_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise ImageError(
            f"too many pixels ({width}x{height}; the limit is {max_pixels:,}): raise --max-pixels"
        )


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
