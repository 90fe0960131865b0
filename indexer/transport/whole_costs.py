"""Distances from a rounded query to a stored Shape, whose squares are exact in integers."""

from typing import Any

import numpy as np

from indexer.runtime.kernel import routine
from indexer.runtime.lanes import (
    WIDTH,
    high_half,
    larger,
    least,
    load,
    load_byte_pairs,
    low_half,
    paired_products,
    root,
    spread,
    store,
    to_floats,
    truncate,
)
from indexer.transport import assignment
from indexer.transport.assignment import ROWS


@routine
def widen(packed: np.ndarray, row: int, pairs: np.ndarray) -> float:
    """Read one packed Shape as pairs of int16, then squared lengths; return the greatest length."""
    _, count, width, _ = packed.shape
    longest = spread(0)
    for j in range(0, width, WIDTH):
        square = spread(0)
        for pair in range(count):
            values = load_byte_pairs(packed, 2 * ((row * count + pair) * width + j))
            store(pairs, pair * width + j, values)
            square = square + paired_products(values, values)
        store(pairs, count * width + j, square)
        longest = larger(longest, square)
    return np.sqrt(-least(spread(0) - longest))


@routine
def to_columns(pairs: np.ndarray, columns: np.ndarray) -> None:
    """Turn the `pairs` from `widen` into float32 (d, padded n) points."""
    dimensions, width = columns.shape
    for pair in range(dimensions // 2):
        for j in range(0, width, WIDTH):
            values = load(pairs, pair * width + j)
            store(columns, 2 * pair * width + j, to_floats(low_half(values)))
            store(columns, (2 * pair + 1) * width + j, to_floats(high_half(values)))


@routine
def squared_distances(whole: np.ndarray, i: int, pairs: np.ndarray, j: int) -> tuple[Any, ...]:
    """From ROWS points of `whole`, as in a Probe, to WIDTH points of `pairs`, as from `widen`.

    They are |a|^2 + |b|^2 - 2ab, which is exact in integers.
    """
    stride, width = pairs.shape
    count, values = stride - 1, whole.flat
    r0, r1, r2, r3 = i * stride, (i + 1) * stride, (i + 2) * stride, (i + 3) * stride
    own = load(pairs, count * width + j)
    s0, s1 = own + spread(values[r0 + count]), own + spread(values[r1 + count])
    s2, s3 = own + spread(values[r2 + count]), own + spread(values[r3 + count])
    for pair in range(count):
        others = load(pairs, pair * width + j)
        s0 = s0 + paired_products(others, spread(values[r0 + pair]))
        s1 = s1 + paired_products(others, spread(values[r1 + pair]))
        s2 = s2 + paired_products(others, spread(values[r2 + pair]))
        s3 = s3 + paired_products(others, spread(values[r3 + pair]))
    return s0, s1, s2, s3


@routine
def fill_whole_costs(
    whole: np.ndarray, pairs: np.ndarray, n: int, unit: float, costs: np.ndarray
) -> None:
    """`assignment.fill_costs` for a rounded query, in half the time. It does not pad."""
    width = pairs.shape[1]
    scale, half, bits = spread(1 / unit), spread(0.5), spread(assignment.index_bits(n))
    for i in range(0, n, ROWS):
        for j in range(0, width, WIDTH):
            s0, s1, s2, s3 = squared_distances(whole, i, pairs, j)
            at = i * width + j
            store(costs, at, truncate(root(to_floats(s0)) * scale + half) << bits)
            store(costs, at + width, truncate(root(to_floats(s1)) * scale + half) << bits)
            store(costs, at + 2 * width, truncate(root(to_floats(s2)) * scale + half) << bits)
            store(costs, at + 3 * width, truncate(root(to_floats(s3)) * scale + half) << bits)
