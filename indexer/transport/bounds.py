"""True lower bounds on the EMD, cheap enough to take for every Shape of a collection.

Each stored point's mass must travel at least to the query's nearest point. Each query point's mass
then pays at least the least that any stored point costs it beyond that. Together these prices are
feasible for the dual problem, so their value is a bound.

Distances are between rounded and clipped points, and are kept as h = |a|^2 / 2 + |b|^2 / 2 - ab,
with the query's half rounded down and the stored one up. So h is never negative, and the squared
distance is at least 2h - 1. It is held in a short: one that overflows wraps to a smaller value,
which only weakens the bound.
"""

import numpy as np

from indexer.runtime.kernel import kernel, routine
from indexer.runtime.lanes import WIDTH, high_half, load, spread, store
from indexer.runtime.short_lanes import (
    SHORTS,
    absolute_bytes,
    add_bytes,
    add_shorts,
    byte_products,
    larger_bytes,
    least_short,
    load_halves,
    prefetch,
    scale_shorts,
    smaller_bytes,
    smaller_shorts,
    subtract_shorts,
)
from indexer.transport.assignment import ROWS
from indexer.transport.packed import WEIGHT_UNITS
from indexer.transport.probe import CLIP
from indexer.transport.scratch import scratch

WANTED = -np.inf  # in place of a bound that is yet to be taken
MARGIN = 1e-3  # in stored steps: more than the float32 and cost rounding in any bound
CHORD, LEAST_CHORD = 0.6, 4.0  # see `_surcharges`: a share of the first sum, and a number of steps
HIGHEST, LOWEST = CLIP * 0x01010101, -CLIP % 256 * 0x01010101  # in every byte


