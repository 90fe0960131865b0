"""A matrix product that starts no threads, and gives a row the same result in any batch."""

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.runtime.lanes import WIDTH, load, spread, store

BLOCK = 4 * WIDTH


@kernel
def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b` for contiguous float32 matrices, where b's width is a multiple of `BLOCK`."""
    inner, width = b.shape
    result = np.empty((len(a), width), np.float32)
    for j in range(0, width, BLOCK):
        for i in range(len(a)):
            row = a[i]
            s0 = s1 = s2 = s3 = spread(0.0)
            for k in range(inner):
                if row[k] != 0:  # a pyramid is mostly empty
                    x, at = spread(row[k]), k * width + j
                    s0, s1 = s0 + x * load(b, at), s1 + x * load(b, at + WIDTH)
                    s2, s3 = s2 + x * load(b, at + 2 * WIDTH), s3 + x * load(b, at + 3 * WIDTH)
            at = i * width + j
            store(result, at, s0)
            store(result, at + WIDTH, s1)
            store(result, at + 2 * WIDTH, s2)
            store(result, at + 3 * WIDTH, s3)
    return result
