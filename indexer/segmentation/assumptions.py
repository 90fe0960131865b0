"""What a sample of a collection says of the pictures that are not clear by themselves."""

from collections.abc import Iterable

import numpy as np

from indexer.reading.picture import Picture
from indexer.segmentation.clutter import Certainty
from indexer.segmentation.foreground import Foreground
from indexer.segmentation.polarity import CLEAR

_MIXED = 0.05  # a collection is mixed if more than this share is clearly of each polarity
_EVERYWHERE = 0.8  # a frame round this share of a collection tells none of its shapes apart
_FILLED = 0.8  # shapes that span this share of their pictures leave no room for a frame


def choose_polarity(sample: Iterable[Foreground]) -> str | None:
    """The polarity of a collection, from a sample of it; None if it is mixed or shows neither."""
    dark = light = 0
    lean = 0.0
    for evidence in (found.evidence for found in sample):
        dark, light, lean = dark + (evidence > CLEAR), light + (evidence < -CLEAR), lean + evidence
    if min(dark, light) > _MIXED * (dark + light) or not lean:
        return None
    return "dark" if (dark - light or lean) > 0 else "light"


def choose_frames(sample: Iterable[tuple[Picture, Foreground]]) -> str:
    """Whether a collection's doubtful frames and rules belong to its shapes: keep or drop.

    国 is as large as the characters beside it, while a letter in a form's box is as large as other
    letters only without the box. So each doubtful picture votes for the reading whose size is
    nearer to that of the undoubted shapes.
    The pictures were read in the collection's polarity, with their frames kept.
    """
    sure, doubtful = [], []
    for picture, found in sample:
        readings = [found, found.other] if found.other else [found]
        spans = [max(one.box[2] / picture.width, one.box[3] / picture.height) for one in readings]
        if any(clutter.certainty is Certainty.DOUBTFUL for clutter in readings[-1].clutter):
            doubtful.append(spans)
        else:
            sure.append(spans[0])
    if len(doubtful) > _EVERYWHERE * (len(sure) + len(doubtful)):
        return "drop"
    usual = np.median(sure) if sure else 1.0
    lead = sum(1 if abs(kept - usual) <= abs(bare - usual) else -1 for kept, bare in doubtful)
    return "keep" if lead > 0 or (lead == 0 and usual >= _FILLED) else "drop"
