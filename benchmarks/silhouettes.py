"""Search in any pose, by exact EMD with and without diffusion, beside two classic descriptors.

    python benchmarks/silhouettes.py DATA [--kind lettering] [--sets NAME...] [--projection FILE]

Every image is a query. Each figure is given for all classes and for each half of them: the shipped
projections were fitted on half 0 of some sets. Lettering is turned at random, 10 images a class.
`--margin 0` leaves out the margin, whose weight is otherwise chosen for each set.
"""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import faiss
import numpy as np
from descriptors import elliptic_fourier, hu_moments
from harness import arguments, print_table
from inputs import TRUE_POLARITY
from PIL import Image

from indexer.pipeline.extraction import SAMPLE_IMAGES
from indexer.reading.decode import decode
from indexer.segmentation.foreground import find_foreground
from indexer.shapes import silhouette
from indexer.shapes.settings import Settings, shipped_recipe
from indexer.shapes.silhouette import LETTERING, POINTS, SILHOUETTE
from indexer.shapes.stack import Stack
from retrieval.evaluation.metrics import average_precision_at, bullseye
from retrieval.search.diffusion import NEIGHBOURS, Diffusion

KINDS = {"silhouette": SILHOUETTE, "lettering": LETTERING}
SETS = {
    "silhouette": ("mpeg7", "leaves", "kimia99", "icons"),
    "lettering": ("omniglot", "persian-letters", "mnist"),
}
K = 10


def load(data, name, detail, *, most=None):
    """A set's inks, at `most` a class, and the numbers of their classes in name order."""
    inks, labels = [], []
    for label, folder in enumerate(sorted(p for p in (data / name).iterdir() if p.is_dir())):
        for path in islice(sorted(folder.iterdir()), most):
            polarity = TRUE_POLARITY.get(name, "auto")
            inks.append(find_foreground(decode(path), detail=detail, polarity=polarity).ink)
            labels.append(label)
    return inks, np.array(labels)


def turned(ink, degrees):
    image = Image.fromarray(np.pad(ink, 2)).rotate(degrees, Image.Resampling.BILINEAR, expand=True)
    return np.array(image.crop(image.getbbox()))


def suited(settings, inks):
    """The recipe with the weights that it chooses from a sample of these inks."""
    some = np.random.default_rng(0).permutation(len(inks))[:SAMPLE_IMAGES]
    return settings.suited_to([inks[i] for i in some]).recipe


def by_vectors(vectors, depth=None):
    """For each row, the `depth` nearest others by Euclidean distance, or all of them."""
    vectors = np.ascontiguousarray(vectors, np.float32)
    depth = min(depth or len(vectors), len(vectors) - 1)
    found = faiss.knn(vectors, vectors, depth + 1)[1]
    return np.array([rows[rows != query][:depth] for query, rows in enumerate(found)])


def by_emd(recipe, shapes, depth):
    """For each Shape, exactly the `depth` nearest others and their distances."""
    stack = Stack.of(recipe, shapes)
    likely = by_vectors(np.array([np.abs(shape.points[:, 4:]).mean(0) for shape in shapes]))
    pairs = zip(shapes, likely, strict=True)
    found = np.array([stack.distances(stack.probe(shape), rows, depth) for shape, rows in pairs])
    order = np.argsort(found, 1)[:, :depth]
    return np.take_along_axis(likely, order, 1), np.take_along_axis(found, order, 1)


def by_diffusion(rows, distances):
    near, apart = rows[:, :NEIGHBOURS], distances[:, :NEIGHBOURS]
    diffusion = Diffusion(near, apart)
    reached = [diffusion.rank(near[i], apart[i], exclude=i)[0] for i in range(len(rows))]
    return [np.r_[a, b[~np.isin(b, a)]] for a, b in zip(reached, rows, strict=True)]


def query_scores(rankings, labels):
    """The bull's-eye and the average precision at K of each query."""
    each = []
    for ranking, label in zip(rankings, labels, strict=True):
        hits, relevant = labels[ranking] == label, (labels == label).sum() - 1
        each.append(
            [bullseye(hits, relevant, member=True), average_precision_at(hits, relevant, K)]
        )
    return np.array(each)


def scores(rankings, labels):
    """Bull's-eye and MAP@K: over all classes, half 0 and half 1."""
    each = query_scores(rankings, labels)
    means = [np.mean(each, 0, where=np.isin(labels % 2, h)[:, None]) for h in ((0, 1), 0, 1)]
    return np.transpose(means).ravel().tolist()


def table(given):
    kind, lettering = KINDS[given.kind], given.kind == "lettering"
    weights = given.projection or Path(silhouette.__file__).with_name(f"{given.kind}.npz")
    asked = ("handwriting", "rotation") if lettering else ("silhouette", "both")
    settings = Settings.asked(preset=asked[0], invariance=asked[1])
    settings = replace(settings, weights=Path(weights).read_bytes())
    for name in given.sets if any(given.sets) else SETS[given.kind]:
        inks, labels = load(given.data, name, kind.detail, most=10 if lettering else None)
        depth = max(2 * np.bincount(labels).max(), NEIGHBOURS)
        if lettering:
            upright = shipped_recipe("handwriting", "none")
            shapes = [upright.shape_of(ink, POINTS) for ink in inks]
            yield (
                name,
                "upright preset, unturned",
                *scores(by_emd(upright, shapes, depth)[0], labels),
            )
            inks = list(map(turned, inks, np.random.default_rng(0).uniform(0, 360, len(inks))))
        for title, peer in (("Hu moments", hu_moments), ("elliptic Fourier", elliptic_fourier)):
            yield name, title, *scores(by_vectors(np.array(list(map(peer, inks)))), labels)
        recipe = suited(settings, inks if given.margin else [])
        shapes = [recipe.shape_of(ink, POINTS) for ink in inks]
        rows, distances = by_emd(recipe, shapes, depth)
        yield name, "EMD", *scores(rows, labels)
        yield name, "EMD, diffused", *scores(by_diffusion(rows, distances), labels)


def main():
    given = arguments(__doc__, kind="silhouette", sets=[""], projection="", margin=1)
    halves = ["half 0", "half 1"]
    print_table(["set", "method", "bull's-eye", *halves, f"MAP@{K}", *halves], table(given))


if __name__ == "__main__":
    main()
