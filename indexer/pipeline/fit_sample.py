"""The items that a fit sees: a bounded, seeded sample, of which some are held back."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from indexer.errors import UnlabelledError
from indexer.fitting.learners import Learner
from indexer.pipeline.fingerprints import copy_groups, fingerprint, matching, stacked
from indexer.pipeline.upgrade import sampled_inks
from indexer.runtime.threads import spans
from indexer.segmentation.foreground import unpack_ink
from indexer.store.records import Origin
from indexer.store.rows import NONE

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

INK_BYTES = 200 << 20  # that a sample may take
FEWEST_A_CLASS = 8  # classes are left out of a sample before any is cut shorter than this
HELD_SHARE, FEWEST_HELD, MOST_HELD = 1 / 6, 10, 500
FEWEST_CHECKED = 6  # copies and pairs may leave fewer than FEWEST_HELD, but never fewer than this
BATCH = 256


@dataclass(frozen=True, eq=False)
class FitSample:
    """Parallel arrays over the sampled items.

    classes: the place of each one's label in `names`; all NONE if the fit goes without labels.
    copies: a number that copies of one image, and boxes at one place, have in common.
    held: whether it is held back. Neither it nor a copy has ever been learned from.
    """

    inks: list[np.ndarray]
    classes: np.ndarray
    fingerprints: np.ndarray
    copies: np.ndarray
    held: np.ndarray
    names: list[str]

    @property
    def is_labelled(self) -> bool:
        return bool((self.classes != NONE).all())


def sample_of(catalogue: "Catalogue", learner: Learner, seed: int, use_labels: bool) -> FitSample:
    """Labelled items if there are any. Raises UnlabelledError if they are too few."""
    if not (use_labels or learner.unlabelled):
        raise UnlabelledError(f"the {catalogue.settings.preset} preset learns only from labels")
    rng = np.random.default_rng(seed)
    names = sorted({label for (label,) in catalogue.columns("label", having="label") if use_labels})
    ids, classes = _mixed_items(catalogue, rng, names)
    labelled = bool((classes != NONE).any())
    sizes = [ink.nbytes for ink in sampled_inks(catalogue)]
    most = min(learner.most_items, int(INK_BYTES / np.mean(sizes or [1])))
    if labelled:
        places = _by_classes(classes, most, rng)
        if learner.singles:
            places = np.r_[places, np.flatnonzero(_alone(classes))]
        ids, classes = ids[places], classes[places]
    _check_enough(learner, classes, labelled)
    ids, classes = ids[:most].tolist(), classes[:most]

    sound, inks, prints = [], [], []
    for span in spans(len(ids), BATCH):
        items, shapes = catalogue.items("id", ids[span]), catalogue.sound_shapes(ids[span])
        for at in range(span.start, span.stop):
            if shape := shapes.get(ids[at]):
                sound.append(at)
                inks.append(unpack_ink(shape.ink))
                prints.append(fingerprint(items[ids[at]], shape.ink))
    fingerprints, classes = stacked(prints), classes[sound]
    _check_enough(learner, classes, labelled)
    copies = copy_groups(fingerprints)
    seen = matching(fingerprints, catalogue.settings.weights_file.fitted_on)
    held = _held_back(learner, classes, copies, np.isin(copies, copies[seen]))
    return FitSample(inks, classes, fingerprints, copies, held, names)


def _mixed_items(
    catalogue: "Catalogue", rng: np.random.Generator, names: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The ids and class codes of the distinct items, in an order that ids have no say in."""
    codes = {name: code for code, name in enumerate(names)}
    rows = np.fromiter(
        (
            (item, key, codes.get(label, NONE))
            for item, key, origin, label in catalogue.columns("id", "key", "origin", "label")
            if origin != Origin.ALTERNATIVE or label in codes
        ),
        np.dtype((np.int64, 3)),
    )
    order = rng.permutation(np.argsort(rows[:, 1], kind="stable"))
    return rows[order, 0], rows[order, 2]


def _by_classes(classes: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `most` places in `classes`, of classes of two or more. Large classes give way first."""
    places = np.flatnonzero(classes != NONE)
    places = places[np.argsort(classes[places], kind="stable")]
    sizes = np.bincount(classes[places])
    ranks = np.arange(len(places)) - (np.cumsum(sizes) - sizes)[classes[places]]
    sizes[sizes < 2] = 0
    order = rng.permutation(len(sizes))
    kept = order[np.cumsum(sizes.clip(max=FEWEST_A_CLASS)[order]) <= most]
    wanted = np.isin(classes[places], kept[sizes[kept] > 0])
    return np.sort(places[wanted][np.argsort(ranks[wanted], kind="stable")[:most]])


def _alone(classes: np.ndarray) -> np.ndarray:
    """Which items have a label that no other has."""
    _, class_of, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    return (sizes[class_of] == 1) & (classes != NONE)


def _check_enough(learner: Learner, classes: np.ndarray, labelled: bool) -> None:
    needed = learner.fewest_labels + FEWEST_HELD
    if not labelled and learner.unlabelled:
        if len(classes) < needed:
            raise UnlabelledError(f"fit needs {needed} items, and the index has {len(classes)}")
        return
    count, kinds = _usable(classes)
    if count < needed or kinds < learner.fewest_classes:
        has = f"{count:,} in {kinds:,}" if count else "none"
        raise UnlabelledError(
            f"fit needs {needed} labelled items in at least {learner.fewest_classes} classes of "
            f"two or more, and the index has {has}: label "
            + (f"{needed - count} more" if count < needed else "another class")
            + (", or add --without-labels" if learner.unlabelled else "")
        )


def _usable(classes: np.ndarray) -> tuple[int, int]:
    """The number of items in classes of two or more, and of those classes."""
    sizes = np.bincount(classes[classes != NONE])
    return int(sizes[sizes > 1].sum()), int((sizes > 1).sum())


def _held_back(
    learner: Learner, classes: np.ndarray, copies: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """An even share of every class. Copies go together, and so does a class of two."""
    fresh = np.flatnonzero(~seen & ~_alone(classes))
    if len(fresh) < FEWEST_CHECKED:
        raise UnlabelledError(
            f"fit checks new weights by at least {FEWEST_CHECKED} items that the old ones were not "
            f"fitted on, and there are {len(fresh)}: add or label {FEWEST_CHECKED - len(fresh)} "
            "more, or go back by `fit --undo` or `index --weights`"
        )
    fresh = fresh[np.argsort(classes[fresh], kind="stable")]
    _, class_of, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    wanted = min(max(HELD_SHARE * (~_alone(classes)).sum(), FEWEST_HELD), MOST_HELD, len(fresh))
    # Each pick from a class of two brings the other along, so those are picked half as often.
    reach = np.cumsum(np.where(sizes[class_of[fresh]] == 2, 0.5, 1)) * wanted / len(fresh)
    picks = fresh[np.diff(np.floor(reach + 1e-9), prepend=0) > 0]

    held = np.zeros(len(classes), bool)
    for pick in picks:
        together = (classes == classes[pick]) & ~seen if sizes[class_of[pick]] == 2 else [pick]
        more = held | np.isin(copies, copies[together])
        count, kinds = _usable(classes[~more])
        if classes[pick] == NONE:
            count, kinds = int((~more).sum()), learner.fewest_classes
        if count >= learner.fewest_labels and kinds >= learner.fewest_classes:
            held = more
    if held.sum() < FEWEST_CHECKED:
        raise UnlabelledError(
            "too many of the items are copies of each other for fit to hold enough back: it needs "
            f"{learner.fewest_labels + FEWEST_HELD} that differ"
        )
    return held
