"""A Picture: decoded, upright pixels that remember the size of their original."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import ceil
from numbers import Integral
from typing import Any, Literal

import numpy as np
from PIL import Image

from indexer.errors import ImageError, InvalidInputError, check_count
from indexer.region import Box

_LIGHT_INK = 180  # ink brighter than this is previewed on a dark ground
_DARK_GROUND = (48, 48, 48)


@dataclass(frozen=True, eq=False)
class Picture:
    """An upright image of `width` by `height` pixels.

    pixels: a C-contiguous (H, W) uint8 array if grey, else an RGB or RGBA image. Never changed.
    span: where levels 0 and 255 lie in the original's full range. Deep data is stretched.
    in_full: if `pixels` is smaller than the original, decodes the original.
    resolution: the original's pixels a millimetre, if its file gives a true resolution.
    kind: what the pixels were drawn from.
    label, meta: what the file itself says of this page, such as a glyph's character and name.
    unit: for an outline, the length of a pixel in the units of its coordinates.
    """

    pixels: np.ndarray | Image.Image
    width: int
    height: int
    span: tuple[float, float] = (0.0, 1.0)
    in_full: Callable[[], "Picture"] | None = None
    resolution: float | None = None
    kind: Literal["raster", "vector", "glyph", "outline"] = "raster"
    label: str | None = None
    meta: dict[str, str] = field(default_factory=dict)
    unit: float | None = None

    def crop(self, box: Box) -> "Picture":
        """The part within `box`, at full resolution. A box that is partly outside is clipped."""
        if len(box) != 4 or not all(isinstance(n, Integral) for n in box) or min(box[2:]) < 1:
            raise InvalidInputError(
                f"a region is whole numbers x, y, width, height, with a size above 0, not {box!r}"
            )
        x, y, width, height = map(int, box)
        left, top = max(x, 0), max(y, 0)
        right, bottom = min(x + width, self.width), min(y + height, self.height)
        if left >= right or top >= bottom:
            raise ImageError(
                f"the region {x},{y},{width},{height} lies outside the image"
                f" ({self.width}x{self.height})"
            )
        pixels = (self.in_full() if self.in_full else self).pixels
        size = right - left, bottom - top
        if isinstance(pixels, np.ndarray):
            pixels = pixels[top:bottom, left:right].copy()
        else:  # `crop` would apply Pillow's own limit on size
            pixels = pixels.resize(size, Image.Resampling.NEAREST, (left, top, right, bottom))
        return replace(self, pixels=pixels, width=size[0], height=size[1], in_full=None)

    def preview(self, side: int) -> Image.Image:
        """An RGB thumbnail no longer than `side`, on a ground against which the ink shows."""
        pixels = self.pixels
        image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
        scale = min(check_count("side", side) / max(image.size), 1)
        size = (min(ceil(image.width * scale), side), min(ceil(image.height * scale), side))
        if (
            image.mode == "L" and 0 < (top := int(np.asarray(pixels).max())) < 32
        ):  # a mask of small numbers
            image = image.point(lambda level: min(level * 255 // top, 255))
        image = image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)
        if image.mode != "RGBA":
            return image.convert("RGB")
        grey, alpha = np.asarray(image.convert("LA"), float).reshape(-1, 2).T
        light = grey @ alpha > _LIGHT_INK * alpha.sum()
        ground = Image.new("RGB", size, _DARK_GROUND if light else "white")
        ground.paste(image, mask=image)
        return ground


def shared_grey(width: int, height: int) -> tuple[np.ndarray, Any]:
    """A black (H, W) array, and the storage of a PIL image that lies in the same memory."""
    pixels: Any = np.zeros((height, width), np.uint8)
    return pixels, Image.frombuffer("L", (width, height), pixels, "raw", "L", 0, 1).im


def grey_array(image: Image.Image) -> np.ndarray:
    """The pixels of a loaded image of mode L or 1, copied once; `np.array` copies three times."""
    pixels, storage = shared_grey(*image.size)
    storage.paste(image.im, (0, 0, *image.size))
    return pixels
