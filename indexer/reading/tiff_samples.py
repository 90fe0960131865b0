"""TIFF pages whose numbers Pillow would refuse, cut to 8 bits, or read with the wrong sign.

A page's tiles or strips are handed to Pillow as an 8-bit grey image whose pixels are their bytes.
So libtiff undoes every compression that it knows, and only the numbers are interpreted here.
"""

import io
from dataclasses import replace

import numpy as np
from PIL import Image, TiffImagePlugin

from indexer.reading.arrays import from_samples
from indexer.reading.causes import damaged, unsupported
from indexer.reading.picture import Picture
from indexer.reading.pillow import load_shared, open_header
from indexer.reading.tiff_directory import Directory, Tag, single_page

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _LAB = 0, 1, 2, 3, 8
_KINDS = {1: "u", 2: "i", 3: "f", 4: "u"}  # by SampleFormat, where 4 is "undefined"
_WHOLE_BYTES = (8, 16, 32, 64)
_BYTE_CODECS = (1, 5, 8, 32773, 32946, 34925, 50000)  # those that know nothing of pixels
_PREDICTING_CODECS = (5, 8, 32946, 34925, 50000)
_DIFFERENCES, _FLOAT_DIFFERENCES = 2, 3  # predictors
_PREMULTIPLIED, _STRAIGHT = 1, 2  # kinds of extra sample that are alpha
_SEPARATE_PLANES = 2
_BYTES = {1: 1, 3: 7}  # a pixel, to make a Picture of so many channels; alpha takes more
_STRIP = 1 << 18  # bytes unpacked at a time


def check_supported(directory: Directory) -> None:
    """Refuse a page that `read_samples` cannot interpret, naming what is unusual about it."""
    depths, formats = set(directory.values(Tag.BITS)), set(directory.values(Tag.SAMPLE_FORMAT))
    bits, kind = directory.value(Tag.BITS, 1), _KINDS.get(directory.value(Tag.SAMPLE_FORMAT, 1))
    colours, code = directory.value(Tag.PHOTOMETRIC), directory.value(Tag.COMPRESSION, 1)
    predictor = _predictor(directory)
    if len(depths) > 1 or len(formats) > 1:
        variant = "channels of different types"
    elif kind is None:
        variant = "complex numbers"
    elif bits not in _WHOLE_BYTES[kind == "f" :] and not (kind == "u" and 0 < bits < 32):
        variant = f"{bits}-bit numbers"
    elif colours not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _LAB):
        variant = f"colour space {colours} at {bits} bits"
    elif code not in _BYTE_CODECS:
        variant = f"type {code} compression of these channels"
    elif predictor > _FLOAT_DIFFERENCES or (predictor > 1 and bits not in _WHOLE_BYTES):
        variant = f"predictor {predictor} at {bits} bits"
    else:
        return
    raise unsupported("TIFF", variant)


def memory_of(directory: Directory) -> int:
    """The peak bytes of `read_samples`."""
    width, height = _padded_size(directory)
    channels = directory.value(Tag.SAMPLES, 1)
    samples = width * height * channels * _dtype(directory).itemsize
    stored = sum(length for _, length in directory.segments())
    across, down = directory.segment_size
    segment = samples * across * down // (width * height)
    finishing = width * height * (16 if Tag.COLOUR_MAP in directory else _BYTES.get(channels, 16))
    return samples + max(2 * stored - samples, stored + segment, samples, finishing)


def read_samples(directory: Directory) -> Picture:
    """Decode a page as it is stored."""
    meaning = directory.value(Tag.PHOTOMETRIC, _BLACK_IS_ZERO)
    alpha = directory.value(Tag.EXTRA_SAMPLES) if meaning != _LAB else 0
    clear = alpha in (_PREMULTIPLIED, _STRAIGHT)
    # Scientific programs write deep colour as grey with unnamed extra channels.
    banded = meaning == _BLACK_IS_ZERO and not clear and directory.value(Tag.SAMPLES) >= 3
    samples = _samples(directory, (3 if meaning == _RGB or banded else 1) + clear)
    if meaning == _PALETTE:
        palette = np.array(directory.values(Tag.COLOUR_MAP), np.uint16).reshape(3, -1).T
        return from_samples(palette[samples[..., 0]])
    picture = from_samples(samples)
    pixels, (low, high) = picture.pixels, picture.span
    if isinstance(pixels, Image.Image) and pixels.mode == "RGBA" and alpha == _PREMULTIPLIED:
        pixels = Image.merge("RGBa", pixels.split()).convert("RGBA")
    if meaning != _WHITE_IS_ZERO:
        return replace(picture, pixels=pixels)
    if isinstance(pixels, np.ndarray):
        np.subtract(255, pixels, out=pixels)
    else:
        pixels = pixels.point([*range(255, -1, -1)] * 3 + [*range(256)])
    return replace(picture, pixels=pixels, span=(1 - high, 1 - low))


