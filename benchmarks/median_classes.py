"""The objective on real classes: the median beside the medoid and POT's barycentre.

    python benchmarks/median_classes.py DATA [--classes 3] [--members 40]

All three are scored alike, by the mean `align` distance from the members. Under `affine` a small
or flat prototype is near everything, so the three are scored again with the class's mean spread.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import arguments, print_table
from median_peers import barycentre, class_folders, distances, medoid, read_shapes
from scipy.linalg import sqrtm

from indexer import Shape, median_point_set
from indexer.shape import Layout
from indexer.shapes.settings import shipped_recipe

CASES = (
    ("persian-undotted", "handwriting"),
    ("persian-digits", "handwriting"),
    ("mnist", "handwriting"),
    ("chinese", "handwriting"),
    ("mnist", "ink-clusters"),
    ("chinese", "ink-clusters"),
)
HEADER = (
    "set", "preset", "family", "median", "medoid", "POT", "classes where the median is lowest",
)  # fmt: skip
POINTS = {"handwriting": 64, "ink-clusters": 30}


def spread(shape: Shape) -> np.ndarray:
    return np.cov(shape.positions.T, aweights=shape.weights, ddof=0)


def with_spread(shape: Shape, wanted: np.ndarray) -> Shape:
    """The affine image of a prototype that has this covariance. Its context stays as it was."""
    matrix = sqrtm(wanted) @ np.linalg.inv(sqrtm(spread(shape)))
    moved = Shape(shape.points, layout=Layout(shape.layout.direction)).transformed(matrix)
    return Shape(moved.points, shape.weights, layout=shape.layout)


def score_class(members: list[Shape]) -> dict[str, list[float]]:
    m, scores = len(members[0]), {}
    central = medoid(members, "none")
    mean = barycentre(members, central, m)
    plain = [median_point_set(members, m, "none").shape, central, mean]
    scores["none"] = [distances(shape, members, "none").mean() for shape in plain]
    affine = [median_point_set(members, m).shape, medoid(members, "affine"), mean]
    typical = np.mean([spread(member) for member in members], axis=0)
    alike = [with_spread(shape, typical) for shape in affine]
    for name, shapes in (("affine", affine), ("affine, one spread", alike)):
        scores[name] = [distances(shape, members, "affine").mean() for shape in shapes]
    return scores


def rows(data: Path, count: int, members: int) -> Iterator[tuple]:
    for name, preset in CASES:
        recipe, points = shipped_recipe(preset), POINTS[preset]
        classes = [
            score_class(read_shapes(sorted(folder.iterdir())[:members], recipe, points))
            for folder in class_folders(data / name)[:count]
        ]
        for family in classes[0]:
            scores = np.array([scores[family] for scores in classes])
            wins = f"{(scores.argmin(axis=1) == 0).sum()} of {len(scores)}"
            yield name, preset, family, *(f"{x:.4f}" for x in scores.mean(axis=0)), wins


def main() -> None:
    options = arguments(__doc__, classes=3, members=40)
    print("Mean EMD from a class to its prototype\n")
    print_table(
        HEADER,
        rows(options.data, options.classes, options.members),
    )


if __name__ == "__main__":
    main()
