"""Clutter: what a picture holds that is neither paper nor ink."""

from dataclasses import dataclass
from enum import Enum

from indexer.region import Box


class Certainty(Enum):
    """How sure it is that a mark is no part of the shape."""

    SURE = "always set aside"
    LIKELY = "set aside, but kept in the picture's other reading"
    DOUBTFUL = "set aside or kept, as the collection's frames are"


@dataclass(frozen=True)
class Clutter:
    """Something that was set aside: its box in the picture's pixels, and the reason in words."""

    box: Box
    reason: str
    certainty: Certainty = Certainty.SURE
