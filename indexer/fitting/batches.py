"""Examples in their classes, and batches of those that are easily taken for each other."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from indexer.fitting.model import Model, Schedule
from indexer.runtime.threads import map_threads, spans

NEIGHBOURS = 24  # an item's nearest of other classes, from which its rivals are drawn
GROUP = 4  # classes that are drawn together: one at random, and its rivals
AT_ONCE = 64  # items that go through the network together


class Source:
    """The examples of one collection. Sources are never mixed in a batch.

    classes: a number for each example. A class of one is compared with a varied copy of itself.
    share: its weight in the choice of a source for each step.
    families: where classes are guessed, wider groups within which none is taken for a rival.
    disguise: changes all the examples of a batch alike, as if they came from another collection.
    """

    def __init__(
        self,
        examples: Sequence[Any],
        classes: np.ndarray,
        share: float = 1.0,
        *,
        families: np.ndarray | None = None,
        disguise: Callable[[list[Any], np.random.Generator], Sequence[Any]] | None = None,
    ) -> None:
        self.examples, self.share, self.disguise = examples, share, disguise
        self.classes = np.unique(classes, return_inverse=True)[1]
        self.families = self.classes if families is None else families
        order = self.classes.argsort(kind="stable")
        self.members = np.split(order, np.bincount(self.classes).cumsum()[:-1])
        self.rivals = np.empty((len(examples), 0), int)

    def find_rivals(self, model: Model, jobs: int | None = None) -> None:
        """Note each item's nearest of other families, as the model now sees them."""

        def sketched(span: slice) -> np.ndarray:
            return model.sketch(model.forward(model.inputs(self.examples[span], None))[0])

        sketches = np.concatenate(map_threads(sketched, spans(len(self.examples), AT_ONCE), jobs))
        squares, found = np.square(sketches).sum(1), []
        most = min(NEIGHBOURS, len(sketches) - np.bincount(self.families).max())
        for span in spans(len(sketches), AT_ONCE):
            apart = squares - 2 * sketches[span] @ sketches.T
            apart[self.families[span, None] == self.families] = np.inf
            found.append(apart.argpartition(most - 1, axis=1)[:, :most].copy())
        self.rivals = np.concatenate(found)

    def batch(self, schedule: Schedule, rng: np.random.Generator) -> np.ndarray:
        """The items of one batch."""
        items: list[int] = []
        for first in rng.integers(len(self.examples), size=schedule.batch):
            for item in (first, *rng.permutation(self.rivals[first])[: GROUP - 1]):
                if item not in items:
                    members = self.members[self.classes[item]]
                    drawn = rng.permutation(members)[: schedule.examples].tolist()
                    mates = [mate for mate in drawn if mate != item][: schedule.examples - 1]
                    items += [item, *(mate for mate in mates or [item] if mate not in items)]
            if len(items) >= schedule.batch:
                break
        return np.array(items[: schedule.batch])

    def examples_of(self, batch: np.ndarray, rng: np.random.Generator) -> Sequence[Any]:
        """The examples of a batch, in any disguise."""
        examples = [self.examples[item] for item in batch]
        return self.disguise(examples, rng) if self.disguise else examples
