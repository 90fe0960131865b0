"""Lower bounds from a table: what each codeword would pay to reach the query.

Give the query's points any prices u. Then g(x) = mean(u) + min over i of (|x - q_i| - u_i) changes
no faster than x, and by duality its mean over a Shape's points is at most that Shape's EMD. So the
mean of g over the points' nearest codewords, less their mean distance to those, is a bound too.
It is tight when the prices are the optimal ones for a pivot that is like the Shape.

A Shape's *code* is n + 3 bytes: a codeword for each point, the pivot whose codebook that is in, and
the mean distance to the codewords, rounded up.
"""

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.runtime.lanes import WIDTH, load, smaller, spread, store
from indexer.transport import assignment
from indexer.transport.assignment import LARGEST, ROWS, U, aligned
from indexer.transport.whole_costs import fill_whole_costs, squared_distances, widen

WORD_BITS = 8
WORDS = 2**WORD_BITS  # in each pivot's codebook
PIVOT, RESIDUAL, EXTRA = 0, 1, 3  # places in a code, after its n codewords
FRACTIONS = 16  # of a step: the unit of the residual, and of the tables


@kernel
def encode(packed: np.ndarray, n: int, words: np.ndarray, codes: np.ndarray) -> None:
    """Finish the `codes` of packed Shapes, whose pivots are given.

    `words` holds each pivot's codebook, in the form of `Probe.whole`.
    """
    _, count, width, _ = packed.shape
    pairs, keys = aligned(count + 1, width), aligned(1, width)
    bits = spread(WORD_BITS)
    for row in range(len(packed)):
        widen(packed, row, pairs)
        book = words[codes[row, n + PIVOT]]
        for j in range(0, width, WIDTH):
            least = spread(LARGEST)
            for word in range(0, WORDS, ROWS):
                s0, s1, s2, s3 = squared_distances(book, word, pairs, j)
                least = smaller(
                    least, smaller(s0 << bits | spread(word), s1 << bits | spread(word + 1))
                )
                least = smaller(
                    least, smaller(s2 << bits | spread(word + 2), s3 << bits | spread(word + 3))
                )
            store(keys, j, least)
        residual = 0.0
        for j in range(n):
            codes[row, j] = keys[0, j] % WORDS
            residual += np.sqrt(np.float32(keys[0, j] >> WORD_BITS))
        units = int(residual * FRACTIONS / n) + 1
        codes[row, n + RESIDUAL], codes[row, n + RESIDUAL + 1] = units & 0xFF, units >> 8


@kernel
def tabulate(
    whole: np.ndarray,
    n: int,
    radius: float,
    pivots: np.ndarray,
    words: np.ndarray,
    enough: float,
    tables: np.ndarray,
) -> None:
    """Fill `tables` (K, P, WORDS) with g, rounded down, for one query's `Probe.whole` and radius.

    `pivots` and their `words` are packed. Prices are improved until they show that a pivot is
    farther than `enough`.
    """
    _, count, width, _ = pivots.shape
    costs, work = assignment.workspace(n)
    pairs, book, apart = aligned(count + 1, width), aligned(count + 1, WORDS), aligned(width, WORDS)
    for pivot in range(len(pivots)):
        unit = assignment.cost_unit(
            n, radius + max(widen(pivots, pivot, pairs), widen(words, pivot, book))
        )
        scale = unit / (1 << assignment.index_bits(n)) * FRACTIONS
        for pose in range(len(whole)):
            fill_whole_costs(whole[pose], pairs, n, unit, costs)
            assignment.pad_costs(costs, n)
            assignment.solve(costs, n, unit, enough, work)
            fill_whole_costs(whole[pose], book, n, unit, apart)
            mean = 0.0
            for i in range(n):
                mean += work[U, i] / n
            for j in range(0, WORDS, WIDTH):
                least = spread(LARGEST)
                for i in range(n):
                    least = smaller(least, load(apart, i * WORDS + j) - spread(work[U, i]))
                store(apart, j, least)
            for word in range(WORDS):  # the last half is for the rounding of costs
                tables[pivot, pose, word] = np.floor((apart[0, word] + mean) * scale - 0.5)


@kernel
def look_up(tables: np.ndarray, codes: np.ndarray, rows: np.ndarray, floors: np.ndarray) -> None:
    """Fill `floors` (C, P) with a bound, in steps, for each of `rows` in each pose."""
    length, poses = codes.shape[1], tables.shape[1]
    n, code, table = length - EXTRA, codes.flat, tables.flat
    for at in range(len(rows)):
        start = rows[at] * length
        residual = code[start + n + RESIDUAL] + 256 * code[start + n + RESIDUAL + 1]
        for pose in range(poses):
            own, work, j = (code[start + n + PIVOT] * poses + pose) * WORDS, 0, start
            while j < start + n - 3:  # written out, since the compiler's gathers are slower
                work += table[own + code[j]] + table[own + code[j + 1]]
                work += table[own + code[j + 2]] + table[own + code[j + 3]]
                j += 4
            for rest in range(j, start + n):
                work += table[own + code[rest]]
            floors[at, pose] = (work - n * residual) / (n * FRACTIONS)
