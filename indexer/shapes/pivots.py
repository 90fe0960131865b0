"""Pivots, and stored Shapes coded by them: a first bound that costs one look-up a point.

A pivot is the average of a cluster of Shapes, with a codebook of that cluster's points. A query is
solved against the pivots alone, and `transport.potentials` turns that into a bound for every Shape.
Poor pivots only weaken the bound.
"""

import io
import math
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from indexer.runtime.threads import map_threads, spans
from indexer.shapes.stack import Stack
from indexer.transport import potentials
from indexer.transport.distance import match
from indexer.transport.nearest import read_only, ways_for
from indexer.transport.packed import pack
from indexer.transport.potentials import EXTRA, PIVOT, WORDS
from indexer.transport.probe import Probe, probe_of

LEAST_SIZE = 4000  # in a smaller collection, bounding every Shape directly is as quick
MOST_DIMENSIONS = 128  # a squared distance then leaves room for a codeword's number
PIVOTS_A_ROOT = 1 / 8  # for each unit of the square root of the collection's size
MOST_PIVOTS, SAMPLE_A_PIVOT, AVERAGED = 128, 128, 32
CLUSTERING_ROUNDS, CODEBOOK_ROUNDS = 5, 2
GROWTH = 8  # pivots are fitted again once a collection is this many times as large
FAR = 2.5  # cutoffs: a pivot this far away rules out its Shapes without the best prices
PIVOT_WORK = 25  # a pivot's table costs as much as bounding this many Shapes directly
PAYOFF = 4  # tables are made only for this many times as many rows as they cost
LOOK_UPS_A_BOUND = 32  # in the time that one Shape is bounded directly
LOOKED_UP_AT_ONCE = 65536


