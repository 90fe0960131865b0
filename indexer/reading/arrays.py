"""Arrays of any number type, and images of more than 8 bits, as Pictures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image

from indexer.errors import ImageError, InvalidInputError
from indexer.reading.formats import check_size
from indexer.reading.picture import Picture

_STRIP = 1 << 17  # values converted at a time
_SHORT_SCALES = (1023, 4095, 16383)  # opaque, in 10, 12 or 14 bits that are stored in more


def from_deep(image: Image.Image) -> Picture:
    """Stretch 16-bit, 32-bit or float data, which Pillow's conversions would clip."""
    width, height = image.size
    rows = max(_STRIP // width, 1)

    def strips() -> Iterator[np.ndarray]:
        for top in range(0, height, rows):
            yield np.asarray(image.crop((0, top, width, min(top + rows, height))))

    with _as_a_files_fault():
        pixels, span = _stretch(strips, (height, width))
    if (clear := image.info.get("transparency")) is None:
        return Picture(pixels, width, height, span)
    alpha = np.concatenate([strip != clear for strip in strips()]) * np.uint8(255)
    return Picture(Image.fromarray(np.dstack([pixels, alpha])).convert("RGBA"), width, height, span)


def from_samples(samples: np.ndarray) -> Picture:
    """Read the (H, W, 1 to 4) samples that were decoded from a file."""
    with _as_a_files_fault():
        return from_array(samples, samples.size)


@contextmanager
def _as_a_files_fault() -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise ImageError(str(error)) from None


def from_array(array: np.ndarray, max_pixels: int) -> Picture:
    """Read grey, grey with alpha, RGB or RGBA. The array is copied."""
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or not array.size or channels > 4:
        raise InvalidInputError(
            f"an image array is (H, W) or (H, W, 1 to 4) and not empty, not of shape {array.shape}"
        )
    if array.dtype.kind not in "biuf":
        raise InvalidInputError(f"an image array holds real numbers, not {array.dtype}")
    height, width = array.shape[:2]
    check_size(width, height, max_pixels)
    array = np.asarray(array).reshape(height, width, channels)
    colours = 1 if channels < 3 else 3
    pixels, span = _as_bytes(array[..., :colours])
    if channels == 1:
        return Picture(pixels.reshape(height, width), width, height, span)
    if channels > colours:
        opacity = array[..., colours:]
        if opacity.dtype.kind == "u" and opacity.max() in _SHORT_SCALES:
            opacity = opacity / np.float32(opacity.max())
        alpha, (low, high) = _as_bytes(opacity)
        levels = (np.linspace(low, high, 256).clip(0, 1) * 255).round().astype(np.uint8)
        pixels = np.dstack([pixels, levels[alpha]])
    image = Image.fromarray(pixels)
    return Picture(image.convert("RGBA") if channels == 2 else image, width, height, span)


def _as_bytes(array: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]:
    if array.dtype == np.uint8:
        return array.copy(), (0.0, 1.0)
    rows = max(_STRIP // array[0].size, 1)
    return _stretch(lambda: (array[y : y + rows] for y in range(0, len(array), rows)), array.shape)


def _stretch(
    strips: Callable[[], Iterator[np.ndarray]], shape: tuple[int, ...]
) -> tuple[np.ndarray, tuple[float, float]]:
    """Join strips into uint8 that runs from their least value to their greatest; give its span."""
    ends = np.array([(strip.min(), strip.max()) for strip in strips()], float)
    low, high = float(ends.min()), float(ends.max())
    if not np.isfinite(high - low):
        raise InvalidInputError("the image holds NaN or infinite values")
    kind = next(strips()).dtype
    usual = (65535,) if kind.kind == "u" and kind.itemsize == 2 else (1, 255, 65535)
    black, white = next(((0, top) for top in usual if low >= 0 and high <= top), (low, high))
    if low == high:
        low, high = (black, white) if black < white else (low, low + max(abs(low), 1))
        black, white = low, high
    pixels = np.empty(shape, np.uint8)
    exact, top = np.float32 if kind.itemsize <= 2 else np.float64, 0
    for strip in strips():
        levels = np.subtract(strip, low, dtype=exact)
        levels *= 255 / (high - low)
        pixels[top : top + len(strip)] = np.rint(levels, out=levels)
        top += len(strip)
    return pixels, ((low - black) / (white - black), (high - black) / (white - black))
