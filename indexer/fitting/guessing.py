"""Classes for items that have no labels, guessed from which are each other's nearest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components

from indexer.fitting.batches import AT_ONCE
from indexer.fitting.loss import in_poses
from indexer.fitting.model import Model
from indexer.runtime.threads import map_threads, spans
from indexer.shape import Shape
from indexer.shapes.recipe import Recipe
from indexer.shapes.stack import Stack

SHORTLIST, NEAREST = 24, 10  # of each item: those whose EMD is solved, and those that are kept
MATES = 3  # two items are taken for one class if each is among so many nearest of the other,
SUREST = 0.6  # and if they are among this share of such pairs that stand out most
KINSHIP = 0.05  # groups whose neighbourhoods are more alike than this, on average, are one family


def guessed_classes(
    model: Model, examples: Sequence[Any], recipe: Recipe, jobs: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each example's class, which is narrow and fairly sure, and its family, which is wide.

    Most true classes are cut into several, so only items of different families are surely apart.
    """
    rows, distances = _nearest(model, examples, recipe, jobs)
    count, own = len(rows), np.arange(len(rows))[:, None]
    ranks = np.arange(rows.shape[1])
    back = np.where(rows[rows] == own[..., None], ranks, len(ranks)).min(2)
    mutual = np.maximum(ranks, back) < MATES
    scales = distances[:, -1] + 1e-9
    contrast = distances / np.sqrt(scales[own] * scales[rows])
    mates = mutual & (contrast <= np.quantile(contrast[mutual] if mutual.any() else 0, SUREST))
    classes = connected_components(_graph(rows, mates), directed=False)[1]

    steps = _graph(rows, back < len(ranks)) + sparse.eye_array(count, dtype=np.float32)
    reach = sparse.csr_array((np.ones(count, np.float32), (classes, own[:, 0]))) @ steps @ steps
    reach = reach.sqrt() / np.sqrt(reach.sum(1))[:, None]
    likeness = (reach @ reach.T).toarray()
    if len(likeness) < 2:
        return classes, classes
    unlike = np.concatenate([1 - row[at + 1 :] for at, row in enumerate(likeness)]).clip(0)
    return classes, fcluster(linkage(unlike, "average"), 1 - KINSHIP, "distance")[classes] - 1


def _graph(rows: np.ndarray, linked: np.ndarray) -> sparse.csr_array:
    edges = np.nonzero(linked)[0], rows[linked]
    return sparse.csr_array((np.ones(linked.sum(), np.float32), edges), (len(rows),) * 2)


def _nearest(
    model: Model, examples: Sequence[Any], recipe: Recipe, jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each example's nearest others under the EMD, the nearest first, and their distances."""

    def described(span: slice) -> tuple[Stack, np.ndarray]:
        points, _ = model.forward(model.inputs(examples[span], None))
        posed = in_poses(points, recipe.poses.astype(np.float32))
        stack = Stack.of(recipe, [Shape(one, layout=recipe.layout) for one in points])
        return stack, np.array([model.sketch(view) for view in posed])

    parts = spans(len(examples), AT_ONCE)
    stacks, sketches = zip(*map_threads(described, parts, jobs), strict=True)
    stack = Stack(recipe, stacks[0].points, np.concatenate([one.packed for one in stacks]))
    plain = np.concatenate([posed[0] for posed in sketches])
    squares, found = np.square(plain).sum(1), []
    for start, posed in zip(range(0, len(plain), AT_ONCE), sketches, strict=True):
        rough = (np.square(posed).sum(2)[..., None] + squares - 2 * posed @ plain.T).min(0)
        for item, order in enumerate(rough.argsort(1)[:, : SHORTLIST + 1], start):
            rows = order[order != item][:SHORTLIST]
            distances = stack.distances(stack.probe(stack.shape(item)), rows, NEAREST)
            kept = distances.argsort(kind="stable")[:NEAREST]
            found.append((rows[kept], distances[kept]))
    return np.array([rows for rows, _ in found]), np.array([apart for _, apart in found])
