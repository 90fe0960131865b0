"""The ink of an icon, logo or emoji: its coverage and its colours, lifted off any plain ground."""

from math import ceil

import numpy as np
from PIL import Image

from indexer.errors import NoShapeError
from indexer.reading.picture import Picture
from indexer.region import Box
from indexer.runtime.kernel import kernel
from indexer.segmentation.foreground import Foreground, find_foreground
from indexer.segmentation.ground import border_ground, lifted, without_tile

LARGEST = 1024  # a longer picture is reduced first
CLEAR = 128  # a picture with a pixel of less opacity has no ground to take away
SHADOW = 0.3  # of the greatest opacity; fainter pixels do not count for the box
DUST = 0.0005  # the share of the ink that may lie beyond each side of the box
GREY_SPREAD, GREY_SHARE = 48, 0.9  # levels between a grey's channels; pixels of a sketch
TILE_DETAIL = 128  # the size at which a mark is taken off its tile


def find_artwork(picture: Picture, *, detail: int, frames: str = "keep") -> Foreground:
    """A picture's artwork, reduced to a long side of at most `detail`.

    A mark on a tile or disc has two readings, with the tile and without it. `frames` says which
    comes first. Raises NoShapeError if the picture is blank.
    """
    pixels = _rgba(picture)
    inner = pixels[1:-1, 1:-1] if min(pixels.shape[:2]) > 2 else pixels  # an artboard's cut edge
    if inner[..., 3].min() >= CLEAR:
        ground, plain = border_ground(pixels)
        if not plain and _is_colourless(pixels):  # a sketch on paper, which may be lit unevenly
            return find_foreground(picture, detail=detail, frames=frames)
        pixels = pixels if ground is None else lifted(pixels, ground)
    if not (bounds := _bounds(pixels)):
        raise NoShapeError("no shape found")
    ink = _reduced(pixels, bounds, detail)
    box = _placed(bounds, pixels, (0, 0, picture.width, picture.height))
    whole = Foreground(ink, box, _polarity(ink))

    def bare() -> Foreground | None:
        mark = without_tile(_reduced(pixels, bounds, TILE_DETAIL))
        if mark is None or not (within := _bounds(mark)):
            return None
        ink = _reduced(mark, within, detail)
        return Foreground(ink, _placed(within, mark, box), _polarity(ink))

    if frames == "drop":
        return bare() or whole
    return Foreground(ink, box, whole.polarity, _other=bare)


def _rgba(picture: Picture) -> np.ndarray:
    pixels = picture.pixels
    image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    if max(image.size) > LARGEST:
        image = image.reduce(ceil(max(image.size) / LARGEST))
    return np.array(image if image.mode == "RGBA" else image.convert("RGBA"))


def _is_colourless(pixels: np.ndarray) -> bool:
    red, green, blue = (pixels[..., channel] for channel in range(3))
    spread = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    return bool(np.mean(spread < GREY_SPREAD) >= GREY_SHARE)


def _bounds(pixels: np.ndarray) -> Box | None:
    """The box of the opaque pixels, but for specks."""
    x, y, width, height = _opaque_box(pixels)
    return (x, y, width, height) if width else None


def _reduced(pixels: np.ndarray, box: Box, detail: int) -> np.ndarray:
    scale = min(detail / max(box[2:]), 1)
    return _averaged(pixels, box, *(max(round(side * scale), 1) for side in box[2:]))


def _placed(box: Box, pixels: np.ndarray, frame: Box) -> Box:
    """A box in `pixels`, which fill `frame`, in the coordinates of that frame."""
    across, down = frame[2] / pixels.shape[1], frame[3] / pixels.shape[0]
    left, top = int(box[0] * across), int(box[1] * down)
    right = min(ceil((box[0] + box[2]) * across), frame[2])
    bottom = min(ceil((box[1] + box[3]) * down), frame[3])
    return frame[0] + left, frame[1] + top, right - left, bottom - top


def _polarity(ink: np.ndarray) -> str:
    coverage = int(ink[..., 0].sum())
    return "light" if int(ink.sum()) - coverage > 1.5 * coverage else "dark"


@kernel
def _opaque_box(pixels: np.ndarray) -> tuple[int, int, int, int]:
    height, width = pixels.shape[:2]
    words = pixels.reshape(height, 4 * width).view(np.uint32)  # opacity is the highest byte
    faint = np.uint32(SHADOW * (words.max() >> 24))
    rows, columns = np.zeros(height, np.int64), np.zeros(width, np.int64)
    for y in range(height):
        count = 0
        for x in range(width):
            solid = words[y, x] >> 24 > faint
            columns[x] += solid
            count += solid
        rows[y] = count
    if not rows.sum():
        return 0, 0, 0, 0
    spare = DUST * rows.sum()
    left, top = _skipped(columns, 1, spare), _skipped(rows, 1, spare)
    right, bottom = width - _skipped(columns, -1, spare), height - _skipped(rows, -1, spare)
    return left, top, right - left, bottom - top


@kernel
def _skipped(counts: np.ndarray, way: int, spare: float) -> int:
    """How many counts, from the first or the last, add up to no more than `spare`."""
    skipped, total = -1, 0
    while total <= spare:
        skipped += 1
        total += counts[skipped if way > 0 else -1 - skipped]
    return skipped


@kernel
def _averaged(pixels: np.ndarray, box: Box, width: int, height: int) -> np.ndarray:
    """The mean coverage and colour under each pixel of a grid on `box`. The fullest becomes 255."""
    left, top, across, down = box
    words = pixels.reshape(len(pixels), -1).view(np.uint32)
    sums, rows = np.zeros((height, width, 4), np.float32), np.empty((4, across), np.float32)
    tall, wide, most = down / height, across / width, np.float32(0)
    for i in range(height):
        rows[:] = 0
        for y in range(int(i * tall), min(ceil((i + 1) * tall), down)):
            share = np.float32(min(y + 1, (i + 1) * tall) - max(y, i * tall))
            line = words[top + y, left : left + across]
            for x in range(across):
                opacity = share * np.float32(np.int32(line[x] >> 24))
                rows[0, x] += opacity * np.float32(255)
                for colour in range(3):
                    level = np.int32((line[x] >> 8 * colour) & 255)
                    rows[1 + colour, x] += opacity * np.float32(level)
        for j in range(width):
            for x in range(int(j * wide), min(ceil((j + 1) * wide), across)):
                share = np.float32(min(x + 1, (j + 1) * wide) - max(x, j * wide))
                for channel in range(4):
                    sums[i, j, channel] += share * rows[channel, x]
            most = max(most, sums[i, j, 0])
    return (sums * (np.float32(255) / most) + np.float32(0.5)).astype(np.uint8)
