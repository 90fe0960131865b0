"""How weights know the items that they were fitted on, under any name and in any index.

A fingerprint is six numbers: a hash of the item's page, its box, and a hash of its ink. It holds
no path, label or pixel.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from indexer.region import shared_area
from indexer.runtime.progress import Progress, silent
from indexer.runtime.threads import spans
from indexer.segmentation.foreground import unpack_ink
from indexer.shapes.weights_file import FINGERPRINT
from indexer.store.records import Item, digest_of

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

PAGE, BOX, INK = 0, slice(1, 5), 5
WHOLE_PAGE = (0, 0, 2**31, 2**31)
SAME_PLACE = 0.4  # of the smaller box. Boxes whose `overlap` is 0.25 share at least this much.
BATCH = 512


def fingerprint(item: Item, packed_ink: bytes) -> tuple[int, ...]:
    """The fingerprint of an item with this ink."""
    page, box, _ = item.region
    ink = unpack_ink(packed_ink)
    return (
        _hash(item.digest + b"%d" % (page or 1)),
        *(box or WHOLE_PAGE),
        _hash(repr(ink.shape).encode() + ink.tobytes()),
    )


def stacked(fingerprints: Iterable[tuple[int, ...]]) -> np.ndarray:
    """Fingerprints as the rows of an array."""
    return np.array(list(fingerprints), np.int64).reshape(-1, FINGERPRINT)


def matching(fingerprints: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Which fingerprints have the ink of a `known` one, or its place on the same page."""
    found = np.isin(fingerprints[:, INK], known[:, INK])
    for at, _ in _at_one_place(fingerprints, known):
        found[at] = True
    return found


def matching_items(
    catalogue: "Catalogue", ids: Sequence[int], known: np.ndarray, progress: Progress = silent
) -> np.ndarray:
    """`matching`, for some items of a catalogue."""
    found = np.zeros(len(ids), bool)
    for span in spans(len(ids), BATCH):
        items, shapes = catalogue.items("id", ids[span]), catalogue.sound_shapes(ids[span])
        sound = [at for at in range(span.start, span.stop) if ids[at] in shapes]
        prints = stacked(fingerprint(items[ids[at]], shapes[ids[at]].ink) for at in sound)
        found[sound] = matching(prints, known)
        progress("Finding the items that were fitted on", span.stop, len(ids))
    return found


def copy_groups(fingerprints: np.ndarray) -> np.ndarray:
    """A number for each fingerprint, which it shares with all that match it, however indirectly."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(fingerprints)
    _, first, ink = np.unique(fingerprints[:, INK], return_index=True, return_inverse=True)
    links = [(np.arange(count), first[ink])]
    for at, others in _at_one_place(fingerprints, fingerprints):
        links.append((np.full(len(others), at), others))
    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (count, count))
    return connected_components(graph, directed=False)[1]


def _at_one_place(some: np.ndarray, others: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each row of `some` that shows the place of any `others`, with those rows."""
    on_page = defaultdict(list)
    for row in np.flatnonzero(np.isin(others[:, PAGE], some[:, PAGE])):
        on_page[others[row, PAGE]].append(row)
    for at, one in enumerate(some):
        if rows := on_page.get(one[PAGE]):
            box, boxes = one[BOX].astype(float), others[rows, BOX].T.astype(float)
            smaller = np.minimum(box[2] * box[3], boxes[2] * boxes[3])
            if (same := shared_area(box, boxes) >= SAME_PLACE * smaller).any():
                yield at, np.compress(same, rows)


def _hash(content: bytes) -> int:
    return int.from_bytes(digest_of(content)[:8], signed=True)
