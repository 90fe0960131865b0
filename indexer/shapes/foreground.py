"""The ink of a picture."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from indexer.errors import NoShapeError
from indexer.shapes.decode import Box, Picture


@dataclass(frozen=True, eq=False)
class Foreground:
    """Tightly cropped coverage, its box in the picture, and the ink's polarity."""

    ink: np.ndarray
    box: Box
    polarity: str


def find_foreground(
    picture: Picture,
    *,
    detail: int,
    polarity: str = "auto",
    assumed: str | None = None,
    threshold: float | None = None,
) -> Foreground:
    """Separate the ink from its background."""
    grey = picture.pixels
    low, high = int(grey.min()), int(grey.max())
    if low == high:
        raise NoShapeError("no shape found")
    if polarity == "auto":
        polarity = assumed or _guess(grey)
    ink = ((grey - low) * (255 / (high - low))).round().astype(np.uint8)
    if polarity == "dark":
        ink = 255 - ink
    ys, xs = np.nonzero(ink > 127)
    x, y = int(xs.min()), int(ys.min())
    image = Image.fromarray(ink[y : ys.max() + 1, x : xs.max() + 1])
    box = (x, y, image.width, image.height)
    image.thumbnail((detail, detail), Image.Resampling.BOX)
    return Foreground(np.array(image), box, polarity)


def _guess(grey: np.ndarray) -> str:
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    return "dark" if border.mean() > (int(grey.min()) + int(grey.max())) / 2 else "light"


def choose_polarity(pictures: Iterable[Picture]) -> str | None:
    """The polarity of a collection's sample; None if it is mixed."""
    dark = [_guess(picture.pixels) == "dark" for picture in pictures]
    share = sum(dark) / len(dark) if dark else 0.5
    return "dark" if share > 0.9 else "light" if share < 0.1 else None


def pack_ink(ink: np.ndarray) -> bytes:
    """Ink as bytes, without loss."""
    return np.array(ink.shape, "<u2").tobytes() + zlib.compress(ink.tobytes())


def unpack_ink(packed: bytes) -> np.ndarray:
    """The ink that `pack_ink` stored."""
    shape = np.frombuffer(packed, "<u2", 2)
    return np.frombuffer(zlib.decompress(packed[4:]), np.uint8).reshape(shape).copy()
