"""The nearest neighbours of many stored Shapes, found together.

Each distance is an exact EMD, and each list is that of a shortlist, as in `rerank`, but for three
savings. What one end of a pair has learned serves the other end. Only the poses that the sketches
favour are bounded, until a pair is known to be near. And bounds are stretched: they fall short of
the EMD by a fairly steady share, which the first queries measure, so a candidate is passed over if
even a small shortfall would put it out of reach.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from indexer.runtime.threads import map_threads, spans
from indexer.shapes.stack import Stack
from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Snapshot
from indexer.store.vectors import SketchIndex
from indexer.transport import nearest
from indexer.transport.bounds import WANTED
from indexer.transport.probe import Probe
from retrieval.search.lists import Lists, Pairs
from retrieval.search.pair_cache import PairCache
from retrieval.search.shortlists import index_for, shortlists

# Queries of one round share nothing, so the result does not depend on the number of threads.
LEAST_ROUND, MOST_ROUND, ROUNDS = 128, 4096, 32
BLOCK = 64  # queries that one thread takes at once
# The share of the first round's neighbours that the stretch would put past the end of their lists.
RISK = 0.002


class _Block(NamedTuple):
    """What some queries learned, in stored steps.

    learned: for pairs whose other end is yet to come, minus their EMD or else a stretched bound.
    stretches: for each neighbour, how far its bound could be stretched within its list.
    tied: lines whose shortlists end among equal sketches, and so may lack some of their equals.
    """

    solved: Pairs
    learned: Pairs
    stretches: np.ndarray
    tied: np.ndarray


@dataclass(frozen=True, eq=False)
class JointSearch:
    """A search from `rows` of `stack`, each for the k nearest in a shortlist of `size`."""

    snapshot: Snapshot
    stack: Stack
    rows: np.ndarray
    among: RowSet
    k: int
    size: int

    def search(self, jobs: int | None, report: Callable[[int], None]) -> tuple[Lists, np.ndarray]:
        """The lists, and the lines that need a longer shortlist. `report` hears of progress."""
        rows, keys, step = self.rows, self.snapshot.keys, self.stack.recipe.step
        lists, stretch, stretches, tied = Lists.empty(len(rows), self.k), 1.0, np.empty(0), []
        order = np.argsort(keys[rows]) if self._is_inside else np.arange(len(rows))
        line_of, cache = np.full(len(keys), NONE), None  # for rows that both search and are found
        if self._is_inside and len(rows) > LEAST_ROUND and self.among.mask[rows].all():
            line_of[rows] = np.arange(len(rows))
            cache = PairCache(len(rows) * self.size // 2, len(keys))
        waiting = line_of != NONE
        index = index_for(self.snapshot, len(rows), self.size, self.among)
        for span in spans(len(rows), min(max(len(rows) // ROUNDS, LEAST_ROUND), MOST_ROUND)):
            lines = order[span]
            if cache:
                waiting[rows[lines]] = False
            blocks = map_threads(
                partial(self._block, index=index, stretch=stretch, cache=cache, waiting=waiting),
                [lines[part] for part in spans(len(lines), BLOCK)],
                jobs,
            )
            solved = Pairs.joined([block.solved for block in blocks])
            if cache:
                learned = Pairs.joined([block.learned for block in blocks])
                cache.put(learned.rows, rows[learned.lines], learned.distances)
                back = Pairs(line_of[solved.rows], rows[solved.lines], solved.distances)
                solved = Pairs.joined([solved, back.only(back.lines != NONE)])
            lists.enter(solved._replace(distances=solved.distances * step), keys)
            if not self._is_whole and len(stretches) * RISK < 1:
                stretches = np.concatenate([stretches, *(block.stretches for block in blocks)])
                if len(stretches) * RISK >= 1:
                    stretch = max(float(np.quantile(stretches, RISK)), 1.0)
            tied += [block.tied for block in blocks]
            report(span.stop)
        return lists, np.concatenate(tied)

    @property
    def _is_inside(self) -> bool:
        return self.stack is self.snapshot.stack

    @property
    def _is_whole(self) -> bool:
        """Whether a shortlist holds every row. The lists are then those of a full scan."""
        return self.among.count <= self.size

    def _block(
        self,
        lines: np.ndarray,
        index: SketchIndex,
        stretch: float,
        cache: PairCache | None,
        waiting: np.ndarray,
    ) -> _Block:
        """Search for some lines. `waiting` marks the rows that will search in a later round."""
        queries, stored, k = self.rows[lines], self.snapshot.stack.stored, self.k
        probe, unlimited = self.stack.probes(queries), np.full(len(lines), np.inf)
        rows, apart, likely = shortlists(
            self.snapshot, index, self._sketches(queries), self.size, self.among
        )
        others = (rows != NONE) & ~(self._is_inside & (rows == queries[:, None]))
        one_pose, rows = likely.shape[2] == 1, np.maximum(rows, 0)
        known = cache.get(queries[:, None], rows) if cache else np.full(rows.shape, np.nan)
        fresh, was_bounded, was_solved = others & np.isnan(known), known > 0, known <= 0

        bounds = np.where(fresh[..., None] & (likely | self._is_whole), WANTED, np.inf)
        nearest.bound(probe, stored, rows, bounds, unlimited)
        floors = bounds * stretch
        np.copyto(floors[..., 0], known, where=others & was_bounded)
        found = np.where(others & was_solved, np.abs(known), np.inf).astype(float)
        ends = nearest.solve(probe, stored, rows, floors, found, k, unlimited)
        solved = (found < np.inf) & ~was_solved
        if not (one_pose or self._is_whole):
            untried = floors == bounds * stretch
            self._settle_poses(probe, rows, np.where(untried, bounds, floors), found, solved)

        def pairs(chosen: np.ndarray, distances: np.ndarray) -> Pairs:
            return Pairs(lines[np.nonzero(chosen)[0]], rows[chosen], distances[chosen])

        bounded = one_pose & fresh & (floors[..., 0] > 0)  # the other end's poses are not these
        learned = pairs(
            waiting[rows] & (solved | bounded), np.where(solved, -found, floors[..., 0])
        )
        least = bounds.min(2)
        near = fresh & (found <= ends[:, None]) & (least > 0)
        stretches = ends[np.nonzero(near)[0]] / least[near]
        tied = lines[:0] if self._is_whole else lines[apart[:, -1] <= apart[:, k]]
        return _Block(pairs(others & (found < np.inf), found), learned, stretches, tied)

    def _settle_poses(
        self,
        probe: Probe,
        rows: np.ndarray,
        floors: np.ndarray,
        found: np.ndarray,
        near: np.ndarray,
    ) -> None:
        """Lower the `near` entries of `found` to the least over every pose.

        `floors` are true bounds, or infinity for a pose that has not been looked at.
        """
        stored = self.snapshot.stack.stored
        floors[np.isinf(floors)] = WANTED
        floors[~near] = np.inf
        nearest.bound(probe, stored, rows, floors, np.where(near, found, 0).max(1))
        nearest.solve(probe, stored, rows, floors, found, rows.shape[1], np.full(len(rows), np.inf))

    def _sketches(self, queries: np.ndarray) -> np.ndarray:
        """(Q, P, k): each query in every pose."""
        if self._is_inside and len(self.stack.recipe.poses) == 1:
            return self.snapshot.sketches[queries][:, None]
        return self.snapshot.sketcher.sketch_poses(self.stack, queries)
