"""What each step of the handwriting recipe adds, on images that its network was not fitted on.

Leave-one-out MAP@10 by exact EMD within the sketch's shortlist. Every row has the same seeded
sample of images and queries. In the thin-pen column, mnist queries are redrawn with a thin pen on a
large canvas.
"""

from dataclasses import replace
from functools import partial

import faiss
import numpy as np
from harness import arguments, print_table
from PIL import Image
from scipy.ndimage import maximum_filter
from skimage.morphology import skeletonize
from writing_sets import SETS, files_of, ink_of, read

from indexer.embeddings import projections
from indexer.shape import Shape
from indexer.shapes import handwriting, strokes
from indexer.shapes.normalise import Strengths
from indexer.shapes.settings import shipped_recipe
from indexer.shapes.stack import Stack
from retrieval.evaluation.metrics import average_precision_at

K, SHORTLIST, FITTED_SHAPES = 10, 200, 1000
CANVAS, PEN = 300, 3  # pixels
RECIPE, FEWEST = shipped_recipe("handwriting", "none"), handwriting.POINTS[0]
PLAIN = Strengths(slant=0, aspect=0, spacing=0)


def without_context(ink, n, *, tangent=handwriting.TANGENT, **options):
    return Shape(strokes.measure(ink, n, **options) * [1, 1, tangent, tangent])


# Each step's name, its Shape, and whether the collection chooses the number of points.
STEPS = [
    (
        "64 contour positions",
        partial(without_context, tangent=0, strengths=PLAIN, dot_bonus=0),
        False,
    ),
    ("+ tangents", partial(without_context, strengths=PLAIN, dot_bonus=0), False),
    (
        "+ slant and proportions",
        partial(without_context, strengths=Strengths(spacing=0), dot_bonus=0),
        False,
    ),
    ("+ line density", partial(without_context, dot_bonus=0), False),
    ("+ more points for dots", without_context, False),
    ("+ points by complexity", without_context, True),
    ("+ fitted context", RECIPE.describe, True),
]


def thin_pen(ink):
    """The middle line of `ink`, drawn again."""
    size = [round(side * CANVAS / max(ink.shape)) for side in ink.shape[::-1]]
    large = np.asarray(Image.fromarray(ink).resize(size, Image.Resampling.BICUBIC))
    drawn = maximum_filter(skeletonize(np.pad(large > 127, 2 * PEN)), PEN)
    return Image.fromarray(~drawn)


def map_at_k(shapes, queries, labels):
    """Query i stands for Shape i, which is left out of its results."""
    width = shapes[0].points.shape[1]
    stack = Stack.of(replace(RECIPE, dimensions=width, poses=np.eye(width)[None]), shapes)
    stored, asked = (np.array([s.points for s in group], np.float32) for group in (shapes, queries))
    fitted = projections.fit(stored[:FITTED_SHAPES], None)

    def sketch(points):
        parts = np.array_split(points, len(points) // 128 + 1)
        return np.vstack([projections.embed(p, None, fitted) @ fitted["sketch"] for p in parts])

    depth = min(SHORTLIST, len(shapes))
    _, shortlists = faiss.knn(sketch(asked), sketch(stored), depth, metric=faiss.METRIC_L1)
    sizes, scores = np.bincount(labels), []
    for own, (query, rows) in enumerate(zip(queries, shortlists, strict=True)):
        rows = rows[rows != own]
        nearest = rows[stack.distances(stack.probe(query), rows, K).argsort(kind="stable")]
        if relevant := sizes[labels[own]] - 1:
            scores.append(average_precision_at(labels[nearest] == labels[own], relevant, K))
    return float(np.mean(scores))


def columns(data, name, images, queries):
    """The scores of every step on one set, and for mnist with the thin pen too."""
    files = files_of(data, name, fitted=False)
    files = [files[i] for i in np.random.default_rng(0).permutation(len(files))[:images]]
    inks, labels = read(files)
    chosen = RECIPE.choose_points(inks[:FITTED_SHAPES])
    redrawn = [ink_of(thin_pen(ink)) for ink in inks[:queries]] if name == "mnist" else []
    found = {}
    for _, describe, chooses in STEPS:
        n = chosen if chooses else FEWEST
        shapes = [describe(ink, n) for ink in inks]
        found.setdefault(name, []).append(map_at_k(shapes, shapes[:queries], labels))
        if redrawn:
            thin = [describe(ink, n) for ink in redrawn]
            found.setdefault(f"{name}, thin pen", []).append(map_at_k(shapes, thin, labels))
    return found


if __name__ == "__main__":
    given = arguments(__doc__, sets=SETS, images=2000, queries=500)
    table = {}
    for name in given.sets:
        table |= columns(given.data, name, given.images, given.queries)
    print_table(["recipe", *table], zip((step[0] for step in STEPS), *table.values(), strict=True))
