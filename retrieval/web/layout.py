"""Which items lie on which page."""

from functools import cached_property

import numpy as np

from indexer.ordering import natural_key
from indexer.store.rows import NONE, find
from indexer.store.snapshot import Snapshot


class PageLayout:
    """The pages that hold boxed items, numbered from 0 by their paths in natural order."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._boxed = snapshot.alive.mask & snapshot.rows["box"].any(axis=1)
        rows = np.flatnonzero(self._boxed)
        rows = rows[np.argsort(snapshot.rows["id"][rows])]
        self._firsts = rows[np.unique(snapshot.rows["picture"][rows], return_index=True)[1]]

    def __len__(self) -> int:
        return len(self._firsts)

    @cached_property
    def firsts(self) -> np.ndarray:
        """By page, the row of its item with the least id."""
        places = [(natural_key(m.path), m.page or 0) for m in self._snapshot.members(self._firsts)]
        return self._firsts[sorted(range(len(places)), key=places.__getitem__)]

    @cached_property
    def numbers(self) -> np.ndarray:
        """By row, the number of its page; NONE for a whole image."""
        pictures = self._snapshot.rows["picture"]
        return np.where(self._boxed, find(pictures, pictures[self.firsts]), NONE)

    def counts(self, rows: np.ndarray) -> np.ndarray:
        """By page, how many of `rows` lie on it."""
        numbers = self.numbers[rows]
        return np.bincount(numbers[numbers != NONE], minlength=len(self))

    def rows_beside(self, row: int) -> np.ndarray:
        """The listed rows of the page that `row` lies on, with that row itself, by id."""
        number = self.numbers[row]
        mask = (self.numbers == number) & self._snapshot.distinct.mask & (number != NONE)
        mask[row] = True
        rows = np.flatnonzero(mask)
        return rows[np.argsort(self._snapshot.rows["id"][rows])]
