"""A prototype as its class is written, for showing only.

A recipe takes out slant, proportions or rotation. A reader knows a letter by them, so they are put
back from the images that are nearest to the prototype.
"""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from indexer.errors import InvalidInputError, StoreError
from indexer.shape import Shape
from retrieval.results import Prototype
from retrieval.search import best_pose

if TYPE_CHECKING:
    from retrieval.index import Index

NEIGHBOURS = 5
RIDGE = 1e-4  # keeps the fit finite for points on a line


def as_written(index: "Index", prototype: Prototype) -> Prototype:
    """`prototype` under the mean linear map from its neighbours' Shapes back to their ink."""
    upright = index.snapshot.settings.invariance == "none"  # maps of other poses would cancel out
    with suppress(InvalidInputError, StoreError):  # its class has gone, or the ink is damaged
        hits = index.query(prototype.shape, NEIGHBOURS if upright else 1, label=prototype.label)
        maps = [_to_ink(index, hit.id, prototype.shape) for hit in hits]
        return replace(prototype, shape=prototype.shape.transformed(np.mean(maps, axis=0)))
    return prototype


def _to_ink(index: "Index", item: int, like: Shape) -> np.ndarray:
    """The 2x2 matrix, of unit size, from an image's Shape in the pose of `like` to its pixels."""
    settings = index.snapshot.settings
    stored = best_pose(settings.recipe, index.stored_shape(item), like).positions
    seen = settings.recipe.locate(index.stored_ink(item), settings.points)
    x, y = (_standard(places) for places in (stored, seen))
    ridge = RIDGE * np.eye(2)
    return np.linalg.solve(x.T @ x + ridge, x.T @ y + ridge).T


def _standard(places: np.ndarray) -> np.ndarray:
    offsets = places - places.mean(axis=0)
    return offsets / (np.linalg.norm(offsets) or 1)
