"""A search: a method's ranking, then alignment or diffusion if they were asked for."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from indexer.runtime.threads import job_count, map_threads
from indexer.shape import Shape
from indexer.shapes.recipe import Recipe
from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Prototypes, Snapshot
from indexer.transport.distance import nearest_of
from retrieval.search import methods
from retrieval.search.methods import Query, Ranking
from retrieval.search.neighbours import diffusion
from retrieval.search.places import at_distinct_places, distinct_hits
from retrieval.search.request import METHODS, Request

ALIGNED = 40  # the least number of hits that alignment ranks again


@dataclass(frozen=True, eq=False)
class Search:
    """A request against one snapshot. `prototypes` stand in for the stored ones."""

    snapshot: Snapshot
    request: Request
    prototypes: Prototypes | None = None

    def query(self, shape: Shape, allowed: RowSet | None = None, jobs: int | None = 1) -> Query:
        allowed = allowed or self.snapshot.alive
        return Query(self.snapshot, shape, allowed, self.request.shortlist, self.prototypes, jobs)

    def rank(self, query: Query, exclude: int = NONE) -> Ranking:
        """The hits of a query, leaving out the row `exclude`."""
        request = self.request
        if not query.allowed.count:
            return Ranking(query.allowed.rows, np.empty(0))
        if not (request.aligns or request.diffuse):
            return self._nearest(query, request.k, exclude, request.cutoff)
        if request.diffuse:
            ranking = self._diffused(query, exclude)
        else:
            rows = self._nearest(query, max(request.k, ALIGNED), exclude).rows
            ranking = query.best(rows, self._distances(query, rows), request.k)
        return ranking.only(ranking.distances <= request.cutoff).only(slice(request.k))

    def _nearest(self, query: Query, k: int, exclude: int, cutoff: float = math.inf) -> Ranking:
        method = partial(getattr(methods, self.request.method), query, cutoff=cutoff)
        return distinct_hits(self.snapshot, method, k, query.allowed.count, exclude)

    def _diffused(self, query: Query, exclude: int) -> Ranking:
        from retrieval.search.diffusion import NEIGHBOURS

        k = self.request.k
        plain = self._nearest(query, max(k, NEIGHBOURS), exclude)
        seeds = plain.only(slice(NEIGHBOURS))
        if not len(seeds.rows):
            return seeds
        if self.request.aligns or not METHODS[self.request.method].by_emd:
            seeds = query.best(seeds.rows, self._distances(query, seeds.rows), NEIGHBOURS)
            plain = Ranking(plain.rows, np.full(len(plain.rows), math.nan))
        reached, _ = diffusion(self.snapshot).rank(seeds.rows, seeds.distances, exclude=exclude)
        reached = reached[query.allowed.mask[reached]]
        rows = np.concatenate([reached, plain.rows[~np.isin(plain.rows, reached)]])
        rows = rows[at_distinct_places(self.snapshot, rows, exclude)][:k]
        known = dict(zip(plain.rows.tolist(), plain.distances, strict=True))
        known |= zip(seeds.rows.tolist(), seeds.distances, strict=True)
        distances = np.array([known.get(row, math.nan) for row in rows.tolist()])
        unknown = np.isnan(distances)
        distances[unknown] = self._distances(query, rows[unknown])
        return Ranking(rows, distances)

    def _distances(self, query: Query, rows: np.ndarray) -> np.ndarray:
        """The EMD to each of `rows`, after alignment if that was asked for."""
        stack, family = self.snapshot.stack, self.request.align
        if family is None or not self.request.aligns:
            return stack.distances(query.probe, rows, len(rows))

        from indexer.transport.alignment import align_all

        hits, poses = [stack.shape(row) for row in rows], stack.recipe.posed(query.shape)
        chosen = np.array([nearest_of(poses, hit) for hit in hits], int)
        ways = max(job_count(query.jobs) // len(poses), 1)
        parts = [
            part
            for pose in range(len(poses))
            for part in np.array_split(np.flatnonzero(chosen == pose), ways)
            if len(part)
        ]
        distances = np.empty(len(rows))

        def fill(part: np.ndarray) -> None:
            aligned = align_all(poses[chosen[part[0]]], [hits[at] for at in part], family)
            distances[part] = [alignment.distance for alignment in aligned]

        map_threads(fill, parts, query.jobs)
        return distances


def best_pose(recipe: Recipe, shape: Shape, other: Shape) -> Shape:
    """`shape` in the pose in which it is nearest to `other`."""
    poses = recipe.posed(shape)
    return poses[nearest_of(poses, other)]
