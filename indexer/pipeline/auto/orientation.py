"""Whether traced outlines were all laid out one way up, as a study's specimens usually are."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from indexer.reading.picture import Picture

FEWEST, SIDE = 20, 24
AGREEING = 0.8  # of shapes in any pose, a quarter would agree by chance


def share_one_orientation(pictures: Sequence[Picture]) -> bool:
    """Whether all are outlines, and nearly each fits their mean better than when turned."""
    if len(pictures) < FEWEST or any(picture.kind != "outline" for picture in pictures):
        return False
    images = (Image.fromarray(np.asarray(picture.pixels)) for picture in pictures)
    small = np.array([ImageOps.pad(image, (SIDE, SIDE), color=255) for image in images], float)
    others = (small.sum(0) - small) / (len(small) - 1)
    misfits = [np.square(np.rot90(small, turn, (1, 2)) - others).sum((1, 2)) for turn in range(4)]
    return bool(np.mean(np.argmin(misfits, axis=0) == 0) >= AGREEING)
