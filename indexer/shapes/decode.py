"""Files, PIL images and arrays as upright pictures."""

import io
import os
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from indexer.errors import ImageError
from indexer.shapes.formats import FORMATS, MAX_PIXELS

ImageLike = str | os.PathLike[str] | bytes | Image.Image | np.ndarray
Box = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Picture:
    """An upright image; `width` and `height` are those of the original."""

    pixels: np.ndarray
    width: int
    height: int

    def crop(self, box: Box) -> "Picture":
        """The part of the picture within (x, y, width, height)."""
        x, y, width, height = box
        part = self.pixels[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        if not part.size:
            raise ImageError("the region lies outside the image")
        return Picture(part, part.shape[1], part.shape[0])

    def preview(self, side: int) -> Image.Image:
        """An RGB thumbnail whose long side is at most `side`."""
        image = Image.fromarray(self.pixels).convert("RGB")
        image.thumbnail((side, side))
        return image


def decode(image: ImageLike, *, max_pixels: int = MAX_PIXELS, whole: bool = False) -> Picture:
    """Read an image."""
    try:
        if isinstance(image, np.ndarray):
            image = Image.fromarray(image)
        elif not isinstance(image, Image.Image):
            image = Image.open(
                io.BytesIO(image) if isinstance(image, bytes) else image, formats=list(FORMATS)
            )
        if image.width * image.height > max_pixels:
            raise ImageError("too many pixels: raise --max-pixels")
        pixels = np.array(ImageOps.exif_transpose(image).convert("L"))
    except OSError as error:
        raise ImageError(str(error)) from error
    return Picture(pixels, pixels.shape[1], pixels.shape[0])


def pixel_count(path: str | os.PathLike[str]) -> int:
    """The number of pixels that a file's header states; 0 if it is unreadable."""
    try:
        with Image.open(path, formats=list(FORMATS)) as image:
            return image.width * image.height
    except OSError:
        return 0
