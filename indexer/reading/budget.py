"""The memory that a job may spend on pictures, and how the threads of a process share it."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil

from indexer.errors import ImageError
from indexer.reading.formats import MAX_PIXELS

MEMORY_BUDGET = 1_600_000_000
SMALL_PICTURE = 2_500_000  # bytes: what a picture of about 256 by 256 pixels needs
_PIXELS_STEP = 10_000_000  # a limit that is advised is a round number


def memory_budget(max_pixels: int = MAX_PIXELS) -> int:
    """The bytes that a job's pictures may take at once. Raising `max_pixels` raises it in step."""
    return MEMORY_BUDGET * max(max_pixels, MAX_PIXELS) // MAX_PIXELS


def check_memory(needed: int, max_pixels: int) -> None:
    """Refuse a picture that would pass the budget alone."""
    if needed > (budget := memory_budget(max_pixels)):
        enough = ceil(needed / MEMORY_BUDGET * MAX_PIXELS / _PIXELS_STEP) * _PIXELS_STEP
        raise ImageError(
            f"reading it would take {ceil(needed / 1e8) / 10} GB of memory (the limit is"
            f" {budget / 1e9:.1f} GB): raise --max-pixels to {enough}"
        )


class _Share(threading.local):
    """The bytes that this thread holds, and the number of `turn` blocks that it is in."""

    held = depth = 0


class _Ledger:
    """The bytes that all threads hold. Those that wait are served in the order of their coming."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[object] = deque()
        self._taken = 0

    def take(self, needed: int, budget: int) -> None:
        ticket = object()
        with self._changed:
            self._waiting.append(ticket)
            try:
                self._changed.wait_for(
                    lambda: self._waiting[0] is ticket and self._taken + needed <= budget
                )
                self._taken += needed
            finally:
                self._waiting.remove(ticket)
                self._changed.notify_all()

    def give_back(self, held: int) -> None:
        with self._changed:
            self._taken -= held
            self._changed.notify_all()


_share, _ledger = _Share(), _Ledger()


@contextmanager
def turn() -> Iterator[None]:
    """Keep this thread's share of the budget until the block ends.

    Decoding takes its share by itself and gives it back at once. Put this round decoding and
    segmenting, and other threads wait until the Picture is done with. The block must not wait
    for another thread that decodes, and must not yield.
    """
    _share.depth += 1
    try:
        yield
    finally:
        _share.depth -= 1
        if not _share.depth:
            _release()


def claim(needed: int, max_pixels: int) -> None:
    """Within a `turn`, wait until `needed` bytes are free. Raises if they never could be."""
    check_memory(needed, max_pixels)
    if needed > max(_share.held, SMALL_PICTURE):
        _release()  # two threads that each kept a share while asking for more could wait for ever
        _ledger.take(needed, memory_budget(max_pixels))
        _share.held = needed


def _release() -> None:
    if held := _share.held:
        _share.held = 0
        _ledger.give_back(held)
