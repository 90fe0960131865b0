"""Prototypes built without the images that they are scored on."""

import numpy as np

from indexer.errors import UnlabelledError
from indexer.pipeline.prototypes import class_sample, stored_prototypes
from indexer.runtime.threads import map_threads
from indexer.store.records import StoredShape
from indexer.store.rows import NONE
from indexer.store.snapshot import Prototypes, Snapshot, stack_of

FOLDS = 5


def assign_folds(snapshot: Snapshot, seed: int, *, by_group: bool) -> np.ndarray:
    """Each row's fold. Every class is spread evenly, unless `by_group` keeps groups whole."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(snapshot.shuffled)
    rows = rows[np.argsort(snapshot.label_codes[rows], kind="stable")]
    folds = np.full(len(snapshot.rows), NONE)
    folds[rows] = np.arange(len(rows)) % FOLDS
    if by_group:
        groups = snapshot.rows["group"]
        grouped = groups != NONE
        folds[grouped] = (rng.permutation(len(snapshot.groups)) % FOLDS)[groups[grouped]]
    return folds


def prototypes_of(snapshot: Snapshot, training: np.ndarray, jobs: int | None) -> Prototypes:
    """The prototypes that an index of only the rows where `training` is true would have."""
    rows = snapshot.shuffled
    rows = rows[training[rows] & (snapshot.label_codes[rows] != NONE)]
    if not len(rows):
        raise UnlabelledError("too few labelled images are left to build prototypes from")
    rows = rows[np.argsort(snapshot.label_codes[rows], kind="stable")]
    labels, starts = np.unique(snapshot.label_codes[rows], return_index=True)

    def build(members: np.ndarray) -> list[tuple[StoredShape, int]]:
        count = snapshot.options.per_class
        sample = members[: class_sample(count)]
        return stored_prototypes(snapshot.stack.take(sample), snapshot.sketches[sample], count)

    classes = map_threads(build, np.split(rows, starts[1:]), jobs)
    shapes, members = zip(*(made for found in classes for made in found), strict=True)
    codes = np.repeat(labels, [len(found) for found in classes])
    return Prototypes(stack_of(shapes, snapshot.settings), codes, np.array(members))
