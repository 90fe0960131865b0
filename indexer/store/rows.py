"""What a search knows of each stored Shape besides its points, and sets of such rows."""

from functools import cached_property

import numpy as np

from indexer.store.records import Origin

NONE = -1  # the id of a removed row, and the code of no label or group

ROW = np.dtype(
    [
        ("id", "<i8"),
        ("key", "<i8"),
        ("label", "<i4"),
        ("group", "<i4"),
        ("page", "<i4"),  # zero if the file has no pages
        ("box", "<i4", 4),  # all zero for a whole image
        ("origin", "<i4"),
        ("picture", "<i8"),  # a number that the boxes of one page share
        ("size", "<f4"),  # NaN where it is not known
        ("size_mm", "<f4"),
        ("path", "<i8", 2),  # where its path starts and ends in the file of paths
        ("meta", "<i8", 2),  # likewise, in the file of meta
    ]
)


class RowSet:
    """The rows where a boolean `mask` is true, in the forms that searches need."""

    def __init__(self, mask: np.ndarray) -> None:
        self.mask = mask
        self.count = int(np.count_nonzero(mask))

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.mask)

    @cached_property
    def bits(self) -> np.ndarray:
        return np.packbits(self.mask, bitorder="little")

    def __and__(self, mask: np.ndarray) -> "RowSet":
        return RowSet(self.mask & mask)


def are_distinct(rows: np.ndarray) -> np.ndarray:
    """Which rows count as items of their own: no alternative, unless a person has labelled it."""
    return (rows["origin"] != Origin.ALTERNATIVE) | (rows["label"] != NONE)


def find(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each of `keys` stands in `among`, or NONE."""
    if not len(among):
        return np.full(len(keys), NONE)
    order = np.argsort(among)
    at = order[np.searchsorted(among, keys, sorter=order).clip(max=len(among) - 1)]
    return np.where(among[at] == keys, at, NONE)


def firsts(values: np.ndarray) -> np.ndarray:
    """The places at which each value first occurs, in order."""
    return np.sort(np.unique(values, return_index=True)[1])
