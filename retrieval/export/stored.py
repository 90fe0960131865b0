"""What the catalogue holds of the items that are exported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from indexer.errors import StoreError
from indexer.pipeline.open_index import OpenIndex
from indexer.runtime.threads import spans
from indexer.segmentation.channels import coverage_of
from indexer.segmentation.foreground import unpack_ink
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
