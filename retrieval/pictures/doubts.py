"""Which images of an inspection deserve a look first, and why."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from indexer.segmentation.channels import coverage_of
from indexer.segmentation.foreground import Foreground

FEWEST_COMPARED = 5  # fewer images have no usual value
UNUSUAL = 4  # a measure is unusual at so many times the median, or at that fraction of it
RARE = 0.2  # a polarity is unusual if at most this share of the images has it
SOLID = 0.97  # ink that covers this share of its picture is probably the background
HALF_INK = 128


class Signs(NamedTuple):
    """What may betray a badly read image.

    cover: the share of the picture that is ink; None for a page that was split.
    pieces: how many separate marks the ink has, or how many items the page.
    """

    polarity: str
    cover: float | None
    pieces: int
    cluttered: bool = False

    @classmethod
    def of(cls, found: Foreground, width: int, height: int) -> "Signs":
        from scipy.ndimage import label

        ink = coverage_of(found.ink)
        cover = ink.mean() / 255 * found.box[2] * found.box[3] / (width * height)
        pieces = label(ink >= min(HALF_INK, ink.max()), np.ones((3, 3)))[1]
        return cls(found.polarity, float(cover), pieces, bool(found.clutter))


def doubts(signs: Sequence[Signs]) -> list[str | None]:
    """For each image, the gravest reason to check it, by itself or beside the others."""
    compared = len(signs) >= FEWEST_COMPARED
    cover = median([one.cover for one in signs if one.cover is not None] or [0])
    pieces = median([one.pieces for one in signs if one.cover is not None] or [0])
    items = median([one.pieces for one in signs if one.cover is None] or [0])
    polarities = [one.polarity for one in signs]
    rare = {name for name in set(polarities) if polarities.count(name) <= RARE * len(signs)}

    def doubt(one: Signs) -> str | None:
        if one.cover is not None and one.cover >= SOLID:
            return "the ink fills the whole image"
        if compared and one.polarity in rare:
            return f"its ink is {one.polarity}, unlike that of most images"
        if one.cover is None:
            few = compared and one.pieces * UNUSUAL < items
            return "far fewer items than on most pages" if few else None
        if compared and one.cover > UNUSUAL * cover:
            return "far more ink than in most images"
        if compared and one.cover * UNUSUAL < cover:
            return "far less ink than in most images"
        if compared and one.pieces > UNUSUAL * (pieces + 1):
            return f"the ink is in {one.pieces:,} pieces"
        return "something was set aside" if one.cluttered else None

    return [doubt(one) for one in signs]
