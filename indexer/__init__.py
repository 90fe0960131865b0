"""Shapes, the Earth Mover's Distance between them, and the building of indexes.

Names that need numpy or numba are imported on first use, so importing this package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from indexer.errors import (
    ClusterError,
    ImageError,
    IndexBusyError,
    InvalidInputError,
    LabelFileError,
    NoShapeError,
    SettingsError,
    ShapemoverError,
    SolverError,
    SourceError,
    StoreError,
    UnlabelledError,
)

if TYPE_CHECKING:
    from indexer.prototypes.median import median_point_set
    from indexer.reading.outline import Outline
    from indexer.shape import Shape
    from indexer.transport.alignment import align
    from indexer.transport.distance import emd, emd_matrix, transport_plan

_HOMES = {
    "Outline": "indexer.reading.outline",
    "Shape": "indexer.shape",
    "align": "indexer.transport.alignment",
    "emd": "indexer.transport.distance",
    "emd_matrix": "indexer.transport.distance",
    "median_point_set": "indexer.prototypes.median",
    "transport_plan": "indexer.transport.distance",
}

__all__ = [
    "ClusterError",
    "ImageError",
    "IndexBusyError",
    "InvalidInputError",
    "LabelFileError",
    "NoShapeError",
    "Outline",
    "SettingsError",
    "Shape",
    "ShapemoverError",
    "SolverError",
    "SourceError",
    "StoreError",
    "UnlabelledError",
    "align",
    "emd",
    "emd_matrix",
    "median_point_set",
    "transport_plan",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
