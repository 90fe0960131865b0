"""What the catalogue holds of the items that are exported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from indexer.errors import StoreError
from indexer.pipeline.open_index import OpenIndex
from indexer.runtime.threads import spans
from indexer.segmentation.channels import coverage_of
from indexer.segmentation.foreground import unpack_ink
from indexer.segmentation.rings import rings_of
from indexer.shapes.settings import SPLITS, Settings
from indexer.store.records import Item, Member

AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class StoredItem:
    """An item as a user sees it, with its record and its packed ink."""

    member: Member
    item: Item
    packed_ink: bytes

    @property
    def ink(self) -> np.ndarray:
        """Its coverage alone."""
        return coverage_of(unpack_ink(self.packed_ink))

    def polygon(self, settings: Settings) -> np.ndarray | None:
        """The polygon that was given, or the outline of an object that was found, on its page."""
        _, box, polygon = self.item.region
        if polygon:
            return np.array(polygon, float)
        if not (
            box and self.item.origin and settings.split in SPLITS and SPLITS[settings.split].traced
        ):
            return None
        scale = np.divide(box[2:], self.ink.shape[::-1])
        return next((box[:2] + ring * scale for ring in rings_of(self.ink)), None)


def stored_items(index: OpenIndex, members: Sequence[Member]) -> Iterator[StoredItem]:
    """The members in their order, in bounded memory."""
    for span in spans(len(members), AT_ONCE):
        ids = [member.id for member in members[span]]
        with index.folder.read() as catalogue:
            if len(items := catalogue.items("id", ids)) < len(ids):
                raise StoreError(
                    "items were removed from the index during the export: run it again"
                )
            shapes = catalogue.shapes(ids)
        for member, shape in zip(members[span], shapes, strict=True):
            yield StoredItem(member, items[member.id], shape.ink)
        index.progress("Exporting", span.stop, len(members))
