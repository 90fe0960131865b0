"""A second opinion on copies, from the pictures themselves.

Stored ink has been cleaned of specks and frames. So two images can hold the same ink, though one
has a small mark or a box round it. Where the files are still there, they have the last word.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from indexer.reading.picture import Picture
from indexer.store.records import Item
from retrieval.audit.ink import SIDE, Ink, mismatch
from retrieval.pictures.originals import original_page

NOISE = 0.2  # of the strongest mark; what is fainter may come from compression
TRIED = 3  # of a group's images; a poor copy may resemble some of them better than others


def marks_of(picture: Picture) -> np.ndarray:
    """All that stands out from the picture's border, cropped to that."""
    grey = np.asarray(picture.preview(2 * SIDE).convert("L"), np.float32)
    ground = np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    marks = np.abs(grey - ground)
    if not marks.any():  # ink fills it
        return np.full(marks.shape, 255, np.uint8)
    marks = (marks / marks.max() - NOISE).clip(0) * (255 / (1 - NOISE))
    down, across = np.nonzero(marks := marks.round().astype(np.uint8))
    return marks[down.min() : down.max() + 1, across.min() : across.max() + 1]


@dataclass(frozen=True)
class Originals:
    """The files under `source`, of which a copy may differ by what `invariance` ignores."""

    source: Path | None
    max_pixels: int
    invariance: str

    def marks(self, item: Item) -> np.ndarray | None:
        """The marks of a whole picture; None for a region, or if the file has gone or changed."""
        page = None if item.region.box else original_page(self.source, item, self.max_pixels)
        return None if page is None else marks_of(page)

    def agree(self, a: np.ndarray | None, b: np.ndarray | None) -> bool:
        """Whether some marks may be one drawing. Those that are not known may."""
        if a is None or b is None or np.array_equal(a, b):
            return True
        return mismatch(Ink.of(a), Ink.of(b), self.invariance) <= 1

    def parted(self, items: Sequence[Item]) -> list[tuple[list[int], bool]]:
        """The places of some supposed copies, in groups whose pictures agree.

        With each group is whether that was seen, and not assumed for want of a picture.
        """
        by_content: dict[object, list[int]] = {}
        for place, item in enumerate(items):
            by_content.setdefault((item.digest, item.region), []).append(place)
        if len(by_content) == 1:
            return [(places, True) for places in by_content.values()]
        unseen: set[int] = set()
        groups: list[tuple[list[int], list[np.ndarray]]] = []
        for places in by_content.values():
            marks = self.marks(items[places[0]])
            unseen.update(places[:1] if marks is None else ())
            agreeing = (g for g in groups if self._agrees_with_any(marks, g[1]))
            if not (group := next(agreeing, None)):
                groups.append(group := ([], []))
            group[0].extend(places)
            if marks is not None:
                group[1][TRIED - 1 :] = [marks]
        return [(sorted(places), unseen.isdisjoint(places)) for places, _ in groups]

    def _agrees_with_any(self, marks: np.ndarray | None, known: list[np.ndarray]) -> bool:
        return not known or any(self.agree(marks, other) for other in known)
