"""A query that can be read in two ways is searched in both, and each item keeps the nearer.

A box round a letter may be a form's, or a part of the character. The collection decides.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from indexer.pipeline.batch import ShapeBatch
from indexer.shape import Shape
from indexer.shapes.settings import PRESETS
from indexer.shapes.stack import Stack
from indexer.store.rows import firsts
from indexer.store.snapshot import Snapshot
from retrieval.search.methods import Ranking
from retrieval.search.places import at_distinct_places
from retrieval.search.ranking import Search
from retrieval.search.request import Request


def that_count(snapshot: Snapshot, rankings: Sequence[Ranking]) -> Sequence[Ranking]:
    """The rankings of a query's readings. A preset may ask the second to lead by some margin."""
    share = PRESETS[snapshot.settings.preset].second_reading
    if len(rankings) == 1 or share == 1:
        return rankings
    first, second = (ranking.distances.min(initial=np.inf) for ranking in rankings)
    return rankings if second < share * first else rankings[:1]


def merged(rankings: Sequence[Ranking]) -> Ranking:
    """One ranking, in which each row has the least of its distances."""
    if len(rankings) == 1:
        return rankings[0]
    both = Ranking(*map(np.concatenate, zip(*rankings, strict=True)))
    both = both.only(np.argsort(both.distances, kind="stable"))
    return both.only(firsts(both.rows))


def merged_hits(search: Search, rankings: Sequence[Ranking]) -> Ranking:
    """The hits of a search, from its hits for each reading."""
    if len(rankings) == 1:
        return rankings[0]
    both = merged(rankings)
    return both.only(at_distinct_places(search.snapshot, both.rows)).only(slice(search.request.k))


def nearest_ranking(rankings: Sequence[Ranking]) -> int:
    """Which ranking holds the nearest hit; of equals, the first."""
    if len(rankings) == 1:
        return 0
    return int(np.argmin([ranking.distances.min(initial=np.inf) for ranking in rankings]))


def counted_readings(snapshot: Snapshot, readings: Sequence[Shape]) -> list[Shape]:
    """The readings that a search would use, beginning with the one whose first hit is nearest."""
    if len(readings) == 1 or not len(snapshot):
        return [readings[0]]
    search = Search(snapshot, Request(k=1))
    rankings = that_count(snapshot, [search.rank(search.query(shape)) for shape in readings])
    counted = list(readings[: len(rankings)])
    return [counted.pop(nearest_ranking(rankings)), *counted]


def nearer_reading(snapshot: Snapshot, readings: Sequence[Shape]) -> Shape:
    """For a job that takes one Shape: the reading whose first hit is nearest."""
    return counted_readings(snapshot, readings)[0]


def with_nearer_readings(snapshot: Snapshot, batch: ShapeBatch) -> ShapeBatch:
    """The batch with each query's nearer reading in its stack."""
    if not batch.others or batch.stack.packed.shape[1:] != snapshot.stack.packed.shape[1:]:
        return batch
    rows = list(batch.others)
    chosen = [nearer_reading(snapshot, (batch.stack.shape(r), batch.others[r])) for r in rows]
    stack = batch.stack.with_rows(rows, Stack.of(batch.stack.recipe, chosen))
    return replace(batch, stack=stack, others={})
