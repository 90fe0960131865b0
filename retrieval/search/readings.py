"""A query that can be read in two ways is read in the way that has the nearer match.

A box round a letter may be a form's, or a part of the character. The collection decides.
"""

from collections.abc import Sequence
from dataclasses import replace

from indexer.pipeline.batch import ShapeBatch
from indexer.shape import Shape
from indexer.shapes.settings import PRESETS
from indexer.shapes.stack import Stack
from indexer.store.snapshot import Snapshot
from retrieval.search.ranking import Search
from retrieval.search.request import Request


def nearer_reading(snapshot: Snapshot, readings: Sequence[Shape]) -> Shape:
    """The reading whose first hit is nearer. The second must lead by its preset's margin."""
    if len(readings) == 1 or not len(snapshot):
        return readings[0]
    search = Search(snapshot, Request(k=1))
    first, second = (search.rank(search.query(shape)).distances[0] for shape in readings)
    share = PRESETS[snapshot.settings.preset].second_reading
    return readings[1] if second < share * first else readings[0]


def with_nearer_readings(snapshot: Snapshot, batch: ShapeBatch) -> ShapeBatch:
    """The batch with each query's nearer reading in its stack."""
    if not batch.others or batch.stack.packed.shape[1:] != snapshot.stack.packed.shape[1:]:
        return batch
    rows = list(batch.others)
    chosen = [nearer_reading(snapshot, (batch.stack.shape(r), batch.others[r])) for r in rows]
    stack = batch.stack.with_rows(rows, Stack.of(batch.stack.recipe, chosen))
    return replace(batch, stack=stack, others={})