def workspace(n: int, packed: np.ndarray) -> tuple[np.ndarray, ...]:
    """The last arguments of `fill_floors`. Stored points are taken in blocks of SHORTS."""
    _, pairs, width, _ = packed.shape
    blocks = -(-width // SHORTS)
    stored, halves, nearest, slopes, mass, cheapest = scratch(
        (blocks * (pairs + 1), WIDTH), (blocks * width, WIDTH),
        (blocks, WIDTH), (blocks, WIDTH), (blocks, SHORTS), (1, width),
    )  # fmt: skip
    mass = mass.view(np.float32)
    mass.reshape(-1)[:n] = 1 / n
    return stored, halves, nearest.view(np.uint16), slopes.view(np.uint16), mass, cheapest[0]


@kernel
def fill_floors(
    clipped: np.ndarray,
    mass: np.ndarray,
    moved: np.ndarray,
    n: int,
    packed: np.ndarray,
    weights: np.ndarray | None,
    rows: np.ndarray,
    cutoffs: np.ndarray,
    floors: np.ndarray,
    stored: np.ndarray,
    halves: np.ndarray,
    nearest: np.ndarray,
    slopes: np.ndarray,
    stored_mass: np.ndarray,
    cheapest: np.ndarray,
) -> None:
    """Bound the WANTED entries of `floors` (Q, C, P), for the parts of a Probe and (Q, C) `rows`.

    A bound is left unfinished once it is past its query's cutoff.
    """
    count, poses, blocks = floors.shape[0], floors.shape[2], len(nearest)
    for query in range(count):
        for at in range(rows.shape[1]):
            row, is_read = rows[query, at], False
            for pose in range(poses):
                if floors[query, at, pose] != WANTED:
                    continue
                if not is_read:
                    is_read = True
                    _read_blocks(packed, row, rows[query, min(at + 1, rows.shape[1] - 1)], stored)
                    if weights is not None:
                        for j in range(n):
                            stored_mass[j // SHORTS, j % SHORTS] = weights[row, j] / WEIGHT_UNITS
                slack = moved[query, pose] + MARGIN
                limit, bound = cutoffs[query] + slack, 0.0
                for block in range(blocks):
                    _fill_block(clipped, query, pose, n, stored, block, halves, nearest)
                    bound += _travel(nearest, stored_mass, block)
                    if bound > limit:
                        break
                else:
                    chord = max(CHORD * bound, LEAST_CHORD)
                    bound += _surcharges(halves, nearest, slopes, cheapest, mass, query, n, chord)
                    if weights is not None:  # unequal masses may make the other direction tighter
                        bound = max(bound, _travel_back(halves, blocks, mass, query, n))
                floors[query, at, pose] = bound - slack


@routine
def _read_blocks(packed: np.ndarray, row: int, following: int, stored: np.ndarray) -> None:
    """For each block of points: their pairs, clipped and shifted to be positive; then |b|^2 / 2.

    A last block that is half empty holds its points twice.
    """
    _, pairs, width, _ = packed.shape
    at, low = 0, spread(0xFFFF)
    for j in range(0, width, SHORTS):
        second, even, odd = min(j + WIDTH, width - WIDTH), spread(1), spread(1)
        for pair in range(pairs):
            start = (row * pairs + pair) * width
            prefetch(packed, 2 * ((following * pairs + pair) * width + j))
            values = load_halves(packed, 2 * (start + j), 2 * (start + second))
            values = smaller_bytes(larger_bytes(values, spread(LOWEST)), spread(HIGHEST))
            store(stored, at, add_bytes(values, spread(HIGHEST)))
            squares = byte_products(absolute_bytes(values), absolute_bytes(values))
            even, odd, at = even + (squares & low), odd + high_half(squares), at + WIDTH
        even, odd = even << spread(15), odd << spread(15)  # the high half is now half of the sum
        store(stored, at, (high_half(even) & low) | (odd & spread(~0xFFFF)))
        at += WIDTH


@routine
def _fill_block(
    clipped: np.ndarray,
    query: int,
    pose: int,
    n: int,
    stored: np.ndarray,
    block: int,
    halves: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """h from every point of the query to one block of stored points, and the least for each."""
    _, poses, width, stride = clipped.shape
    pairs, values = stride - 1, clipped.flat
    own, least = load(stored, (block * stride + pairs) * WIDTH), spread(-1)
    for i in range(0, n, ROWS):
        r0 = ((query * poses + pose) * width + i) * stride
        r1, r2, r3 = r0 + stride, r0 + 2 * stride, r0 + 3 * stride
        s0 = add_shorts(own, spread(values[r0 + pairs]))
        s1 = add_shorts(own, spread(values[r1 + pairs]))
        s2 = add_shorts(own, spread(values[r2 + pairs]))
        s3 = add_shorts(own, spread(values[r3 + pairs]))
        for pair in range(pairs):
            others = load(stored, (block * stride + pair) * WIDTH)
            s0 = add_shorts(s0, byte_products(others, spread(values[r0 + pair])))
            s1 = add_shorts(s1, byte_products(others, spread(values[r1 + pair])))
            s2 = add_shorts(s2, byte_products(others, spread(values[r2 + pair])))
            s3 = add_shorts(s3, byte_products(others, spread(values[r3 + pair])))
        least = smaller_shorts(
            least, smaller_shorts(smaller_shorts(s0, s1), smaller_shorts(s2, s3))
        )
        at = (block * width + i) * WIDTH
        store(halves, at, s0)
        store(halves, at + WIDTH, s1)
        store(halves, at + 2 * WIDTH, s2)
        store(halves, at + 3 * WIDTH, s3)
    store(nearest, block * SHORTS, least)


@routine
def _distance(half: int) -> float:
    return np.sqrt(max(np.float32(2) * np.float32(half) - np.float32(1), np.float32(0)))


@routine
def _travel(nearest: np.ndarray, stored_mass: np.ndarray, block: int) -> np.float32:
    """The work of moving one block of stored points, each to the query's nearest."""
    work = np.float32(0)
    for j in range(SHORTS):
        work += _distance(nearest[block, j]) * stored_mass[block, j]
    return work


@routine
def _travel_back(
    halves: np.ndarray, blocks: int, mass: np.ndarray, query: int, n: int
) -> np.float32:
    """The work of moving each point of the query to the nearest stored one."""
    width, work = len(halves) // blocks, np.float32(0)
    for i in range(n):
        least = spread(-1)
        for block in range(blocks):
            least = smaller_shorts(least, load(halves, (block * width + i) * WIDTH))
        work += _distance(least_short(least)) * mass[query, i]
    return work


@routine
def _surcharges(
    halves: np.ndarray,
    nearest: np.ndarray,
    slopes: np.ndarray,
    cheapest: np.ndarray,
    mass: np.ndarray,
    query: int,
    n: int,
    chord: float,
) -> np.float32:
    """What the query's points pay beyond the stored points' own nearest distances.

    Roots are slow. Between distances v and v + `chord`, the root lies above its chord, so a
    distance exceeds v by at least e = (the rise in its square) / (2v + chord). Where e is more than
    `chord`, it exceeds v by at least the root of e * chord, as it does when v is 0.

    e is taken in units of 2 / chord. Where h was 0, the square may rise by only h, not 2h.
    """
    blocks, length = len(nearest), np.float32(chord)
    width = len(halves) // blocks
    for block in range(blocks):
        for j in range(SHORTS):
            full = np.float32(65535 if nearest[block, j] else 32767) * length
            slopes[block, j] = np.int32(
                full / (np.float32(2) * _distance(nearest[block, j]) + length)
            )
    for i in range(n):
        least = spread(-1)
        for block in range(blocks):
            rise = subtract_shorts(
                load(halves, (block * width + i) * WIDTH), load(nearest, block * SHORTS)
            )
            least = smaller_shorts(least, scale_shorts(rise, load(slopes, block * SHORTS)))
        cheapest[i] = least_short(least)
    work = np.float32(0)
    for i in range(n):
        extra = np.float32(cheapest[i]) * np.float32(2) / length
        work += min(extra, np.sqrt(extra * length)) * mass[query, i]
    return work