@dataclass(frozen=True, eq=False)
class Pivots:
    """Each pivot's sketch (K, k), and its int8 points (K, n, d) and codewords (K, WORDS, d).

    `suited` is the largest collection for which they are enough.
    """

    sketches: np.ndarray
    points: np.ndarray
    words: np.ndarray
    suited: float

    @classmethod
    def fit(cls, sample: Stack, sketches: np.ndarray, size: int) -> "Pivots":
        """For a collection of `size`, from a mixed sample; none where they would save little."""
        dimensions = sample.recipe.dimensions
        usable = sample.weights is None and dimensions <= MOST_DIMENSIONS
        if size < LEAST_SIZE or not usable:
            none = np.empty(0)
            return cls(none, none, none, LEAST_SIZE - 1 if usable else math.inf)
        count = min(math.ceil(PIVOTS_A_ROOT * math.sqrt(size)), MOST_PIVOTS, len(sample))
        enough = slice(count * SAMPLE_A_PIVOT)
        sample, sketches = sample.take(enough), sketches[enough]
        centres = sketches[:count]
        for _ in range(CLUSTERING_ROUNDS):
            centres = _means(sketches, _nearest(sketches, centres), centres)
        used, own = np.unique(_nearest(sketches, centres), return_inverse=True)
        centres, codes = centres[used], sample.codes(slice(None))[0]
        rng, points, words = np.random.default_rng(0), [], []
        for pivot, centre in enumerate(centres):
            members = codes[own == pivot]
            typical = members[_nearest(centre[None], sketches[own == pivot])[0]]
            points.append(_average(typical, members[:AVERAGED]))
            every = members.reshape(-1, dimensions)
            words.append(every[rng.choice(len(every), WORDS, replace=len(every) < WORDS)])
        pivots = cls(centres, np.rint(points).astype(np.int8), np.array(words), GROWTH * size)
        for _ in range(CODEBOOK_ROUNDS):
            chosen = own[:, None] * WORDS + pivots.encode(sample, sketches)[:, :-EXTRA]
            flat = pivots.words.reshape(-1, dimensions)
            means = np.rint(_means(codes.reshape(-1, dimensions), chosen.ravel(), flat))
            pivots = replace(pivots, words=means.astype(np.int8).reshape(pivots.words.shape))
        return pivots

    @classmethod
    def load(cls, memory: np.ndarray) -> "Pivots":
        """The pivots whose `saved` bytes these are."""
        return cls(**np.load(io.BytesIO(memory.data)))

    def saved(self) -> bytes:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        return buffer.getvalue()

    def __len__(self) -> int:
        return len(self.sketches)

    def is_outgrown(self, size: int) -> bool:
        """Whether a collection that has grown to `size` needs new ones."""
        return bool(size > self.suited)

    def encode(self, stack: Stack, sketches: np.ndarray) -> np.ndarray:
        """The uint8 (N, n + EXTRA) codes of some Shapes; none if there are no pivots."""
        codes = np.empty((len(stack) if len(self) else 0, stack.points + EXTRA), np.uint8)
        if len(codes):
            codes[:, stack.points + PIVOT] = _nearest(sketches, self.sketches)
            potentials.encode(stack.stored.packed, stack.points, self._whole_words, codes)
        return codes

    def tables(self, probe: Probe, cutoff: float, jobs: int | None) -> np.ndarray:
        """What `potentials.look_up` needs of one query. `cutoff` is in stored steps."""
        (whole,), (radius,), (points, words) = probe.whole, probe.radius, self._packed
        tables, n = np.empty((len(self), len(whole), WORDS), np.int32), self.points.shape[1]

        def fill(part: slice) -> None:
            potentials.tabulate(
                whole, n, radius, points[part], words[part], FAR * cutoff, tables[part]
            )

        ways = ways_for(probe, PIVOT_WORK * len(self), jobs)
        map_threads(fill, spans(len(self), -(-len(self) // ways)), ways)
        return tables

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray]:
        return read_only(pack(self.points)), read_only(pack(self.words))

    @cached_property
    def _whole_words(self) -> np.ndarray:
        return probe_of(self.words[None], np.zeros(1)).whole[0]


@dataclass(frozen=True, eq=False)
class PivotBound:
    """`codes` are `pivots.encode` of all of `stack`, in a flat array."""

    stack: Stack
    pivots: Pivots
    codes: np.ndarray

    def passing(
        self, probe: Probe, rows: np.ndarray, cutoff: float, jobs: int | None = 1
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Those of `rows` that may lie within `cutoff`, and (C, P) the poses in which they may."""
        work = PIVOT_WORK * len(self.pivots)
        if not len(self.pivots) or math.isinf(cutoff) or len(rows) < PAYOFF * work:
            return rows, None
        cutoff /= self.stack.recipe.step
        tables = self.pivots.tables(probe, cutoff, jobs)
        codes = read_only(self.codes).reshape(len(self.stack), -1)
        near = np.empty((len(rows), tables.shape[1]), bool)

        def fill(part: slice) -> None:
            floors = np.empty(near[part].shape)
            potentials.look_up(tables, codes, rows[part], floors)
            near[part] = floors <= cutoff + probe.moved[0]

        ways = ways_for(probe, len(rows) // LOOK_UPS_A_BOUND, jobs)
        map_threads(fill, spans(len(rows), min(len(rows) // ways + 1, LOOKED_UP_AT_ONCE)), ways)
        passed = np.flatnonzero(near.any(1))
        return rows[passed], near[passed]


def _nearest(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each vector, which centre is nearest. `einsum` starts no threads."""
    return ((centres**2).sum(1) / 2 - np.einsum("ik,jk->ij", vectors, centres)).argmin(1)


def _means(vectors: np.ndarray, own: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The mean of each centre's vectors; the centre itself if it has none."""
    counts = np.bincount(own, minlength=len(centres))[:, None]
    sums = np.column_stack([np.bincount(own, axis, len(centres)) for axis in vectors.T])
    return np.where(counts, sums / np.maximum(counts, 1), centres).astype(np.float32)


def _average(typical: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The mean of the members' points that are matched to each point of a typical one."""
    start, others = read_only(typical.astype(float)), read_only(members.astype(float))
    return np.mean([other[match(start, other, math.inf)[1]] for other in others], 0)
