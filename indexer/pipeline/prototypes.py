"""The prototypes in an index's catalogue, kept up to date with its classes."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from indexer.embeddings.sketcher import Sketcher
from indexer.prototypes.classes import class_prototypes
from indexer.runtime.progress import Progress
from indexer.runtime.workers import Workers
from indexer.shapes.stack import Stack
from indexer.store.folder import Folder
from indexer.store.names import Names
from indexer.store.records import DIGEST_BYTES, StoredShape, digest_of
from indexer.store.snapshot import stack_of

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

CLASS_SAMPLE = 1000  # a larger class is represented by this many of its images: those of least key
NEWCOMERS = 0.05  # prototypes are kept until this share of their class has been added since
BATCH_IMAGES = 400  # small classes go to a worker together, until they hold this many

Made = list[tuple[StoredShape, int]]


class Sample(NamedTuple):
    """The items that stand for a class.

    digest: of all that its prototypes depend on, followed by the class's highest id. Without that
        id, as format 1 has it, every item counts as having been there.
    """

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


def outdated_classes(catalogue: "Catalogue", names: Names) -> list[Sample]:
    """The classes whose prototypes must be built again. One that has gone has an empty sample."""
    options, built = catalogue.options, catalogue.class_digests()
    labels = names.values["label"] if options.prototypes else []
    outdated = [Sample(label, [], b"") for label in built.keys() - set(labels)]
    keys, ids, codes = (names.rows[column] for column in ("key", "id", "label"))
    order = np.argsort(codes)
    starts = codes[order].searchsorted(np.arange(len(labels) + 1))
    for label, (start, end) in zip(labels, pairwise(starts), strict=True):
        rows = order[start:end]
        own_keys, own_ids, digest = keys[rows], ids[rows], built.get(label, b"")
        earlier = own_ids <= (int.from_bytes(digest[DIGEST_BYTES:]) or own_ids.max())
        then = _sample(label, own_keys[earlier], own_ids[earlier], options.per_class)
        if earlier.mean() < 1 - NEWCOMERS or then.digest[:DIGEST_BYTES] != digest[:DIGEST_BYTES]:
            outdated.append(_sample(label, own_keys, own_ids, options.per_class))
    return outdated


def build_prototypes(
    folder: Folder, samples: list[Sample], workers: Workers, progress: Progress
) -> list[Made]:
    """The prototypes for each of `samples`. Nothing is written, so no lock is needed."""
    with folder.read() as catalogue:
        sketcher = Sketcher(catalogue.settings, catalogue.fitted)
        count = catalogue.options.per_class
    results: list[Made] = []
    for batch in workers.map(partial(_build, sketcher, count), _batches(folder, samples)):
        results += batch
        progress("Building prototypes", len(results), len(samples))
    return results


def store_prototypes(catalogue: "Catalogue", samples: list[Sample], built: list[Made]) -> None:
    """Keep what `build_prototypes` made."""
    for sample, made in zip(samples, built, strict=True):
        catalogue.set_prototypes(sample.label, sample.digest, made)


def _sample(label: str, keys: np.ndarray, ids: np.ndarray, count: int | None) -> Sample:
    least = np.argsort(keys)[: class_sample(count)]
    digest = digest_of(keys[least].tobytes() + repr(count).encode())
    return Sample(label, ids[least].tolist(), digest + int(ids.max(initial=0)).to_bytes(8))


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
    stacks = (stack_of(shapes, sketcher.settings) if shapes else None for shapes in batch)
    return [
        [] if stack is None else stored_prototypes(stack, sketcher.sketch_stack(stack), count)
        for stack in stacks
    ]
