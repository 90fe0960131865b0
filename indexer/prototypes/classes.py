"""The prototypes of one class: its members are clustered, and each cluster gives its median."""

from collections.abc import Callable, Sequence

import numpy as np

from indexer.errors import InvalidInputError, check_count
from indexer.prototypes.descent import Effort
from indexer.prototypes.median import median_point_set
from indexer.prototypes.styles import find_styles
from indexer.shape import Shape
from indexer.shapes.recipe import Recipe
from indexer.transport.alignment import STILL
from indexer.transport.distance import nearest_of
from indexer.transport.matching import Batch, Matching

CLUSTERED = 4000  # the members whose sketches place the clusters
POSED = 256  # the same under an invariance, where each must be fetched and posed first
MEMBERS = 64  # the members of a cluster that its median is taken from
FAMILY = "none"  # Shapes are normalised already, and are compared with prototypes unaligned
EFFORT = Effort(steps=3, tolerance=5e-3, weight_rounds=0, jump=False, candidates=1)


def class_prototypes(
    shape_at: Callable[[int], Shape],
    sketches: np.ndarray,
    recipe: Recipe,
    *,
    count: int | None = None,
    seed: int = 0,
) -> list[tuple[Shape, int]]:
    """A class's prototypes, each with the number of members that it stands for, largest first.

    Member i has the Shape `shape_at(i)` and the sketch `sketches[i]`. Only a bounded sample of
    them is read. There are `count` prototypes, or as many as there are different members; if it
    is None, as many as the class has styles.
    """
    if not len(sketches):
        raise InvalidInputError("a class needs at least one member")
    if count is not None:
        check_count("count", count)
    rng = np.random.default_rng(check_count("seed", seed, least=0))
    invariant = len(recipe.poses) > 1
    sample_size = max(POSED if invariant else CLUSTERED, count or 0)
    rows = np.sort(rng.permutation(len(sketches))[:sample_size])
    if invariant:  # sketches would group the members by their stored pose
        posed, vectors = _in_common_pose([shape_at(int(row)) for row in rows], recipe, rng)
    else:
        vectors = sketches[rows]
    styles = find_styles(vectors, count, rng)

    prototypes = []
    for style in styles:
        chosen = rng.permutation(style)[:MEMBERS]
        if invariant:
            members = _posed_like(posed[style[0]], [posed[i] for i in chosen], recipe)
        else:
            members = [shape_at(int(rows[i])) for i in chosen]
        weights = "free" if recipe.weighted else "equal"
        median = median_point_set(
            members, len(members[0]), FAMILY, seed, weights=weights, effort=EFFORT
        )
        prototypes.append(median.shape)
    running = np.cumsum([0, *map(len, styles)]) * len(sketches) // len(rows)
    return sorted(zip(prototypes, np.diff(running).tolist(), strict=True), key=lambda p: -p[1])


def _in_common_pose(
    shapes: Sequence[Shape], recipe: Recipe, rng: np.random.Generator
) -> tuple[list[Shape], np.ndarray]:
    """The Shapes posed like one of them, and a vector for each: where that one's points go."""
    reference = shapes[int(rng.integers(len(shapes)))]
    posed = _posed_like(reference, shapes, recipe)
    demand = None if reference.equal_weights else reference.weights
    matching = Matching.start(Batch.of(posed, STILL), reference.points, demand, None)
    _, sources, sinks = matching.arcs
    owners = np.arange(len(posed)).repeat(matching.batch.sizes + len(reference))
    images = np.zeros((len(posed), *reference.points.shape))
    np.add.at(images, (owners, sinks), matching.points[sources] * matching.flow[:, None])
    return posed, images.reshape(len(posed), -1)


def _posed_like(reference: Shape, shapes: Sequence[Shape], recipe: Recipe) -> list[Shape]:
    """Each Shape in the pose that is nearest `reference`: the inverse of the reference's own."""
    poses, centre = recipe.posed(reference), recipe.centre
    return [
        Shape(
            (shape.points - centre) @ recipe.poses[nearest_of(poses, shape)] + centre,
            shape.weights,
            layout=shape.layout,
        )
        for shape in shapes
    ]
