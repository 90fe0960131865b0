"""A batch of an evaluation's queries, as a thread or a cluster's worker answers it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from indexer.shapes.stack import Stack
from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Prototypes, Snapshot
from retrieval.search.methods import Query, sketch
from retrieval.search.places import at_distinct_places
from retrieval.search.ranking import ALIGNED, Search
from retrieval.search.request import METHODS, Request

STRUCK_AT_MOST = 3  # hits lie at distinct places, so few can lie on a query's own
PROTOTYPE_DEPTH = 100  # the places of a full ranking that `prototype` fills itself


class Answer(NamedTuple):
    """A query's ranked rows and, if prototypes were consulted, the nearest one's label code."""

    rows: np.ndarray
    recognised: int | None


@dataclass(frozen=True, eq=False)
class QueryBatch:
    """Queries that are rows of the snapshot or, if it is given, the Shapes of `outside`.

    depths: how many results each query needs. With `whole`, all other rows follow them.
    prototypes: to use in place of the stored prototypes.
    searched: the rows that may be found, if not all.
    own_places: for each query, rows to strike from its ranking.
    """

    snapshot: Snapshot
    request: Request
    places: np.ndarray
    excluded_groups: np.ndarray
    depths: np.ndarray
    whole: bool
    outside: Stack | None
    prototypes: Prototypes | None
    searched: RowSet | None
    own_places: list[np.ndarray]


def answer(batch: QueryBatch) -> list[Answer]:
    """Search for each query of a batch on this thread."""
    snapshot, answers = batch.snapshot, []
    for at, (place, group) in enumerate(zip(batch.places, batch.excluded_groups, strict=True)):
        depth, struck = int(batch.depths[at]), batch.own_places[at]
        request = replace(batch.request, k=depth + min(len(struck), STRUCK_AT_MOST))
        search = Search(snapshot, request, batch.prototypes)
        own = NONE if batch.outside else int(place)
        shape = batch.outside.shape(at) if batch.outside else snapshot.stack.shape(own)
        allowed = batch.searched or snapshot.alive
        if group != NONE:
            allowed &= snapshot.rows["group"] != group
        query = search.query(shape, allowed)
        rows = search.rank(query, own).rows
        if batch.whole:
            rows = _completed(search, query, rows, own)
            rows = rows[at_distinct_places(snapshot, rows, own)]
        if len(struck):
            rows = rows[~np.isin(rows, struck)][: None if batch.whole else depth]
        by_prototype = METHODS[batch.request.method].by_prototype
        answers.append(
            Answer(rows, int(query.nearest_classes(1).rows[0]) if by_prototype else None)
        )
    return answers


def _completed(search: Search, query: Query, top: np.ndarray, own: int) -> np.ndarray:
    """`top`, then what else the method ranks, then the rest in sketch order."""
    rows = _followed(top, _deeper(search, query, own), own)
    if len(rows) + (own != NONE and query.allowed.mask[own]) == query.allowed.count:
        return rows
    return _followed(rows, sketch(query, query.allowed.count, math.inf).rows, own)


def _deeper(search: Search, query: Query, own: int) -> np.ndarray:
    request = search.request
    if request.aligns:
        depth = ALIGNED
    elif METHODS[request.method].by_prototype:
        depth = PROTOTYPE_DEPTH
    elif not METHODS[request.method].by_shortlist:
        depth = query.allowed.count
    else:
        shortlist = query.candidates(min(request.k + (own != NONE), query.allowed.count))
        depth = len(shortlist)
        if not request.diffuse:  # asking for that many hits would lengthen the shortlist
            return query.solve(shortlist, depth).rows
    return replace(search, request=replace(request, k=depth)).rank(query, own).rows


def _followed(rows: np.ndarray, more: np.ndarray, own: int) -> np.ndarray:
    return np.concatenate([rows, more[~np.isin(more, rows) & (more != own)]])
