"""The prototypes in an index's catalogue, kept up to date with its classes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from indexer.embeddings.sketcher import Sketcher
from indexer.prototypes.classes import class_prototypes
from indexer.runtime.progress import Progress
from indexer.runtime.workers import Workers
from indexer.shapes.stack import Stack
from indexer.store.folder import Folder
from indexer.store.records import StoredShape, digest_of
from indexer.store.snapshot import stack_of

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

CLASS_SAMPLE = 1000  # a larger class is represented by this many of its images: those of least key
BATCH_IMAGES = 400  # small classes go to a worker together, until they hold this many

Made = list[tuple[StoredShape, int]]


class Sample(NamedTuple):
    """The items that stand for a class, and a digest of all that its prototypes depend on."""

    label: str
    ids: list[int]
    digest: bytes


def class_sample(count: int | None) -> int:
    """How many images of a class go into `count` prototypes."""
    return max(CLASS_SAMPLE, 20 * (count or 0))


def stored_prototypes(sample: Stack, sketches: np.ndarray, count: int | None) -> Made:
    """The prototypes of a class, each with how many images of its `sample` it stands for."""
    recipe = sample.recipe
    made = class_prototypes(sample.shape, sketches, recipe, count=count)
    return [(StoredShape.of(*recipe.encode(shape), b""), int(members)) for shape, members in made]


def update_prototypes(folder: Folder, workers: Workers, progress: Progress) -> None:
    """Redo the classes whose sampled members, or whose number of prototypes, changed."""
    with folder.read() as catalogue:
        built, samples = catalogue.class_digests(), _samples(catalogue)
        sketcher = Sketcher(catalogue.settings, catalogue.fitted)
        count = catalogue.options.per_class
    stale = [sample for sample in samples if built.get(sample.label) != sample.digest]
    gone = built.keys() - {sample.label for sample in samples}
    if not stale and not gone:
        return
    results: list[Made] = []
    for batch in workers.map(partial(_build, sketcher, count), _batches(folder, stale)):
        results += batch
        progress("Building prototypes", len(results), len(stale))
    with folder.write() as catalogue:
        for label in gone:
            catalogue.set_prototypes(label, b"", [])
        for sample, made in zip(stale, results, strict=True):
            catalogue.set_prototypes(sample.label, sample.digest, made)


def _samples(catalogue: "Catalogue") -> list[Sample]:
    options = catalogue.options
    classes: dict[str, list[int]] = defaultdict(list)
    for label, key, item in catalogue.columns("label", "key", "id") if options.prototypes else ():
        if label is not None:
            classes[label] += key, item
    samples = []
    for label, numbers in classes.items():
        keys, ids = np.array(numbers, "<i8").reshape(-1, 2).T
        least = np.argsort(keys, kind="stable")[: class_sample(options.per_class)]
        digest = digest_of(keys[least].tobytes() + repr(options.per_class).encode())
        samples.append(Sample(label, ids[least].tolist(), digest))
    return samples


def _batches(folder: Folder, samples: list[Sample]) -> Iterator[list[list[StoredShape]]]:
    """The Shapes of each class, without their ink."""
    batch: list[list[int]] = []
    for sample in samples:
        batch.append(sample.ids)
        if sample is samples[-1] or sum(map(len, batch)) >= BATCH_IMAGES:
            with folder.read() as catalogue:
                read = [catalogue.shapes(ids) for ids in batch]
            yield [[StoredShape(s.codes, s.weights, b"") for s in shapes] for shapes in read]
            batch = []


def _build(sketcher: Sketcher, count: int | None, batch: list[list[StoredShape]]) -> list[Made]:
    stacks = (stack_of(shapes, sketcher.settings) for shapes in batch)
    return [stored_prototypes(stack, sketcher.sketch_stack(stack), count) for stack in stacks]
