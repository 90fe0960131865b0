"""What the median benchmarks share: the medoid, POT's barycentre and real Shapes."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import ot

from indexer import Shape
from indexer.prototypes.locations import k_medians
from indexer.reading.decode import decode
from indexer.segmentation.foreground import find_foreground
from indexer.shapes.recipe import Recipe
from indexer.transport.alignment import align_all

HEATS = ((3, 10), (10, 3), (30, 1))  # so many opponents for each candidate, and so many survivors


def distances(fixed: Shape, shapes: Sequence[Shape], family: str) -> np.ndarray:
    """The EMD from each of `shapes`, moved within `family`, to `fixed`."""
    return np.array([found.distance for found in align_all(fixed, shapes, family)])


def medoid(shapes: Sequence[Shape], family: str) -> Shape:
    """The Shape with the least total distance from the others."""
    return min(shapes, key=lambda shape: distances(shape, shapes, family).sum())


def quick_medoid(shapes: Sequence[Shape], family: str, rng: np.random.Generator) -> Shape:
    """The medoid by heats: candidates meet the same opponents, and the best go on to meet more."""
    candidates = list(shapes)
    for opponents, survivors in HEATS:
        jury = [shapes[i] for i in rng.permutation(len(shapes))[:opponents]]
        candidates.sort(
            key=lambda shape: distances(shape, [s for s in jury if s is not shape], family).mean()
        )
        del candidates[survivors:]
    return candidates[0]


def barycentre(shapes: Sequence[Shape], start: Shape, m: int) -> Shape:
    """POT's `free_support_barycenter` at its defaults, from `start` cut to m weighted points."""
    points, weights = k_medians(start.points, start.weights, m, np.random.default_rng(0))
    points, weights = points[weights > 0], weights[weights > 0]
    with warnings.catch_warnings(action="error"):  # POT only warns when a solve fails
        points = ot.lp.free_support_barycenter(
            [np.array(s.points) for s in shapes],
            [np.array(s.weights) for s in shapes],
            points,
            weights,
        )
    return Shape(points, weights, layout=start.layout)


def class_folders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir())


def read_shapes(paths: Iterable[Path], recipe: Recipe, points: int) -> list[Shape]:
    inks = (find_foreground(decode(p), detail=recipe.detail, assumed="dark").ink for p in paths)
    return [recipe.shape_of(ink, points) for ink in inks]
