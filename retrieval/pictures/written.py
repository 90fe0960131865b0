"""A prototype as its class is written, for showing only.

A recipe takes out slant, proportions or rotation. A reader knows a letter by them, so they are put
back from the images that are nearest to the prototype.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from indexer.errors import InvalidInputError
from indexer.pipeline.open_index import OpenIndex
from indexer.shape import Shape
from indexer.shapes.settings import Settings
from retrieval.pictures.thumbnails import Thumbnails
from retrieval.search.filters import allowed_rows
from retrieval.search.ranking import Search, best_pose
from retrieval.search.request import Request
from retrieval.search.results import Prototype

NEIGHBOURS = 5
RIDGE = 1e-4  # keeps the fit finite for points on a line


def as_written(index: OpenIndex, prototype: Prototype) -> Prototype:
    """`prototype` with its `written_shape`."""
    return replace(prototype, shape=written_shape(index, prototype.shape, prototype.label))


def written_shape(index: OpenIndex, shape: Shape, label: str) -> Shape:
    """`shape` under the mean linear map from its nearest classmates' Shapes back to their ink."""
    snapshot = index.snapshot
    settings, hits = snapshot.settings, []
    upright = settings.invariance == "none"  # maps of other poses would cancel out
    with suppress(InvalidInputError):  # its class has gone
        search = Search(snapshot, Request(k=NEIGHBOURS if upright else 1))
        query = search.query(shape, allowed_rows(snapshot, label, None))
        hits = snapshot.members(search.rank(query).rows)
    thumbnails, maps = Thumbnails(index, hits), []
    for hit in hits:
        stored, ink = thumbnails.shape(hit), thumbnails.ink(hit)
        if stored is not None and ink is not None:
            maps.append(_to_ink(settings, stored, ink, shape))
    return shape.transformed(np.mean(maps, axis=0)) if maps else shape


def _to_ink(settings: Settings, shape: Shape, ink: np.ndarray, like: Shape) -> np.ndarray:
    """The 2x2 matrix, of unit size, from an image's Shape in the pose of `like` to its pixels."""
    stored = best_pose(settings.recipe, shape, like).positions
    seen = settings.recipe.locate(ink, settings.points)
    x, y = (_standard(places) for places in (stored, seen))
    ridge = RIDGE * np.eye(2)
    return np.linalg.solve(x.T @ x + ridge, x.T @ y + ridge).T


def _standard(places: np.ndarray) -> np.ndarray:
    offsets = places - places.mean(axis=0)
    return offsets / (np.linalg.norm(offsets) or 1)
