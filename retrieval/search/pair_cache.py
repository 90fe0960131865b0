"""What one end of a pair has learned, kept in bounded memory until the other end asks."""

import numpy as np

SLOTS_A_PAIR, MOST_SLOTS = 4, 2**23
SLOT = np.dtype([("check", np.int32), ("number", np.float32)])


class PairCache:
    """A number for each of some ordered pairs of rows. A new pair displaces any in its slot.

    A pair's index is divided by the number of slots. The remainder is its slot, and the quotient
    tells it from the other pairs of that slot. Slots move as int64, which NumPy does more quickly.
    """

    def __init__(self, pairs: int, rows: int) -> None:
        self._rows = rows
        self._slots = np.zeros(max(min(SLOTS_A_PAIR * pairs, MOST_SLOTS), rows) | 1, np.int64)

    def put(self, a: np.ndarray, b: np.ndarray, numbers: np.ndarray) -> None:
        checks, slots = self._places(a, b)
        entries = np.empty(len(slots), SLOT)
        entries["check"], entries["number"] = checks, numbers
        self._slots[slots] = entries.view(np.int64)

    def get(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """NaN for a pair that is not held."""
        checks, slots = self._places(a, b)
        entries = self._slots[slots].view(SLOT)
        return np.where(entries["check"] == checks, entries["number"], np.nan)

    def _places(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        quotients, slots = np.divmod(a * self._rows + b, len(self._slots))
        return quotients + 1, slots  # an empty slot's check is 0
