"""Working memory for a kernel. Made inside the kernel, it would take seconds longer to compile."""

import numpy as np

from indexer.transport.packed import LANES

LINE = 64  # bytes


def scratch(*shapes: tuple[int, int]) -> list[np.ndarray]:
    """Zeroed int32 matrices that start on cache lines, if their widths are whole vectors."""
    memory = np.zeros(sum(rows * width for rows, width in shapes) + LANES, np.int32)
    start, matrices = -memory.ctypes.data % LINE // memory.itemsize, []
    for rows, width in shapes:
        matrices.append(memory[start : start + rows * width].reshape(rows, width))
        start += rows * width
    return matrices
