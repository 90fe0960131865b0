"""Looking at the pictures of a sample, while the rest of a build waits. This module is light."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from indexer.errors import ImageError
from indexer.runtime.threads import map_threads

if TYPE_CHECKING:
    from indexer.reading.picture import Picture

One = TypeVar("One")
Result = TypeVar("Result")

GROUP, GROUP_PIXELS = 8, 4_000_000  # the most that are decoded ahead, to be shared among threads
WORTH_A_THREAD = 40_000  # pixels: smaller pictures hold the GIL for most of their time


def examined(
    work: Callable[[One], Result],
    sample: Iterable[One],
    pixels: Callable[[One], int],
    jobs: int | None,
) -> Iterator[tuple[One, Result | None]]:
    """Each of a sample with what `work` makes of it: None if that raises an ImageError."""
    rest = iter(sample)
    while True:
        group, total = [], 0
        for one in rest:
            group.append(one)
            total += pixels(one)
            if len(group) == GROUP or total >= GROUP_PIXELS:
                break
        if not group:
            return
        threads = jobs if total >= WORTH_A_THREAD * len(group) else 1
        yield from zip(group, map_threads(partial(_tried, work), group, threads), strict=True)


def decoded_pixels(picture: "Picture") -> int:
    """How many pixels a picture holds, which for a draft is fewer than its original has."""
    size = picture.pixels.size
    return size if isinstance(size, int) else size[0] * size[1]


def _tried(work: Callable[[One], Result], one: One) -> Result | None:
    try:
        return work(one)
    except ImageError:
        return None
