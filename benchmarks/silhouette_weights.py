"""The sources of the silhouette and lettering recipes' weights, for `shipped_weights.py`.

Each fit starts from principal components. Of a set that is also a benchmark, only every second
class in name order is used, so that `silhouettes.py` can score the others apart.
"""

from itertools import islice

import invented_shapes
import numpy as np
from margin_axes import margin_of
from silhouettes import load

from indexer.fitting.batches import Source
from indexer.fitting.model import Schedule
from indexer.fitting.silhouette import LetteringModel, SilhouetteModel
from indexer.shapes.silhouette import LETTERING, POINTS, SILHOUETTE, margin_weights

EVEN, ODD = 14, 6  # context columns
TANGENT = 0.6
MOST_IN_CLASS = 20
CREATURES, SPECIES, MEMBERS = 240, 100, 5
DRAWERS = 4  # of each of Omniglot's characters
SCHEDULE = Schedule(steps=600, rate=0.006, lenience=0.3)


def invented(kind, count, rng):
    inks = [ink for _ in range(count) for ink in islice(kind(rng), MEMBERS)]
    return inks, np.arange(len(inks)) // MEMBERS


def half_of(data, name, kind):
    inks, labels = load(data, name, kind.detail, most=MOST_IN_CLASS)
    kept = np.flatnonzero(labels % 2 == 0)
    return [inks[at] for at in kept], labels[kept]


def principal(measures, count):
    """The leading principal components of the standardised measures, half whitened."""
    flat = measures.reshape(-1, measures.shape[-1])
    sizes = np.sqrt(np.square(flat).mean(0))
    scales = (sizes > 1e-4) / np.maximum(sizes, 1e-4)
    variances, axes = np.linalg.eigh(flat.T @ flat / len(flat) * np.outer(scales, scales))
    return 0.4 * scales[:, None] * (axes * np.abs(variances + 1e-9) ** -0.25)[:, : -count - 1 : -1]


def projection(make, invariance, sets, fit):
    """The arrays of a `Projection`, from some (inks, labels)."""
    measure, sources = make({}, invariance).example, []
    for inks, labels in sets:
        sources.append(Source([measure(ink, POINTS) for ink in inks], labels, len(inks) ** 0.5))
    examples = [one for source in sources for one in source.examples]
    even = np.array([one.even[0] for one in examples[::3]], float)
    odd = np.array([one.odd[0] for one in examples[::3]], float)
    start = {"even": principal(even - even.mean((0, 1)), EVEN), "odd": principal(odd, ODD)}
    model = make(start | {"direction": TANGENT}, invariance)
    model.standardise(examples)
    fit(model, sources, SCHEDULE)
    return model.arrays()


def silhouette_arrays(objects, leaves, fit):
    margin = margin_weights(margin_of(*leaves, np.random.default_rng(0)))
    return projection(SilhouetteModel, "both", [objects, leaves], fit) | margin


def open_weights(data, work, fit):
    rng = np.random.default_rng(0)
    creatures = invented(invented_shapes.creatures, CREATURES, rng)
    leaves = invented(invented_shapes.leaves, SPECIES, rng)
    return silhouette_arrays(creatures, leaves, fit), ("Fitted on synthetic shapes alone.",)


def default_weights(data, work, fit):
    origin = (
        "Fitted on half the classes of MPEG-7 CE-Shape-1 and of the Kew leaves, which are for "
        "research use only."
    )
    objects, leaves = (half_of(data, name, SILHOUETTE) for name in ("mpeg7", "leaves"))
    return silhouette_arrays(objects, leaves, fit), (origin,)


def open_lettering(data, work, fit):
    origin = "Fitted on 25 of Omniglot's background alphabets (MIT licence)."
    sets = [load(data, "alphabets", LETTERING.detail, most=DRAWERS)]
    return projection(LetteringModel, "rotation", sets, fit), (origin,)


def default_lettering(data, work, fit):
    origin = (
        "Fitted on half the classes of five of Omniglot's background alphabets (MIT licence), and "
        "of the Hoda letters, which are for research use only."
    )
    sets = [half_of(data, name, LETTERING) for name in ("omniglot", "persian-letters")]
    return projection(LetteringModel, "rotation", sets, fit), (origin,)
