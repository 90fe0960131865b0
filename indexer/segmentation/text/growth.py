"""Sharing connected ink among seeds, each pixel going to the seed that is nearest along the ink."""

import numpy as np

from indexer.runtime.kernel import kernel


@kernel
def grow(labels: np.ndarray, ink: np.ndarray) -> None:
    """Spread the labels above 0 of an (H, W) int32 array through the bool mask `ink`, in place."""
    height, width = labels.shape
    queue = np.empty(np.count_nonzero(ink), np.int64)
    end = 0
    for y in range(height):
        for x in range(width):
            if ink[y, x] and labels[y, x]:
                queue[end] = y * width + x
                end += 1
    at = 0
    while at < end:
        y, x = divmod(queue[at], width)
        at += 1
        for v in range(max(y - 1, 0), min(y + 2, height)):
            for u in range(max(x - 1, 0), min(x + 2, width)):
                if ink[v, u] and not labels[v, u]:
                    labels[v, u] = labels[y, x]
                    queue[end] = v * width + u
                    end += 1