def _samples(directory: Directory, wanted: int) -> np.ndarray:
    """The page's first channels, as (H, W, `wanted`)."""
    (width, height), (across, down) = directory.size, directory.segment_size
    channels, segments = directory.value(Tag.SAMPLES, 1), directory.segments()
    planes = channels if directory.value(Tag.PLANAR) == _SEPARATE_PLANES else 1
    each = -(-width // across) * -(-height // down)
    if len(segments) < planes * each:
        raise damaged("some of a page's strips or tiles are missing")
    decoded = [
        _plane(directory, segments[plane * each : (plane + 1) * each], channels // planes)
        for plane in range(min(planes, wanted))
    ]
    return (decoded[0] if planes == 1 else np.dstack(decoded))[:, :width, :wanted]


def _plane(directory: Directory, segments: list[tuple[int, int]], channels: int) -> np.ndarray:
    """One plane as (H, W, channels), where W is rounded up to whole tiles."""
    bits, dtype = directory.value(Tag.BITS, 1), _dtype(directory)
    across = directory.segment_size[0]
    data = _decompressed(directory, segments, -(-across * channels * bits // 8))
    rows = data.reshape(-1, data.shape[-1])  # each row of a tile or strip is coded by itself
    predictor, indices = _predictor(directory), directory.value(Tag.PHOTOMETRIC) == _PALETTE
    in_place = bits in _WHOLE_BYTES
    numbers = rows.view(dtype) if in_place else np.empty((len(rows), across * channels), dtype)
    step = max(_STRIP // rows.shape[1], 1)
    for top in range(0, len(rows), step):
        part = rows[top : top + step]
        if not in_place:
            digits = np.unpackbits(part, axis=1, count=across * channels * bits)
            values = digits.reshape(len(part), -1, bits) @ (1 << np.arange(bits)[::-1])
            if not indices:
                values = values * np.iinfo(dtype).max // ((1 << bits) - 1)
        elif predictor == _FLOAT_DIFFERENCES:
            # A row holds the highest byte of every number, then the next, and so on.
            summed = part.reshape(len(part), -1, channels).cumsum(axis=1, dtype=np.uint8)
            joined = summed.reshape(len(part), dtype.itemsize, -1).transpose(0, 2, 1).copy()
            values = joined.view(dtype.newbyteorder(">"))
        elif predictor == _DIFFERENCES:
            steps = part.view(f"{directory.tiff.order}u{dtype.itemsize}")
            steps = steps.reshape(len(part), -1, channels)
            values = steps.cumsum(axis=1, dtype=f"u{dtype.itemsize}").view(dtype)
        else:
            values = part.view(f"{directory.tiff.order}{dtype.kind}{dtype.itemsize}")
        numbers[top : top + step] = values.reshape(len(part), -1)
    return numbers.reshape(len(data), -1, channels)


def _decompressed(directory: Directory, segments: list[tuple[int, int]], row: int) -> np.ndarray:
    """The bytes of a plane as (H, tiles across, `row`), where `row` is a tile's row in bytes."""
    (width, height), (across, down) = directory.size, directory.segment_size
    size = -(-width // across) * row, height
    fields = {
        Tag.WIDTH: size[0],
        Tag.HEIGHT: height,
        Tag.BITS: 8,
        Tag.PHOTOMETRIC: _BLACK_IS_ZERO,
        Tag.COMPRESSION: directory.value(Tag.COMPRESSION, 1),
        Tag.FILL_ORDER: directory.value(Tag.FILL_ORDER, 1),
    }
    if Tag.TILE_WIDTH in directory:
        fields |= {Tag.TILE_WIDTH: row, Tag.TILE_HEIGHT: down}
    else:
        fields[Tag.ROWS_PER_STRIP] = down
    content = single_page(fields, [directory.tiff.read(*segment) for segment in segments])
    most = max(size[0] * height, row * down)
    image = open_header(TiffImagePlugin.TiffImageFile, io.BytesIO(content), most)
    return np.asarray(load_shared(image, size).pixels).reshape(height, -1, row)


def _dtype(directory: Directory) -> np.dtype:
    bits = next(size for size in _WHOLE_BYTES if size >= directory.value(Tag.BITS, 1))
    return np.dtype(f"{_KINDS[directory.value(Tag.SAMPLE_FORMAT, 1)]}{bits // 8}")


def _predictor(directory: Directory) -> int:
    predicting = directory.value(Tag.COMPRESSION) in _PREDICTING_CODECS
    return directory.value(Tag.PREDICTOR, 1) if predicting else 1


def _padded_size(directory: Directory) -> tuple[int, int]:
    (width, height), (across, down) = directory.size, directory.segment_size
    return -(-width // across) * across, -(-height // down) * down
