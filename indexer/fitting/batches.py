"""Examples in their classes, and batches of those that are easily taken for each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from indexer.fitting.model import Model, Schedule
from indexer.runtime.threads import spans

NEIGHBOURS = 16  # an item's nearest of other classes, from which its rivals are drawn
GROUP = 4  # classes that are drawn together: one at random, and its rivals
AT_ONCE = 64  # items that go through the network together


class Source:
    """The examples of one collection. Sources are never mixed in a batch.

    classes: a number for each example. A class of one is compared with a varied copy of itself.
    share: its weight in the choice of a source for each step.
    """

    def __init__(self, examples: Sequence[Any], classes: np.ndarray, share: float = 1.0) -> None:
        self.examples, self.share = examples, share
        self.classes = np.unique(classes, return_inverse=True)[1]
        order = self.classes.argsort(kind="stable")
        self.members = np.split(order, np.bincount(self.classes).cumsum()[:-1])
        self.rivals = np.empty((len(examples), 0), int)

    def find_rivals(self, model: Model) -> None:
        """Note each item's nearest of other classes, as the model now sees them."""
        sketches = np.concatenate(
            [
                model.sketch(model.forward(model.inputs(self.examples[span], None))[0])
                for span in spans(len(self.examples), AT_ONCE)
            ]
        )
        squares, found = np.square(sketches).sum(1), []
        most = min(NEIGHBOURS, len(sketches) - max(map(len, self.members)))
        for span in spans(len(sketches), AT_ONCE):
            apart = squares - 2 * sketches[span] @ sketches.T
            apart[self.classes[span, None] == self.classes] = np.inf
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
